"""The name of a stage's output covers the code that computes it, the settings which that code reads, and its inputs."""

import ast
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

from facialgan.checksums import fingerprint, sha256_of
from facialgan.errors import InputError
from facialgan.hub import fetch_model
from facialgan.storage import fetch
from flows.cache import CHECKSUMS

ROOT = Path(__file__).parents[1]
COMPUTING = ("facialgan", "data_prep", "evaluation")  # the other packages only say where and when


def stage_name(modules: Iterable[str], settings: Iterable[Any], inputs: Iterable[Any] = ()) -> str:
    """The code is that of `modules` and of all that they import. `inputs` are checksums."""
    code, words, waiting = dict[Path, str](), set[str](), [_file(module) for module in modules]
    while waiting:
        if (file := waiting.pop()) and file not in code:
            code[file], used, imported = _read(file, file.read_bytes())
            words |= used
            waiting += imported
    templates = {sha256_of(page) for file in code for page in file.parent.glob(f"{file.stem}.html")}
    return fingerprint(sorted([*code.values(), *templates]), [chosen(one, words) for one in settings], list(inputs))


def chosen(value: Any, words: set[str] | frozenset[str] = frozenset()) -> Any:
    """Of a config, the fields that are among `words` or are not at their defaults. So a new field renames nothing."""
    if not is_dataclass(value):
        return value
    pairs = ((item, getattr(value, item.name)) for item in fields(value))
    return {item.name: chosen(own, words) for item, own in pairs if item.name in words or own != item.default}


def output_checksum(location: str) -> str:
    """Of an earlier stage's output."""
    return fingerprint(json.loads((fetch(location) / CHECKSUMS).read_text()))


def pretrained_checksum(name: str | None) -> str | None:
    """Of a file or a hub name. One that cannot be had is for the stage to report."""
    with suppress(InputError):
        return name and sha256_of(fetch_model(name, ""))
    return None


@cache
def _read(file: Path, source: bytes) -> tuple[str, set[str], list[Path | None]]:
    """A module's checksum, which its comments do not change; the attributes and texts in it; and what it imports."""
    tree = ast.parse(source)
    if "config" in file.relative_to(ROOT).with_suffix("").parts:  # it counts by its values, and by its methods
        members = [member for node in tree.body if isinstance(node, ast.ClassDef) for member in node.body]
        tree.body = [one for one in members if isinstance(one, ast.FunctionDef) and one.name != "__post_init__"]
    words = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
        elif isinstance(node, ast.Attribute | ast.Constant):
            words.add(node.attr if isinstance(node, ast.Attribute) else str(node.value))
    return fingerprint(ast.unparse(tree)), words, list(_imports(tree))


def _imports(tree: ast.Module) -> Iterator[Path | None]:
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (module := node.module or "").partition(".")[0] in COMPUTING:
            yield from (_file(f"{module}.{alias.name}") or _file(module) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (_file(alias.name) for alias in node.names if alias.name.partition(".")[0] in COMPUTING)


def _file(module: str) -> Path | None:
    path = ROOT.joinpath(*module.split("."))
    return next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()), None)
