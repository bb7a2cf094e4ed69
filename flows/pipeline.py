"""The Prefect flow. Its parameters are flat, so that `-p` changes one without resetting the others."""

import os
from typing import Annotated, Any, Literal

from prefect import flow
from pydantic import Field

from facialgan.progress import show_messages
from flows.run_names import run_name
from infra.disk import naming_a_full_disk
from infra.settings import Settings

RETURN_TO = "FACIALGAN_WORKING_DIRECTORY"  # set by `facialgan up`: where relative paths start from


@flow(name="facialgan", flow_run_name=run_name, persist_result=False)
def pipeline(
    data: str | None = None,
    preset: Literal["demo", "small", "full", "paper"] | None = None,
    workers: Annotated[int, Field(ge=0)] | None = None,
    minutes: Annotated[float, Field(gt=0)] | None = None,
    config: str | None = None,
    overrides: list[str] | None = None,
    from_model: str | None = None,
    retrain: bool = False,
    afresh: bool = False,
) -> dict[str, Any]:
    """Train FacialGAN, evaluate it and register it.

    Args:
        data: A folder, a zip or a shard directory. Without it, the demo runs on drawn faces.
        preset: The recipe and the size. The default is full.
        workers: Ray Train workers. The default is one per GPU, or one; 0 trains without Ray.
        minutes: A wall-clock budget for GAN training.
        config: A YAML file of changes to the preset.
        overrides: Further changes, each like training.batch=16.
        from_model: A bundle directory or MLflow URI to fine-tune.
        retrain: End early if neither data nor config changed, and otherwise fine-tune the champion.
        afresh: Neither fine-tune the champion when retraining, nor continue a finished run with a lower limit.
    """
    from flows.cleaning import using_home
    from flows.plan import make_plan
    from flows.reporting import messages_in_prefect
    from flows.tasks import run_tasks

    # Prefect's form keeps the newline at the end of a pasted text.
    data, config, from_model = (text and text.strip() for text in (data, config, from_model))
    os.chdir(os.environ.get(RETURN_TO, "."))
    show_messages()
    settings = Settings.from_environment()
    with messages_in_prefect(), naming_a_full_disk(), using_home(settings):
        plan = make_plan(
            settings,
            data=data,
            preset=preset,
            config_file=config,
            overrides=overrides or (),
            workers=workers,
            minutes=minutes,
            from_model=from_model,
            from_champion=retrain and not afresh,
        )
        return run_tasks(plan, settings, if_changed=retrain and not afresh, afresh=afresh)
