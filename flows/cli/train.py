"""demo, run, up and env."""

import contextlib
import re
import shlex
import signal
from pathlib import Path
from typing import Annotated, Any

import typer

from flows.cli.output import JsonOption, emit
from infra.privacy import NO_TELEMETRY
from infra.proxy import direct_to_loopback
from infra.settings import Settings

PresetOption = Annotated[str | None, typer.Option(help="demo, small, full (the default) or paper.")]
ConfigOption = Annotated[Path | None, typer.Option("--config", help="A YAML file of changes to the preset.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change one setting, such as seed=1.")
]
WorkersOption = Annotated[int | None, typer.Option(min=0, help="Default: one per GPU, or one. 0 trains without Ray.")]
MinutesOption = Annotated[float | None, typer.Option(help="A wall-clock budget for GAN training.")]
HEADLINE = re.compile(
    r"(fid|kid|lpips|gap)\w*_(latent|reference)|(domain|smile|identity)_accuracy|(edit_iou|restyle)_\w+"
)
DATA_HELP = "A folder, a zip or a shard directory."


def demo(overrides: SetOption = None, workers: WorkersOption = None, as_json: JsonOption = False) -> None:
    """Run the whole pipeline on drawn faces, in a few minutes."""
    _run(as_json, _parameters(None, "demo", None, overrides, workers, None))


def run(
    data: Annotated[str, typer.Option(help=DATA_HELP)],
    preset: PresetOption = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
    workers: WorkersOption = None,
    minutes: MinutesOption = None,
    from_model: Annotated[str | None, typer.Option("--from", help="A model to fine-tune.")] = None,
    afresh: Annotated[bool, typer.Option("--afresh", help="Do not continue a finished, shorter run.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Shard, train, evaluate and register. Run it again to resume, or with a higher limit to go on."""
    start = {"from_model": from_model, "afresh": afresh}
    _run(as_json, _parameters(data, preset, config, overrides, workers, minutes) | start)


def up(
    data: Annotated[str | None, typer.Option(help=DATA_HELP)] = None,
    preset: PresetOption = None,
    cron: Annotated[str | None, typer.Option(help="When facialgan/retrain runs, in UTC; such as '0 3 * * 0'.")] = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
    workers: WorkersOption = None,
    minutes: MinutesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Start Prefect and MLflow and serve the deployments, until Ctrl-C. The options are the deployments' defaults."""
    from flows.local import serve
    from infra.services.servers import mlflow_token

    settings = Settings.from_environment()

    def announce(prefect: str | None, mlflow: str | None, password: Path) -> None:
        login = mlflow and f"{mlflow}/?token={mlflow_token(settings)}"
        lines = [
            f"Prefect: {prefect} (the password is in {password})" if prefect else "Prefect: at PREFECT_API_URL",
            f"MLflow:  {login or 'at MLFLOW_TRACKING_URI'}",
            "In another shell, in this directory: prefect deployment run facialgan/full --watch",
        ]
        addresses = {"prefect": prefect, "mlflow": mlflow, "mlflow_login": login, "password_file": password}
        emit(addresses, as_json, "\n".join(lines))

    parameters = _parameters(data, preset, config, overrides, workers, minutes)
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        serve(settings, parameters, cron, announce)


def env(as_json: JsonOption = False) -> None:
    """Print shell exports that point the stock prefect and mlflow commands at our services."""
    from infra.services.servers import Running, mlflow_token, prefect_client_environment

    settings = Settings.from_environment()
    running = Running.find(settings)
    exports = NO_TELEMETRY | direct_to_loopback()
    if running and running.prefect_url:
        exports |= prefect_client_environment(settings, running.prefect_url)
    if running and running.mlflow_url and settings.mlflow_uri in (None, running.mlflow_url):
        exports |= {"MLFLOW_TRACKING_URI": running.mlflow_url, "MLFLOW_TRACKING_TOKEN": mlflow_token(settings)}
    elif not settings.mlflow_uri:
        exports["MLFLOW_TRACKING_URI"] = settings.embedded_mlflow_uri
    emit(exports, as_json, "\n".join(f"export {name}={shlex.quote(value)}" for name, value in exports.items()))


def _parameters(
    data: str | None,
    preset: str | None,
    config: Path | None,
    overrides: list[str] | None,
    workers: int | None,
    minutes: float | None,
) -> dict[str, Any]:
    """The flow's parameters. A mistake in them is caught here, before any service starts."""
    from facialgan.config.loading import load_config
    from facialgan.storage import locate

    load_config(preset, config, overrides or (), minutes)
    return {
        "data": None if data is None else locate(data),
        "preset": preset,
        "config": config and str(config.absolute()),
        "overrides": overrides,
        "workers": workers,
        "minutes": minutes,
    }


def _run(as_json: bool, parameters: dict[str, Any]) -> None:
    from flows.local import run_flow

    result = run_flow(Settings.from_environment(), **parameters)
    from flows.reporting import headline  # it imports Prefect, which `run_flow` must first point at its server

    shown = {name: value for name, value in result["metrics"].items() if HEADLINE.fullmatch(name)}
    reasons, audit = dict.fromkeys(result["not_measured"].values()), result["audit"]
    lines = [
        *audit["notes"],
        f"Files skipped: {audit['skipped']}. The audit is {audit['file']}\n",
        *(f"{name:30}{value:.4g}" for name, value in shown.items()),
        *(
            f"Not measured: {', '.join(k for k, r in result['not_measured'].items() if r == why)}. {why}"
            for why in reasons
        ),
        f"\n{headline(result)}",
        *(f"  {reason}" for reason in (*result["reasons"], *result["findings"])),
        f"\nReport:   {result['report']}\nPictures: {result['pictures']}\nModel:    {result['model']}",
        "Try it with `facialgan editor`. For curves and sample grids in MLflow: `facialgan up`.",
    ]
    emit(result, as_json, "\n".join(lines))
