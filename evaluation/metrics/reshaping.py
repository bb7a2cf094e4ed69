"""Reshaping with no restyle: does a part move as asked, keep its detail, and leave the person who they were?"""

from collections import defaultdict
from dataclasses import replace

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor

from evaluation.judges.recognition import Recogniser
from evaluation.scores import Scores
from evaluation.translation import Advance, Translation, opened
from facialgan.editing.changes import Edit
from facialgan.editing.locate import Pixels
from facialgan.masks import Shape, resized
from facialgan.tensors import photos, stacked
from facialgan.warping.anatomy import SIDE, Anatomy, distance_to
from facialgan.warping.reshape import Reshape

SCALES = {"eyes": 1.15, "mouth": 1.2, "nose": 0.85}
MEASURES = ("followed", "detail", "identity")


def followed(before: Pixels, after: Pixels, piece: Shape, scale: float) -> float:
    """The change in a piece's width, by optical flow, over the change that was asked for."""
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow.setFinestScale(0)
    shifts = flow.calc(_grey(before), _grey(after), np.zeros((*piece.shape, 2), np.float32))[..., 0]
    return float(np.polyfit(np.nonzero(piece)[1], shifts[piece], 1)[0]) / (scale - 1)


def detail(pixels: Pixels, area: Shape) -> float:
    """Fine contrast relative to brightness, so that dark and light faces count alike."""
    light = np.log(_grey(pixels).astype(np.float32) + 30)
    return float(np.abs(light - cv2.GaussianBlur(light, (0, 0), 1.2))[area].mean()) + 1e-6


def measure_reshaping(translation: Translation, recogniser: Recogniser | None, advance: Advance) -> Scores:
    """The parts are found by the data's own labels, so that no network of the model judges the model."""
    editor, values = translation.editor, defaultdict[str, list[Tensor]](list)
    for places, faces, _ in translation.batches(translation.config.sweep_sources):
        originals = [np.asarray(photo.resize((SIDE, SIDE), Image.Resampling.LANCZOS)) for photo in photos(faces.image)]
        pixels, maps = stacked(originals), np.stack([resized(labels, SIDE) for labels in faces.labels.numpy()])
        portraits = opened(
            editor, replace(faces, image=pixels, labels=torch.from_numpy(maps)), translation.direction.faces
        )
        embed = recogniser(pixels)[0] if recogniser else None
        for part in SCALES.keys() & translation.scheme.editable.keys():
            results = editor.apply([Edit(portrait, reshape=Reshape({part: SCALES[part]})) for portrait in portraits])
            for before, after, labels in zip(originals, map(np.asarray, results), maps, strict=True):
                for piece in Anatomy(before, labels, translation.scheme).pieces[part]:
                    if piece.any(0).sum() > 1:
                        area = distance_to(piece) <= 2
                        values[f"followed_{part}"].append(torch.tensor([followed(before, after, piece, SCALES[part])]))
                        values[f"detail_{part}"].append(torch.tensor([detail(after, area) / detail(before, area)]))
            if embed:
                values[f"identity_{part}"].append((embed(pixels) * embed(stacked(results))).sum(1))
        advance(len(places))

    scores = Scores()
    for name in (f"{measure}_{part}" for measure in MEASURES for part in translation.scheme.editable):
        scores.put_mean(f"reshape_{name}", values[name], "It needs faces that have this part; identity, a recogniser.")
    return scores


def _grey(pixels: Pixels) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
