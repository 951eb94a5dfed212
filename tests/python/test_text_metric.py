import infogeo
import numpy as np
import pytest
from infogeo import InputError, metric
from numpy.testing import assert_allclose
from scipy import integrate, special
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import KNeighborsClassifier

X, Y, LAMBDA = [[2, 3, 5]], [[6, 3, 1]], [0.2, 0.5, 0.3]


def log_normaliser(weights):
    """By the recurrence of the power sums, and for an odd size one integral more."""
    size = len(weights)
    k = (size + 1) // 2

    def coefficient(x):
        powers, c = [(x**j).sum() for j in range(1, k + 1)], [1.0]
        for m in range(1, k + 1):
            c.append(1.5 / m * np.dot(powers[:m], c[::-1]))
        return c[k]

    def odd(r):
        return np.prod(1 + r * r * weights * size) ** -1.5 * coefficient(
            weights * size / (1 + r * r * weights * size)
        )

    scaled = (
        coefficient(weights * size)
        if size % 2 == 0
        else 2 / np.pi**0.5 * integrate.quad(odd, 0, np.inf, epsabs=0, epsrel=1e-12)[0]
    )
    return (
        special.gammaln(k + 1)
        + size * special.gammaln(1.5)
        - special.gammaln(2 * size)
        + np.log(scaled)
        - size / 2 * np.log(size)
    )


def fitted(counts, **settings):
    return infogeo.run("metric fit", counts, output=infogeo.IN_MEMORY, **settings)


def test_the_reference_has_the_known_values():
    assert_allclose(np.exp(log_normaliser(np.array([0.1, 0.2, 0.3, 0.4]))), 3.30455504501e-4)
    assert_allclose(np.exp(log_normaliser(np.array(LAMBDA))), 0.0116257387533)


@pytest.mark.parametrize(("size", "penalty"), [(2, 1), (3, 0.01), (4, 1), (15, 0.1), (60, 1)])
def test_a_fit_is_the_optimum_of_the_penalised_likelihood(size, penalty):
    counts = np.random.default_rng(size).poisson(30 / np.arange(1, size + 1) ** 1.5, (200, size))
    result = fitted(counts, penalty=penalty, tolerance=1e-7)
    assert result["converged"] and result["result"].argmax() == 0
    assert_allclose(result["log_normaliser"], log_normaliser(result["result"]), rtol=1e-11)

    def objective(logarithms):
        weights = special.softmax(logarithms)
        likelihood = size / 2 * np.log(counts @ weights / counts.sum(1)).mean() - log_normaliser(weights)
        return likelihood - penalty / 2 * logarithms.var() * size

    for step in np.eye(size)[[0, 1, -1]] * 1e-4:
        assert (
            abs(objective(np.log(result["result"]) + step) - objective(np.log(result["result"]) - step))
            / 2e-4
            < 1e-4
        )


def test_the_normaliser_of_a_large_uniform_vocabulary():
    result = fitted(np.ones((1, 4000)))
    assert_allclose(result["log_normaliser"], -63264.8859151, atol=1e-6)
    assert_allclose(result["result"], 1 / 4000)


def test_known_distances_and_kernels():
    assert_allclose(metric.pairwise_distances(X, Y, weights=LAMBDA), 0.917346627030)
    assert_allclose(
        metric.pairwise_distances(X, Y, weights=1 / np.array(LAMBDA), inverse=True), 0.917346627030
    )
    assert_allclose(metric.diffusion_kernel(X, Y, 0.5), 0.587661944810)
    assert_allclose(metric.diffusion_kernel(X, Y, 0.5, prefactor=True), 0.0935293033836)
    quarters = [(i, j, 4 - i - j) for i in range(5) for j in range(5 - i)]
    assert_allclose(np.linalg.eigvalsh(metric.diffusion_kernel(quarters, time=5))[0], -1.966e-5, rtol=1e-3)


def test_short_distances_give_the_pulled_back_metric():
    moves = np.array([[1, 0, -1], [0, 1, -1], [1, 1, -2]])
    middle = 10**4 * np.array(X)
    one, two, both = (
        np.diag(metric.pairwise_distances(middle + moves, middle - moves, weights=LAMBDA)) / 4e-5
    ) ** 2
    cross = (both - one - two) / 2
    assert_allclose(
        [one, cross, one * two - cross**2], [1.154844290657, 0.484429065744, 1.59016893955], rtol=1e-4
    )


def test_neighbours_and_classes_are_scikit_learns(counts):
    train, test, labels = counts[:900], counts[900:], np.arange(900) % 7
    tfidf = TfidfTransformer().fit(train)
    peer = KNeighborsClassifier(5, metric="cosine").fit(tfidf.transform(train), labels)
    distances, indices = peer.kneighbors(tfidf.transform(test))
    found = metric.nearest(test, train, 5, metric="tfidf-cosine")
    assert (found.indices == indices).all()
    assert_allclose(found.distances, distances)
    assert (
        metric.classify(train, labels, test, k=5, metric="tfidf-cosine")
        == peer.predict(tfidf.transform(test))
    ).all()
    weights = metric.fit(train)
    dense = infogeo.simplex.pairwise_distances(
        test.toarray() * weights, train.toarray() * weights, normalise=True
    )
    assert_allclose(metric.pairwise_distances(test, train, weights=weights, cache=0), dense, atol=1e-12)


def test_empty_documents_and_wrong_weights_are_named(counts):
    some = [*X, [0, 0, 0], *Y]
    assert_allclose(metric.fit(some), metric.fit(X + Y))
    with pytest.raises(InputError, match=r"A\[1\] has no word"):
        metric.pairwise_distances(some, Y)
    with pytest.warns(match="of the"):
        assert np.isnan(metric.pairwise_distances(some, on_error="nan")).sum() == 5
        assert metric.nearest(some, some, 2, on_error="nan").indices.tolist() == [[0, 2], [-1, -1], [2, 0]]
    for weights, words in [([1, 0, 1], r"weights\[1\] is 0"), ([1, 1], "2 weights")]:
        with pytest.raises(InputError, match=words):
            metric.pairwise_distances(X, Y, weights=weights)
    infogeo.run("metric fit", "corpus.h5", output="lambda.csv")
    assert_allclose(
        metric.nearest("corpus.h5", "corpus.h5", 2, weights="lambda.csv")[0],
        metric.nearest(counts, counts, 2, weights=metric.fit(counts))[0],
    )
    infogeo.save_corpus("other.h5", counts, vocabulary=[f"other{j}" for j in range(150)])
    with pytest.raises(InputError, match="not those of other"):
        metric.nearest("other.h5", "other.h5", weights="lambda.csv")
