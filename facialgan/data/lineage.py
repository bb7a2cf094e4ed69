"""Which faces and people a model and its ancestors have learnt from, by their keys in the shards' index."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facialgan.data.manifest import SPLITS, UNKNOWN

FIELD = "trained_on"  # of a bundle's provenance
Keys = NDArray[np.uint64]


def keys_of(index: np.ndarray) -> tuple[Keys, Keys]:
    """Each row's face, and its person or 0. Shards of format 1 know a face only by its checksum."""
    if "face" in (index.dtype.names or ()):
        return index["face"], index["person"]
    return index["crc"].astype(np.uint64), np.zeros(len(index), np.uint64)


def seen_by(*provenances: Mapping[str, Any]) -> Keys:
    """Models of releases up to 0.2 have no record, and count as having seen nothing."""
    stored = b"".join(base64.b64decode(one[FIELD]["keys"]) for one in provenances if FIELD in one)
    return np.unique(np.frombuffer(stored, "<u8"))


def record(index: np.ndarray, ancestor: Mapping[str, Any]) -> dict[str, Any]:
    """For the provenance of a model that was trained on these shards. `select` counts: it chose the snapshot."""
    used = np.isin(index["split"], [SPLITS.index("train"), SPLITS.index("select")])
    keys = np.setdiff1d(np.concatenate([seen_by(ancestor), *keys_of(index[used])]), np.zeros(1, np.uint64))
    return {FIELD: {"keys": base64.b64encode(keys.astype("<u8").tobytes()).decode()}}


def strangers(index: np.ndarray, seen: Keys) -> NDArray[np.bool_]:
    """The rows of people of whom no photo was seen, though they may have had no name then."""
    known = np.isin(keys_of(index), seen).any(0)
    return ~known & ~np.isin(index["identity"], index["identity"][known & (index["identity"] != UNKNOWN)])
