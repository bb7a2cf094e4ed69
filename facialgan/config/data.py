"""How a source of faces is read."""

from dataclasses import dataclass

from facialgan.errors import InputError

NUMBERINGS = ("celebamask", "bisenet", "facialgan")


@dataclass(frozen=True)
class DataConfig:
    """An empty text leaves the matter to the source's contents."""

    domain: str = ""  # a column, columns joined by "+", "folders" or "model"
    identity: str = ""  # a column, "folders" or "none"
    labels: str = ""  # the numbering of the label maps: one of NUMBERINGS
    masks: str = ""  # a folder or zip of masks that lies outside the source
    table: str = ""  # a table to read in place of those in the source
    max_skipped: float = 0.2  # the share of unusable faces above which sharding stops
    skip_suspicious: bool = False  # leave out the faces that the audit doubts, rather than only list them

    def __post_init__(self) -> None:
        if self.labels and self.labels not in NUMBERINGS:
            raise InputError(f"data.labels is {self.labels!r}; it must be one of {', '.join(NUMBERINGS)}.")
        if not 0 <= self.max_skipped <= 1:
            raise InputError(f"data.max_skipped is {self.max_skipped}; it must be a share from 0 to 1.")
