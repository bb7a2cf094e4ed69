"""Any ArcFace ONNX file as a face embedder."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import onnx
import onnxruntime
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from facialgan.checksums import sha256_of
from facialgan.editing.alignment import crop, similarity
from facialgan.errors import InputError
from facialgan.hub import fetch_model

DEFAULT_ARCFACE = "fal/AuraFace-v1:glintr100.onnx"
REMEDY = "Set FACIALGAN_ARCFACE to an ArcFace ONNX file."

SIZE = 112
# Where ArcFace expects the five points. They are published for the centres of pixels; ours count from the corner.
POINTS = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]]) + 0.5


class ArcFace:
    def __init__(self, name: str | None = None) -> None:
        self.name = name or DEFAULT_ARCFACE
        file = fetch_model(self.name, REMEDY)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # torch needs the cores in between
        available = onnxruntime.get_available_providers()
        providers = [name for name in ("CUDAExecutionProvider", "CPUExecutionProvider") if name in available]
        try:
            # Exports from MXNet begin by scaling the pixels themselves.
            steps = (node.op_type for node in onnx.load(file, load_external_data=False).graph.node)
            self._scales_itself = "Sub" in takewhile(lambda step: step != "Conv", steps)
            self._session = onnxruntime.InferenceSession(file, options, providers)
            (self._input,) = self._session.get_inputs()
            self._one_at_a_time = self._input.shape[0] == 1  # as many exports are fixed
            self._embed(np.zeros((1 if self._one_at_a_time else 2, SIZE, SIZE, 3), np.uint8))
        except Exception as error:  # the errors of protobuf and onnxruntime have no narrower base
            raise InputError(f"{file} does not turn a {SIZE} px face into one vector. {REMEDY}") from error
        self.identity = sha256_of(file)[:16]

    def __call__(self, photos: Sequence[Image.Image], points: Sequence[NDArray[np.float64]]) -> Tensor:
        """A unit vector for each photo, from the five landmarks of the face in it."""
        pairs = zip(photos, points, strict=True)
        crops = np.array([crop(photo, similarity(five, POINTS), SIZE) for photo, five in pairs])
        batches = np.split(crops, len(crops)) if self._one_at_a_time else [crops]
        return F.normalize(torch.from_numpy(np.concatenate([self._embed(faces) for faces in batches])))

    def _embed(self, faces: NDArray[np.uint8]) -> NDArray[np.float32]:
        x = faces.astype(np.float32) if self._scales_itself else faces / np.float32(127.5) - 1
        x = x if self._input.shape[-1] == 3 else x.transpose(0, 3, 1, 2)
        (vectors,) = self._session.run(None, {self._input.name: np.ascontiguousarray(x)})
        return vectors.reshape(len(faces), vectors.shape[1])
