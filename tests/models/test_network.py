"""Making the encoder's network. It needs PyTorch and the model hub, so users' runs may skip it."""

import numpy as np
import pytest
import soxr

from tests.resources import ROOT, corpus, need_module
from timbrel.core.audio.files import read_audio
from timbrel.core.features.log_mel import BANDS, FLOOR, log_mel
from timbrel.core.scorers.extractors import EncoderFeatures, encoder_input, extractor_maker
from timbrel.core.speech.steps import Step, speech_steps
from timbrel.models.manifest import read_manifest
from timbrel.models.recipe import NetworkRecipe, SoftLabels
from timbrel.models.training.workbench import Workbench

torch, transformers = map(need_module, ("torch", "transformers"))

from timbrel.models.encoder import export, imitation, muon, network, teacher, tuning  # noqa: E402
from timbrel.models.encoder.batch import Batch  # noqa: E402

TINY = "openai/whisper-tiny"


@pytest.fixture(scope="module")
def speech():
    return read_audio(ROOT / "app/console/static/sample.ogg")[:48_000, 0]


@pytest.fixture(scope="module")
def trunk():
    return network.WhisperTrunk(TINY, 2).requires_grad_(False)


def served(onnx, steps):
    """Every token of each step, as the service gets them."""
    extract = extractor_maker(EncoderFeatures(kind="encoder"), onnx)()
    return np.array([extract(Step(step.samples, np.ones(1, bool), 0.4)) for step in steps])


def test_log_mel_is_whispers_own_below_4_khz_but_for_the_level(speech):
    wide = soxr.resample(speech, 8000, 16_000, "VHQ")
    theirs = transformers.WhisperFeatureExtractor()(wide, sampling_rate=16_000).input_features[0].T
    ours = log_mel(np.pad(speech, 100))[:600, : BANDS - 3]  # resampling dims the last bands
    difference = (ours - theirs[:600, : BANDS - 3])[ours > FLOOR]
    assert difference.size > 10_000
    assert np.abs(difference - np.median(difference)).max() < 0.02


def test_the_trunk_is_whispers_first_layers(trunk, speech):
    frames = torch.from_numpy(np.resize(log_mel(speech), (1, 3000, BANDS)))
    frames[:, [0, -1]] = 0
    all_bands = torch.nn.functional.pad(frames, (0, 80 - BANDS), value=FLOOR).mT
    encoder = transformers.WhisperModel.from_pretrained(TINY).encoder.requires_grad_(False)
    encoder.conv1.padding_mode = "replicate"  # keeps the bands above 4 kHz at the floor
    layers = encoder(all_bands, output_hidden_states=True).hidden_states[1:3]
    theirs = torch.cat([torch.nn.functional.layer_norm(layer, (384,)) for layer in layers], 2)
    np.testing.assert_allclose(trunk.whole(frames), theirs, atol=2e-3)


def test_the_served_network_hears_step_by_step_what_tuning_hears_at_once(trunk, speech):
    steps = speech_steps(speech)[:6]
    frames = torch.from_numpy(np.array([encoder_input(step) for step in steps]))
    at_once = trunk.steps(frames, lambda inputs: torch.cat([0 * inputs[:1], inputs[:-1]])).numpy()
    forgetful = trunk.steps(frames, torch.zeros_like).numpy()
    tokens = served(export.export(trunk), steps)
    rounding, forgetting = (np.abs(tokens - other)[1:].mean() for other in (at_once, forgetful))
    assert rounding < min(0.1, forgetting / 2)


@pytest.mark.parametrize("shape", [(8, 20), (20, 8)])
def test_muon_steps_along_the_gradients_singular_vectors_alike(shape):
    matrix = torch.zeros(shape)
    matrix.grad = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    optimizer = muon.Muon([matrix])
    optimizer.param_groups[0]["lr"] = 1
    optimizer.step()
    left, _, right = np.linalg.svd(matrix.grad, full_matrices=False)
    np.testing.assert_allclose(matrix, -muon.STEP_SIZE * 20**0.5 * left @ right, atol=1e-3)


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Workbench(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def split():
    """Angry and neutral clips: some to tune on, and some by other speakers."""
    clips = [c for c in read_manifest(corpus("emodb")) if c.emotion in ("anger", "neutral")]
    speakers = sorted({clip.speaker for clip in clips})[:4]
    unheard = [clip for clip in clips if clip.speaker not in speakers][::2]
    return [clip for clip in clips if clip.speaker in speakers], unheard


def test_tuning_draws_the_emotions_of_unheard_speakers_apart(split, bench):
    heard, unheard = split
    takes = list(bench.takes(unheard, 0, ""))
    angry = np.array([take.clip.emotion == "anger" for take in takes])

    def share_of_variance(clips):
        recipe = NetworkRecipe(epochs=4, learning_rate=1e-3)
        onnx = tuning.make_network(clips, recipe, SoftLabels(), bench)
        means = np.array([served(onnx, take.steps).mean(axis=(0, 1)) for take in takes])
        gap = means[angry].mean(axis=0) - means[~angry].mean(axis=0)
        return angry.var() * gap @ gap / means.var(axis=0).sum()

    assert share_of_variance(heard) > 1.2 * share_of_variance([])


def imitation_loss(clips, bench, hear):
    """How far `hear(batch)` is from the first layer of Whisper, for clips through a line."""
    judge = imitation.Imitation([teacher.lessons(clips, TINY, 1, bench)])
    takes = [take for take in bench.takes(clips, 1, "") if judge.knows(take.clip)]
    batch = Batch(takes, np.random.default_rng(0))
    return judge.loss(batch, hear(batch))


def test_a_line_that_delays_and_hastens_speech_keeps_it_in_time_with_the_teacher(
    trunk, split, bench, monkeypatch
):
    centres, losses = imitation.TOKEN_CENTRES, []
    for shift in (-160, 0, 160):
        monkeypatch.setattr(imitation, "TOKEN_CENTRES", centres + shift)
        losses.append(imitation_loss(split[1], bench, lambda batch: batch.heard_by(trunk)))
    assert np.argmin(losses) == 1


def test_tuning_with_a_teacher_keeps_closer_to_it_on_unheard_speakers(split, bench, monkeypatch):
    heard, unheard = split
    monkeypatch.setattr(tuning, "export", lambda trunk: trunk)

    def distance(teachers):
        recipe = NetworkRecipe(epochs=2, learning_rate=1e-3, teachers=teachers)
        tuned = tuning.make_network(heard, recipe, SoftLabels(), bench)
        return imitation_loss(unheard, bench, lambda batch: batch.heard_by(tuned)).item()

    assert distance({TINY: 1}) < 0.97 * distance({})
