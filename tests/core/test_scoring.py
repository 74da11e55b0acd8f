from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy import fft, signal, stats
from sklearn.svm import SVC

from timbrel.core.classifiers.supervector import BackgroundModel
from timbrel.core.classifiers.svm import PairwiseSvm
from timbrel.core.features.mfcc import VIEIRA_MFCC, MfccSettings, mfcc
from timbrel.models.recipe import SupervectorSettings
from timbrel.models.training.learners import export_svm, kernel_matrix


def obvious_cepstra(samples):
    emphasised = signal.lfilter([1, -0.95], 1, samples)
    mels = np.linspace(0, 2595 * np.log10(1 + 3400 / 700), 26)
    edges, hertz = 700 * (10 ** (mels / 2595) - 1), np.arange(129) * 8000 / 256
    rows = []
    for start in range(0, len(samples) - 127, 64):
        power = abs(fft.rfft(emphasised[start : start + 128] * np.hamming(128), 256)) ** 2
        bands = [
            power @ np.minimum((hertz - a) / (b - a), (c - hertz) / (c - b)).clip(0)
            for a, b, c in zip(edges, edges[1:], edges[2:], strict=False)
        ]
        rows.append([*fft.dct(np.log(bands), norm="ortho")[1:13], np.log(power.sum())])
    rows = np.array(rows)
    rows[:, 12] -= rows[:, 12].max()
    return rows


@pytest.fixture
def noise():
    return np.random.default_rng(0).standard_normal(4000).astype("f4")


def test_mfcc_matches_the_textbook(noise):
    static = obvious_cepstra(noise)
    delta = signal.savgol_filter(static, 5, 1, deriv=1, axis=0, mode="nearest")
    double = signal.savgol_filter(delta, 5, 1, deriv=1, axis=0, mode="nearest")
    np.testing.assert_allclose(mfcc(noise), np.hstack([static, delta, double]), atol=0.02)


def test_mfcc_ignores_gain_and_survives_silence(noise):
    np.testing.assert_allclose(mfcc(noise / 1000), mfcc(noise), atol=1e-3)
    assert np.isfinite(mfcc(np.zeros(800), MfccSettings(high_hz=300))).all()
    assert mfcc(noise[:100], VIEIRA_MFCC).shape == (0, 12)


def test_loudness_moves_only_the_energy(noise):
    settings = MfccSettings(loudness=True)
    change = mfcc(10 * noise, settings) - mfcc(noise, settings)
    np.testing.assert_allclose(change - np.log(100) * np.eye(39)[12], 0, atol=1e-3)


@pytest.mark.parametrize("standardised", [False, True])
def test_the_supervector_is_the_map_shift_of_the_means(standardised):
    rng = np.random.default_rng(0)
    weights, means = np.array([0.2, 0.3, 0.5]), rng.normal(size=(3, 4))
    variances, frames = rng.uniform(0.5, 2, (3, 4)), rng.normal(size=(60, 4)).astype("f4")
    joint = weights * stats.norm(means, variances**0.5).pdf(frames[:, None]).prod(axis=2)
    shares = joint / joint.sum(axis=1, keepdims=True)
    counts = shares.sum(axis=0)[:, None]
    trust = counts / (counts + 16)
    adapted = trust * (shares.T @ frames) / counts + (1 - trust) * means
    spread = variances / (counts + 16) if standardised else variances / weights[:, None]
    expected = ((adapted - means) / spread**0.5).ravel()

    parts = weights, means, variances, 16, 2, standardised
    model = BackgroundModel(*(np.array(part, "f4") for part in parts))
    found = model.supervector(model.statistics(frames[:25]) + model.statistics(frames[25:]))
    np.testing.assert_allclose(found[:12], expected / np.linalg.norm(expected), atol=1e-5)
    moves = shares.mean(axis=0) ** 0.5 - weights**0.5
    np.testing.assert_allclose(found[12:], 2 * moves, atol=1e-5)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("classes", [2, 5])
def test_the_served_svm_matches_scikit_learn(kernel, classes):
    rng = np.random.default_rng(0)
    labels = rng.integers(classes, size=300)
    vectors = (rng.normal(size=(300, 6)) + 3 * np.eye(6)[labels]).astype("f4")
    known, new = vectors[:200], vectors[200:]
    settings = SupervectorSettings(kind="supervector_svm", kernel=kernel, gamma=0.1)
    machine = SVC(kernel="precomputed", tol=1e-6).fit(kernel_matrix(known, settings), labels[:200])
    served = export_svm(machine, known, settings)

    reference = SVC(kernel=kernel, gamma=0.1, tol=1e-6, decision_function_shape="ovo")
    expected = reference.fit(known, labels[:200]).decision_function(new)
    expected = -expected[:, None] if classes == 2 else expected
    np.testing.assert_allclose(served.decisions(new), expected, atol=5e-3)
    assert np.mean(served.evidence(new).argmax(axis=1) == reference.predict(new)) >= 0.95


def test_the_svms_coupling_recovers_the_probabilities_behind_its_margins():
    shares = np.array([0.1, 0.2, 0.3, 0.4])
    margins = np.array([np.log(a / b) / 2 for a, b in combinations(shares, 2)], "f4")
    svm = PairwiseSvm(np.zeros((6, 1), "f4"), margins, np.zeros((0, 1)), 0, np.float32(2))
    odds = np.exp(svm.evidence(np.zeros(1, "f4")) * 2 / 0.75) / 3
    np.testing.assert_allclose(odds / (1 + odds), shares, atol=1e-5)

    # With next to no sharpness it is the least-squares fit, which bundles of format 1 expect.
    margins = np.random.default_rng(0).normal(size=6).astype("f4")
    differences = np.array([a - b for a, b in combinations(np.eye(4), 2)])
    blunt = replace(svm, intercepts=margins, sharpness=np.float32(1e-6))
    expected = np.linalg.lstsq(differences, margins)[0]
    np.testing.assert_allclose(blunt.evidence(np.zeros(1, "f4")), expected, atol=1e-4)
