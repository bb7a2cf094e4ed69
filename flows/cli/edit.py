"""The commands that use a model on photos, and that bring models in and out."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from facialgan.errors import InputError
from flows.cli.output import JsonOption, emit, notice
from flows.models import resolve_model
from infra.settings import Settings

if TYPE_CHECKING:
    from facialgan import FaceEditor
    from facialgan.editing.output import Edited

MODEL_HELP = "A bundle directory or an MLflow URI."
SAMPLE_SEED, SAMPLE_SIZE = 9, 512

ModelOption = Annotated[str | None, Option(help=f"{MODEL_HELP} By default, the champion.")]
AlignedOption = Annotated[bool, Option("--aligned", help="The photo is already a CelebA-HQ crop, or a drawn face.")]
FaceOption = Annotated[int, Option(min=1, help="Which face, counting from the largest.")]
PrecisionOption = Annotated[str, Option(help="auto, bf16 or fp32.")]


def register(app: typer.Typer, bench: typer.Typer, models: typer.Typer) -> None:
    for command in (segment, edit, editor):
        app.command()(command)
    models.command("import")(import_model)
    models.command("export")(export_model)
    bench.command("edit")(bench_edit)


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
    portrait = face_editor.open(photo, aligned=aligned, face=face)
    write_output(out, encode(face_editor.segment(portrait), "PNG"), portrait.files)
    for text in portrait.notices:
        notice(text)
    emit({"mask": out, "domain": face_editor.domains[portrait.domain], "faces": portrait.faces}, as_json)


def edit(
    photos: Annotated[list[Path], Argument(help="Photos, or folders of them.")],
    out: Annotated[Path, Option("--out", "-o", help="A .png, .jpg or .webp file, or a folder.")],
    model: ModelOption = None,
    reference: Annotated[Path | None, Option(help="Take the style of this photo.")] = None,
    seed: Annotated[int | None, Option(help="Take a random style.")] = None,
    blend_reference: Annotated[Path | None, Option(help="Blend in the style of this photo.")] = None,
    blend_seed: Annotated[int | None, Option(help="Blend in a random style.")] = None,
    blend: Annotated[float | None, Option(help="The share of the second style, or else of the photo's own.")] = None,
    domain: Annotated[str | None, Option(help="The result's domain. By default, the photo's own.")] = None,
    mask: Annotated[Path | None, Option(help="The new shape: a mask from `segment`, repainted.")] = None,
    scale: Annotated[list[str] | None, Option(metavar="PART=F", help="Resize the eyes, nose or mouth.")] = None,
    shift: Annotated[list[str] | None, Option(metavar="PART=X,Y", help="Move a part, in shares of the crop.")] = None,
    smile: Annotated[float, Option(help="From -1 to 1.")] = 0.0,
    source_mask: Annotated[Path | None, Option(help="The photo's own mask, instead of the segmenter's.")] = None,
    source_domain: Annotated[str | None, Option(help="The photo's own domain, instead of the predicted one.")] = None,
    aligned: AlignedOption = False,
    reference_aligned: Annotated[
        bool | None, Option("--reference-aligned/--reference-unaligned", help="By default, as the photo is.")
    ] = None,
    face: FaceOption = 1,
    kind: Annotated[str, Option("--format", help="Of the files in an output folder: png, jpg or webp.")] = "png",
    precision: PrecisionOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Restyle and reshape the face in each photo. The exit status is 1 if any photo was skipped."""
    from facialgan.editing.batch import edit_all, plan
    from facialgan.editing.changes import Reshape

    factors = {part: factor for part, (factor,) in _per_part("--scale", scale, "mouth=1.2").items()}
    reshape = Reshape(factors, _per_part("--shift", shift, "nose=0,0.02"), smile)
    outputs = plan(photos, out, kind, [file for file in (reference, blend_reference, mask, source_mask) if file])
    face_editor = _load(model, precision)
    face_editor.domain_index(source_domain)  # what would fail for every photo fails once, here
    if not aligned:
        _ = face_editor.detector
    cropped = aligned if reference_aligned is None else reference_aligned
    look = face_editor.look(reference, seed, blend_reference, blend_seed, blend, domain, aligned=cropped)

    def edit_one(photo: Path) -> "Edited":
        portrait = face_editor.open(photo, aligned=aligned, face=face, mask=source_mask, domain=source_domain)
        return face_editor.apply(portrait, look, reshape, mask)

    outcome = edit_all(outputs, edit_one)
    for text in dict.fromkeys(text for done in outcome.edited for text in done.notices):
        notice(text)
    for skipped in outcome.skipped:
        notice(f"Skipped: {skipped['reason']}")
    summary = f"Wrote {out}" if out.is_file() else f"Wrote {len(outcome.edited)} of {len(outputs)} photos to {out}"
    emit(asdict(outcome), as_json, summary)
    if outcome.skipped:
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

    def announce(address: str) -> None:
        emit({"url": address}, as_json, f"The editor is at {address} (Ctrl-C stops it)")
        sys.stdout.flush()

    serve(Studio(_load(model), draw_face(SAMPLE_SEED, SAMPLE_SIZE), model), port, announce)


def import_model(
    checkpoint: Annotated[Path, Argument(help="The authors' facial_checkpoint.ckpt.")],
    out: Annotated[Path, Option(help="A new or empty directory for the bundle.")],
    segmenter: Annotated[str | None, Option(metavar="MODEL", help="Take this model's segmenter.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Turn the published checkpoint into a bundle."""
    from facialgan.bundle import Bundle
    from facialgan.published import LICENCE, import_checkpoint

    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists, and is not an empty directory.")
    donor = None if segmenter is None else Bundle.load(resolve_model(segmenter, Settings.from_environment()))
    bundle = import_checkpoint(checkpoint, donor)
    try:
        bundle.save(out)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}.") from error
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


def bench_edit(
    preset: str = "full",
    batch: Annotated[int, Option(min=1)] = 1,
    repeats: Annotated[int, Option(min=1)] = 5,
    precision: PrecisionOption = "auto",
    browser: Annotated[bool, Option("--browser", help="Also time the editor's page, in Chromium.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Time the style encoder and the generator over a batch of faces, and the editor's previews."""
    from data_prep.drawn import draw_face
    from facialgan import FaceEditor
    from facialgan.config.presets import preset_config
    from facialgan.device import Compute
    from facialgan.editor.studio import Studio
    from flows.bench.edit import time_networks, untrained
    from flows.bench.editor import time_previews, time_screen
    from flows.bench.timing import peak_memory_mb

    config, compute = preset_config(preset).model, Compute.choose(precision)
    face_editor = FaceEditor(untrained(config), compute=compute)
    studio = Studio(face_editor, draw_face(SAMPLE_SEED, SAMPLE_SIZE))
    result = {
        "seconds": time_networks(face_editor.engine, draw_face(SAMPLE_SEED, config.size)[1], batch, repeats),
        "batch": batch,
        "size": config.size,
        "device": compute.device.type,
        "precision": compute.precision,
        **time_previews(studio, repeats),
        **(time_screen(studio, repeats) if browser else {}),
        "peak_memory_mb": peak_memory_mb(),
    }
    emit(result, as_json)


def _load(model: str | None, precision: str = "auto") -> "FaceEditor":
    from facialgan import FaceEditor

    settings = Settings.from_environment()
    return FaceEditor.load(resolve_model(model, settings), detector=settings.detector, precision=precision)


def _per_part(option: str, given: list[str] | None, example: str) -> dict[str, list[float]]:
    """Read each `part=number[,number]`, which must have as many numbers as the example."""
    values = {}
    for text in given or []:
        part, _, numbers = text.partition("=")
        try:
            values[part] = [float(number) for number, _ in zip(numbers.split(","), example.split(","), strict=True)]
        except ValueError as error:
            raise InputError(f"{option} {text} cannot be read. Write it like {option} {example}.") from error
    return values
