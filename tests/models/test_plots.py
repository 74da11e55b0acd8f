import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

from timbrel.models.plots import plot_calibration, plot_confusion


@pytest.fixture
def saved(monkeypatch):
    figures, save = [], Figure.savefig

    def spy(figure, *args, **options):
        figures.append(figure)
        save(figure, *args, **options)

    monkeypatch.setattr(Figure, "savefig", spy)
    return figures


def test_confusion_shows_each_row_in_percent(tmp_path, saved):
    matrices = {
        "category": (["$a_$", "unheard"], [[30, 10], [0, 0]]),
        "arousal": (["low", "high"], [[1, 4], [1, 1]]),
    }
    plot_confusion(matrices, tmp_path / "confusion.png")
    cells = {axes.get_title(): [text.get_text() for text in axes.texts] for axes in saved[0].axes}
    assert cells == {"category": ["75", "25", "–", "–"], "arousal": ["20", "80", "50", "50"]}
    assert imread(tmp_path / "confusion.png").std() > 0


def test_calibration_leaves_out_empty_bins(tmp_path, saved):
    curve = ([np.nan, 0.5, 0.9], [np.nan, 0.4, 0.8], [0, 0.3, 0.7])
    plot_calibration({"clips": curve}, tmp_path / "calibration.png")
    reliability, shares = saved[0].axes
    assert reliability.lines[-1].get_xydata().tolist() == [[0.5, 0.4], [0.9, 0.8]]
    assert shares.lines[-1].get_xydata().tolist() == [[0.5, 0.3], [0.9, 0.7]]
    assert imread(tmp_path / "calibration.png").std() > 0
