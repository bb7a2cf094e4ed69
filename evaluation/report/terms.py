"""What the page calls each metric, how it explains it, and what it shows beside it for scale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

GUIDES = {"reference": "from a reference", "latent": "from noise"}
BORROWING = "A result may borrow the reference's own pixels, so only the figure from noise is like the paper's."
KID = "KID is a distance between the results and real faces of the target domain. Lower is better."
FID = "FID is such a distance too. It rises as a set shrinks, so read it beside the real faces."
IOU = "IoU is the overlap of two shapes, from 0 to 1."


@dataclass(frozen=True)
class Term:
    label: str
    meaning: str = ""
    style: str = "{:.2f}"
    beside: Mapping[str, str] = field(default_factory=dict)  # other metrics, by what they are

    def show(self, value: float) -> str:
        return self.style.format(value).replace("-", "\N{MINUS SIGN}")


SHARE, FINE = "{:.0%}", "{:.3f}"
PHOTO = {
    "restyle_identity": Term("Same person", "A face recogniser's cosine between photo and result. 1 is unchanged."),
    "restyle_skin_shift": Term("Skin shift", "Of the cheeks' colour, in Lab units. About 2 can be seen.", "{:.1f}"),
    "restyle_face_detail": Term("Face detail", "Fine contrast, over the photo's. Under 1 is blurred."),
    "restyle_hair_detail": Term("Hair detail", "Fine contrast, over that of the real hair. Under 1 is blurred."),
    "restyle_backdrop_spoiled": Term("Backdrop spoiled", "Of the wall clear of both heads, what changed.", "{:.1%}"),
    "restyle_hair_colour_followed": Term("Hair colour followed", "Of the way to the reference's.", SHARE),
    "restyle_hair_shape_followed": Term("Hair shape followed", "Of the way to the reference's.", SHARE),
}
WORST = {
    f"restyle_worst_{name}": Term(f"{term.label}, worst skin tone", term.meaning, term.style)
    for name in ("identity", "skin_shift")
    if (term := PHOTO[f"restyle_{name}"])
}
ATTRIBUTES = {
    "domain_accuracy": Term(
        "Reaches the domain",
        "Results that a judge takes for the domain that was asked for.",
        SHARE,
        {"the unchanged sources": "unchanged_domain_accuracy", "the judge on real faces": "real_domain_accuracy"},
    ),
    "domain_accuracy_latent": Term("Reaches the domain, from noise", "", SHARE),
    "smile_accuracy": Term(
        "Smiles when asked",
        "Of the faces that did not smile.",
        SHARE,
        {"without the edit": "ignored_smile_accuracy", "the judge on real faces": "real_smile_accuracy"},
    ),
    "kept_smile_accuracy": Term(
        "Keeps a smile", "Of the faces that smiled.", SHARE, {"the unchanged sources": "real_kept_smile_accuracy"}
    ),
    "identity_accuracy": Term(
        "Keeps the person",
        "How well a recogniser tells one's own result from other people's. Chance is 50%.",
        SHARE,
        {"two real photos": "real_identity_accuracy"},
    ),
    "identity_accuracy_smile": Term("Keeps the person, with a smile", "", SHARE),
    "hair_colour_followed": Term("Hair colour followed", "Of the way to that of a reference of the new domain.", SHARE),
    "hair_colour_crossed": Term("Hair colour followed, crossed", "From a reference of the old domain.", SHARE),
    "outline_iou": Term(
        "Keeps the face's outline",
        f"With the source's. {IOU}",
        beside={"the judge on real faces": "real_outline_iou", "a stranger's outline": "stranger_outline_iou"},
    ),
    "reference_similarity": Term(
        "Resembles the reference",
        "The recogniser's cosine. Over 0.2 suggests a face swap.",
        beside={"the unchanged sources": "unchanged_reference_similarity"},
    ),
}
JUDGE = {"real_domain_accuracy": Term("The judge of domain", "How often it is right on real faces.", SHARE)}


def sections(parts: Sequence[str], lpips_net: str) -> dict[str, dict[str, Term]]:
    """The metrics of each table, in order."""
    lpips = "LPIPS, a perceptual distance, between one face's results in different styles. Artefacts raise it too."
    closed = "Of the way from the unchanged sources to real faces, by KID on DINOv2."
    return {
        "photo": PHOTO | WORST,
        "realism": {
            **{
                f"gap_closed_dinov2_{guide}": Term(f"Gap closed, {source}", _borrowing(closed, guide), SHARE)
                for guide, source in GUIDES.items()
            },
            **_distances("kid_dinov2", "KID on DINOv2", KID, "{:.1f}"),
            **_distances("kid", "KID on Inception", KID, FINE),
            **{
                f"lpips_{lpips_net}_{guide}": Term(
                    f"Diversity, {source}", lpips, beside={"real faces": f"real_lpips_{lpips_net}"}
                )
                for guide, source in GUIDES.items()
            },
        },
        "fid": {
            **_distances("fid", "FID on Inception", FID, "{:.1f}"),
            **_distances("fid_dinov2", "FID on DINOv2", FID, "{:.0f}"),
            **_distances("fid_tf", "FID on TensorFlow's Inception", FID, "{:.1f}"),
            **_distances("kid_tf", "KID on TensorFlow's Inception", KID, FINE),
        },
        "attributes": ATTRIBUTES,
        "masks": {name: term for part in parts for name, term in _of_a_mask(part).items()},
        "pixels": {
            f"pixel_accuracy_{part}": Term(
                f"Pixel accuracy, {part}",
                style="{:.2%}",
                beside={
                    "the judge on real faces": f"real_pixel_accuracy_{part}",
                    "a stranger's mask": f"stranger_pixel_accuracy_{part}",
                },
            )
            for part in (*parts, "all")
        },
        "reshaping": {name: term for part in parts for name, term in _of_a_reshape(part).items()},
        "judges": JUDGE | {f"real_iou_{p}": Term(f"The judge of the {p}", f"On real faces. {IOU}") for p in parts},
    }


def _borrowing(meaning: str, guide: str) -> str:
    return f"{meaning} {BORROWING}" if guide == "reference" else meaning


def _distances(name: str, label: str, meaning: str, style: str) -> dict[str, Term]:
    beside = {"the unchanged sources": f"unchanged_{name}", "real faces": f"real_{name}"}
    return {
        f"{name}_{guide}": Term(f"{label}, {source}", _borrowing(meaning, guide), style, beside)
        for guide, source in GUIDES.items()
    }


def _of_a_mask(part: str) -> dict[str, Term]:
    beside = {"ignoring the edit": f"ignored_iou_{part}", "the judge on real faces": f"real_iou_{part}"}
    return {
        f"edit_iou_{part}": Term(f"Follows a mask of the {part}", f"Result with mask. {IOU}", beside=beside),
        f"edit_gain_{part}": Term(f"Gain from that mask, {part}", "Over the same result with no edit."),
        f"control_min_scale_{part}": Term(f"Shrinks the {part} to", "The furthest scale that is half followed."),
        f"control_max_scale_{part}": Term(f"Grows the {part} to", "The furthest scale that is half followed."),
    }


def _of_a_reshape(part: str) -> dict[str, Term]:
    return {
        f"reshape_followed_{part}": Term(f"Resizes the {part}", "The change in width, over that asked for.", SHARE),
        f"reshape_detail_{part}": Term(f"Detail of the {part}", "Fine contrast, over the photo's."),
        f"reshape_identity_{part}": Term(f"Same person, {part} resized", PHOTO["restyle_identity"].meaning),
    }
