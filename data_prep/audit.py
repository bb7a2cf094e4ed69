"""What sharding did with a source, for people to read: `audit/` in the shard directory."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from data_prep.sources.plan import Plan, Remark
from data_prep.spool import Sample
from data_prep.writer import sample_key
from facialgan import storage
from facialgan.data.manifest import FORMAT_VERSION, LEAST_SELECT, Dataset
from facialgan.errors import InputError
from facialgan.images import overlay
from facialgan.labels import Scheme

FOLDER, AUDIT, SAMPLES = "audit", "audit.json", "samples.jsonl"
TILE, CAPTION, PAIRS_PER_ROW, SHOWN = 128, 14, 6, 24
LISTED = 5


def write_audit(folder: Path, manifest: Mapping[str, Any], samples: Sequence[Sample], plan: Plan) -> Image.Image:
    """`samples` are in the order of the shards. Returns the contact sheet."""
    folder = folder / FOLDER
    folder.mkdir()
    doubted = [sample for sample in samples if sample.doubts]
    notes = list(plan.notes)
    if plan.scheme.lacking:
        notes.append(f"No mask shows these parts, so models do without them: {', '.join(plan.scheme.lacking)}.")
    for domain, count in manifest["counts"]["select"].items():
        if borrowed := min(max(LEAST_SELECT - count, 0), manifest["counts"]["train"][domain]):
            notes.append(
                f"The select split has too few faces of domain {domain}, so it borrows {borrowed} from train. "
                "Snapshots are then chosen partly on training faces; val is not affected."
            )
    audit = {
        "format_version": FORMAT_VERSION,
        "layout": plan.layout,
        "samples": len(samples),
        "domains": {name: sum(row[name] for row in manifest["counts"].values()) for name in manifest["domains"]},
        **{key: manifest[key] for key in ("splits", "counts", "identities", "size", "masks", "fingerprint")},
        "notes": list(dict.fromkeys(notes)),
        "skipped": _by_file(plan.skipped),
        "suspicious": _by_file([Remark(sample.name, "; ".join(sample.doubts)) for sample in doubted]),
    }
    (folder / AUDIT).write_text(json.dumps(audit, indent=2))
    with (folder / SAMPLES).open("w") as stream:
        for row, sample in enumerate(samples):
            line = {"key": sample_key(row), "file": sample.name, "split": sample.split, "domain": sample.domain}
            print(json.dumps(line), file=stream)

    each = max(SHOWN // len(manifest["domains"]), 2)
    shown = [s for name in manifest["domains"] for s in [s for s in samples if s.domain == name][:each]]
    sheet = _contact_sheet(shown, plan.scheme)
    sheet.save(folder / "contact_sheet.png", compress_level=1)
    if doubted:
        _contact_sheet(doubted[: 2 * SHOWN], plan.scheme).save(folder / "suspicious.png", compress_level=1)
    return sheet


def read_audit(dataset: Dataset) -> dict[str, Any]:
    try:
        return json.loads(storage.read_file(f"{dataset.location}/{FOLDER}/{AUDIT}"))
    except (OSError, ValueError) as error:
        raise InputError(f"{dataset.location} has no readable {FOLDER}/{AUDIT}.") from error


def summary(audit: Mapping[str, Any]) -> str:
    """An audit in a few lines of plain text."""
    width = max(len(name) for name in (*audit["domains"], "domain")) + 2
    lines = [f"{audit['samples']:,} faces at {audit['size']} px from {audit['layout']}; masks are {audit['masks']}."]
    lines += ["", "domain".ljust(width) + "".join(f"{split:>8}" for split in audit["counts"])]
    lines += [
        name.ljust(width) + "".join(f"{row[name]:>8,}" for row in audit["counts"].values()) for name in audit["domains"]
    ]
    lines += ["", *audit["notes"]]
    for kind in ("skipped", "suspicious"):
        lines.append(f"{kind.capitalize()}: {len(audit[kind]):,}")
        lines += [f"  {remark['file']}: {remark['reason']}" for remark in audit[kind][:LISTED]]
        if len(audit[kind]) > LISTED:
            lines.append(f"  and {len(audit[kind]) - LISTED:,} more")
    # A file's name may hold anything, a terminal's control codes included.
    return "\n".join("".join(letter if letter.isprintable() else "?" for letter in line) for line in lines)


def _by_file(remarks: Sequence[Remark]) -> list[dict[str, str]]:
    return [asdict(remark) for remark in sorted(remarks, key=lambda remark: remark.file)]


def _contact_sheet(samples: Sequence[Sample], scheme: Scheme) -> Image.Image:
    """Each face beside its overlay."""
    rows = -(-len(samples) // PAIRS_PER_ROW)
    sheet = Image.new("RGB", (2 * TILE * min(PAIRS_PER_ROW, len(samples)), rows * (TILE + CAPTION)), "white")
    for n, sample in enumerate(samples):
        x, y = n % PAIRS_PER_ROW * 2 * TILE, n // PAIRS_PER_ROW * (TILE + CAPTION)
        image, labels = sample.decoded()
        image = image.resize((TILE, TILE), Image.Resampling.LANCZOS)
        sheet.paste(image, (x, y))
        sheet.paste(overlay(image, scheme.group(labels)), (x + TILE, y))
        caption = f"{sample.domain[:16]}  {sample.name[-26:]}".encode("ascii", "replace").decode()
        ImageDraw.Draw(sheet).text((x + 2, y + TILE), caption, "black")
    return sheet
