"""The model card: what was scored, on which data and by which networks, with their terms."""

from pathlib import Path
from typing import Any

from evaluation.judges.arcface import DEFAULT_ARCFACE
from evaluation.judges.panel import Panel
from evaluation.protocol import departures
from facialgan.bundle import Bundle, describe
from facialgan.config.evaluation import JudgeConfig, Weights
from facialgan.data.manifest import Dataset
from facialgan.editing.detection import DEFAULT_DETECTOR
from facialgan.editing.face_editor import FaceEditor

IMAGENET = "Trained on ImageNet, whose images are for non-commercial research."
TERMS = {
    Weights().inception: f"BSD-3-Clause (torchvision). {IMAGENET}",
    Weights().vgg: f"BSD-3-Clause (torchvision); LPIPS's own layers BSD-2-Clause. {IMAGENET}",
    "timm/resnet18.tv_in1k:model.safetensors": f"BSD-3-Clause (torchvision). {IMAGENET}",
    Weights().dinov2: "Apache-2.0.",
    JudgeConfig().classifier_start: f"Apache-2.0 (timm). {IMAGENET}",
    DEFAULT_ARCFACE: "Apache-2.0.",
    DEFAULT_DETECTOR: "MIT.",
    "pytorch-fid's download": f"Apache-2.0. {IMAGENET}",
    "torchvision's download": f"BSD-3-Clause; LPIPS's own layers BSD-2-Clause. {IMAGENET}",
}
UNKNOWN_TERMS = "Not known: it is not a default. InsightFace's weights, for one, are for non-commercial research only."


def model_card(folder: Path, model: Bundle, editor: FaceEditor, dataset: Dataset, panel: Panel) -> dict[str, Any]:
    provenance = {key: value for key, value in model.provenance.items() if isinstance(value, str | int)}
    return {
        "sha256": describe(folder)["sha256"],
        "parameters": sum(weights.numel() for weights in model.parameters()),
        "size": editor.size,
        "architecture": model.config.architecture,
        "default_take": editor.takes[0],
        "domains": list(model.domains),
        "provenance": provenance,
        "data": {"masks": dataset.masks, "counts": dataset.counts},
        "departures": departures(dataset, panel.config),
        "networks": {
            role: [name, TERMS.get(name, UNKNOWN_TERMS)] for role, name in _sources(provenance, panel).items()
        },
    }


def _sources(provenance: dict[str, Any], panel: Panel) -> dict[str, str]:
    """Where each pretrained network in use came from. Of a local file, only its name is told."""
    config, weights, five_point = panel.config, panel.config.weights, panel.five_point
    names = {
        **{
            f"In the training {key.replace('_', ', ')}": name
            for key, name in provenance.items()
            if key.startswith("loss_")
        },
        "Inception v3": "fid" in panel.features and weights.inception,
        "TensorFlow Inception": "fid_tf" in panel.features and (weights.inception_tf or "pytorch-fid's download"),
        "DINOv2": "fid_dinov2" in panel.features and weights.dinov2,
        "LPIPS": panel.lpips and (getattr(weights, config.lpips_net) or "torchvision's download"),
        "ResNet-18, before fine-tuning": config.judges.classifier_start,
        "ArcFace": five_point and five_point.arcface.name,
        "Face detector": five_point and five_point.detector_name,
    }
    return {role: Path(name).name if Path(name).is_file() else name for role, name in names.items() if name}
