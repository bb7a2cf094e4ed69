"""The sample grid: the same held-out faces at every step, restyled and reshaped."""

import torch
from PIL import Image
from torch import Tensor

from facialgan import masks
from facialgan.bundle import Bundle
from facialgan.data.shards import FaceSet
from facialgan.device import Compute
from facialgan.images import overlay
from facialgan.labels import EYES, NOSE
from facialgan.tensors import edited_parts, to_channels, to_pixels, to_signal

SOURCES, REFERENCES = 6, 4
TILE = 128  # pixels, at least
EDITS = (
    lambda labels: masks.smile(labels, 1),
    lambda labels: masks.transform(masks.transform(labels, EYES, 1.35), NOSE, 0.7),
)


@torch.no_grad()
def preview(model: Bundle, faces: FaceSet, compute: Compute) -> Image.Image:
    """A row per source: itself; the style of each reference in the top row; two latent styles; two masks, each
    followed by its result in the source's own style. One row is computed at a time, to stay within training's memory.
    """
    by_domain = [torch.where(faces.domain == domain)[0].tolist() for domain in range(len(model.domains))]
    by_domain = [group for group in by_domain if group]

    def pick(count: int, direction: int) -> list[int]:
        groups = [by_domain[place % len(by_domain)][::direction] for place in range(count)]
        return [group[place // len(by_domain) % len(group)] for place, group in enumerate(groups)]

    sources, references = faces.take(pick(SOURCES, 1)), faces.take(pick(REFERENCES, -1))
    device, size = compute.device, max(TILE, model.config.size)
    noise = torch.randn(2, model.config.latent, generator=torch.Generator().manual_seed(0))
    with compute.autocast():
        taken = model.style_encoder(to_signal(references.image.to(device)), references.domain.to(device))
        styles = torch.cat([taken, model.mapping_network(noise.to(device), references.domain[:2].to(device))])

    rows: list[list[Image.Image | None]] = [[None, *map(_picture, references.image)]]
    for pixels, labels, domain in zip(sources.image, sources.labels, sources.domain.to(device), strict=True):
        image, source = to_signal(pixels[None].to(device)), to_channels(labels[None].to(device))
        row: list[Image.Image | None] = [_picture(pixels)]
        with compute.autocast():
            content = model.generator.content(image, source, source, edited_parts(source, source))
            row += [_picture(to_pixels(model.generator.render(content, style[None]))[0]) for style in styles]
            own = model.style_encoder(image, domain[None])
            for edit in EDITS:
                changed = edit(labels.numpy())
                target = to_channels(torch.from_numpy(changed)[None].to(device))
                result = model.generator(image, own, source, target, edited_parts(source, target))
                row += [overlay(_picture(pixels), changed), _picture(to_pixels(result)[0])]
        rows.append(row)

    sheet = Image.new("RGB", (size * len(rows[-1]), size * len(rows)), "white")
    for y, row in enumerate(rows):
        for x, tile in enumerate(row):
            if tile:
                sheet.paste(tile.resize((size, size), Image.Resampling.BICUBIC), (x * size, y * size))
    return sheet


def _picture(pixels: Tensor) -> Image.Image:
    return Image.fromarray(pixels.permute(1, 2, 0).cpu().numpy())
