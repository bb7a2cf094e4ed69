"""All the networks that a config asks for, and for each group of metrics that cannot be measured, the reason."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path

from evaluation.judges.classifier import starting_trunk
from evaluation.judges.features import FeatureNetwork, load_dinov2, load_inception, load_inception_tf
from evaluation.judges.recognition import FivePoint, Recogniser
from evaluation.judges.trained import Judges
from evaluation.metrics.lpips import Lpips
from facialgan.config.evaluation import EvaluationConfig
from facialgan.data.manifest import Dataset
from facialgan.device import Compute
from facialgan.errors import InputError

# For each group of distances: its field of `evaluation.weights`, and its loader.
FEATURES = {
    "fid": ("inception", load_inception),
    "fid_tf": ("inception_tf", load_inception_tf),
    "fid_dinov2": ("dinov2", load_dinov2),
}


class Pretrained:
    """A group is a field of `evaluation.metrics`."""

    def __init__(
        self,
        config: EvaluationConfig,
        arcface: str | None = None,
        detector: str | None = None,
        device: str | None = None,
    ) -> None:
        self.config, self.compute = config, Compute.choose(config.precision, device)
        self.failures: dict[str, str] = {}
        self._wanted = asdict(config.metrics)
        self.features: dict[str, FeatureNetwork] = {}
        for group, (field, load) in FEATURES.items():
            if network := self._load(group, partial(load, config, self.compute, _supply(field))):
                self.features[group] = network
        remedy = _supply(config.lpips_net)
        if config.lpips_net == "alex":
            remedy += " Or measure on VGG with --set evaluation.lpips_net=vgg."
        self.lpips = self._load("lpips", partial(Lpips, config, self.compute, remedy))
        self.five_point = None
        if not config.judges.train_embedder:
            self.five_point = self._load("identity", partial(FivePoint, arcface, detector))

    def require_all(self) -> None:
        if self.failures:
            raise InputError("\n".join(self.failures.values()))

    def _load[Loaded](self, group: str, load: Callable[[], Loaded]) -> Loaded | None:
        try:
            return load() if self._wanted[group] else None
        except InputError as error:
            self.failures[group] = f"{error} Or leave the metric out with --set evaluation.metrics.{group}=false."
            return None


class Panel(Pretrained):
    def __init__(
        self, dataset: Dataset, judges: Path, config: EvaluationConfig, arcface: str | None, detector: str | None
    ) -> None:
        self.judges = Judges(judges, dataset.domains, Compute.choose(config.precision))
        super().__init__(config, arcface, detector)
        self.absent = dict(self.failures)
        if len(dataset.domains) < 2:
            self.absent["domain"] = "The data has only one domain."
        if not self.judges.knows_smiles:
            self.absent["smile"] = "The training faces are not labelled as smiling and not smiling."
        if "mouth" in dataset.scheme.merged.lacking:
            self.absent["smile"] = "The masks have no mouth."
        if config.judges.train_embedder and not self.judges.knows_people:
            self.absent["identity"] = "The training faces have no identities for an embedder to learn."
        for group, wanted in self._wanted.items():
            if not wanted:
                self.absent[group] = f"Left out by evaluation.metrics.{group}=false."
        self.recogniser: Recogniser | None = None
        if "identity" not in self.absent:
            self.recogniser = self.five_point.framed_by if self.five_point else self.judges.unframed

    def identities(self) -> dict[str, str]:
        """A checksum for each network in use."""
        networks = {"trained": self.judges, **self.features, "lpips": self.lpips, "identity": self.five_point}
        return {name: network.identity for name, network in networks.items() if network}


def check_judges(config: EvaluationConfig, *, arcface: str | None = None, detector: str | None = None) -> None:
    """Load every pretrained network that `config` needs, so that a run stops before its training and not after."""
    pretrained = Pretrained(config, arcface, detector, "cpu")
    try:
        starting_trunk(config.judges)
    except InputError as error:
        pretrained.failures["classifier"] = str(error)
    pretrained.require_all()


def _supply(field: str) -> str:
    return f"Supply it with --set evaluation.weights.{field}=FILE."
