import numpy as np
import pytest
from scipy.stats import norm
from sklearn.mixture import GaussianMixture
from sklearn.utils.estimator_checks import check_estimator

from timbrel.core import AlphaGMM, TimbrelError
from timbrel.core.classifiers.alpha_mixture import AlphaMixture


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    centres = random.normal(0, 2, (4, 3))
    return centres[random.integers(4, size=3000)] + random.normal(size=(3000, 3)) * [1, 0.5, 2]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_alpha_minus_one_is_scikit_learns_mixture(rows):
    start, ours = (
        AlphaGMM(4, alpha=-1, max_iter=steps, tol=0, random_state=0).fit(rows) for steps in (1, 16)
    )
    theirs = GaussianMixture(
        4,
        covariance_type="diag",
        max_iter=15,
        tol=0,
        reg_covar=0,
        weights_init=start.weights_,
        means_init=start.means_,
        precisions_init=1 / start.covariances_,
    ).fit(rows)
    for name in ("weights_", "means_", "covariances_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-4)
    np.testing.assert_allclose(ours.score_samples(rows), theirs.score_samples(rows), atol=1e-4)
    np.testing.assert_allclose(ours.predict_proba(rows), theirs.predict_proba(rows), atol=1e-4)


@pytest.mark.parametrize("alpha", [-1, -2, -4, -6, -8])
def test_em_never_lowers_its_objective(rows, alpha):
    with_repeats = np.concatenate([rows, np.zeros((200, 3))])
    model = AlphaGMM(alpha=alpha, max_iter=40, tol=0, random_state=0).fit(with_repeats)
    objective = [*model.lower_bounds_, model.score(with_repeats)]
    assert np.diff(objective).min() > -1e-7
    assert objective[-1] > objective[0] + 0.01


@pytest.mark.parametrize("alpha", [-1, -4, -8])
def test_stacked_mixtures_follow_equation_8(rows, alpha):
    random = np.random.default_rng(1)
    weights = random.dirichlet(np.ones(5), 2)
    means, variances = random.normal(size=(2, 5, 3)), random.uniform(1, 3, (2, 5, 3))
    densities = norm.pdf(rows[:, None, None], means, np.sqrt(variances)).prod(axis=-1)
    expected = (weights * densities ** ((1 - alpha) / 2)).sum(axis=-1) ** (2 / (1 - alpha))
    mixture = AlphaMixture(weights, means, variances, alpha)
    np.testing.assert_allclose(mixture.log_likelihood(rows), np.log(expected), atol=1e-5)
    assert mixture.log_likelihood(rows[:0]).shape == (0, 2)
    assert np.isfinite(mixture.log_likelihood(1e6 * rows)).all()


def test_identical_rows_give_a_usable_model(rows):
    model = AlphaGMM(8, random_state=0).fit(np.full((50, 3), 0.1))
    assert model.weights_.sum() == pytest.approx(1)
    assert model.score([[0.1] * 3]) > model.score(rows) > -np.inf


def test_follows_scikit_learns_conventions():
    check_estimator(AlphaGMM(2), on_skip=None)


@pytest.mark.parametrize(
    "setting", [{"alpha": 1}, {"n_components": 0}, {"max_iter": 0.5}, {"min_variance": 0}]
)
def test_bad_settings_are_named(rows, setting):
    with pytest.raises(TimbrelError, match=next(iter(setting))):
        AlphaGMM(**setting).fit(rows)
