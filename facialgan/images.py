"""The one reader of photos and masks, for sharding and for editing, and how masks are shown."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from facialgan.errors import InputError
from facialgan.labels import BACKGROUND, PALETTE, SKIN, Labels

ImageSource = str | Path | bytes | Image.Image

MAX_PIXELS = 120_000_000
# Pillow knows many more, and hands some of them to other programs.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "AVIF", "HEIF")
SUFFIXES = frozenset(
    {"jpg", "jpeg", "jfif", "png", "webp", "tif", "tiff", "bmp", "gif", "ppm", "pgm", "avif", "heic", "heif"}
)

# The colours in which CelebAMask-HQ shows its 19 classes.
_CELEBAMASK_COLOURS = (
    *((0, 0, 0), (204, 0, 0), (76, 153, 0), (204, 204, 0), (51, 51, 255), (204, 0, 204), (0, 255, 255)),
    *((255, 204, 204), (102, 51, 0), (255, 0, 0), (102, 204, 0), (255, 255, 0), (0, 0, 153), (0, 0, 204)),
    *((255, 51, 153), (0, 204, 204), (0, 51, 0), (255, 153, 51), (0, 204, 0)),
)


class Photo(NamedTuple):
    image: Image.Image  # as `read_image` gives it
    cut_out: Image.Image | None  # in mode RGBA, if any of it is transparent
    frames: int  # in the file, of which this is the first


def name_of(source: ImageSource, otherwise: str) -> str:
    return str(source) if isinstance(source, str | Path) else otherwise


def read_image(source: ImageSource, name: str | None = None, *, at_least: int | None = None) -> Image.Image:
    """An upright sRGB picture in mode RGB. Transparent areas become white.

    A JPEG may be decoded at 1/2, 1/4 or 1/8 of its size, which is much quicker, while both sides stay `at_least` long.
    """
    return read_photo(source, name, at_least=at_least).image


def read_photo(source: ImageSource, name: str | None = None, *, at_least: int | None = None) -> Photo:
    with _opened(source, name, at_least) as image:
        # The further pictures of a camera's JPEG or HEIC file are previews and depth maps.
        opened = source if isinstance(source, Image.Image) else image
        frames = 1 if opened.format in ("MPO", "HEIF") else getattr(opened, "n_frames", 1)
        profile = image.info.get("icc_profile")
        image = _eight_bit(image)
        alpha = None
        if image.has_transparency_data:
            grey = image.mode in ("1", "L", "LA")
            image = image.convert("RGBA")
            image, alpha = image.convert("L" if grey else "RGB"), image.getchannel("A")
        if image.mode not in ("RGB", "L", "CMYK"):
            image = image.convert("RGB")
        image = _to_srgb(image, profile)
        image.info = {}
        if alpha is None or alpha.getextrema() == (255, 255):
            return Photo(image, None, frames)
        image.putalpha(alpha)
        return Photo(on_white(image), image, frames)


def on_white(cut_out: Image.Image) -> Image.Image:
    return Image.composite(cut_out.convert("RGB"), Image.new("RGB", cut_out.size, "white"), cut_out.getchannel("A"))


def read_labels(source: ImageSource, name: str | None = None) -> Labels:
    """(H, W) class indices from a palette, grey or 1-bit picture, or from one in our colours or CelebAMask-HQ's."""
    with _opened(source, name) as image:
        if image.mode == "P":
            return _palette_labels(image)
        if image.mode in ("1", "L") or image.mode.startswith("I"):
            values = np.array(image)
            if values.min() < 0 or values.max() > 255:
                raise ValueError("it holds values that are not class numbers")
            return values.astype(np.uint8)
        pixels = np.array(image.convert("RGBA"))
        pixels[pixels[..., 3] == 0] = 0
        if (pixels[..., 0] == pixels[..., 1]).all() and (pixels[..., 0] == pixels[..., 2]).all():
            return pixels[..., 0].copy()
        for colours in (PALETTE, _CELEBAMASK_COLOURS):
            if (labels := _by_colour(pixels, colours)) is not None:
                return labels
        raise ValueError("its colours are not those of a mask; save it as a PNG, painted without smoothing")


def read_shape(source: ImageSource, name: str | None = None) -> NDArray[np.bool_]:
    """Where a picture of one part, light on black, is light."""
    with _opened(source, name) as image:
        if image.mode in ("RGBA", "LA"):
            image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
        values = np.asarray(image.getchannel("G") if image.mode == "RGB" else _eight_bit(image).convert("L"))
        return values > values.max() // 2


def labels_image(labels: Labels) -> Image.Image:
    """A label map as a palette picture, to be saved as a PNG."""
    image = Image.fromarray(np.asarray(labels, np.uint8))
    image.putpalette(np.array(PALETTE, np.uint8).tobytes())
    return image


def overlay(image: Image.Image, labels: Labels) -> Image.Image:
    """The picture, tinted with the colours of the mask's parts: the skin faintly, and the background not at all."""
    parts = np.asarray(labels_image(labels).resize(image.size, Image.Resampling.NEAREST))
    colours = np.array(PALETTE[1:], np.uint8).take(parts - 1, axis=0, mode="wrap")
    strength = np.select([parts == BACKGROUND, parts == SKIN], [0, 70], 150).astype(np.uint8)
    return Image.composite(Image.fromarray(colours), image.convert("RGB"), Image.fromarray(strength))


@contextmanager
def _opened(source: ImageSource, name: str | None, at_least: int | None = None) -> Iterator[Image.Image]:
    """A decoded, upright picture of our own. Any failure, in the caller's block too, becomes an InputError."""
    name = name or name_of(source, "The picture")
    try:
        if isinstance(source, Image.Image):
            _check_size(source)
            yield ImageOps.exif_transpose(source)
            return
        _register_heif()
        with io.BytesIO(source) if isinstance(source, bytes) else Path(source).expanduser().open("rb") as stream:
            with warnings.catch_warnings(action="ignore"):  # about size, which we check, and about odd EXIF data
                image = Image.open(stream, formats=FORMATS)
                _check_size(image)
                if at_least:
                    image.draft(None, (at_least, at_least))
                ImageOps.exif_transpose(image, in_place=True)
            yield image
    except UnidentifiedImageError as error:
        raise InputError(f"{name} cannot be read: it is not a JPEG, PNG, WebP, TIFF or HEIC picture.") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"{name} cannot be read: it is over the limit of {MAX_PIXELS // 10**6} megapixels.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip()
        raise InputError(f"{name} cannot be read: {cause}.") from error


@cache
def _register_heif() -> None:
    from pillow_heif import register_heif_opener

    Image.init()
    register_heif_opener(thumbnails=False)


def _check_size(image: Image.Image) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep grey pictures to white."""
    if image.mode != "F" and not image.mode.startswith("I"):
        return image
    values: NDArray[np.floating] = np.asarray(image, np.float32)
    if image.mode != "F":
        values = values / 257
    elif values.max() <= 1:
        values = values * 255
    return Image.fromarray(values.round().clip(0, 255).astype(np.uint8))


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        try:
            embedded = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if not ImageCms.getProfileDescription(embedded).startswith("sRGB"):
                return ImageCms.buildTransform(embedded, ImageCms.createProfile("sRGB"), image.mode, "RGB").apply(image)
        except (OSError, ImageCms.PyCMSError):
            pass  # as viewers do, ignore a profile that is damaged or is for another mode
    return image.convert("RGB")


def _palette_labels(image: Image.Image) -> Labels:
    """The indices, unless the colours are ours: paint programs and optimisers reorder a palette."""
    indices = np.array(image)
    palette = image.getpalette("RGB") or []
    used = np.flatnonzero(image.histogram())
    colours = [tuple(palette[3 * index : 3 * index + 3]) for index in used]
    if len(set(colours)) < len(colours) or not set(colours) <= set(PALETTE):
        return indices
    table = np.zeros(256, np.uint8)
    table[used] = [PALETTE.index(colour) for colour in colours]
    return table[indices]


def _by_colour(pixels: NDArray[np.uint8], colours: Sequence[tuple[int, ...]]) -> Labels | None:
    packed = pixels.view("<u4")[..., 0] & 0xFFFFFF
    labels = np.full(packed.shape, 255, np.uint8)
    for label, colour in enumerate(colours):
        labels[packed == int.from_bytes(colour, "little")] = label
    return None if labels.max() == 255 else labels
