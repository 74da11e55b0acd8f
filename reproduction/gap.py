"""Why HHHC falls short of the published figure: other readings, then looser protocols."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from timbrel.core.arrays import Float32
from timbrel.core.features.hurst import Boundary, Scales
from timbrel.core.features.ins import ins_features

from .classifiers import ALPHAS, alpha_gmm
from .features import Modes, fuse
from .protocols import Classifier, Result, evaluate, limited, shared_speakers, unseen_speakers
from .speech import Speech, even_sample, first_of_each, voiced_spans
from .study import Study

_NOISE_LEVELS = (0.005, 0.01, 0.02, 0.03, 0.04, 0.05, 0.06, 0.07, 0.08, 0.09, 0.1)
_ESTIMATORS: tuple[tuple[Scales, Boundary], ...] = (
    ((3, 12), "symmetric"),
    ((1, 12), "symmetric"),
    ((2, 5), "symmetric"),
    ((1, 3), "periodization"),
    ((2, 5), "periodization"),
    ((3, 7), "periodization"),
)
_SELECTIONS = {
    "every frame, voiced or not": {"range_db": 200.0, "max_crossing_rate": 1.0},
    "within 10 dB, crossing rate under 0.2": {"range_db": 10.0, "max_crossing_rate": 0.2},
}


def readings(study: Study) -> None:
    """One change at a time, on the paper's amount of speech and on all of it."""
    sample = even_sample(study.spans, study.seconds)

    def both(name: str, features: Float32, classify: Classifier = alpha_gmm) -> list[str]:
        few = study.as_published(classify, features[sample], study.sample)
        return [name, few.text(), study.as_published(classify, features, study.spans).text()]

    def rows() -> Iterator[list[str]]:
        of = partial(Modes.of, study.spans, study.cache)
        modes = of()
        base = modes.hurst()
        yield both("Base: 100 trials, noise 0.01, 10 sifts, scales 3–12 mirrored, α = -4", base)
        rilling = Modes.of(study.sample, study.cache, sifts="rilling").hurst()
        yield ["Rilling's rule", study.as_published(alpha_gmm, rilling, study.sample).text(), ""]
        yield both("Plain EMD, Rilling's rule", of(1, 0, "rilling").hurst())
        yield both("Plain EMD, 10 sifts", of(1, 0).hurst())
        yield both("2 trials, 4 sifts", of(2, sifts=4).hurst())
        for (first, last), boundary in _ESTIMATORS[1:]:
            ends = "mirrored" if boundary == "symmetric" else "periodic"
            yield both(f"Scales {first}–{last} {ends}", modes.hurst((first, last), boundary))
        yield both("H clipped to (0, 1)", base.clip(0, 1))
        for alpha in sorted({*ALPHAS} - {-4}, reverse=True):
            yield both(f"α = {alpha}", base, partial(alpha_gmm, alpha=alpha))
        yield both("Plain EM, α in scoring only", base, partial(alpha_gmm, adapted=False))
        for name, selection in _SELECTIONS.items():
            spans = voiced_spans(study.clips.only(study.emotions), **selection)
            spans = spans.take(even_sample(spans, study.seconds))
            result = study.as_published(alpha_gmm, Modes.of(spans, study.cache).hurst(), spans)
            yield [f"Frames: {name}", result.text(), ""]
        everything = evaluate(alpha_gmm, base, study.spans, unseen_speakers(study.spans))
        yield ["Training on all the other speakers' speech", "", everything.text()]
        with_ins = fuse(base[sample], study.cache.rows(ins_features, study.sample.audio))
        broad = study.as_published(partial(alpha_gmm, min_variance=0.5), with_ins, study.sample)
        yield ["With INS, variances at least half the data's", broad.text(), ""]
        yield both("With energy shares (not in the paper)", fuse(base, modes.energy_shares()))
        cheap = of(2, 0.1, 4)
        yield both(
            "Energy shares, 2 trials, noise 0.1, 4 sifts, scales 2–5 mirrored",
            fuse(cheap.hurst((2, 5)), cheap.energy_shares()),
        )

    header = ["Reading", f"{study.seconds:g} s of each emotion", "All voiced speech"]
    study.table("gap-readings", header, rows())


def protocols(study: Study) -> None:
    """The 11 noise levels, then how far each departure from the protocol raises the figure."""
    spans = study.sample
    grid: dict[float, list[Result]] = {}
    for noise in _NOISE_LEVELS:
        modes = Modes.of(spans, study.cache, noise=noise)
        grid[noise] = [
            study.as_published(alpha_gmm, modes.hurst(*estimator), spans)
            for estimator in _ESTIMATORS
        ]
    study.table(
        "gap-noise",
        ["Noise", *(f"{first}–{last} {boundary}" for (first, last), boundary in _ESTIMATORS)],
        ([noise, *(f"{each.score():.1f}" for each in row)] for noise, row in grid.items()),
    )
    tried = [result for row in grid.values() for result in row]

    def rows() -> Iterator[tuple[str, Result]]:
        everything = Modes.of(study.spans, study.cache).hurst()
        base = everything[even_sample(study.spans, study.seconds)]
        draws = [study.as_published(alpha_gmm, base, spans, seed) for seed in range(10)]
        yield "As the paper describes it", draws[0]
        yield "The best of 10 draws of the training speech", max(draws, key=Result.score)
        yield (
            f"The best of {len(tried)} settings, picked on the tests",
            max(tried, key=Result.score),
        )
        yield "The best of them for each test speaker", _best_for_each_speaker(tried)
        yield "Speakers shared", evaluate(alpha_gmm, base, spans, shared_speakers(spans, 5))
        in_order = np.arange(len(everything))
        first = first_of_each(study.spans.emotions, in_order, study.seconds)
        few = study.spans.take(first)
        shared = evaluate(alpha_gmm, everything[first], few, shared_speakers(few, 5))
        yield f"Speakers shared, the first {study.seconds:g} s in speaker order", shared
        for name, features in _leaky_features(study, base).items():
            yield (
                f"Training speech drawn from the tests too: {name}",
                _leaky(study, features, spans),
            )

    rows_as_text = ([name, result.text()] for name, result in rows())
    study.table("gap-protocols", ["Protocol", "UAR"], rows_as_text)


def _leaky_features(study: Study, base: Float32) -> dict[str, Float32]:
    modes = Modes.of(study.sample, study.cache)
    return {"scales 3–12": base, "scales 2–5": modes.hurst((2, 5))}


def _leaky(study: Study, features: Float32, spans: Speech) -> Result:
    everything = np.arange(len(features))
    folds = limited([(everything, everything)], spans, study.training_seconds)
    return evaluate(alpha_gmm, features, spans, folds)


def _best_for_each_speaker(results: list[Result]) -> Result:
    truth, speakers = results[0].truth, results[0].speakers
    predictions = np.array([result.predicted for result in results])
    chosen = np.empty_like(truth)
    for speaker in np.unique(speakers):
        own = speakers == speaker
        chosen[own] = predictions[(predictions == truth)[:, own].sum(axis=1).argmax(), own]
    return Result(truth, chosen, speakers)
