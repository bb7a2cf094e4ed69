"""Photos are edited as they look on white. This gives a cut-out its transparency back."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageChops

from facialgan.editing.analyse import Portrait
from facialgan.editing.changes import Edit
from facialgan.editing.collaging import collaged
from facialgan.editing.displacing import displace
from facialgan.editing.generators import Finisher
from facialgan.warping.anatomy import SIDE


def cut_out_again(edited: Image.Image, edits: Sequence[Edit], portrait: Portrait) -> Image.Image:
    """The outline moves with the pixels. Those that the edits left are exactly the original's."""
    assert portrait.cut_out is not None
    result, alpha = portrait.cut_out.copy(), portrait.cut_out.getchannel("A")
    before = Image.merge("RGBA", [*portrait.photo.split(), alpha])
    for edit in edits:
        if edit.restyles and isinstance(generator := edit.portrait.findings.engine.generator, Finisher):
            collaged(generator, [edit])[0].outline(alpha, edit.portrait.matrix, edit.portrait.surroundings.person)
        if edit.moves_pixels and edit.deformation.field is not None:
            displace(alpha, edit.portrait.matrix_to(SIDE), edit.deformation.field)
    edited = Image.merge("RGBA", [*edited.split(), alpha])
    if box := ImageChops.difference(edited, before).getbbox(alpha_only=False):
        new = np.asarray(edited.crop(box), np.float32)
        changed = (new != np.asarray(before.crop(box))).any(2)
        new[..., :3] = 255 - (255 - new[..., :3]) * 255 / np.maximum(new[..., 3:], 1)
        result.paste(Image.fromarray(np.rint(new).clip(0, 255).astype(np.uint8)), box[:2], Image.fromarray(changed))
    return result
