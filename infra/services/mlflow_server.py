"""MLflow's server behind a token, as a plugin: `mlflow server --app-name facialgan`."""

import os

from mlflow.server.fastapi_app import create_fastapi_app

from facialgan.login import Login


def create_app() -> Login:
    return Login(create_fastapi_app(), os.environ["FACIALGAN_MLFLOW_TOKEN"], open_paths=["/health"])
