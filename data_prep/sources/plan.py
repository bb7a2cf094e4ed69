"""What a source was found to hold, before any face is decoded."""

from dataclasses import dataclass, field

from data_prep.sources.files import File
from facialgan.data.manifest import UNKNOWN
from facialgan.labels import CELEBAMASK, Scheme


@dataclass(slots=True, eq=False)
class Item:
    """One face. It has a label map, or one file for each part, or neither if a model is to label it."""

    image: File
    row: str  # the name under which tables list it
    masks: tuple[File, ...] = ()
    split: str = ""  # as the source gives it
    domain: str = ""
    smile: int = UNKNOWN
    identity: str = ""


@dataclass(frozen=True, slots=True)
class Remark:
    file: str
    reason: str


@dataclass
class Plan:
    layout: str
    items: list[Item] = field(default_factory=list)
    numbering: str = ""  # of the label maps, if the masks are such
    scheme: Scheme = CELEBAMASK  # of the label maps as they are stored
    domains: set[str] = field(default_factory=set)  # each that the source names, even if none of its faces is usable
    skipped: list[Remark] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # how the source was read, for the audit

    def skip(self, item: Item, reason: str) -> None:
        self.skipped.append(Remark(item.image.name, reason))
