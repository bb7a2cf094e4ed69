"""How commands print. Results go to stdout; progress and notices go to stderr."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

import typer

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]


def emit(result: Mapping[str, Any], as_json: bool, text: str | None = None) -> None:
    """Print `result` as JSON, or else `text`, which defaults to one line per key."""
    if as_json:
        print(json.dumps(result, default=str), flush=True)
    else:
        print("\n".join(f"{key}: {value}" for key, value in result.items()) if text is None else text, flush=True)


def notice(message: str) -> None:
    typer.echo(message, err=True)
