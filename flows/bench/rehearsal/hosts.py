"""Make-believe machines for the rehearsal, out of Linux namespaces. Their network has no route out."""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import psutil

from facialgan.errors import FacialGANError

ADDRESSES = {name: f"10.77.0.{n}" for n, name in enumerate(("services", "head", "node-a", "node-b", "node-c"), 1)}
# When the first process in these namespaces ends, or the `unshare` above it, the kernel ends all the others.
UNSHARE = ("unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child")
PATIENCE_SECONDS = 300


def run_isolated(module: str, *arguments: str) -> int:
    """Run a module as root of new namespaces, which needs no privilege, and return its exit status."""
    command = ("setpriv", "--pdeathsig", "KILL", *UNSHARE, "--map-root-user", sys.executable, "-m", module, *arguments)
    return subprocess.run(command, check=False).returncode


def ip(command: str) -> None:
    subprocess.run(["ip", *command.split()], check=True)


class Network:
    """The machines, and their processes. Make it under `run_isolated`; the caller is the machine `services`.

    Each machine sees a folder of its own at `disk`, and none of the others'.
    """

    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self.folder, self.disk = folder, folder / "d"
        self.env = {**env, **dict.fromkeys(("HOME", "TMPDIR", "RAY_TMPDIR"), str(self.disk))}
        self._inits: dict[str, psutil.Process] = {}
        self._servers: dict[str, tuple[str, subprocess.Popen[bytes]]] = {}
        self.disk.mkdir()
        (folder / "hosts").write_text("127.0.0.1 localhost\n" + "".join(f"{a} {n}\n" for n, a in ADDRESSES.items()))
        subprocess.run(["mount", "--bind", folder / "hosts", "/etc/hosts"], check=True)
        subprocess.run(["hostname", "services"], check=True)
        ip("link set lo up")
        ip("link add name switch type bridge")
        ip(f"address add {ADDRESSES['services']}/24 dev switch")
        ip("link set switch up")

    def boot(self, host: str) -> Path:
        """Return its disk, as we see it."""
        (disk := self.folder / host).mkdir()
        script = 'mount --bind "$1" "$2" && mount -t tmpfs none /dev/shm && hostname "$3" && echo && sleep infinity; :'
        init = psutil.Popen([*UNSHARE, "sh", "-c", script, "sh", disk, self.disk, host], stdout=subprocess.PIPE)
        if not init.stdout.readline():
            raise FacialGANError(f"The namespaces of {host} could not be made.")
        self._inits[host] = init
        ip(f"link add name {host} type veth peer name eth0 netns {init.pid}")
        ip(f"link set {host} master switch up")
        for command in ("link set lo up", f"address add {ADDRESSES[host]}/24 dev eth0", "link set eth0 up"):
            subprocess.run(self._on(host, "ip", *command.split()), check=True)
        return disk

    def cut_power(self, host: str) -> None:
        """The cable goes first, so that no peer is told."""
        ip(f"link set {host} down")
        self._servers = {name: server for name, server in self._servers.items() if server[0] != host}
        self._inits.pop(host).kill()

    def start(self, host: str, name: str, *command: str, **env: str) -> subprocess.Popen[bytes]:
        with self.log(name).open("wb") as log:
            return subprocess.Popen(
                self._on(host, *command),
                env=self.env | env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def run(self, host: str, name: str, *command: str) -> None:
        self.finish(name, self.start(host, name, *command))

    def finish(self, name: str, process: subprocess.Popen[bytes]) -> None:
        self.wait(f"the end of {name}", lambda: process.poll() is not None)
        if process.returncode:
            raise FacialGANError(f"{name} failed. Its log is {self.log(name)}.")

    def serve(self, host: str, name: str, *command: str, **env: str) -> None:
        """Start a process that must go on running."""
        self._servers[name] = host, self.start(host, name, *command, **env)

    def wait[Result](self, what: str, look: Callable[[], Result | None]) -> Result:
        """Until `look` finds something. An OSError means not yet."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            for name, (_, process) in self._servers.items():
                if process.poll() is not None:
                    raise FacialGANError(f"{name} has stopped. Its log is {self.log(name)}.")
            try:
                if found := look():
                    return found
            except OSError:
                pass
            time.sleep(0.5)
        raise FacialGANError(f"{PATIENCE_SECONDS} s have passed without {what}.")

    def log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    def _on(self, host: str, *command: str) -> list[str]:
        enter = []
        if host != "services":
            enter = ["nsenter", f"--target={self._inits[host].children()[0].pid}", "--net", "--mount", "--uts", "--pid"]
        return [*enter, "env", f"--chdir={self.disk}", *command]
