"""The report as one HTML page that needs no other file and runs no script."""

import base64
import io
import re
from collections.abc import Iterator
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from evaluation.floors import floors, realism
from evaluation.report import PAGE, SAMPLES, published, terms
from evaluation.verdict import Scored, Verdict
from facialgan.config.promotion import PromotionConfig


def write_page(verdict: Verdict, rules: PromotionConfig, out: Path) -> None:
    report = verdict.scored.reports[0]
    sections = terms.sections(report.protocol["parts"], report.protocol["lpips_net"])
    known = {name: term for section in sections.values() for name, term in section.items()}

    def in_words(reason: str) -> str:
        return re.sub(r"\w+", lambda word: f"“{known[word[0]].label}”" if word[0] in known else word[0], reason)

    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    page = templates.get_template("page.html").render(
        verdict=verdict,
        reports=verdict.scored.reports,
        floors=floors(report, rules),
        realism=realism,
        sections=sections,
        terms=known,
        in_words=in_words,
        figures={file.stem: _embedded(Image.open(file)) for file in verdict.scored.own.glob("*.png")},
        samples=lambda scored, name: list(_samples(scored, name)),
        published=published,
        borrowing=terms.BORROWING,
    )
    (out / PAGE).write_text(page, encoding="utf-8")


def _samples(scored: Scored, name: str) -> Iterator[list[str]]:
    """Rows of pictures: the inputs, and then each model's result."""
    size = scored.reports[0].protocol["size"]
    if not (sheets := [Image.open(file) for one in scored.folders for file in one.glob(f"{SAMPLES}/{name}.png")]):
        return
    columns = [(sheets[0], left) for left in range(0, sheets[0].width - size, size)]
    columns += [(sheet, sheet.width - size) for sheet in sheets]
    for top in range(0, sheets[0].height, size):
        yield [_embedded(sheet.crop((left, top, left + size, top + size))) for sheet, left in columns]


def _embedded(picture: Image.Image) -> str:
    """As a JPEG, which is a tenth of the size."""
    picture.save(jpeg := io.BytesIO(), "JPEG", quality=92, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
