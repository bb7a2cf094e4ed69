"""Where things are, as opposed to what is computed. Read from the environment, and never logged."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from facialgan.storage import is_remote


@dataclass(frozen=True)
class Settings:
    """A value of None selects the default model, or the embedded service."""

    home: Path
    storage: str
    arcface: str | None = None
    detector: str | None = None
    prefect_url: str | None = field(default=None, repr=False)
    mlflow_uri: str | None = field(default=None, repr=False)
    ray_address: str | None = field(default=None, repr=False)

    @classmethod
    def from_environment(cls) -> "Settings":
        def read(name: str) -> str | None:
            return os.environ.get(name) or None

        def model(name: str) -> str | None:
            """A hub name as it is; a file by a path that also holds in a worker's directory."""
            value = read(name)
            return str(file.absolute()) if value and (file := Path(value).expanduser()).is_file() else value

        home = Path(read("FACIALGAN_HOME") or "~/.facialgan").expanduser().absolute()
        _make_private(home)
        storage = read("FACIALGAN_STORAGE") or str(home / "storage")
        return cls(
            home=home,
            storage=storage.rstrip("/") if is_remote(storage) else str(Path(storage).expanduser().absolute()),
            arcface=model("FACIALGAN_ARCFACE"),
            detector=model("FACIALGAN_DETECTOR"),
            prefect_url=read("PREFECT_API_URL"),
            mlflow_uri=read("MLFLOW_TRACKING_URI"),
            ray_address=read("RAY_ADDRESS"),
        )

    @property
    def cache(self) -> Path:
        """What can be fetched or computed again."""
        return self.home / "cache"

    @property
    def embedded_mlflow_database(self) -> Path:
        return self.home / "mlflow" / "mlflow.db"

    @property
    def embedded_mlflow_uri(self) -> str:
        return f"sqlite:///{self.embedded_mlflow_database}"

    @property
    def embedded_artifacts(self) -> str:
        return (self.home / "mlflow" / "artifacts").as_uri()


def _make_private(home: Path) -> None:
    """It holds faces, secrets and the registry."""
    with suppress(OSError):  # it is read-only or another's, which a command that only reads does not mind
        home.mkdir(0o700, parents=True, exist_ok=True)
        if not (mode := home.stat().st_mode) & stat.S_ISVTX:  # /tmp and its like are everyone's
            home.chmod(mode & ~0o077)
