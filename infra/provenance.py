"""Which code this is."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

PACKAGES = ("facialgan", "data_prep", "evaluation", "infra", "flows")


@cache
def code_version() -> str:
    """The release and a hash of the source. It is the same in a checkout and a wheel, and sees uncommitted edits."""
    root, digest = Path(__file__).parents[1], hashlib.sha256()
    for file in sorted(file for package in PACKAGES for file in (root / package).rglob("*.py")):
        digest.update(file.relative_to(root).as_posix().encode() + file.read_bytes())
    return f"{version('facialgan')}+{digest.hexdigest()[:12]}"
