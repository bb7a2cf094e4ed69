"""Names for content."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path


def sha256_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def fingerprint(*inputs: object) -> str:
    """A short name for JSON values and dataclasses of them."""
    return hashlib.sha256(json.dumps(inputs, sort_keys=True, default=asdict).encode()).hexdigest()[:16]
