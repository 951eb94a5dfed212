import numpy as np
import pytest
from infogeo import InputError, embedding
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats
from scipy.spatial.distance import cdist

CORNERS = [[0, 0], [1, 0], [0, 2], [1, 1]]


def cloud(count, width, seed=0):
    return np.random.default_rng(seed).normal(size=(count, width))


def squared_distances(points):
    return cdist(points, points, "sqeuclidean") + np.diag(np.full(len(points), np.inf))


def scale_for(squares, perplexity):
    return optimize.brentq(
        lambda t: stats.entropy(special.softmax(-t * squares)) - np.log(perplexity), 1e-6, 1e6, xtol=1e-14
    )


def test_known_metrics():
    assert_allclose(embedding.metric_tensors(CORNERS, tau=1)[0, 0, 0], 1.803549708257)
    assert_allclose(embedding.metric_tensors(CORNERS, tau=[0.5, 1, 2, 1])[0, 0, 0], 1.775086431447)


@pytest.mark.parametrize(("width", "dimension"), [(3, 3), (40, 4)])
def test_the_volume_is_that_of_the_fisher_information_of_a_points_place(width, dimension):
    points, k = cloud(30, width), 6
    near = np.argsort(squared_distances(points))[:, :k]
    scales = np.array([scale_for(row, 3) for row in np.take_along_axis(squared_distances(points), near, 1)])

    def log_probabilities(move):
        moved = points + np.outer(np.arange(30) == 7, move)
        return special.log_softmax(
            -scales[:, None] * np.take_along_axis(squared_distances(moved), near, 1), axis=1
        ).ravel()

    scores = np.array([(log_probabilities(h) - log_probabilities(-h)) / 2e-6 for h in 1e-6 * np.eye(width)])
    fisher = scores * np.exp(log_probabilities(np.zeros(width))) @ scores.T
    assert_allclose(embedding.metric_tensors(points, k=k, perplexity=3)[7], fisher, atol=1e-6 * fisher.max())
    found = embedding.log_volume(points, k=k, perplexity=3, dimension=dimension)[7]
    assert_allclose(found, np.log(np.linalg.eigvalsh(fisher)[-dimension:]).sum() / 2, atol=1e-6)


def test_an_outlier_has_the_least_volume():
    points = cloud(1000, 4)  # more than a tile
    points[123] = 8
    assert embedding.log_volume(points, threads=2).argmin() == 123


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ([1, 2], np.pi / 2),
        ([1, 2, 3], 2.126888931483),
        (10**0.5 * np.arange(1, 4), 2.126888931483),
        ([1, -1, 2], 1.230959417341),
    ],
)
def test_known_information(others, expected):
    assert_allclose(embedding.information(np.r_[0.0, others])[0], expected, atol=1e-10)


def test_information_is_its_integral_and_has_its_lower_bound():
    points = cloud(200, 5)
    found = embedding.information(points, k=40)
    squares = np.sort(squared_distances(points)[9])[:40]

    def speed(u):
        return np.exp(u) * np.sqrt(
            np.cov(squares - squares[0], aweights=special.softmax(-np.exp(u) * squares), bias=True)
        )

    assert_allclose(found[9], integrate.quad(speed, -30, 15, points=[-5, 0, 5], limit=200)[0], rtol=1e-8)
    assert (found >= 2 * np.arccos(40**-0.5)).all()
    assert (embedding.information(np.ones((6, 2))) == 0).all()


def test_the_known_gap():
    data = np.array([[0, 0], [1, 2], [3, 0], [7, 1]])
    assert_allclose(embedding.gap(data, data[:, 0], perplexity=2, sharpest=2), 0.0572075528541, rtol=1e-9)
    assert_allclose(
        embedding.gap(data, data[:, 0], perplexity=2, sharpest=1.001) / 1e-6, 0.126226751903, rtol=2e-3
    )


def test_the_gap_is_its_integral_over_the_union_of_the_neighbours():
    data = cloud(25, 4)
    y, z = squared_distances(data), squared_distances(data[:, :2])
    rows = []
    for a, b in zip(y, z, strict=True):
        both = np.union1d(np.argsort(a)[:8], np.argsort(b)[:8])
        rows.append(np.array([s[both] * scale_for(s[both], 4) for s in (a, b)]))
    nodes, weights = special.roots_legendre(24)

    def area(a, b):
        return (
            np.linalg.det(
                sum(
                    np.cov(row, aweights=special.softmax(-a * row[0] - b * row[1]), bias=True) for row in rows
                )
            )
            ** 0.5
        )

    expected = (
        weights @ [[area(5.5 + 4.5 * a, 5.5 + 4.5 * b) for a in nodes] for b in nodes] @ weights * 4.5**2
    )
    assert_allclose(embedding.gap(data, data[:, :2], k=8), expected, rtol=2e-3)


def test_the_gap_ranks_embeddings_and_ignores_similarities():
    data = cloud(300, 5) * [4, 3, 2, 0.5, 0.2]
    turned = 7 * data @ stats.ortho_group.rvs(5, random_state=0) + 1
    gaps = embedding.gap(data, turned, data[:, :3], data[:, :2], data[:, 3:], k=20)
    assert gaps[0] < 1e-8 and (np.diff(gaps) > 0).all()
    assert_allclose(embedding.gap(1e-9 * data, 1e6 * data[:, :2], k=20), gaps[2], rtol=1e-9)


def test_copies_are_fine_and_mistakes_are_named():
    copies = np.repeat(cloud(4, 2), 12, axis=0)
    assert np.isfinite(embedding.gap(copies, cloud(48, 2), k=14))
    with pytest.warns(match="try a smaller dimension"):
        assert (embedding.log_volume(copies, k=5) == -np.inf).all()
    with pytest.warns(match="makes its gap too small"):
        assert np.isnan(embedding.gap(cloud(48, 2), copies, k=14))
    for call, words in [
        (lambda: embedding.information([[0, 1], [1, np.nan], [2, 2]]), r"X\[1\] has the value nan"),
        (lambda: embedding.information(CORNERS, k=4), "too few"),
        (lambda: embedding.gap(CORNERS, CORNERS[:3]), "has 3 points"),
        (lambda: embedding.gap(CORNERS, CORNERS, perplexity=3), "below the number of neighbours"),
        (lambda: embedding.log_volume(CORNERS, tau=[1, 1, 0, 1]), r"0 for X\[2\]"),
    ]:
        with pytest.raises(InputError, match=words):
            call()
