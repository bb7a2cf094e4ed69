import zipfile

import pytest

from facialgan import FaceEditor
from facialgan.editing.detection import Detector
from facialgan.images import read_image
from tests.tiny_model import tiny_model


@pytest.fixture(scope="session")
def editor():
    return FaceEditor.load(tiny_model(), detector="no detector is needed for aligned faces")


@pytest.fixture(scope="session")
def detector(shared):
    return Detector(str(shared / "models/yunet.onnx"))


@pytest.fixture(scope="session")
def photo_editor(shared):
    return FaceEditor.load(tiny_model(), detector=str(shared / "models/yunet.onnx"))


@pytest.fixture(scope="session")
def photos(shared):
    def read(archive, count):
        with zipfile.ZipFile(shared / "data" / archive) as files:
            names = [name for name in files.namelist() if name.endswith((".jpg", ".webp"))]
            return [read_image(files.read(name)) for name in names[:count]]

    return read
