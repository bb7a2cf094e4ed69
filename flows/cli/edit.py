"""The commands that use a model on photos, and that bring models in and out."""

import inspect
import sys
from functools import partial
from inspect import Parameter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from facialgan.editing.request import OPTIONS, EditRequest, PerPart
from facialgan.errors import InputError
from flows.cli.output import JsonOption, emit, notice
from flows.models import resolve_model
from infra.settings import Settings

if TYPE_CHECKING:
    from facialgan import FaceEditor

MODEL_HELP = "A bundle directory or an MLflow URI."
SAMPLE_SEED, SAMPLE_SIZE = 9, 512

ModelOption = Annotated[str | None, Option(help=f"{MODEL_HELP} By default, the champion.")]
AlignedOption = Annotated[bool, Option("--aligned", help="The photo is already a CelebA-HQ crop, or a drawn face.")]
FaceOption = Annotated[int, Option(min=1, help="Which face, counting from the largest.")]
PrecisionOption = Annotated[str, Option(help="auto, bf16 or fp32.")]


def segment(
    photo: Path,
    out: Annotated[Path, Option("--out", "-o", help="A PNG file.")],
    model: ModelOption = None,
    aligned: AlignedOption = False,
    face: FaceOption = 1,
    as_json: JsonOption = False,
) -> None:
    """Write a photo's mask, at the photo's size, to paint on."""
    from facialgan.editing.output import encode, write_output

    if out.suffix.lower() != ".png":
        raise InputError(f"{out} must be a .png file: other formats lose a mask's classes.")
    face_editor = _load(model)
    portrait = face_editor.open(photo, EditRequest(aligned=aligned, face=face))
    write_output(out, encode(face_editor.segment(portrait), "PNG"), portrait.files)
    for text in portrait.notices:
        notice(text)
    emit({"mask": out, "domain": face_editor.domains[portrait.domain], "faces": portrait.faces}, as_json)


def with_edit_options(command: Any) -> Any:
    """Typer reads a command's options from its signature. This puts those of EditRequest in place of `**options`."""
    *parameters, _ = inspect.signature(command).parameters.values()
    for option in OPTIONS:
        kind, metavar = (list[str], option.kind.example) if isinstance(option.kind, PerPart) else (option.kind, None)
        kind = list[str] if kind is list else str if option.word else kind
        flags = f"{option.flag}/{option.opposite}".rstrip("/")
        typed: Any = Annotated[kind | None, Option(flags, help=option.help, metavar=metavar)]
        parameters.append(Parameter(option.name, Parameter.KEYWORD_ONLY, default=option.default, annotation=typed))
    command.__signature__ = inspect.Signature(parameters)
    return command


@with_edit_options
def edit(
    photos: Annotated[list[Path], Argument(help="Photos, or folders of them.")],
    out: Annotated[Path, Option("--out", "-o", help="A .png, .jpg or .webp file, or a folder.")],
    model: ModelOption = None,
    kind: Annotated[str, Option("--format", help="Of the files in an output folder: png, jpg or webp.")] = "png",
    precision: PrecisionOption = "auto",
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """Restyle and reshape the face in each photo. The exit status is 1 if any photo was skipped."""
    from facialgan.editing.batch import edit_all, plan

    request = EditRequest(**{option.name: option.parse(options[option.name]) for option in OPTIONS})
    outputs, face_editor = plan(photos, out, kind, request.pictures), _load(model, precision)
    if not request.aligned:
        _ = face_editor.locate.detector  # what would fail for every photo fails once, here
    outcome = edit_all(outputs, partial(face_editor.edit, request=face_editor.prepare(request)))
    for text in dict.fromkeys(text for done in outcome["edited"] for text in done["notices"]):
        notice(text)
    for skipped in outcome["skipped"]:
        notice(f"Skipped: {skipped['reason']}")
    summary = f"Wrote {out}" if out.is_file() else f"Wrote {len(outcome['edited'])} of {len(outputs)} photos to {out}"
    emit(outcome, as_json, summary)
    if outcome["skipped"]:
        raise typer.Exit(1)


def editor(
    model: ModelOption = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 7860,
    as_json: JsonOption = False,
) -> None:
    """Serve the browser editor on this machine, until Ctrl-C."""
    from data_prep.drawn import draw_face
    from facialgan.editor.server import serve
    from facialgan.editor.studio import Studio
    from infra.services.servers import editor_token

    def announce(address: str) -> None:
        emit({"url": address}, as_json, f"The editor is at {address} (Ctrl-C stops it)")
        sys.stdout.flush()

    studio = Studio(_load(model), draw_face(SAMPLE_SEED, SAMPLE_SIZE, merged=False), model)
    serve(studio, port, announce, editor_token(Settings.from_environment()))


def import_model(
    checkpoint: Annotated[Path, Argument(help="The authors' facial_checkpoint.ckpt.")],
    out: Annotated[Path, Option(help="A new or empty directory for the bundle.")],
    segmenter: Annotated[str | None, Option(metavar="MODEL", help="Take this model's segmenter.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Turn the published checkpoint into a bundle."""
    from facialgan.bundle import Bundle
    from facialgan.recipes.published.importing import LICENCE, import_checkpoint
    from facialgan.storage import staged

    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists, and is not an empty directory.")
    donor = None if segmenter is None else Bundle.load(resolve_model(segmenter, Settings.from_environment()))
    bundle = import_checkpoint(checkpoint, donor)
    with staged(str(out)) as folder:
        bundle.save(folder)
    notice(LICENCE)
    if donor is None:
        notice("It has no segmenter, so an edit needs --source-mask. Import with --segmenter MODEL to add one.")
    elif donor.provenance.get("preset") == "demo":
        notice("The segmenter is the demo's, which knows drawn faces only.")
    emit({"model": out.absolute(), "domains": bundle.domains, "segmenter": donor is not None}, as_json, f"Wrote {out}")


def export_model(
    model: Annotated[str, Argument(help=MODEL_HELP)],
    onnx: Annotated[Path, Option(help="The directory to write to.")],
    as_json: JsonOption = False,
) -> None:
    """Write a model's networks as ONNX files."""
    from facialgan.bundle import Bundle
    from facialgan.export import export_onnx

    files = export_onnx(Bundle.load(resolve_model(model, Settings.from_environment())), onnx)
    emit({"files": files}, as_json, "\n".join(map(str, files)))


def _load(model: str | None, precision: str = "auto") -> "FaceEditor":
    from facialgan import FaceEditor

    settings = Settings.from_environment()
    return FaceEditor.load(resolve_model(model, settings), detector=settings.detector, precision=precision)
