"""An evaluation's figures, and its folder of JSON and plots."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from typing_extensions import TypedDict

from ...core.affect import Position, arousal_level, valence_level
from ...core.errors import TimbrelError
from .metrics import Accuracy, Reliability, Trial, accuracy, reliability
from .predictions import Prediction


class Report(TypedDict):
    """`emotion`, `arousal` and `valence` judge whole clips; `window` judges each 800 ms window."""

    clips: int
    speakers: int
    without_speech: int
    accuracy: dict[str, Accuracy]
    calibration: dict[str, Reliability]


def clip_trials(predictions: Sequence[Prediction]) -> list[Trial]:
    return [
        Trial(
            p.clip.speaker,
            str(p.clip.emotion),
            p.pooled["emotion"],
            max((p.pooled["scores"] or {}).values(), default=0.0),
        )
        for p in predictions
    ]


def window_trials(predictions: Sequence[Prediction]) -> list[Trial]:
    return [
        Trial(p.clip.speaker, str(p.clip.emotion), window["emotion"], window["confidence"])
        for p in predictions
        for window in p.windows
    ]


def level_trials(
    predictions: Sequence[Prediction], positions: Mapping[str, Position]
) -> tuple[list[Trial], list[Trial]]:
    """For arousal and for valence: the level of the label's position against the level found."""
    arousal, valence = [], []
    for prediction in predictions:
        speaker, true = prediction.clip.speaker, positions[str(prediction.clip.emotion)]
        found = prediction.pooled["arousal"]
        high = None if found is None else arousal_level(found)
        arousal.append(Trial(speaker, arousal_level(true["arousal"]), high))
        found = prediction.pooled["valence"]
        pleasant = None if found is None else valence_level(found)
        valence.append(Trial(speaker, valence_level(true["valence"]), pleasant))
    return arousal, valence


def make_report(
    predictions: Sequence[Prediction], positions: Mapping[str, Position], prior: Mapping[str, float]
) -> Report:
    clips, windows = clip_trials(predictions), window_trials(predictions)
    if not windows:
        raise TimbrelError("no speech was found in any clip")
    arousal, valence = level_trials(predictions, positions)
    trials = {"emotion": clips, "window": windows, "arousal": arousal, "valence": valence}
    return {
        "clips": len(clips),
        "speakers": len({trial.speaker for trial in clips}),
        "without_speech": sum(trial.answer is None for trial in clips),
        "accuracy": {name: accuracy(part) for name, part in trials.items()},
        "calibration": {"clips": reliability(clips, prior), "windows": reliability(windows, prior)},
    }


def write_report(report: Report, folder: Path) -> None:
    from ..plots import plot_calibration, plot_confusion  # matplotlib is slow to import

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "report.json").write_text(json.dumps(report, indent=1) + "\n")
    matrices = {
        name.capitalize(): (part["labels"], np.array(part["confusion"]))
        for name, part in report["accuracy"].items()
        if name != "window"
    }
    plot_confusion(matrices, folder / "confusion.png")
    curves = {
        name.capitalize(): (
            np.array(c["confidence"]),
            np.array(c["accuracy"]),
            np.array(c["share"]),
        )
        for name, c in report["calibration"].items()
    }
    plot_calibration(curves, folder / "calibration.png")
