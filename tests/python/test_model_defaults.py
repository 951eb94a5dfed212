"""With their defaults, the models find what was planted."""

import infogeo
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import BayesianGaussianMixture


def clusters(rows, columns, gap, count=3):
    rng = np.random.default_rng([rows, columns])
    truth = np.arange(rows) % count
    centres = rng.normal(size=(count, columns))
    least = min(np.linalg.norm(centres[i] - centres[j]) for i in range(count) for j in range(i))
    return rng.normal(size=(rows, columns)) + gap / least * centres[truth], truth


@pytest.mark.parametrize("gap", [15, 1000])
@pytest.mark.parametrize(("rows", "columns"), [(30, 2), (60, 20), (300, 1), (300, 50), (5000, 3), (18000, 2)])
def test_a_mixture_finds_separate_clusters(rows, columns, gap):
    x, truth = clusters(rows, columns, gap)
    assert adjusted_rand_score(truth, infogeo.GaussianMixture().fit(x).predict(x)) == 1


@pytest.mark.parametrize("slip", [-9999, 1e12])
def test_a_mixture_survives_an_outlier(slip):
    x, truth = clusters(300, 4, 10)
    x[17, 2] = slip
    with pytest.warns(infogeo.InfogeoWarning, match="no weight in the fit: 17"):
        found = infogeo.GaussianMixture().fit(x).predict(x)
    assert adjusted_rand_score(np.delete(truth, 17), np.delete(found, 17)) == 1


@pytest.mark.filterwarnings("ignore::infogeo.InfogeoWarning")
@pytest.mark.parametrize(("count", "size"), [(12, 1e3), (15, 1e30)])
def test_a_mixture_survives_many_outliers(count, size):
    x, truth = clusters(900, 3, 15)
    spoilt = np.r_[x, size * np.random.default_rng(0).normal(size=(count, 3))]
    assert adjusted_rand_score(truth, infogeo.GaussianMixture().fit(spoilt).predict(x)) == 1


@pytest.mark.parametrize(("count", "place"), [(4, 60), (30, 1e5)])
def test_a_few_far_rows_that_lie_together_are_a_cluster(count, place):
    truth = np.arange(3000) < count
    x = np.random.default_rng(0).normal(size=(3000, 2)) + place * truth[:, None]
    assert_allclose(np.sort(infogeo.GaussianMixture().fit(x).weights_)[-2], count / 3000, rtol=0.05)


def test_a_mixture_finds_clusters_along_a_slant_or_beside_a_far_one():
    truth = np.arange(900) % 3
    noise = np.random.default_rng(0).normal(size=(900, 2))
    slanted = (noise * [100, 1] + np.outer(truth, [0, 12])) @ [[0.8, 0.6], [-0.6, 0.8]]
    for x in (slanted, noise + np.array([[0, 0], [20, 0], [1e6, 1e6]])[truth]):
        assert adjusted_rand_score(truth, infogeo.GaussianMixture().fit(x).predict(x)) == 1


def test_a_mixture_finds_clusters_behind_a_common_factor():
    rng = np.random.default_rng(0)
    truth = np.arange(1000) % 2
    x = 20 * rng.normal(size=(1000, 1)) + rng.normal(size=(1000, 10)) + np.outer(15 * truth, np.eye(10)[0])
    assert adjusted_rand_score(truth, infogeo.GaussianMixture().fit(x).predict(x)) == 1


def test_whole_numbers_get_no_component_each():
    x, truth = clusters(900, 2, 15)
    rng = np.random.default_rng(0)
    for table in (x.round(), np.c_[x, rng.integers(1, 6, 900)], np.c_[x, rng.poisson(1, 900)]):
        assert adjusted_rand_score(truth, infogeo.GaussianMixture().fit(table).predict(table)) > 0.99


def test_a_mixture_finds_a_cluster_that_its_sample_misses():
    truth = np.arange(100_000) < 12
    x = np.random.default_rng(0).normal(size=(100_000, 3)) + 9 * truth[:, None]
    assert adjusted_rand_score(truth, infogeo.GaussianMixture().fit(x).predict(x)) == 1


def test_a_mixture_finds_clusters_of_fewer_rows_than_columns():
    x, truth = clusters(80, 200, 10, count=4)
    assert adjusted_rand_score(truth, infogeo.GaussianMixture().fit(x).predict(x)) == 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_mixture_is_as_good_as_scikit_learns_on_its_data():
    sets = [
        load(return_X_y=True)
        for load in (
            datasets.load_iris,
            datasets.load_wine,
            datasets.load_breast_cancer,
            datasets.load_digits,
        )
    ]
    ours, theirs = (
        np.mean(
            [adjusted_rand_score(y, kind(n_components=10, random_state=0).fit(x).predict(x)) for x, y in sets]
        )
        for kind in (infogeo.GaussianMixture, BayesianGaussianMixture)
    )
    assert ours > theirs


@pytest.mark.parametrize("noise", [0, 0.7])
def test_weight_decay_suits_the_noise(noise):
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, (1200, 3))
    truth = np.cos(2 * x[:, 0]) + x[:, 1] * x[:, 2]
    y = truth[:200] + noise * rng.normal(size=200)

    def error(decay):
        network = infogeo.Network(likelihood="gaussian", weight_decay=decay).fit(x[:200], y)
        return np.std(network.predict(x[200:]) - truth[200:])

    assert error(None) == min(error(0), error(6))


def test_classes_without_noise_get_no_weight_decay():
    x = np.random.default_rng(0).uniform(-1, 1, (2000, 2))
    y = np.floor(2 * x).sum(axis=1).astype(int) % 2

    def accuracy(decay):
        return (
            infogeo.Network(hidden=(64,), weight_decay=decay)
            .fit(x[:1000], y[:1000])
            .score(x[1000:], y[1000:])
        )

    assert accuracy(None) == accuracy(0) > accuracy(0.8)


def test_one_topic_holds_the_sum_of_fractional_counts(counts):
    weights = counts.multiply(np.random.default_rng(0).lognormal(-2, 1, 150)).tocsr()
    model = infogeo.LDA(1, full_batch=True, epochs=1).fit(weights)
    assert_allclose(model.components_[0], 0.01 + weights.sum(axis=0), rtol=1e-5)


def test_fractional_counts_weigh_against_the_prior():
    # Each word belongs to one topic, so a document's proportions are its counts and alpha.
    model = infogeo.LDA(2, alpha=0.5, eta=1e-6, full_batch=True, epochs=30).fit(
        np.tile([[9, 0], [0, 9]], (20, 1))
    )
    assert_allclose(
        np.sort(model.transform(np.array([[0.25, 1.5]]))[0]), np.array([0.75, 2]) / 2.75, rtol=1e-3
    )
