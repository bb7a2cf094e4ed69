"""Where the user's data is."""

from pathlib import Path

from facialgan.errors import InputError
from facialgan.storage import is_remote


def locate(data: str) -> str:
    """A URL as it is; a path made absolute, since workers and deployments run in other directories."""
    if is_remote(data):
        return data
    if not data.strip() or not (path := Path(data).expanduser().absolute()).exists():
        raise InputError(f"The data {data!r} does not exist (looked for from {Path.cwd()}).")
    return str(path)
