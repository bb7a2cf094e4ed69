"""FacialGAN: restyle a face from a reference photo, and reshape its eyes, nose and mouth from a mask."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from facialgan.editing.face_editor import FaceEditor

__all__ = ["FaceEditor"]


def __getattr__(name: str) -> type:
    """Importing torch takes seconds, so it waits until the editor is asked for."""
    if name != "FaceEditor":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from facialgan.editing.face_editor import FaceEditor

    return FaceEditor
