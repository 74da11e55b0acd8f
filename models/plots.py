"""The pictures in an evaluation report."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

# Labels are the user's own, and a `$` in one is no formula.
_STYLE: Any = {"text.parse_math": False, "font.size": 9}
_DPI = 110
_PANELS_ACROSS = 3


def plot_confusion(
    matrices: Mapping[str, tuple[Sequence[str], ArrayLike]], path: str | os.PathLike[str]
) -> None:
    """Draw one panel for each title's labels and counts, in percent of each true label's row."""
    across = min(len(matrices), _PANELS_ACROSS)
    down = math.ceil(len(matrices) / across)
    sizes = [len(labels) for labels, _ in matrices.values()]
    widths = [0.42 * max(4, *sizes[column::across]) for column in range(across)]
    with rc_context(_STYLE):
        size = (sum(widths) + 1.3 * across, (max(widths) + 1.2) * down)
        figure = Figure(figsize=size, layout="constrained")
        grid = figure.add_gridspec(down, across, width_ratios=widths)
        for index, (title, (labels, counts)) in enumerate(matrices.items()):
            _draw_confusion(figure.add_subplot(grid[index], title=title), labels, counts)
        figure.savefig(path, dpi=_DPI, bbox_inches="tight")


def _draw_confusion(axes: Axes, labels: Sequence[str], counts: ArrayLike) -> None:
    table = np.asarray(counts, dtype=float)
    totals = table.sum(axis=1, keepdims=True)
    percent = 100 * table / np.where(totals > 0, totals, np.nan)
    axes.imshow(percent, cmap="Blues", vmin=0, vmax=100)
    for (row, column), value in np.ndenumerate(percent):
        text = "–" if np.isnan(value) else f"{value:.0f}"
        axes.text(column, row, text, ha="center", va="center", c="white" if value > 55 else "0.15")
    axes.set_xticks(range(len(labels)), labels, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="predicted, % of row", ylabel="true", anchor="N")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def plot_calibration(
    curves: Mapping[str, tuple[ArrayLike, ArrayLike, ArrayLike]], path: str | os.PathLike[str]
) -> None:
    """Draw a reliability diagram from each name's per-bin confidence, accuracy and share."""
    with rc_context(_STYLE):
        figure = Figure(figsize=(4.4, 5.2), layout="constrained")
        top, bottom = figure.subplots(2, sharex=True, height_ratios=(4, 1))
        lines = top.plot((0, 1), (0, 1), color="0.6", linestyle="--", linewidth=1)
        for index, curve in enumerate(curves.values()):
            bins = np.asarray(curve, dtype=float)
            confidence, accuracy, share = bins[:, bins[2] > 0]
            style = f"C{index}-{'os^Dv'[index % 5]}"
            lines += top.plot(confidence, accuracy, style, markersize=4, clip_on=False)
            bottom.plot(confidence, share, style, markersize=3, linewidth=1, clip_on=False)
        top.legend(lines, ["perfectly calibrated", *curves], frameon=False, loc="upper left")
        top.set(xlim=(0, 1), ylim=(0, 1), ylabel="accuracy")
        bottom.set(xlabel="confidence", ylabel="share", ylim=(0, None))
        for axes in (top, bottom):
            axes.grid(color="0.92")
            axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(path, dpi=_DPI)
