"""What a model says about each clip, through the same path as any other audio."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...core.arrays import Float32
from ...core.audio.pcm import SAMPLE_RATE
from ...core.events import ChannelSummary, Window
from ...core.recognizer import Recognizer
from ..bundle import Bundle
from ..clip_audio import read_clips
from ..manifest import Clip
from ..recipe import Recipe
from ..training import dataset
from ..training.folds import speaker_folds
from ..training.train import train
from ..training.workbench import Track, Workbench, untracked


@dataclass(frozen=True)
class Prediction:
    clip: Clip
    pooled: ChannelSummary
    windows: list[Window]


def predict(
    recognizer: Recognizer,
    clips: Sequence[Clip],
    track: Track = untracked,
    distort: Callable[[Float32], Float32] = lambda samples: samples,
) -> list[Prediction]:
    predictions = []
    for clip, samples in zip(track(clips, description="Scoring"), read_clips(clips), strict=True):
        analysis = recognizer.analyze(distort(samples), SAMPLE_RATE, rules=())
        predictions.append(Prediction(clip, analysis["channels"][0], analysis["windows"]))
    return predictions


def unheard(clips: Sequence[Clip], bundle: Bundle) -> list[Clip]:
    """The clips whose speakers took no part in training the bundle."""
    heard = {speaker for data in bundle.contents.training_data for speaker in data.speakers}
    return [clip for clip in clips if dataset.fingerprint(clip.speaker) not in heard]


def cross_validate(
    recipe: Recipe, clips: Sequence[Clip], folds: int, bench: Workbench, base: Bundle | None = None
) -> list[Prediction]:
    """Each fold of speakers is scored by a model trained, or adapted from `base`, without them."""
    clips = dataset.select(clips, recipe)
    scored = unheard(clips, base) if base else clips
    dataset.check_speakers(scored, {str(clip.emotion) for clip in clips}, spare=1)
    predictions = []
    for fold in bench.track(speaker_folds(scored, folds), description="Folds"):
        bundle = train(recipe, [clip for clip in clips if clip.speaker not in fold], bench, base)
        tested = [clip for clip in clips if clip.speaker in fold]
        predictions += predict(Recognizer(bundle.model("fold")), tested, bench.track)
    return predictions
