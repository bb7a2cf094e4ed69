"""What is measured, by which judges, on how many faces. docs/evaluation.md defines each metric."""

from dataclasses import dataclass, field, replace

from facialgan.config.training import Schedule, require_positive
from facialgan.errors import InputError


@dataclass(frozen=True)
class Metrics:
    """Which metrics to compute. One that is left out needs no download."""

    fid: bool = True  # FID and KID on torchvision's Inception v3, as in the paper
    fid_tf: bool = True  # the same on the TensorFlow weights, which most other papers use
    fid_dinov2: bool = True  # the same on DINOv2
    lpips: bool = True
    domain: bool = True
    smile: bool = True
    identity: bool = True
    segmentation: bool = True
    reshaping: bool = True
    restyling: bool = True  # the photo measures of the default restyle, and the hair's colour


@dataclass(frozen=True)
class Weights:
    """Pretrained networks: each a local file, or `owner/repository:file` on the Hugging Face hub."""

    inception: str = "timm/inception_v3.tv_in1k:model.safetensors"
    inception_tf: str | None = None  # None: pytorch-fid's own download
    dinov2: str = "facebook/dinov2-small:model.safetensors"
    vgg: str = "timm/vgg16.tv_in1k:model.safetensors"
    alex: str | None = None  # None: torchvision's own download


@dataclass(frozen=True)
class JudgeConfig:
    """The networks that the pipeline trains in order to measure with them. The generator never meets them."""

    seed: int = 7919
    least_faces: int = 1000  # with fewer to train on, the champion's judges serve; or new ones take as many steps
    classifier: Schedule = field(default_factory=lambda: Schedule(epochs=5, batch=64, learning_rate=5e-4))
    classifier_start: str | None = "timm/resnet18.a1_in1k:model.safetensors"  # None: from scratch
    classifier_size: int = 224
    segmenter: Schedule = field(default_factory=lambda: Schedule(epochs=20, learning_rate=5e-3))
    segmenter_width: int = 24
    segmenter_size: int = 256  # larger faces are shrunk to it
    train_embedder: bool = False  # learn the data's own identities instead of loading ArcFace: for drawn faces
    embedder: Schedule = field(default_factory=lambda: Schedule(epochs=20, batch=64, learning_rate=5e-3))

    def __post_init__(self) -> None:
        require_positive(self, "least_faces", "classifier_size", "segmenter_width", "segmenter_size")


@dataclass(frozen=True)
class EvaluationConfig:
    """The defaults are the paper's protocol. A count of None means every face that there is."""

    metrics: Metrics = Metrics()
    weights: Weights = Weights()
    judges: JudgeConfig = JudgeConfig()
    sources: int | None = None  # Table 1: validation faces per domain
    outputs: int = 10  # per source, direction and guide; LPIPS compares each pair of them
    fid_outputs: int | None = None  # how many of those enter FID and KID
    real_faces: int | None = None  # training faces per domain that FID and KID compare with
    lpips_sources: int | None = None  # how many of `sources` enter LPIPS
    lpips_net: str = "alex"  # or vgg
    dinov2_size: int = 224
    edit_sources: int | None = None  # Tables 2 and 3: validation faces per domain; photo measures: per skin tone
    sweep_sources: int = 64  # per domain
    probe_sources: int = 64  # per domain, during training
    seed: int = 0
    batch: int = 16  # images per forward pass; no result depends on it
    precision: str = "auto"  # or bf16, or fp32

    def __post_init__(self) -> None:
        require_positive(self, "sources", "outputs", "fid_outputs", "real_faces", "edit_sources")
        require_positive(self, "sweep_sources", "probe_sources", "lpips_sources", "dinov2_size", "batch")
        if min(self.seed, self.judges.seed) < 0:
            raise InputError("evaluation.seed and evaluation.judges.seed must not be negative.")
        if self.lpips_net not in ("alex", "vgg"):
            raise InputError(f"evaluation.lpips_net is {self.lpips_net!r}; it must be alex or vgg.")
        if self.metrics.lpips and self.outputs < 2:
            raise InputError(
                "evaluation.outputs must be at least 2: LPIPS compares a source's outputs with each other."
            )
        if self.dinov2_size % 14:
            raise InputError(f"evaluation.dinov2_size is {self.dinov2_size}; it must be a multiple of 14.")

    def for_regression(self) -> "EvaluationConfig":
        """Only what the gate compares between two models."""
        fid = self.metrics.fid and not self.metrics.fid_dinov2
        metrics = replace(self.metrics, fid=fid, fid_tf=False, lpips=False, smile=False, reshaping=False)
        return replace(self, metrics=metrics, fid_outputs=1, sweep_sources=1)

    def pretrained(self) -> list[str | None]:
        """The weights that the chosen metrics need."""
        wanted, weights = self.metrics, self.weights
        pairs = [(wanted.fid, weights.inception), (wanted.fid_tf, weights.inception_tf)]
        pairs += [(wanted.fid_dinov2, weights.dinov2), (wanted.lpips, getattr(weights, self.lpips_net))]
        return [name for needed, name in pairs if needed]


PAPER = EvaluationConfig()

# Every network of this one is on the Hugging Face hub.
FULL = EvaluationConfig(metrics=Metrics(fid_tf=False), lpips_net="vgg")

SMALL = replace(
    FULL,
    judges=JudgeConfig(
        classifier=Schedule(epochs=6, batch=32, learning_rate=1e-3, minutes=1.5),
        classifier_size=112,
        segmenter=Schedule(epochs=10, batch=8, learning_rate=1e-2, minutes=2),
        segmenter_width=12,
        segmenter_size=128,
    ),
    sources=120,
    outputs=2,
    fid_outputs=1,
    real_faces=240,
    lpips_sources=16,
    edit_sources=48,
    sweep_sources=4,
    probe_sources=48,
)

DEMO = replace(
    SMALL,
    metrics=Metrics(fid_tf=False, fid_dinov2=False),
    judges=JudgeConfig(
        classifier=Schedule(steps=100, batch=32, learning_rate=1e-3, minutes=0.4),
        classifier_size=64,
        segmenter=Schedule(steps=200, batch=16, learning_rate=2e-2),  # cut short by a clock, it finds no part
        segmenter_width=12,
        segmenter_size=64,
        train_embedder=True,
        embedder=Schedule(steps=200, batch=64, learning_rate=5e-3, minutes=0.15),
    ),
    sources=32,
    real_faces=64,
    edit_sources=20,
    sweep_sources=2,
    probe_sources=6,
)

# For tests of the pipeline: a few seconds, and nothing to download. Its scores mean little.
OFFLINE = replace(
    DEMO,
    metrics=Metrics(fid=False, fid_tf=False, fid_dinov2=False, lpips=False),
    judges=JudgeConfig(
        classifier=Schedule(steps=2, batch=8, learning_rate=1e-3),
        classifier_start=None,
        classifier_size=32,
        segmenter=Schedule(steps=2, batch=8),
        segmenter_width=2,
        train_embedder=True,
        embedder=Schedule(steps=2, batch=8),
    ),
    sources=4,
    outputs=2,
    real_faces=8,
    edit_sources=8,
    sweep_sources=2,
    probe_sources=4,
)
