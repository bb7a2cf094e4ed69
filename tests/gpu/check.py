"""`make gpu-check`: the device tests, then each benchmark beside the baseline, into one JSON file."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import torch

SECONDS = 460  # for all of it
PYTEST = "-m pytest -q --noconftest -p no:cacheprovider -m"
OURS, BASELINE = "-m flows.bench.train", "tests/reference/baseline.py"

# The default preset first, and the quick jobs before compiling, which takes what time is left.
JOBS = {
    "full_eager": f"{OURS} full 16".split(),
    "tests": [*PYTEST.split(), "not slow", "tests/gpu/test_device.py"],
    "stages": [*PYTEST.split(), "not slow", "tests/gpu/test_stages.py"],
    "baseline_train": f"{BASELINE} train --batch 8 --warmup 3 --repeats 10".split(),
    "paper_eager": f"{OURS} paper 8".split(),
    "baseline_edit": f"{BASELINE} infer --batch 1 --warmup 3 --repeats 20".split(),
    "paper_edit": ["-m", "flows.bench.edit", "paper"],
    "full_compiled": f"{OURS} full 16 --compile".split(),
    "paper_compiled": f"{OURS} paper 8 --compile".split(),
    "compiled_tests": [*PYTEST.split(), "slow", "tests/gpu/test_device.py"],
}
RATIOS = {"paper_eager": "baseline_train", "paper_compiled": "baseline_train", "paper_edit": "baseline_edit"}


def run(arguments, seconds):
    """A job's last line, as JSON if it is that. Each has a process of its own, so that peak memory is its own."""
    with subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, process_group=0
    ) as job:
        try:
            output, errors = job.communicate(timeout=max(seconds, 0))
        except subprocess.TimeoutExpired:
            os.killpg(job.pid, signal.SIGKILL)  # with its compilers
            return {"error": "out of time; run it again, since what was compiled is kept"}
    if job.returncode:
        return {"error": output[-4000:] + errors[-4000:] or f"exit status {job.returncode}"}
    last = output.splitlines()[-1]
    return json.loads(last) if last.startswith("{") else {"summary": last}


def check(jobs, out, seconds=SECONDS):
    """Whether every job succeeded. The file is rewritten after each."""
    deadline, results = time.monotonic() + seconds, {}
    for name, arguments in jobs.items():
        results[name] = result = run(arguments, deadline - time.monotonic())
        if "seconds" in result and "seconds" in (baseline := results.get(RATIOS.get(name), {})):
            result["times_as_fast"] = baseline["seconds"] / result["seconds"]
        print(name, result, flush=True)
        out.write_text(json.dumps({"torch": torch.__version__, **results}, indent=2))
    return not any("error" in result for result in results.values())


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("gpu-check needs a CUDA GPU, and torch sees none.")
    sys.exit(not check(JOBS, Path(sys.argv[1])))
