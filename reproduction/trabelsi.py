"""Trabelsi's Tables 2 and 4 to 9: MFCC, GMM supervectors and an SVM, on whole clips."""

from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np
from sklearn.svm import SVC

from timbrel.core.arrays import Float32
from timbrel.core.features.mfcc import MfccSettings, mfcc
from timbrel.core.features.voiced import voiced_part
from timbrel.models.recipe import SupervectorSettings
from timbrel.models.training.learners import fit_background

from . import published
from .protocols import Fold, Result, shared_speakers, unseen_speakers
from .speech import Speech
from .study import Study

_SUPERVECTORS = SupervectorSettings(kind="supervector_svm", components=128, relevance=16)
_BACKGROUND_FRAMES = 15_000
_SILENCE_DB = 40
_COST, _GAMMA = 10, 0.5

_FEATURE_SETS = {
    "Data1": MfccSettings(energy=False, derivatives=0),
    "Data2": MfccSettings(energy=True, derivatives=0),
    "Data3": MfccSettings(energy=False, derivatives=1),
    "Data4": MfccSettings(energy=False, derivatives=2),
    "Data5": MfccSettings(energy=True, derivatives=2),
}
# The groups whose sizes match the paper's confusion matrices. It leaves some emotions out.
_NEGATIVE = dict.fromkeys(["anger", "disgust", "sadness", "boredom"], "negative")
_GROUPS: dict[int, Mapping[str, str]] = {
    6: dict.fromkeys(["anger", "disgust", "fear", "happiness"], "high")
    | dict.fromkeys(["neutral", "sadness", "boredom"], "low"),
    7: _NEGATIVE | {"neutral": "neutral", "happiness": "positive"},
    8: _NEGATIVE | {"happiness": "positive"},
    9: dict.fromkeys([*_NEGATIVE, "happiness"], "emotional") | {"neutral": "neutral"},
}

Products = list[tuple[Fold, Float32]]
"""Each fold, with the inner products of all the supervectors under that fold's own UBM."""


def tables(study: Study) -> None:
    clips = study.clips
    protocols = (shared_speakers(clips, 3), unseen_speakers(clips))
    audible = [voiced_part(samples, _SILENCE_DB, max_crossing_rate=1) for samples in clips.audio]
    own_labels = {emotion: emotion for emotion in np.unique(clips.emotions)}

    @cache
    def products(settings: MfccSettings) -> list[Products]:
        frames = [mfcc(samples, settings) for samples in audible]
        return [[(fold, _products(frames, fold)) for fold in folds] for folds in protocols]

    def accuracies(settings: MfccSettings) -> list[str]:
        return [
            _classify(folds, clips, own_labels, kernel).text(balanced=False)
            for folds in products(settings)
            for kernel in ("linear", "rbf")
        ]

    columns = ["Published", "Shared, linear", "Shared, RBF", "Unseen, linear", "Unseen, RBF"]
    band = _FEATURE_SETS["Data1"].model_copy
    bands = (
        [f"{low}–{high}", figure, *accuracies(band(update={"low_hz": low, "high_hz": high}))]
        for (low, high), figure in published.TRABELSI_TABLE_2.items()
    )
    study.table("trabelsi-table-2", ["Band (Hz)", *columns], bands)
    sets = (
        [name, figure, *accuracies(_FEATURE_SETS[name])]
        for name, figure in published.TRABELSI_TABLE_4.items()
    )
    study.table("trabelsi-table-4", ["Features", *columns], sets)

    for number, groups in ({5: own_labels} | _GROUPS).items():
        folds = products(_FEATURE_SETS["Data1" if number == 5 else "Data5"])
        shared, unseen = (_classify(each, clips, groups, "linear") for each in folds)
        labels = [str(label) for label in np.unique(shared.truth)]
        header = ["Actual", "Published recall", "Shared", "Unseen", *(f"as {x}" for x in labels)]
        rows = _recalls(shared, unseen, labels, published.TRABELSI_RECALLS[number])
        study.table(f"trabelsi-table-{number}", header, rows)


def _recalls(
    shared: Result, unseen: Result, labels: list[str], figures: Mapping[str, float]
) -> Iterator[list[object]]:
    for label, counts in zip(labels, shared.confusion(labels), strict=True):
        recalls = [result.of(label).text() for result in (shared, unseen)]
        yield [label, figures.get(label, ""), *recalls, *counts]


def _products(frames: list[Float32], fold: Fold) -> Float32:
    training = np.concatenate([frames[clip] for clip in fold[0]])
    chosen = np.random.default_rng(0).permutation(len(training))[:_BACKGROUND_FRAMES]
    background = fit_background(training[chosen], _SUPERVECTORS)
    vectors = np.array([background.supervector(background.statistics(clip)) for clip in frames])
    return np.asarray(vectors @ vectors.T)


def _classify(folds: Products, clips: Speech, groups: Mapping[str, str], kernel: str) -> Result:
    labels = np.array([groups.get(emotion, "") for emotion in clips.emotions])
    used, predicted = labels != "", np.empty_like(labels)
    for (train, test), products in folds:
        # Supervectors have unit length, so their squared distance is 2 - 2 × their product.
        matrix = products if kernel == "linear" else np.exp(_GAMMA * (2 * products - 2))
        train = train[used[train]]
        machine = SVC(C=_COST, kernel="precomputed").fit(matrix[train][:, train], labels[train])
        predicted[test] = machine.predict(matrix[test][:, train])
    return Result(labels[used], predicted[used], clips.speakers[used])
