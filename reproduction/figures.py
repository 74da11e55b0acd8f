"""The charts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .protocols import Result


@contextmanager
def chart(path: Path, x_label: str, y_label: str) -> Iterator[Axes]:
    figure = Figure((7, 3.2), layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    yield axes
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(path.with_suffix(".png"), dpi=100)


def score_bars(
    path: Path, x_label: str, groups: Sequence[str], series: Mapping[str, Sequence[Result]]
) -> None:
    """A bar for each series in each group, with its interval."""
    width = 0.8 / len(series)
    with chart(path, x_label, "UAR (%), unseen speakers") as axes:
        for index, (name, results) in enumerate(series.items()):
            places = np.arange(len(groups)) + (index + 0.5) * width - 0.4
            axes.bar(places, [result.score() for result in results], width, label=name)
            low, high = np.transpose([result.interval() for result in results])
            axes.vlines(places, low, high, "black", linewidth=0.8)
        axes.set(xticks=range(len(groups)), xticklabels=groups, ylim=(0, 100))
