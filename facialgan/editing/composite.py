"""The last step of an edit: laying on the restyle and moving pixels, at the photo's own resolution."""

from PIL import Image

from facialgan.editing.alignment import Matrix
from facialgan.editing.changes import Edit
from facialgan.editing.displacing import displace
from facialgan.editing.render import Restyle
from facialgan.editing.retouching import Retouching
from facialgan.warping.anatomy import SIDE

View = tuple[Image.Image, Matrix]  # a picture, with the matrix from it to the crop


def composite(edit: Edit, restyle: Restyle | None, view: View | None = None) -> Image.Image:
    """The edited photo, or a smaller `view` of it."""
    portrait = edit.portrait
    photo, matrix = view or (portrait.photo, portrait.matrix)
    result = restyle.onto(photo, matrix, portrait.tone) if restyle else photo.copy()
    if edit.moves_pixels:
        _reshape(edit, result, matrix * (SIDE / len(portrait.crop)))
    return result


def _reshape(edit: Edit, result: Image.Image, matrix: Matrix) -> None:
    deformation, painters = edit.deformation, edit.portrait.findings.engine.painters
    assert deformation.field is not None
    displace(result, matrix, deformation.field)
    retouching = Retouching(result, matrix, edit.portrait.tone)
    if deformation.expression and "folds" in painters and "lips" in deformation.source.scheme.numbers:
        retouching.folds(painters["folds"], deformation)
    if deformation.opening:
        retouching.teeth(painters["teeth"], deformation.opening, deformation.source)
