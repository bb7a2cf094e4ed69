"""What a set of scores depends on besides the model, and which metrics it should hold."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from evaluation.judges.panel import FEATURES, Panel
from evaluation.metrics.distances import distance_name
from evaluation.metrics.reshaping import MEASURES
from evaluation.metrics.restyling import HAIR_COLOUR, RESTYLE
from evaluation.translation import GUIDES
from facialgan.checksums import fingerprint
from facialgan.config.evaluation import PAPER, EvaluationConfig
from facialgan.data.manifest import Dataset
from facialgan.data.shards import FaceSet

VERSION = 4  # of the definitions: raise it with any change that moves a score
TABLE_1 = ("sources", "outputs", "fid_outputs", "real_faces", "lpips_sources")
PUBLISHED_SIZE = 256


def describe_protocol(faces: FaceSet, config: EvaluationConfig, panel: Panel) -> dict[str, Any]:
    """Networks are named by their checksums, so it does not matter where their files are. Nor does the batch size."""
    settings, dataset = asdict(config), faces.dataset
    protocol = {
        "version": VERSION,
        "data": dataset.fingerprint,
        "size": dataset.size,
        "parts": list(dataset.scheme.merged.editable),
        "hair": "hair" in dataset.scheme.present,
        "split": faces.split,
        "faces": fingerprint(faces.rows.tolist()),
        **{name: settings[name] for name in (*TABLE_1, "edit_sources", "sweep_sources", "lpips_net", "seed")},
        "precision": panel.compute.precision,
        "networks": panel.identities(),
    }
    return {"id": fingerprint(protocol), **protocol}


def departures(dataset: Dataset, config: EvaluationConfig) -> list[str]:
    """How Table 1 is measured here unlike in the paper."""
    found = [] if dataset.size == PUBLISHED_SIZE else [f"{dataset.size} px, not {PUBLISHED_SIZE}"]
    faces = sum(dataset.splits.values())
    if not 29_000 <= faces <= 30_000 or dataset.domains != ("female", "male"):  # the audit may set a few aside
        found.append(f"{faces:,} faces that are not the whole of CelebA-HQ")
    for name in TABLE_1:
        if (ours := getattr(config, name)) != (theirs := getattr(PAPER, name)):
            found.append(f"{name} = {ours}, not {theirs or 'all'}")
    return found


def metric_names(config: EvaluationConfig, parts: Sequence[str]) -> dict[str, list[str]]:
    """The main metrics of each field of `evaluation.metrics`. Each is either measured or listed with a reason."""
    names = {
        **{
            group: [f"{distance_name(group).format(kind)}_{guide}" for kind in ("fid", "kid") for guide in GUIDES]
            for group in FEATURES
        },
        "lpips": [f"lpips_{config.lpips_net}_{guide}" for guide in GUIDES],
        "domain": ["domain_accuracy"],
        "smile": ["smile_accuracy", "kept_smile_accuracy"],
        "identity": ["identity_accuracy", "identity_accuracy_smile", "reference_similarity"],
        "segmentation": [f"{name}_{part}" for name in ("pixel_accuracy", "edit_iou", "real_iou") for part in parts],
        "reshaping": [f"reshape_{name}_{part}" for name in MEASURES for part in parts],
        "restyling": [*RESTYLE, *HAIR_COLOUR, "hair_colour_worst"],
    }
    names["fid_dinov2"] += [f"gap_closed_dinov2_{guide}" for guide in GUIDES]
    names["segmentation"] += ["outline_iou", "real_outline_iou"]
    return names
