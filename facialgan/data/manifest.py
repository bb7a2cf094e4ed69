"""A shard set's description, `manifest.json`, and the layout of its index."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from facialgan import storage
from facialgan.errors import InputError
from facialgan.labels import FIVE, Scheme

FORMAT_VERSION = 2  # 1 has no `scheme`, and its index no `face` or `person`
MANIFEST, INDEX = "manifest.json", "index.npy"
SPLITS = ("train", "select", "val", "test")
LEAST_SELECT = 2  # faces of each domain; training faces make up the number
UNKNOWN = -1

# One row per face: where its image and its label map lie in a tar, their CRC-32, and its attributes.
INDEX_ROW = np.dtype(
    [
        *((name, "<i8") for name in ("shard", "image_at", "image_bytes", "labels_at", "labels_bytes", "crc")),
        *((name, "<i4") for name in ("split", "domain", "smile", "identity")),
        *((name, "<u8") for name in ("face", "person")),  # hashes of the source's pixels, and of a name or else 0
    ]
)


@dataclass(frozen=True)
class Dataset:
    """A reference to a shard set, small enough to pass between stages."""

    location: str
    fingerprint: str  # of the pixels, labels, attributes and splits; not of file names or dates
    size: int
    domains: tuple[str, ...]
    splits: dict[str, int]
    counts: dict[str, dict[str, int]] = field(default_factory=dict)  # per split, then per domain
    identities: int = 0  # how many people are named
    smiles: bool = False  # whether any face has a smile label
    masks: str = "given"  # or "model-labelled"
    scheme: Scheme = FIVE

    def __post_init__(self) -> None:
        object.__setattr__(self, "domains", tuple(self.domains))  # JSON gives a list
        if isinstance(self.scheme, dict):
            object.__setattr__(self, "scheme", Scheme.read(self.scheme))

    @classmethod
    def open(cls, location: str | Path) -> "Dataset":
        location = storage.absolute(location)
        manifest: dict[str, Any] = read_manifest(location) | {"location": location}
        return cls(**{item.name: manifest[item.name] for item in fields(cls)})


def read_manifest(location: str) -> dict[str, Any]:
    try:
        manifest = json.loads(storage.read_file(f"{location}/{MANIFEST}"))
        newer = manifest["format_version"] > FORMAT_VERSION
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{location} is not a shard directory: it has no readable {MANIFEST}.") from error
    if newer:
        raise InputError(f"The shards in {location} were written by a newer FacialGAN. Upgrade to open them.")
    if manifest["format_version"] == 1:
        manifest["scheme"] = asdict(FIVE)
    if missing := {"shards", "index_sha256", *(item.name for item in fields(Dataset))} - {"location", *manifest}:
        raise InputError(f"{location}/{MANIFEST} is damaged: it lacks {', '.join(sorted(missing))}.")
    return manifest
