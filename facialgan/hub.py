"""Pretrained files, named either by a path or as `owner/repository:file` on the Hugging Face hub."""

import re
from pathlib import Path

from facialgan.errors import InputError

HUB_NAME = re.compile(r"(?P<repository>[\w.-]+/[\w.-]+):(?P<file>[\w./-]+)")


def fetch_model(name: str, remedy: str) -> Path:
    """Return the local file for `name`, downloading it once. `remedy` ends the error message if that fails."""
    if (path := Path(name).expanduser()).is_file():
        return path
    if not (match := HUB_NAME.fullmatch(name)):
        raise InputError(f"{name} is neither a file nor a hub name of the form owner/repository:file. {remedy}")

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(*match.groups()), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(*match.groups()))
    except Exception as error:  # the hub client raises its own errors, its HTTP library's and OSError
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{name} could not be downloaded ({cause}). {remedy}") from error
