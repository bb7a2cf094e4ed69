import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from infra.privacy import NO_TELEMETRY

os.environ.update(NO_TELEMETRY)
for name in ("PREFECT_API_URL", "MLFLOW_TRACKING_URI", "RAY_ADDRESS", "FACIALGAN_STORAGE"):
    os.environ.pop(name, None)

# Started in the background, we would ignore Ctrl-C, and so would every command that a test sends it to.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """No test touches the developer's own runs and models."""
    os.environ["FACIALGAN_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def shared():
    """Real faces and small face models, which cannot be part of the repository."""
    folder = Path(os.environ.get("FACIALGAN_TEST_ASSETS", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("real faces are not at hand: see docs/development.md")
    return folder


@pytest.fixture(scope="session")
def drawn_folder(tmp_path_factory):
    from data_prep.drawn import write_drawn_faces

    folder = tmp_path_factory.mktemp("drawn") / "faces"
    write_drawn_faces(folder, 240, 32)
    return folder


@pytest.fixture(scope="session")
def drawn_dataset(drawn_folder, tmp_path_factory):
    from data_prep import prepare

    return prepare(str(drawn_folder), str(tmp_path_factory.mktemp("drawn-shards") / "shards"), 32, workers=1)
