"""A picture of one analysis: each channel's emotions, arousal, valence and alerts over time."""

import io
import math
import warnings
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator

from ...core.arrays import Float64
from ...core.events import Alert, Analysis, Window
from .text import clock, printable

_COLUMNS = 500  # windows are averaged into this many, so an hour draws as fast as a minute
_TICK_SECONDS = (0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
_COLOURS = {
    "anger": "#c62828",
    "disgust": "#2e7d32",
    "fear": "#6a1b9a",
    "happiness": "#e08a00",
    "neutral": "#546e7a",
    "sadness": "#1565c0",
}
_OTHER_COLOUR = "#00838f"


def draw_timeline(analysis: Analysis, labels: Sequence[str], file_format: str) -> bytes:
    channels = analysis["channels"]
    duration = max(analysis["duration"], 0.1)
    heights = [0.2 * len(labels), 1.0] * len(channels)
    total = sum(heights) + 0.55 * len(channels) + 0.8
    figure = Figure(figsize=(11, total))
    title = f"{printable(analysis['source'] or '')}  ·  {printable(analysis['model'])}"
    figure.text(0.1, 1 - 0.3 / total, title[-100:], size=11, weight="bold", parse_math=False)
    top = total - 0.75
    for index, summary in enumerate(channels):
        # Placed by hand: a layout engine would take most of the drawing time.
        panels = []
        for height in heights[2 * index : 2 * index + 2]:
            panels.append(figure.add_axes((0.1, (top - height) / total, 0.8, height / total)))
            top -= height + 0.05
        top -= 0.45
        lanes, lines = panels
        channel = summary["channel"]
        windows = [window for window in analysis["windows"] if window["channel"] == channel]
        means = _column_means(windows, labels, duration)
        _draw_lanes(lanes, means[2:], labels, duration)
        _draw_lines(lines, means[:2], duration)
        _draw_alerts(lanes, lines, [a for a in analysis["alerts"] if a["channel"] == channel])
        verdict = f"mostly {summary['emotion']}" if summary["emotion"] else "no speech"
        heading = printable(f"channel {channel}: {verdict}")
        lanes.set_title(heading, loc="left", size=9, y=1, pad=4, parse_math=False)
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(picture, format=file_format, dpi=110)
    return picture.getvalue()


def _column_means(windows: list[Window], labels: Sequence[str], duration: float) -> Float64:
    """Arousal, valence and each label's score, as rows. Columns without speech are NaN."""
    sums, counts = np.zeros((_COLUMNS, 2 + len(labels))), np.zeros((_COLUMNS, 1))
    for window in windows:
        first, last = (time / duration * _COLUMNS for time in (window["start"], window["end"]))
        columns = slice(int(first), math.ceil(last))
        scores = map(window["scores"].__getitem__, labels)
        sums[columns] += (window["arousal"], window["valence"], *scores)
        counts[columns] += 1
    means: Float64 = sums / np.where(counts > 0, counts, np.nan)
    return means.T


def _draw_lanes(axes: Axes, scores: Float64, labels: Sequence[str], duration: float) -> None:
    image = np.empty((*scores.shape, 4))
    image[..., :3] = [[to_rgb(_COLOURS.get(label, _OTHER_COLOUR))] for label in labels]
    image[..., 3] = np.nan_to_num(scores).clip(0, 1)
    axes.imshow(image, extent=(0, duration, len(labels), 0), aspect="auto", interpolation="none")
    axes.hlines(range(len(labels) + 1), 0, duration, color="0.85", linewidth=0.6, clip_on=False)
    names = [printable(label) for label in labels]
    axes.set_yticks(np.arange(len(labels)) + 0.5, names, size=8, parse_math=False)
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _draw_lines(axes: Axes, values: Float64, duration: float) -> None:
    edges = np.linspace(0, duration, _COLUMNS + 1)
    axes.axhline(0, color="0.85", linewidth=0.6)
    axes.stairs(values[0], edges, baseline=0, fill=True, color="#f4b183", label="arousal")
    axes.stairs(values[1], edges, baseline=None, color="#1a3a6b", linewidth=1.2, label="valence")
    axes.set(xlim=(0, duration), ylim=(-1, 1), yticks=(-1, 0, 1))
    hours = 3600 * math.ceil(duration / 36_000)
    step = next((step for step in _TICK_SECONDS if duration / step <= 12), hours)
    axes.xaxis.set_major_locator(MultipleLocator(step))
    axes.xaxis.set_major_formatter(lambda seconds, _: clock(seconds).removesuffix(".0"))
    axes.tick_params(labelsize=8, color="0.6")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color("0.6")


def _draw_alerts(lanes: Axes, lines: Axes, alerts: list[Alert]) -> None:
    if alerts:
        times = [alert["end"] for alert in alerts]
        lanes.vlines(times, *lanes.get_ylim(), color="black", linewidth=0.8)
        lines.plot(times, [1] * len(times), "k^", markersize=6, clip_on=False, label="alert")
    lines.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=8)
