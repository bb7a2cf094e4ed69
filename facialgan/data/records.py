"""Single faces out of a shard set's tars, by way of the index. Needs no torch."""

import io
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from facialgan import storage
from facialgan.checksums import sha256_of
from facialgan.data.manifest import INDEX, Dataset, read_manifest
from facialgan.errors import InputError


class Records:
    """Checks the index and the length of every tar on opening, and each face's checksum as it is read."""

    def __init__(self, dataset: Dataset) -> None:
        self.size = dataset.size
        folder = storage.fetch(dataset.location)
        manifest = read_manifest(str(folder))
        if manifest["fingerprint"] != dataset.fingerprint:
            raise InputError(f"The shards in {dataset.location} were replaced by others while they were in use.")
        if not (folder / INDEX).is_file() or sha256_of(folder / INDEX) != manifest["index_sha256"]:
            raise _damaged(folder / INDEX, "it is missing or does not match its checksum")
        self.index = np.load(folder / INDEX, allow_pickle=False)
        self._files = [folder / Path(shard["file"]).name for shard in manifest["shards"]]
        self._checksums = [shard["sha256"] for shard in manifest["shards"]]
        for file, shard in zip(self._files, manifest["shards"], strict=True):
            if not file.is_file():
                raise _damaged(file, "it is missing")
            if (length := file.stat().st_size) != shard["bytes"]:
                raise _damaged(file, f"it has {length:,} bytes instead of {shard['bytes']:,}")

    def read(self, row: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """The pixels (H, W, 3) and the label map (H, W) of the face in a row of the index."""
        shard, image_at, image_bytes, labels_at, labels_bytes, crc, *_ = self.index[row].item()
        with self._files[shard].open("rb", buffering=0) as stream:
            stream.seek(image_at)
            data = memoryview(stream.read(labels_at + labels_bytes - image_at))
        image, labels = data[:image_bytes], data[labels_at - image_at :]
        if zlib.crc32(labels, zlib.crc32(image)) != crc:
            raise _damaged(self._files[shard], f"the face at byte {image_at:,} does not match its checksum")
        pixels = np.frombuffer(image[-3 * self.size**2 :], np.uint8)  # a PPM file is a header, then the pixels
        return pixels.reshape(self.size, self.size, 3), np.asarray(Image.open(io.BytesIO(labels), formats=["PNG"]))

    def verify(self) -> None:
        """Check every byte of every tar."""
        for file, checksum in zip(self._files, self._checksums, strict=True):
            if sha256_of(file) != checksum:
                raise _damaged(file, "it does not match its checksum")


def _damaged(file: Path, cause: str) -> InputError:
    return InputError(f"{file} is damaged: {cause}. Delete {file.parent} and shard the source again.")
