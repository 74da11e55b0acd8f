"""The test sets, and the models that have not heard them."""

from functools import cached_property
from pathlib import Path

import soundfile

from timbrel.core import Recognizer
from timbrel.models import DEFAULT_MODEL, load
from timbrel.models.evaluation.predictions import predict
from timbrel.models.manifest import Clip, read_manifest
from timbrel.models.recipe import read_recipe
from timbrel.models.training.dataset import recipe_clips, select
from timbrel.models.training.train import train

LANGUAGES = {"crema-d": "English", "banglaser": "Bangla", "emodb": "German"}
FOUR = ("anger", "happiness", "neutral", "sadness")
ASTERISK = Path("/usr/share/asterisk")
# Debian's packages. The voices of asterisk-core-sounds served to choose settings, and test nothing.
PROMPT_VOICES = {
    "asterisk-prompt-es-co": ("es", "*.gsm"),
    "asterisk-prompt-fr-armelle": ("fr", "*.gsm"),
    "asterisk-prompt-it-menardi-wav": ("it_IT_f_Menardi", "*.wav"),
}


def _prompts(subfolder):
    for voice, (folder, pattern) in PROMPT_VOICES.items():
        paths = sorted((ASTERISK / "sounds" / folder / subfolder).glob(pattern))
        assert paths, f"install {voice}"
        yield from (Clip(path, "neutral", voice, corpus="prompts") for path in paths)


class Study:
    def __init__(self, root, bench):
        self.root, self.bench = root, bench
        self.recipe = read_recipe(DEFAULT_MODEL)
        self.training = select(recipe_clips(self.recipe, root), self.recipe)
        self.shipped = load()
        self._bundles, self._predictions = {}, {}

    def corpus(self, name):
        return read_manifest(self.root / name, labelled=name in LANGUAGES)

    @cached_property
    def bangla_development(self):
        """The speakers that served to choose settings."""
        return sorted({clip.speaker for clip in self.corpus("banglaser")})[1::3]

    def test_clips(self, name, labels=None):
        """A corpus's clips by speakers that no setting was chosen on."""
        clips = [c for c in self.corpus(name) if c.emotion in (labels or self.recipe.labels)]
        if name == "crema-d":
            [held_out] = (c.hold_out for c in self.recipe.corpora if c.path == name)
            return [clip for clip in clips if clip.speaker in held_out]
        return [clip for clip in clips if clip.speaker not in self.bangla_development]

    @cached_property
    def prompts(self):
        """Professionally spoken telephone prompts, of a second or more."""
        return [clip for clip in _prompts("") if soundfile.info(clip.path).duration >= 1]

    @cached_property
    def numbers(self):
        """Single words by the same voices."""
        return [clip for clip in _prompts("digits") if clip.path.stem.isdigit()]

    def training_without(self, corpus):
        return [clip for clip in self.training if clip.corpus != corpus]

    def without(self, corpus, scorers=None):
        """The default recipe, network and all, trained without a corpus; perhaps fewer scorers."""
        key = corpus, tuple(scorers or self.recipe.scorers)
        if key not in self._bundles:
            kept = {name: self.recipe.scorers[name] for name in key[1]}
            recipe = self.recipe.model_copy(update={"scorers": kept})
            self._bundles[key] = train(recipe, self.training_without(corpus), self.bench)
        return self._bundles[key]

    def predict(self, bundle, clips):
        return predict(Recognizer(bundle.model("")), clips, self.bench.track)

    def unseen(self, corpus, scorers=None):
        """A corpus's four common emotions, by a model that never heard that corpus."""
        key = corpus, tuple(scorers or self.recipe.scorers)
        if key not in self._predictions:
            self._predictions[key] = self.predict(self.without(*key), self.test_clips(corpus, FOUR))
        return self._predictions[key]

    @cached_property
    def crema(self):
        return predict(self.shipped, self.test_clips("crema-d"), self.bench.track)
