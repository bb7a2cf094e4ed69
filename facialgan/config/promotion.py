"""When a new model replaces the champion."""

from dataclasses import dataclass

from facialgan.errors import InputError


@dataclass(frozen=True)
class PromotionConfig:
    """The default floors are the published recipe's. It repaints the whole face, so it has none for a photo."""

    min_domain_accuracy: float = 0.8
    min_edit_iou_share: float = 0.6  # for each part, of the judge's IoU on real faces
    min_identity_accuracy: float = 0.55  # 0.5 is chance
    min_diversity: float = 0.02  # LPIPS between one source's outputs
    min_followed: float = 0.3  # of a reshape. A model that cannot find a part scores 0
    min_restyle_identity: float = 0.0  # these seven are of the default restyle. A minimum of 0 asks for nothing
    max_skin_shift: float | None = None
    min_face_detail: float = 0.0
    min_hair_detail: float = 0.0
    max_backdrop_spoiled: float | None = None
    min_hair_colour_followed: float = 0.0
    min_hair_shape_followed: float = 0.0
    min_judge_accuracy: float = 0.7  # of the domain, on real faces
    min_judge_iou: float = 0.3  # of each part, likewise
    realism_margin: float = 2.0  # standard errors beyond which a gain or a loss counts
    max_loss: float = 0.05  # the share of the champion's score that may be lost
    regression_faces: int = 64  # per domain, kept with each version; 0: none is kept, and none is scored
    max_forgetting: float = 0.2  # the share by which KID may rise on the champion's regression set

    def __post_init__(self) -> None:
        for name in ("realism_margin", "max_loss", "regression_faces", "max_forgetting"):
            if not getattr(self, name) >= 0:
                raise InputError(f"promotion.{name} is {getattr(self, name)}; it must not be negative.")


# For a recipe whose default restyle changes the hair alone.
REGIONAL = PromotionConfig(
    min_domain_accuracy=0.8,
    min_edit_iou_share=0.7,
    min_identity_accuracy=0.75,
    min_diversity=0.1,
    min_restyle_identity=0.75,
    max_skin_shift=3.0,
    min_face_detail=0.8,
    min_hair_detail=0.5,
    max_backdrop_spoiled=0.2,
    min_hair_colour_followed=0.5,
    min_hair_shape_followed=0.15,
)
