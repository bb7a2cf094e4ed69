"""A bundle as an MLflow model, and back."""

import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import mlflow
from mlflow.entities import LoggedModelOutput
from mlflow.models import Model

import facialgan
from facialgan.bundle import DESCRIPTION, WEIGHTS, describe, scheme_of
from facialgan.checksums import sha256_of
from facialgan.errors import InputError
from facialgan.warping.reshape import parts_of
from infra.mlflow import served_model

BUNDLE = "artifacts/bundle"  # where MLflow puts it inside the model

# All that serving imports. The model carries its own copy of the facialgan package.
REQUIREMENTS = (
    "mlflow",
    "torch",
    "numpy",
    "scipy",
    "pillow",
    "pillow-heif",
    "opencv-python-headless",
    "safetensors",
    "huggingface-hub",
)


def log_bundle(bundle: Path, run_id: str) -> str:
    """Log the pyfunc under a run, which is neither started nor ended, and return its URI. It is not registered."""
    client = mlflow.MlflowClient()
    description = describe(bundle)
    logged = client.create_logged_model(client.get_run(run_id).info.experiment_id, "model", source_run_id=run_id)
    with tempfile.TemporaryDirectory() as scratch:
        folder, code = Path(scratch, "model"), Path(scratch, "facialgan")
        shutil.copytree(Path(facialgan.__file__).parent, code, ignore=shutil.ignore_patterns("__pycache__"))
        _copy_bundle(bundle, Path(scratch, "bundle"))
        mlflow.pyfunc.save_model(
            str(folder),
            mlflow_model=Model(logged.artifact_location, run_id, model_uuid=logged.model_id, model_id=logged.model_id),
            python_model=served_model.__file__,
            artifacts={"bundle": str(Path(scratch, "bundle"))},
            code_paths=[str(code)],
            signature=served_model.signature(parts_of(scheme_of(description))),
            input_example=served_model.example(),
            pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in REQUIREMENTS],
            metadata={"size": description["model"]["size"], "domains": description["domains"]},
        )
        client.log_model_artifacts(logged.model_id, str(folder))
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, step=0)])
    return logged.model_uri


def download_bundle(uri: str, into: Path) -> Path:
    """Fetch a model's bundle into the folder `into`, and return that. None of the model's code is run."""
    with tempfile.TemporaryDirectory() as scratch:
        bundle = Path(mlflow.artifacts.download_artifacts(uri, dst_path=scratch), BUNDLE)
        if not (bundle / DESCRIPTION).is_file():
            raise InputError(f"{uri} is an MLflow model, but not one of FacialGAN's.")
        if not (bundle / WEIGHTS).is_file() or sha256_of(bundle / WEIGHTS) != describe(bundle)["sha256"]:
            raise InputError(f"MLflow's copy of {uri} is damaged: {WEIGHTS} does not match its checksum.")
        _copy_bundle(bundle, into)
    return into


def _copy_bundle(source: Path, target: Path) -> None:
    """The description goes last, so half a copy never loads."""
    target.mkdir(parents=True, exist_ok=True)
    for name in (WEIGHTS, DESCRIPTION):
        shutil.copyfile(source / name, target / name)
