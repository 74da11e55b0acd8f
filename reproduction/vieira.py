"""Vieira's Table 1 and Figures 3, 5, 6 and 7."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from timbrel.core.arrays import Float32
from timbrel.core.features.ins import SCALES, ins_features, stationarity_test
from timbrel.core.features.mfcc import VIEIRA_MFCC, mfcc
from timbrel.core.features.ph import ph
from timbrel.core.features.teo import teo

from . import published
from .classifiers import ALPHAS, alpha_gmm, hmm, svm
from .features import Modes, fuse
from .figures import chart, score_bars
from .protocols import Classifier, Result, evaluate, shared_speakers
from .study import Study

_CLASSIFIERS: dict[str, Classifier] = {"α-GMM": alpha_gmm, "HMM": hmm, "SVM": svm}


def _features(study: Study) -> dict[str, Float32]:
    audio, cache = study.sample.audio, study.cache
    hhhc = Modes.of(study.sample, cache, sifts="rilling").hurst()
    return {
        "HHHC": hhhc,
        "HHHC + INS": fuse(hhhc, cache.rows(ins_features, audio)),
        "pH": cache.rows(ph, audio),
        "MFCC": cache.rows(mfcc, audio, settings=VIEIRA_MFCC),
        "TEO": cache.rows(teo, audio),
    }


def table_1(study: Study) -> None:
    spans = study.sample
    results: dict[str, Result] = {}

    def rows() -> Iterator[list[object]]:
        for name, features in _features(study).items():
            for kind, classify in _CLASSIFIERS.items():
                unseen = results[f"{name}, {kind}"] = study.as_published(classify, features, spans)
                shared = evaluate(classify, features, spans, shared_speakers(spans, 5))
                yield [
                    name,
                    kind,
                    published.VIEIRA_TABLE_1[name][kind],
                    unseen.text(),
                    shared.text(),
                ]

    header = ["Feature", "Classifier", "Published", "Ours, unseen speakers", "Speakers shared"]
    study.table("vieira-table-1", header, rows())
    study.table(
        "vieira-table-1-confusions",
        ["System", "Actual", *study.emotions],
        (
            [system, emotion, *(f"{100 * count / counts.sum():.0f}" for count in counts)]
            for system, result in results.items()
            for emotion, counts in zip(
                study.emotions, result.confusion(study.emotions), strict=True
            )
        ),
    )


def figure_3(study: Study) -> None:
    modes = Modes.of(study.sample, study.cache, sifts="rilling")
    readings = {"": modes.hurst(), "-periodic": modes.hurst((1, 5), "periodization")}
    for suffix, hurst in readings.items():
        with chart(study.output / f"vieira-figure-3{suffix}", "Mode", "Mean H") as axes:
            for emotion in study.emotions:
                means = hurst[study.sample.emotions == emotion].mean(axis=(0, 1))
                axes.plot(np.arange(len(means)) + 1, means, "o-", label=emotion)


def figure_5(study: Study) -> None:
    """The paper shows one span of each emotion; this is the median and quartiles of them all."""
    tests = study.cache.rows(stationarity_test, study.sample.audio)
    with chart(study.output / "vieira-figure-5", "Time scale, Th / T", "INS") as axes:
        for emotion in study.emotions:
            index = tests[study.sample.emotions == emotion, 0]
            low, median, high = np.percentile(index, [25, 50, 75], axis=0)
            axes.loglog(SCALES, median, "o-", label=emotion)
            axes.fill_between(SCALES, low, high, alpha=0.12)
        axes.loglog(SCALES, np.median(tests[:, 1], axis=0), "k--", label="threshold γ")


def figure_6(study: Study) -> None:
    from .networks import convolutional, dnn  # only this figure needs PyTorch

    classifiers: dict[str, Classifier] = {
        "DNN": partial(dnn, width=study.dnn_width),
        "CNN": partial(convolutional, recurrent=False),
        "CRNN": partial(convolutional, recurrent=True),
        "α-GMM": alpha_gmm,
    }
    results = {
        name: [study.as_published(each, features, study.sample) for each in classifiers.values()]
        for name, features in _features(study).items()
    }
    score_bars(study.output / "vieira-figure-6", "Classifier", list(classifiers), results)
    study.table(
        "vieira-figure-6",
        ["Feature", "Published, CRNN", *classifiers],
        (
            [name, published.VIEIRA_FIGURE_6_CRNN.get(name, ""), *(each.text() for each in row)]
            for name, row in results.items()
        ),
    )


def figure_7(study: Study) -> None:
    features = _features(study)
    results = {
        f"{name} + HHHC": [
            study.as_published(
                partial(alpha_gmm, alpha=alpha),
                fuse(features["HHHC"], features[name]),
                study.sample,
            )
            for alpha in ALPHAS
        ]
        for name in published.VIEIRA_FIGURE_7
    }
    score_bars(study.output / "vieira-figure-7", "α", [str(alpha) for alpha in ALPHAS], results)
    study.table(
        "vieira-figure-7",
        ["Features", "Published, best α", *(f"α = {alpha}" for alpha in ALPHAS)],
        (
            [name, figure, *(each.text() for each in results[name])]
            for name, figure in zip(results, published.VIEIRA_FIGURE_7.values(), strict=True)
        ),
    )
