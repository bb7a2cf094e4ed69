"""An edited photo, and writing it: tagged as edited by AI, with none of the original's metadata."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image, PngImagePlugin

from facialgan.errors import InputError
from facialgan.images import on_white
from facialgan.storage import replacing

SOURCE_TYPE = "http://cv.iptc.org/newscodes/digitalsourcetype/compositeWithTrainedAlgorithmicMedia"
XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/"'
    ' xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/"'
    f' xmp:CreatorTool="FacialGAN" Iptc4xmpExt:DigitalSourceType="{SOURCE_TYPE}"/></rdf:RDF></x:xmpmeta>'
)

_PNG_TEXT = PngImagePlugin.PngInfo()
_PNG_TEXT.add_itxt("XML:com.adobe.xmp", XMP)
_JPEG = {"format": "JPEG", "quality": 95, "subsampling": 0, "xmp": XMP.encode()}
FORMATS: dict[str, dict[str, Any]] = {
    "png": {"format": "PNG", "compress_level": 2, "pnginfo": _PNG_TEXT},
    "jpg": _JPEG,
    "jpeg": _JPEG,
    "webp": {"format": "WEBP", "lossless": True, "method": 1, "quality": 25, "xmp": XMP.encode()},
}


@dataclass(frozen=True)
class Edited:
    image: Image.Image  # at the size of the photo; RGBA if that has transparency, and otherwise RGB
    domain: str
    notices: tuple[str, ...] = ()
    inputs: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        self.image.info.clear()

    def encode(self, kind: str = "png") -> bytes:
        options = format_options(kind)
        try:
            flattened = self.image.mode == "RGBA" and options["format"] == "JPEG"
            return encode(on_white(self.image) if flattened else self.image, **options)
        except (OSError, ValueError) as error:
            raise InputError(f"The picture cannot be written as {kind}: {error}") from error

    def save(self, path: str | Path) -> None:
        """The suffix chooses the format. It refuses to replace a file that the edit was made from."""
        path = Path(path).expanduser()
        write_output(path, self.encode(path.suffix), self.inputs)


def encode(image: Image.Image, format: str, **options: Any) -> bytes:
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def format_options(kind: str) -> dict[str, Any]:
    if (options := FORMATS.get(kind.lower().removeprefix("."))) is None:
        raise InputError(f"Pictures cannot be written as {kind!r}. The formats are {', '.join(FORMATS)}.")
    return options


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Files are compared by identity, which sees through links and other spellings."""

    def identity(file: Path) -> tuple[int, int]:
        status = file.stat()
        return status.st_dev, status.st_ino

    protected = {identity(file) for file in inputs if file.exists()}
    for file in outputs:
        if file.exists() and identity(file) in protected:
            raise InputError(f"{file} is an input, and inputs are never overwritten. Choose another output.")


def write_output(path: Path, content: bytes, inputs: Iterable[Path]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        refuse_overwriting([path], inputs)
        with replacing(path) as partial:
            partial.write_bytes(content)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
