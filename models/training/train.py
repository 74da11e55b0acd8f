"""From a recipe and clips to a bundle: fit each scorer, then fuse and calibrate out of fold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Float32
from ...core.errors import TimbrelError
from ...core.scorers.classifiers import LinearClassifier, StoredClassifier
from ..bundle import Bundle, Contents
from ..manifest import Clip
from ..recipe import Recipe, ScorerRecipe
from . import dataset
from .folds import speaker_folds
from .learners import make_learner
from .softmax import fit_calibration
from .takes import Take, balanced_weights, soft_targets
from .workbench import Workbench

FOLDS = 3
# The network tunes on four of these, and the fifth stays unheard for the calibration.
NETWORK_FOLDS = 5


def train(
    recipe: Recipe,
    clips: Sequence[Clip],
    bench: Workbench | None = None,
    base: Bundle | None = None,
) -> Bundle:
    """With a `base`, its network and UBM are kept and its linear classifier is the start."""
    bench = bench or Workbench()
    clips = dataset.select(clips, recipe)
    positions = dataset.label_positions(clips, recipe.positions)
    labels = list(positions)
    dataset.check_speakers(clips, recipe.labels or labels)
    spoken = dataset.check_speech(bench.takes(clips, 0, "Finding speech"), labels)

    network, tuned_on = (base.network if base else None), set[str]()
    if recipe.needs_network and not network:
        network, tuned_on = _make_network(recipe, clips, labels, bench)
    folds = speaker_folds([clip for clip in spoken if clip.speaker not in tuned_on], FOLDS)
    copies = min(scorer.copies for scorer in recipe.scorers.values())

    classifiers, evidence = {}, []
    held_out: list[Take[Float32]] = []
    for name, scorer in recipe.scorers.items():
        takes = bench.features(clips, name, scorer, network)
        start = _relabel(base, name, labels) if base else None
        learner = make_learner(scorer, takes, labels, start)
        held_out, rows = [], []  # the same takes for every scorer, in the same order
        for fold in bench.track([*folds, set()], description=f"Fitting {name}"):
            classifiers[name] = learner.fit(np.array([t.clip.speaker not in fold for t in takes]))
            tested = [t for t in takes if t.clip.speaker in fold and t.copy <= copies]
            rows += [_evidence(classifiers[name], scorer, take) for take in tested]
            held_out += tested
        evidence.append(np.concatenate(rows))

    examples = [(take, span) for take in held_out for span in _spans(take)]
    example_clips = [take.clip for take, _ in examples]
    calibration = fit_calibration(
        np.stack(evidence, axis=1),
        np.array([sum(take.seconds[span]) for take, span in examples], np.float32),
        soft_targets(example_clips, labels, vote_share=0),
        balanced_weights(example_clips),
        dataset.full_prior(recipe.prior, labels),
    )
    contents = Contents(
        description=recipe.description,
        positions=positions,
        scorers=recipe.scorers,
        training_data=(base.contents.training_data if base else ())
        + dataset.describe_data(spoken, recipe),
    )
    return Bundle(contents, classifiers, calibration, network)


def adaptation_recipe(base: Bundle, name: str) -> Recipe:
    """The base model's scorers, for any labels. Neutral speech keeps its share of the prior."""
    shares = dict(zip(base.contents.positions, base.calibration.prior.tolist(), strict=True))
    return Recipe(
        description=f"Adapted from {name}.",
        positions=base.contents.positions,
        prior={label: share for label, share in shares.items() if label == "neutral"},
        scorers=base.contents.scorers,
    )


def _make_network(
    recipe: Recipe, clips: Sequence[Clip], labels: Sequence[str], bench: Workbench
) -> tuple[bytes, set[str]]:
    """The network as ONNX, and the speakers that it was tuned on."""
    try:
        from ..encoder.tuning import make_network
    except ImportError as error:
        raise TimbrelError(
            f"making the encoder's network needs {error.name}: install Timbrel's `encoder` extra, "
            "or adapt a trained model instead"
        ) from None
    tuning: list[Clip] = []
    if recipe.network.epochs:
        for corpus in sorted({clip.corpus for clip in clips} - {*recipe.network.skip_corpora}):
            own = [clip for clip in clips if clip.corpus == corpus]
            unheard = speaker_folds(own, NETWORK_FOLDS)[0]
            tuning += [clip for clip in own if clip.speaker not in unheard]
    network = bench.cached(make_network, "bench")(recipe.network, tuning, labels, bench)
    return network, {clip.speaker for clip in tuning}


def _relabel(base: Bundle, name: str, labels: Sequence[str]) -> StoredClassifier:
    """A linear classifier gets a row for each of `labels`; a new label starts at the mean row."""
    classifier = base.classifiers[name]
    if not isinstance(classifier, LinearClassifier):
        return classifier
    same = np.array([[new == old for old in base.contents.positions] for new in labels], np.float32)
    same[~same.any(axis=1)] = 1 / same.shape[1]
    return replace(
        classifier, weights=same @ classifier.weights, intercepts=same @ classifier.intercepts
    )


def _spans(take: Take[Float32]) -> tuple[slice, slice]:
    """Calibration sees each take whole and as one window, as a stream meets both."""
    return slice(None), take.brief_span()


def _evidence(classifier: StoredClassifier, scorer: ScorerRecipe, take: Take[Float32]) -> Float32:
    summed = scorer.classifier.kind == "linear"
    steps = take.steps if summed else [classifier.statistics(frames) for frames in take.steps]
    return np.array([classifier.evidence(np.sum(steps[span], axis=0)) for span in _spans(take)])
