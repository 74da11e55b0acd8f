import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from sklearn.linear_model import LogisticRegression

from tests.cli.commands import timbrel
from timbrel.models import describe, load
from timbrel.models.manifest import Clip
from timbrel.models.recipe import SoftLabels
from timbrel.models.training.folds import speaker_folds
from timbrel.models.training.softmax import fit_calibration, fit_linear
from timbrel.models.training.takes import CERTAINTY, balanced_weights, soft_targets, soft_weights

FEATURES = {
    "hhhc": '{ kind = "hhhc", trials = 2, sifts = 4, energy_shares = true }',
    "ph": '{ kind = "ph" }',
    "teo": '{ kind = "teo" }',
    "vieira-mfcc": '{ kind = "mfcc", frame_ms = 25, shift_ms = 10, derivatives = 0 }',
}


def train(manifest, output, *options):
    result = timbrel("train", manifest, "-o", output, *options)
    assert result.exit_code == 0, result.stderr
    return output


def share_right(bundle, data, rows):
    recognizer = load(bundle)
    found = [recognizer.analyze(data / row["path"])["channels"][0]["emotion"] for row in rows]
    return np.mean([answer == row["emotion"] for answer, row in zip(found, rows, strict=True)])


def gmm_scorer(name):
    classifier = '{ kind = "alpha_gmm", components = 2 }'
    return f"[scorers.{name}]\nfeatures = {FEATURES[name]}\nclassifier = {classifier}\n"


@pytest.mark.parametrize("names", [[name] for name in FEATURES] + [["hhhc", "ph"]], ids="+".join)
def test_each_of_vieiras_features_learns_and_is_served(names, data, rows, manifest, tmp_path):
    (recipe := tmp_path / "recipe.toml").write_text("".join(map(gmm_scorer, names)))
    bundle = train(manifest(rows[18:]), tmp_path / "model", "--recipe", recipe)
    assert share_right(bundle, data, rows[:18]) > 0.5  # chance is a third


def test_a_perceptron_on_prosody_learns_and_adapts(data, rows, manifest, tmp_path):
    (recipe := tmp_path / "recipe.toml").write_text("""
        [scorers.prosody]
        features = { kind = "prosody" }
        classifier = { kind = "perceptron", units = 32 }
    """)
    base = train(manifest(rows[18:]), tmp_path / "base", "--recipe", recipe)
    assert share_right(base, data, rows[:18]) > 0.7
    awake = [row for row in rows if row["emotion"] != "sadness"]
    adapted = train(manifest(awake[:24]), tmp_path / "adapted", "--model", base)
    assert share_right(adapted, data, awake[24:]) > 0.8
    before, after = (load(path).model.scorers[0].classifier for path in (base, adapted))
    assert np.array_equal(before.hidden.weights, after.hidden.weights)


def test_hhhc_with_ins_is_trained_and_served(data, rows, manifest, tmp_path):
    scorer = gmm_scorer("hhhc").replace("sifts = 4", "sifts = 4, ins = true")
    (recipe := tmp_path / "recipe.toml").write_text(scorer)
    two_labels = [row for row in rows[:27] if row["emotion"] != "sadness"]
    model = load(train(manifest(two_labels), tmp_path / "model", "--recipe", recipe))
    assert model.model.scorers[0].classifier.means.shape[-1] == 12 + 60
    assert model.analyze(data / rows[-9]["path"])["channels"][0]["emotion"] == "anger"


def test_merged_labels_and_an_rbf_kernel_make_a_model_of_arousal(data, rows, manifest, tmp_path):
    (recipe := tmp_path / "recipe.toml").write_text("""
        merge = { anger = "high", neutral = "low", sadness = "low" }
        positions = { high = { arousal = 1, valence = 0 }, low = { arousal = -1, valence = 0 } }
        [scorers.svm]
        features = { kind = "mfcc", low_hz = 300, energy = false, derivatives = 1 }
        classifier = { kind = "supervector_svm", components = 8, kernel = "rbf" }
    """)
    bundle = train(manifest(rows[18:]), tmp_path / "model", "--recipe", recipe)
    tests = [{**r, "emotion": "high" if r["emotion"] == "anger" else "low"} for r in rows[:18]]
    assert share_right(bundle, data, tests) > 0.8


def test_adapting_to_own_labels_needs_no_pytorch(data, rows, manifest, tmp_path):
    own = {"anger": {"emotion": "Frustrated", "arousal": "0.5", "valence": "-0.9"}}
    rows = [{**row, "arousal": "", "valence": "", **own.get(row["emotion"], {})} for row in rows]
    program = "from timbrel.app.cli import main; main()"
    arguments = ["train", manifest(rows[18:]), "-o", tmp_path / "model"]
    (tmp_path / "torch.py").write_text("raise ImportError")  # found first, from this folder
    subprocess.run([sys.executable, "-c", program, *arguments], check=True, cwd=tmp_path)
    described = describe(tmp_path / "model")
    assert described["labels"] == ["frustrated", "neutral", "sadness"]
    assert described["positions"]["frustrated"] == {"arousal": 0.5, "valence": -0.9}
    tests = [{**row, "emotion": row["emotion"].lower()} for row in rows[:18]]
    assert share_right(tmp_path / "model", data, tests) > 0.8


def test_a_spreadsheets_manifest_gives_the_same_model(data, rows, manifest, tmp_path):
    spans = [{**row, "start": 0.1, "end": 1.9} for row in rows]
    lines = [
        f"{row['speaker'].upper()};{row['path']};{row['emotion'].title()};0,1;1,9\r\n;;;;\r\n"
        for row in reversed(rows)
    ]
    text = "Labelled calls;;;;\r\nSpeaker;Path;Emotion;Start;End\r\n" + "".join(lines)
    (messy := data / "messy.csv").write_text(text.replace("/", "\\"), "utf-8-sig")
    bundles = [
        train(path, tmp_path / path.stem, "--recipe", data / "small.toml")
        for path in (manifest(spans), messy)
    ]
    assert len({(bundle / "manifest.json").read_text() for bundle in bundles}) == 1


def test_spans_of_a_long_call_teach_what_their_clips_would(data, rows, manifest, tmp_path):
    clips = [soundfile.read(data / row["path"], dtype="int16")[0] for row in rows]
    speech = np.concatenate(clips)
    soundfile.write(data / "call.wav", np.stack([speech[::-1], speech], axis=1), 8000)
    edges = np.cumsum([0, *map(len, clips)]) / 8000
    spans = [
        {**row, "path": "call.wav", "start": start, "end": end, "channel": 1}
        for row, start, end in zip(rows, edges, edges[1:], strict=False)
    ]
    bundle = train(manifest(spans[18:]), tmp_path / "model", "--recipe", data / "small.toml")
    assert share_right(bundle, data, rows[:18]) > 0.7


def test_a_cache_changes_nothing(data, rows, manifest, tmp_path):
    options = ["--recipe", data / "small.toml"]
    cached = [*options, "--cache", tmp_path / "cache"]
    path = manifest(rows)
    bundles = [train(path, tmp_path / f"{n}", *o) for n, o in enumerate([options, cached, cached])]
    assert len({(bundle / "manifest.json").read_text() for bundle in bundles}) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"emotion": "fear"}, "row 2: too little speech for 'fear'"),
        ({"emotion": "angyr"}, "row 2: the label 'angyr' has no position"),
        ({"path": "audio/gone.flac"}, "row 2: no such file"),
        ({"path": "small.toml"}, "row 2: "),
        ({"start": 70}, "the span does not fit"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_written(rows, manifest, tmp_path, change, message):
    path = manifest([{"start": "", **rows[0], **change}, *rows[1:]])
    result = timbrel("train", path, "-o", tmp_path / "model")
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert message in result.stderr
    assert not (tmp_path / "model").exists()


def test_evaluation_by_folds_reports_figures_and_plots(data, rows, manifest, tmp_path):
    options = ["--recipe", data / "small.toml", "--folds", 3, "--report", tmp_path, "--json"]
    report = json.loads(timbrel("evaluate", manifest(rows), *options).stdout)
    confusion = np.array(report["accuracy"]["emotion"]["confusion"])
    assert confusion.sum(axis=1).tolist() == [18, 18, 18]
    assert report["accuracy"]["emotion"]["uar"] == round(100 * confusion.trace() / 54, 1) > 60
    assert {p.name for p in tmp_path.glob("*.png")} == {"confusion.png", "calibration.png"}


def test_evaluation_leaves_out_speakers_that_the_model_heard(data, rows, manifest, tmp_path):
    bundle = train(manifest(rows[18:]), tmp_path / "model", "--recipe", data / "small.toml")
    result = timbrel("evaluate", manifest(rows), "--model", bundle)
    assert "18 clips by 2 unheard speakers" in result.stdout
    assert "36 by speakers that the model was trained on" in result.stderr
    assert timbrel("evaluate", manifest(rows[18:]), "--model", bundle).exit_code == 1


def test_the_linear_classifier_matches_scikit_learn():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=400)
    inputs = (rng.normal(size=(400, 5)) + np.eye(5)[labels]).astype("f4")
    ours = fit_linear(inputs, np.eye(3, dtype="f4")[labels], np.ones(400, "f4"), 10, None)
    standard = (inputs - inputs.mean(axis=0)) / inputs.std(axis=0)
    expected = LogisticRegression(C=0.1, tol=1e-8).fit(standard, labels).decision_function(standard)
    np.testing.assert_allclose(inputs @ ours.weights.T + ours.intercepts, expected, atol=0.03)


def test_fusion_finds_a_true_scorers_scale_and_ignores_a_random_one():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (6000, 3))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    evidence = np.stack([4 * logits, rng.normal(size=logits.shape)], axis=1)
    seconds, prior = rng.uniform(0.1, 3, 6000), np.ones(3) / 3
    fitted = fit_calibration(evidence, seconds, np.eye(3)[labels], np.ones(6000), prior)
    np.testing.assert_allclose(fitted.weights.mean(axis=0), [0.25, 0], atol=0.04)

    # A trace of a second opinion is not worth running its scorer for; a real one is.
    for share, is_used in ((0.03, False), (0.5, True)):
        hint = rng.normal(size=logits.shape)
        labels = (logits + share * hint + rng.gumbel(size=logits.shape)).argmax(axis=1)
        evidence = np.stack([logits, hint], axis=1)
        fitted = fit_calibration(evidence, seconds, np.eye(3)[labels], np.ones(6000), prior)
        assert fitted.weights[:, 1].any() == is_used


def test_no_fold_takes_all_of_a_rare_labels_speakers():
    clips = [Clip(None, "neutral", f"s{n:02}") for n in range(12)]
    clips += [Clip(None, "fear", f"s{n:02}") for n in (0, 3, 6)]
    folds = speaker_folds(clips, 3)
    assert [len(fold & {"s00", "s03", "s06"}) for fold in folds] == [1, 1, 1]
    assert [len(fold) for fold in folds] == [4, 4, 4]


def test_votes_and_doubt_soften_labels_and_doubt_displaces_no_sure_clip():
    clips = [
        Clip(None, "anger", "a", extra={"votes_anger": "1", "votes_neutral": "3"}),
        Clip(None, "neutral", "b"),
        Clip(None, "neutral", "c", corpus="books", extra={CERTAINTY: "0.5"}),
    ]
    targets = soft_targets(clips, ["anger", "neutral"], SoftLabels(vote_share=0.4))
    np.testing.assert_allclose(targets, [[0.7, 0.3], [0, 1], [0.25, 0.75]], atol=1e-6)
    np.testing.assert_allclose(balanced_weights(clips), [1.2, 1.2, 0.6], atol=1e-6)

    never_angry = SoftLabels(doubt_weight=3, doubt_targets={"neutral": 0.4})
    assert soft_targets(clips, ["anger", "neutral"], never_angry).tolist() == [
        [1, 0],
        [0, 1],
        [0, 1],
    ]
    np.testing.assert_allclose(soft_weights(clips, never_angry), [1.2, 1.2, 1.8], atol=1e-6)
