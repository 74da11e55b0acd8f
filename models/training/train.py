"""From a recipe and clips to a bundle: fit each scorer, then fuse and calibrate out of fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Float32
from ...core.errors import TimbrelError
from ...core.scorers.classifiers import LinearClassifier, PerceptronClassifier, StoredClassifier
from ..bundle import Bundle, Contents
from ..manifest import Clip
from ..recipe import NetworkRecipe, Recipe, ScorerRecipe, SoftLabels
from . import dataset
from .folds import speaker_folds
from .learners import make_learner
from .softmax import fit_calibration
from .takes import balanced_weights, certainties, soft_targets
from .workbench import Workbench

FOLDS = 3
# The network tunes on four of these, and the fifth stays unheard for the calibration.
NETWORK_FOLDS = 5
# A few hundred clips could not move a classifier that is held as firmly as for thousands.
ADAPTED_SETTINGS = {"penalty": 150, **dict(SoftLabels())}


@dataclass(frozen=True)
class _Job:
    """One scorer to fit. Its held-out evidence is wanted on copies up to `copies`."""

    name: str
    scorer: ScorerRecipe
    network: bytes | None
    start: StoredClassifier | None
    labels: list[str]
    folds: list[list[str]]
    copies: int


@dataclass(frozen=True)
class _Fit:
    """The classifier from all clips, and examples judged by classifiers that never heard them."""

    classifier: StoredClassifier
    clips: list[Clip]
    seconds: Float32
    evidence: Float32


def train(
    recipe: Recipe,
    clips: Sequence[Clip],
    bench: Workbench | None = None,
    base: Bundle | None = None,
) -> Bundle:
    """With a `base`, its network, UBM and hidden layer are kept; linear layers start from it."""
    bench = bench or Workbench()
    clips = dataset.select(clips, recipe)
    positions = dataset.label_positions(clips, recipe.positions)
    labels = list(positions)
    dataset.check_speakers(clips, recipe.labels or labels)
    spoken = dataset.check_speech(bench.takes(clips, 0, "Finding speech"), labels)

    network, tuned_on = (base.network if base else None), set[str]()
    if recipe.encoder and not network:
        network, tuned_on = _make_network(recipe.network, recipe.encoder, clips, bench)
    folds = speaker_folds([clip for clip in spoken if clip.speaker not in tuned_on], FOLDS)
    copies = min(1, *(scorer.copies for scorer in recipe.scorers.values()))

    fits = {}
    for name, scorer in recipe.scorers.items():
        start = _relabel(base, name, labels) if base else None
        own_network = network if scorer.features.kind == "encoder" else None
        job = _Job(name, scorer, own_network, start, labels, [sorted(f) for f in folds], copies)
        fits[name] = bench.run(_fit_scorer, clips, job)

    examples = next(iter(fits.values()))  # the same for every scorer
    calibration = fit_calibration(
        np.stack([fit.evidence for fit in fits.values()], axis=1),
        examples.seconds,
        soft_targets(examples.clips, labels, SoftLabels()),
        balanced_weights(examples.clips) * (certainties(examples.clips) == 1),
        dataset.full_prior(recipe.prior, labels),
    )
    contents = Contents(
        description=recipe.description,
        positions=positions,
        scorers=recipe.scorers,
        training_data=(base.contents.training_data if base else ())
        + dataset.describe_data(spoken, recipe),
    )
    return Bundle(
        contents, {name: fit.classifier for name, fit in fits.items()}, calibration, network
    )


def adaptation_recipe(base: Bundle, name: str) -> Recipe:
    """The base model's scorers, for any labels. Neutral speech keeps its share of the prior."""
    shares = dict(zip(base.contents.positions, base.calibration.prior.tolist(), strict=True))
    return Recipe(
        description=f"Adapted from {name}.",
        positions=base.contents.positions,
        prior={label: share for label, share in shares.items() if label == "neutral"},
        scorers={name: _for_adapting(scorer) for name, scorer in base.contents.scorers.items()},
    )


def _for_adapting(scorer: ScorerRecipe) -> ScorerRecipe:
    """Without augmented copies: the clips come from the very lines that the model will serve."""
    classifier = scorer.classifier
    if isinstance(classifier, SoftLabels):
        classifier = classifier.model_copy(update=ADAPTED_SETTINGS)
    return scorer.model_copy(update={"classifier": classifier, "copies": 0})


def _make_network(
    recipe: NetworkRecipe, scorer: ScorerRecipe, clips: Sequence[Clip], bench: Workbench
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
    if recipe.epochs:
        for corpus in sorted({clip.corpus for clip in clips}):
            own = [clip for clip in clips if clip.corpus == corpus]
            unheard = speaker_folds(own, NETWORK_FOLDS)[0]
            tuning += [clip for clip in own if clip.speaker not in unheard]
    softness = SoftLabels(**scorer.classifier.model_dump(include=set(SoftLabels.model_fields)))
    network = bench.run(make_network, tuning, recipe, softness)
    return network, {clip.speaker for clip in tuning}


def _relabel(base: Bundle, name: str, labels: Sequence[str]) -> StoredClassifier:
    """A linear layer gets a row for each of `labels`; a new label starts at the mean row."""
    classifier, old_labels = base.classifiers[name], base.contents.positions
    same = np.array([[new == old for old in old_labels] for new in labels], np.float32)
    same[~same.any(axis=1)] = 1 / len(old_labels)

    def mixed(linear: LinearClassifier) -> LinearClassifier:
        return LinearClassifier(same @ linear.weights, same @ linear.intercepts)

    if isinstance(classifier, PerceptronClassifier):
        return replace(classifier, linear=mixed(classifier.linear))
    return mixed(classifier) if isinstance(classifier, LinearClassifier) else classifier


def _fit_scorer(clips: Sequence[Clip], job: _Job, bench: Workbench) -> _Fit:
    takes = bench.features(clips, job.name, job.scorer, job.network)
    learner = make_learner(job.scorer, takes, job.labels, job.start)
    summed = job.scorer.classifier.kind == "linear"
    tested, seconds, evidence = [], [], []
    for fold in bench.track([*job.folds, []], description=f"Fitting {job.name}"):
        classifier = learner.fit(np.array([take.clip.speaker not in fold for take in takes]))
        for take in takes:
            if take.clip.speaker in fold and take.copy <= job.copies:
                steps = take.steps if summed else list(map(classifier.statistics, take.steps))
                for span in (slice(None), take.brief_span()):  # a stream meets both
                    tested.append(take.clip)
                    seconds.append(sum(take.seconds[span]))
                    evidence.append(classifier.evidence(np.sum(steps[span], axis=0)))
    return _Fit(classifier, tested, np.array(seconds, np.float32), np.array(evidence))
