"""The home is on a small file system of its own, which something else fills."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.pipeline.conftest import PATIENCE
from tests.tiny import write_tiny_config

OWN_MOUNTS = ("unshare", "--map-root-user", "--mount")
FILL = "cat /dev/zero >home/filler 2>/dev/null"
IN_TRAINING = f"""
"$@" &
until ls home/storage/checkpoints/*/step-* >/dev/null 2>&1 || ! kill -0 $!; do sleep 0.1; done
{FILL}; wait $!
"""


@pytest.mark.parametrize(
    "script",
    [f'{FILL}; "$@"', pytest.param(IN_TRAINING, marks=pytest.mark.slow)],
    ids=["from the start", "in training"],
)
def test_a_full_disk_is_one_message(script, workspace, drawn_folder):
    workspace.home.mkdir(exist_ok=True)
    mount = "mount -t tmpfs -o size=64m none home"
    if subprocess.run([*OWN_MOUNTS, *mount.split()], cwd=workspace.folder).returncode:
        pytest.skip("this user cannot make a file system")
    config = write_tiny_config(workspace.folder / "short.yaml", steps=30)
    run = ["run", "--data", drawn_folder, "--preset", "small", "--config", config, "--workers", "0"]
    command = [*OWN_MOUNTS, "sh", "-c", f"{mount}; {script}", "sh", Path(sys.executable).with_name("facialgan"), *run]
    ended = subprocess.run(
        command, cwd=workspace.folder, env=workspace.env, capture_output=True, text=True, timeout=PATIENCE
    )
    assert ended.returncode == 1, ended.stderr
    assert "Traceback" not in ended.stderr, ended.stderr
    assert ended.stderr.count("Error:") == 1
    assert f"is full. There is room for 0 MB in {workspace.home}" in ended.stderr.splitlines()[-1]
