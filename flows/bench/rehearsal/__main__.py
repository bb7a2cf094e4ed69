"""Runs the deployment on a cluster inside this Linux machine, loses a node in mid-training, and checks the outcome.

`python -m flows.bench.rehearsal`. Every process that it starts ends with it. The logs are kept if it fails.
"""

import importlib.util
import json
import os
import re
import secrets
import shutil
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import fsspec

from facialgan.config.evaluation import OFFLINE
from facialgan.errors import FacialGANError
from flows.bench.rehearsal.hosts import ADDRESSES, Network, run_isolated
from infra.privacy import NO_TELEMETRY

PROGRAMS = {
    "weed": "SeaweedFS",
    **dict.fromkeys(("initdb", "postgres"), "PostgreSQL"),
    **dict.fromkeys(("unshare", "nsenter", "setpriv", "mount"), "util-linux"),
    "ip": "iproute2",
    "hostname": "hostname",
}
STEPS_BEFORE_THE_LOSS = 5
CONFIG = {
    "retouching": {"size": None},
    "model": {"size": 32, "width": 4, "max_width": 8, "segmenter_width": 2},
    "segmenter": {"steps": 3},
    "training": {"minutes": 0.4, "accumulate": 2, "previews": 2, "checkpoint_minutes": 0.01, "features": None},
    "evaluation": asdict(OFFLINE),
}
SERVICES, BUCKET = ADDRESSES["services"], "facialgan"
HEAD = f"{ADDRESSES['head']}:6379"
RANK = re.compile(r"Rank (\d) of the (\w+) stage runs on ([\w-]+)")
BEGAN = time.monotonic()


def main() -> int:
    missing = [f"{program} ({package})" for program, package in PROGRAMS.items() if not shutil.which(program)]
    if not importlib.util.find_spec("psycopg2"):
        missing.append("psycopg2 (pip install -r infra/deploy/requirements.txt)")
    if missing:
        print(f"The rehearsal needs {', '.join(missing)}.", file=sys.stderr)
        return 1
    folder = tempfile.mkdtemp(prefix="fg", dir="/tmp")  # Ray's socket paths must be short
    say(f"Working in {folder}.")
    if not (status := run_isolated("flows.bench.rehearsal", folder)):
        shutil.rmtree(folder)
    return status


def rehearse(folder: Path) -> None:
    network = Network(folder, environment())
    os.environ.clear()  # our own clients of S3 and MLflow must not use the user's proxy or credentials
    os.environ.update(network.env)
    start_services(network)
    start_cluster(network)

    command = ("prefect", "deployment", "run", "facialgan/full", "-p", "workers=2", "--watch")
    say(" ".join(command))
    watch = network.start("head", "watch", *command)

    def in_the_run(what: str, look: Callable[[], bool]) -> None:
        network.wait(what, lambda: watch.poll() is not None or look())
        if watch.returncode is not None:
            raise FacialGANError(f"The run ended before {what}. Its log is {network.log('up')}.")

    in_the_run("a checkpoint in the bucket", lambda: newest_checkpoint() >= STEPS_BEFORE_THE_LOSS)
    lost = placements(network, "gan")["0"]
    network.cut_power(lost)
    say(f"Cut the power to {lost}, which had rank 0.")
    in_the_run("a word of the loss", lambda: "lost its node" in network.log("up").read_text())
    saved = newest_checkpoint()
    say(f"The run has reported the loss. The bucket has step {saved}. Adding node-c.")
    start_node(network, "node-c")
    network.finish("watch", watch)
    check(network, lost, saved)


def environment() -> dict[str, str]:
    """What every machine gets. Nothing else is inherited."""
    return {
        **NO_TELEMETRY,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(Path(__file__).parents[3]),
        "LANG": "C.UTF-8",
        "PYTHONUNBUFFERED": "1",
        "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": "eth0",
        "AWS_ACCESS_KEY_ID": secrets.token_hex(10),
        "AWS_SECRET_ACCESS_KEY": secrets.token_hex(20),
        "AWS_ENDPOINT_URL": f"http://{SERVICES}:8333",
        "AWS_EC2_METADATA_DISABLED": "true",
        "FACIALGAN_STORAGE": f"s3://{BUCKET}/storage",
        "MLFLOW_TRACKING_URI": f"http://{SERVICES}:5000",
        "PREFECT_API_URL": f"http://{SERVICES}:4200/api",
        "PREFECT_API_AUTH_STRING": f"facialgan:{secrets.token_hex(16)}",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_health_check_period_ms": "1000",  # with these, a silent node is given up in 20 s and not in a minute
        "RAY_health_check_timeout_ms": "3000",
    }


def start_services(network: Network) -> None:
    say("Starting SeaweedFS, PostgreSQL, MLflow and Prefect.")
    (network.disk / "s3").mkdir()
    weed = f"weed server -dir=s3 -ip=127.0.0.1 -s3 -s3.ip.bind={SERVICES} -s3.port.iceberg=0 -master.telemetry=false"
    network.serve("services", "s3", *weed.split(), "-master.volumeSizeLimitMB=64", "-volume.max=32")
    network.serve(
        *("services", "prefect", "uvicorn", "infra.services.prefect_server:app", "--host", SERVICES, "--port", "4200"),
        PREFECT_SERVER_API_AUTH_STRING=network.env["PREFECT_API_AUTH_STRING"],
        PREFECT_SERVER_UI_ENABLED="false",
    )
    not_root = ("unshare", "--map-user=1", "--map-group=1")  # or PostgreSQL refuses to run
    (network.disk / "password").write_text(password := secrets.token_hex(16))
    initdb = "initdb -D postgres -U mlflow -E UTF8 --auth=scram-sha-256 --pwfile=password --no-sync"
    network.run("services", "initdb", *not_root, *initdb.split())
    network.serve("services", "postgres", *not_root, "postgres", "-D", "postgres", "-k", "", "-h", "127.0.0.1")
    wait_for_port(network, "127.0.0.1", 5432)
    network.serve(
        *("services", "mlflow", "mlflow", "server", "--host", SERVICES, "--workers", "1"),
        *("--backend-store-uri", "postgresql+psycopg2://mlflow@127.0.0.1/postgres"),
        PGPASSWORD=password,
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
    )


def start_cluster(network: Network) -> None:
    say("Starting Ray: a head without CPUs, node-a and node-b.")
    disk = start_node(network, "head")
    (disk / "config.yaml").write_text(json.dumps(CONFIG))
    draw = "import pathlib, data_prep.drawn as drawn; drawn.write_drawn_faces(pathlib.Path('faces'), 200, 32)"
    network.run("head", "draw", "python", "-c", draw)
    wait_for_port(network, ADDRESSES["head"], 6379)
    for host in ("node-a", "node-b"):
        start_node(network, host)
    for port in (8333, 4200, 5000):
        wait_for_port(network, SERVICES, port)
    fsspec.filesystem("s3").mkdir(BUCKET)
    for host in ("head", "node-a", "node-b"):
        wait_for_line(network, host, "Ray runtime started")
    up = "facialgan up --data faces --preset small --config config.yaml"
    say(up)
    network.serve("head", "up", *up.split(), RAY_ADDRESS=HEAD)
    wait_for_line(network, "up", "prefect deployment run")


def start_node(network: Network, host: str) -> Path:
    disk = network.boot(host)
    (disk / "ray_bootstrap_config.yaml").write_text("{}")  # without it, Ray asks the clouds' metadata addresses
    head = "--head --num-cpus=0 --include-dashboard=false --dashboard-port=0"
    role = head if host == "head" else f"--address={HEAD} --num-cpus=1"
    common = f'--block --node-ip-address={ADDRESSES[host]} --num-gpus=0 --resources={{"TPU":0}}'
    network.serve(host, host, "ray", "start", *role.split(), *common.split(), "--object-store-memory=100000000")
    return disk


def wait_for_port(network: Network, address: str, port: int) -> None:
    network.wait(f"an answer on port {port}", lambda: socket.create_connection((address, port), timeout=5)).close()


def wait_for_line(network: Network, name: str, text: str) -> None:
    network.wait(f"{text!r} in {network.log(name)}", lambda: text in network.log(name).read_text())


def in_bucket(folder: str) -> list[str]:
    return fsspec.filesystem("s3", use_listings_cache=False).find(f"{BUCKET}/storage/{folder}")


def newest_checkpoint() -> int:
    return max(map(int, re.findall(r"step-(\d+)", " ".join(in_bucket("checkpoints")))), default=0)


def placements(network: Network, stage: str) -> dict[str, str]:
    """The host on which each rank last started."""
    return {rank: host for rank, name, host in RANK.findall(network.log("up").read_text()) if name == stage}


def check(network: Network, lost: str, saved: int) -> None:
    from mlflow import MlflowClient

    from facialgan.bundle import describe
    from infra.mlflow.pyfunc import download_bundle

    client = MlflowClient()
    runs = client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])
    run_id, nodes = runs[0].info.run_id, {"node-a", "node-b", "node-c"}
    steps = int(runs[0].data.params["steps"])
    curve = [point.step for point in client.get_metric_history(run_id, "gan/images_per_second")]
    resumed = re.findall(r"Training resumes from step (\d+)", network.log("up").read_text())
    versions = client.search_model_versions("name = 'facialgan'")
    served = download_bundle("models:/facialgan@challenger", network.disk / "challenger")
    claims = {
        "MLflow has one run, and it finished": [run.info.status for run in runs] == ["FINISHED"],
        f"training resumed once, from step {saved} of {steps}": resumed == [str(saved)] and saved < steps,
        "it went on with the survivor and the replacement": set(placements(network, "gan").values()) == nodes - {lost},
        "that run's curve goes from the first step to the last": (min(curve), max(curve)) == (1, steps),
        **{
            f"the {stage} stage ran on a worker node": placements(network, stage).get("0") in nodes
            for stage in ("segmenter", "judges", "evaluate")
        },
        **{f"the {kind} are in the bucket": bool(in_bucket(kind)) for kind in ("shards", "models", "reports")},
        "the model is registered from that run": [version.run_id for version in versions] == [run_id],
        "MLflow serves those weights": [v.tags["weights"] for v in versions] == [describe(served)["sha256"]],
        "the gate has judged it": any("verdict" in version.tags for version in versions),
    }
    for claim, holds in claims.items():
        say(f"{'ok' if holds else 'FAILED'}: {claim}")
    if not all(claims.values()):
        raise FacialGANError(f"The rehearsal failed. The run's log is {network.log('up')}.")


def say(message: str) -> None:
    print(f"{time.monotonic() - BEGAN:4.0f} s  {message}", flush=True)


if __name__ == "__main__":
    try:
        if os.getpid() == 1 and len(sys.argv) == 2:  # `main` has started us again, inside the namespaces
            rehearse(Path(sys.argv[1]))
        else:
            sys.exit(main())
    except FacialGANError as error:
        sys.exit(f"Error: {error}")
