import psutil
import pytest

from infra.processes import python_child
from tests.pipeline.conftest import alive, until

PARENT = """
import subprocess, sys, time
print(subprocess.Popen(["sleep", "600"], {}).pid, flush=True)
{}
"""


def start(options, then):
    return python_child(["-c", PARENT.format(options, then)], log=None, env={}, read_output=True)


@pytest.mark.parametrize("options", ["", "process_group=0", "start_new_session=True"])
def test_leaving_ends_a_child_and_what_it_started(options):
    with start(options, "time.sleep(600)") as keeper:
        grandchild = psutil.Process(int(keeper.stdout.readline()))
        child = grandchild.parent()
    until(lambda: not alive(child) and not alive(grandchild))


@pytest.mark.parametrize("options", ["", "process_group=0"])
def test_a_child_that_dies_leaves_no_orphan_and_its_status_is_passed_on(options):
    with start(options, "sys.exit(7)") as keeper:
        orphan = int(keeper.stdout.readline())
        assert keeper.wait() == 7
        assert keeper.stdout.read() == b""  # the orphan held this pipe open
    assert not psutil.pid_exists(orphan) or not alive(psutil.Process(orphan))
