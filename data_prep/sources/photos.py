"""Photos without masks: find the face, frame it as CelebA-HQ does, and let a trained segmenter label it."""

from pathlib import Path

import numpy as np
import torch

from data_prep.decoding import Content, Decoded, origin_of
from facialgan.bundle import Bundle, describe
from facialgan.editing.alignment import align
from facialgan.editing.detection import Detector
from facialgan.errors import InputError
from facialgan.images import read_image
from facialgan.tensors import to_signal

PROFILE = 0.5  # of `Face.turn`
RIVAL = 0.5  # another face of this share of the largest one's area may be the one that was meant


class PhotoLabeller:
    def __init__(self, model: Path, detector: str | None, size: int) -> None:
        self._detector, self._size = Detector(detector), size
        bundle = Bundle.load(model)
        if bundle.segmenter is None:
            raise InputError(f"The model in {model} has no segmenter, so it cannot label photos.")
        self._segmenter, self.domains = bundle.segmenter, bundle.domains
        self.scheme = bundle.scheme.of_masks
        self.note = (
            f"The masks are by the {bundle.segmenter.size} px segmenter of model {describe(model)['sha256'][:12]}."
        )
        if bundle.provenance.get("preset") == "demo":
            self.note += " That model knows drawn faces only: look at the contact sheet before you train on these."

    def __call__(self, files: list[Content]) -> Decoded:
        photo = read_image(files[0].data, "it")
        if not (faces := self._detector.detect(photo)):
            raise InputError("no face was found in it")
        crop, matrix = align(photo, faces[0], max(self._size, self._segmenter.size))
        with torch.inference_mode():
            maps, domain = self._segmenter.predict(to_signal(torch.from_numpy(np.array(crop)).permute(2, 0, 1)[None]))
        if not maps.any():
            raise InputError("the model's segmenter sees no face in it")
        found = []
        if len(faces) > 1 and faces[1].area > RIVAL * faces[0].area:
            found.append(f"it shows {len(faces)} faces, of which the largest was taken")
        if faces[0].turn > PROFILE:
            found.append("the face is in profile")
        side = round(crop.width / np.hypot(*matrix[0, :2]))
        return Decoded(crop, maps[0].numpy(), origin_of(photo), side, tuple(found), self.domains[int(domain)])
