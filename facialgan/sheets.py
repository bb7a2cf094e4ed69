"""Contact sheets."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

TILE, GAP, HEADING = 128, 2, 22  # pixels; a tile is at least this large

Row = Sequence[Image.Image | None]


def contact_sheet(rows: Sequence[Row], headings: Sequence[str]) -> Image.Image:
    tile = max(TILE, *(picture.width for picture in rows[0] if picture))
    step = tile + GAP
    sheet = Image.new("RGB", (step * max(map(len, rows)) - GAP, HEADING + step * len(rows) - GAP), "white")
    font = ImageFont.load_default(HEADING - 7)
    for x, heading in enumerate(headings):
        ImageDraw.Draw(sheet).text((x * step + tile / 2, HEADING / 2), heading, "black", font, anchor="mm")
    for y, row in enumerate(rows):
        for x, picture in enumerate(row):
            if picture:
                sheet.paste(picture.resize((tile, tile), Image.Resampling.BICUBIC), (x * step, HEADING + y * step))
    return sheet
