"""The report's curves."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from evaluation.metrics.sweep import HOLDS, Curves
from facialgan.masks import SCALE_RANGE

COLUMNS = 4
TrainingCurves = Mapping[str, Sequence[tuple[int, float]]]


def draw_charts(sweep: Curves, training: TrainingCurves) -> dict[str, Image.Image]:
    charts = {}
    if sweep:
        figure, panels = _panels(list(sweep), len(sweep), height=3.0)
        for panel, curve in zip(panels, sweep.values(), strict=True):
            panel.axvspan(*SCALE_RANGE, color="#e8eef7", label="the editor's range")
            panel.axhline(HOLDS, color="grey", linestyle="--", label="control holds above this")
            panel.axhline(0, color="#c0392b", linewidth=1, label="ignoring the mask")
            panel.plot(curve["scale"], curve["followed"], "o-", label="this model")
            panel.set(
                xlabel="scale of the part",
                ylim=(min([0, *curve["followed"]]) - 0.05, max([1, *curve["followed"]]) + 0.05),
            )
        panels[0].set_ylabel("share of the edit followed")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
        charts["sweep_curve"] = _picture(figure)
    if training := {name: points for name, points in sorted(training.items()) if points}:
        figure, panels = _panels(list(training), COLUMNS, height=1.9)
        for panel, points in zip(panels, training.values(), strict=True):
            panel.plot(*zip(*points, strict=True), marker="." if len(points) < 30 else "")
        figure.supxlabel("step", fontsize=10)
        charts["training"] = _picture(figure)
    return charts


def _panels(titles: Sequence[str], columns: int, height: float) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(len(titles) / columns)
    figure = Figure((11, rows * height + 0.3), dpi=100, layout="constrained")
    panels = [figure.add_subplot(rows, columns, place + 1) for place in range(len(titles))]
    for panel, title in zip(panels, titles, strict=True):
        panel.set_title(title, fontsize=10, parse_math=False)
        panel.locator_params(nbins=4)
        panel.tick_params(labelsize=8)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _picture(figure: Figure) -> Image.Image:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
