"""The report as one HTML page that needs no other file and runs no script."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from evaluation.judges.arcface import DEFAULT_ARCFACE
from evaluation.judges.panel import Panel
from evaluation.protocol import departures
from evaluation.report import PAGE, Report, published
from facialgan.config.evaluation import JudgeConfig, Weights
from facialgan.data.manifest import Dataset
from facialgan.editing.detection import DEFAULT_DETECTOR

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


def write_page(report: Report, figures: Mapping[str, Image.Image], dataset: Dataset, panel: Panel, out: Path) -> None:
    """Each figure is also written as a PNG. The page holds JPEGs, which are a tenth of the size."""
    config, embedded = panel.config, {}
    for name, figure in figures.items():
        figure.save(out / f"{name}.png", compress_level=3)
        figure.save(jpeg := io.BytesIO(), "JPEG", quality=92, subsampling=0)
        embedded[name] = f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    page = templates.get_template("page.html").render(
        report=report,
        figures=embedded,
        dataset=dataset,
        lpips_net=config.lpips_net,
        parts=report.protocol["parts"],
        published=published,
        departures=departures(dataset, config),
        sources=[(role, name, TERMS.get(name, UNKNOWN_TERMS)) for role, name in _sources(report, panel).items()],
    )
    (out / PAGE).write_text(page, encoding="utf-8")


def _sources(report: Report, panel: Panel) -> dict[str, str]:
    """Where each pretrained network in use came from. Of a local file, only its name is told."""
    config, weights, five_point = panel.config, panel.config.weights, panel.five_point
    provenance = report.model["provenance"]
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
