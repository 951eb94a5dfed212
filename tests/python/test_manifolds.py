"""What holds on every manifold."""

from typing import NamedTuple

import numpy as np
import pytest
import scipy.linalg
from infogeo import InputError, gaussian, manifold
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import special_ortho_group

COUNT = 12


def rotation(n, seed=9):
    return special_ortho_group.rvs(n, random_state=seed)


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def around(rng, *shape, spread=0.25):
    return rng.normal(size=shape) + spread * rng.normal(size=(2 * COUNT, *shape))


def frames(rng, n, k):
    left, _, right = np.linalg.svd(np.eye(n, k) + 0.25 * rng.normal(size=(2 * COUNT, n, k)), False)
    return left @ right


def positive(rng, n):
    signals = around(rng, n, n + 3)
    return signals @ signals.mT


def turns(rng, n):
    a = 0.3 * rng.normal(size=(2 * COUNT, n, n))
    return rotation(n, 3) @ scipy.linalg.expm(a - a.mT)


def densities(rng):
    p = np.exp(around(rng, 30))
    return p / np.trapezoid(p, dx=1 / 29)[:, None]


def warps(rng):
    rises = np.cumsum(np.exp(around(rng, 20)), axis=1)
    return np.pad(rises / rises[:, -1:], ((0, 0), (1, 0)))


def spirals(rng, m, closed):
    t = np.linspace(0, 2 * np.pi if closed else 4, 60, endpoint=False)[:, None]
    waves = sum(0.12 / k * rng.normal(size=(2 * COUNT, 1, m)) * np.cos(k * t + k) for k in (1, 2, 3))
    return np.hstack([2 * np.cos(t), np.sin(t) + np.sin(2 * t + 1) / 3, np.sin(3 * t) / 4])[:, :m] + waves


def similar(x):
    return 3 * x @ rotation(x.shape[-1]) + 5


def affine_image(x):
    g = np.array([[1, 2, 0], [0, 1, 3], [1, 0, 1.0]])
    covariances, means = gaussian.unpack(x)
    return gaussian.pack(g @ covariances @ g.T, means @ g.T + 2)


class Case(NamedTuple):
    settings: dict
    draw: object
    isometry: object
    tolerance: float = 1e-9


def conjugate(x):
    return rotation(4) @ x @ rotation(4).T


CASES = {
    "spd": Case({"on": "spd"}, lambda rng: positive(rng, 4), conjugate),
    "log-euclidean": Case({"on": "spd", "metric": "log-euclidean"}, lambda rng: positive(rng, 4), conjugate),
    "gaussian": Case(
        {"on": "gaussian"}, lambda rng: gaussian.pack(positive(rng, 3), around(rng, 3)), affine_image, 1e-7
    ),
    "simplex": Case({"on": "simplex"}, lambda rng: unit(np.exp(around(rng, 6))) ** 2, lambda x: x[:, ::-1]),
    "euclidean": Case({"on": "euclidean"}, lambda rng: around(rng, 5), lambda x: x @ rotation(5) + 1),
    "sphere": Case({"on": "sphere"}, lambda rng: unit(around(rng, 5)), lambda x: x @ rotation(5)),
    "density": Case({"on": "density"}, densities, lambda x: x[:, ::-1]),
    "warp": Case({"on": "warp"}, warps, lambda x: 1 - x[:, ::-1]),
    **{
        f"so{n}": Case(
            {"on": "so"}, lambda rng, n=n: turns(rng, n), lambda x, n=n: rotation(n) @ x @ rotation(n, 1)
        )
        for n in (2, 3, 6)
    },
    **{
        f"{on}{n}x{k}": Case(
            {"on": on}, lambda rng, n=n, k=k: frames(rng, n, k), lambda x, n=n: rotation(n) @ x, 1e-8
        )
        for on in ("stiefel", "grassmann")
        for n, k in ((4, 1), (7, 2), (5, 3), (12, 5))
    },
    **{
        f"kendall{m}": Case({"on": "kendall"}, lambda rng, m=m: around(rng, 9, m), similar) for m in (2, 3, 4)
    },
    "outline": Case(
        {"on": "kendall", "closed": True},
        lambda rng: around(rng, 9, 2, spread=0.1),
        lambda x: np.roll(similar(x), 4, axis=1),
    ),
    # Warps come from a grid, so these hold to its fineness.
    "curve": Case({"on": "curve"}, lambda rng: spirals(rng, 2, False), similar, 0.03),
    "polygon": Case({"on": "curve", "metric": "polygon"}, lambda rng: spirals(rng, 2, False), similar, 0.03),
    "space curve": Case({"on": "curve"}, lambda rng: spirals(rng, 3, False), similar, 0.03),
    "stiff curve": Case(
        {"on": "curve", "bend": 2, "stretch": 0.4}, lambda rng: spirals(rng, 2, False), similar, 0.05
    ),
    "closed curve": Case(
        {"on": "curve", "closed": True},
        lambda rng: spirals(rng, 2, True),
        lambda x: np.roll(similar(x), 17, axis=1),
        0.03,
    ),
}


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


@pytest.fixture
def pairs(case):
    return np.split(case.draw(np.random.default_rng(1)), 2)


def distance(case, x, y):
    return manifold.distance(x, y, **case.settings)


def test_exp_undoes_log(case, pairs):
    x, y = pairs
    back = manifold.exp_map(x, manifold.log_map(x, y, **case.settings), **case.settings)
    assert distance(case, back, y).max() < 2 * case.tolerance < distance(case, x, y).mean()


def test_distances_are_a_metric(case, pairs):
    x = pairs[0]
    table = manifold.pairwise_distances(x, **case.settings)
    assert_allclose(table, table.T, atol=case.tolerance)
    assert_allclose(np.diag(table), 0, atol=1e-12)
    assert (table[:, :, None] <= table[:, None, :] + table[None] + case.tolerance).all()
    assert_allclose(np.diag(table, 1), distance(case, x[:-1], x[1:]), atol=1e-12)


def test_isometries_keep_distances(case, pairs):
    assert_allclose(distance(case, *map(case.isometry, pairs)), distance(case, *pairs), atol=case.tolerance)


def test_geodesics_have_constant_speed(case, pairs):
    x, y = pairs
    between = manifold.geodesic(x, y, 0.3, **case.settings)
    assert_allclose(distance(case, x, between), 0.3 * distance(case, x, y), atol=case.tolerance)
    assert_allclose(distance(case, between, y), 0.7 * distance(case, x, y), atol=2 * case.tolerance)


def test_transport_keeps_lengths_and_the_geodesics_own_velocity(case, pairs):
    x, y = pairs
    settings = case.settings
    v = manifold.log_map(x, np.roll(y, 1, axis=0), **settings) / 4
    moved = manifold.transport(x, y, v, **settings)
    assert_allclose(
        distance(case, y, manifold.exp_map(y, moved, **settings)),
        distance(case, x, manifold.exp_map(x, v, **settings)),
        atol=case.tolerance,
    )
    onward = manifold.transport(x, y, manifold.log_map(x, y, **settings), **settings)
    assert distance(case, manifold.exp_map(y, -onward, **settings), x).max() < 3 * case.tolerance


def test_tangent_features_have_the_distance_for_their_norm(case, pairs):
    if case is CASES["log-euclidean"]:
        pytest.skip("its features are pyRiemann's, the tangent vector's own entries")
    x, y = pairs
    norms = np.linalg.norm(manifold.tangent(y, x[0], **case.settings), axis=1)
    assert_allclose(norms, distance(case, x[0], y), atol=case.tolerance)


def test_the_mean_balances_the_logarithms(case, pairs):
    x = pairs[0]
    features = manifold.tangent(x, manifold.mean(x, **case.settings), **case.settings)
    assert np.linalg.norm(features.mean(axis=0)) < case.tolerance


def test_classes_clusters_and_neighbours_are_found(case, pairs):
    x, y = pairs
    settings = case.settings
    labels = np.arange(COUNT) % 2
    ends = np.stack([x[0], y[distance(case, x[0], y).argmax()]])
    points = manifold.geodesic(ends[labels], x, 0.05, **settings)
    assert_array_equal(manifold.classify(points[:6], labels[:6], points, **settings), labels)
    found = manifold.cluster(points, 2, **settings).labels
    assert_array_equal(found ^ found[0], labels)
    nearest = manifold.search(manifold.index(x, **settings), y, 2)
    assert_allclose(
        nearest.distances, np.sort(manifold.pairwise_distances(y, x, **settings))[:, :2], atol=1e-12
    )


def test_single_precision_is_near(case, pairs):
    found = distance(case, *(points.astype(np.float32) for points in pairs))
    assert found.dtype == np.float32
    assert_allclose(found, distance(case, *pairs), atol=max(case.tolerance, 1e-4))


def test_tiny_steps_keep_their_digits(case, pairs):
    x, y = pairs
    step = 1e-9 * manifold.log_map(x, y, **case.settings)
    near = manifold.exp_map(x, step, **case.settings)
    assert_allclose(distance(case, x, near), 1e-9 * distance(case, x, y), rtol=max(1e-3, 4 * case.tolerance))


def test_a_bad_point_is_named_or_skipped(case, pairs):
    x, y = pairs
    right = distance(case, x, y)
    x[7].flat[1] = right[7] = np.nan
    with pytest.raises(InputError, match=r"A\[7\].* not finite"):
        distance(case, x, y)
    with pytest.warns(match="1 of the 12"):
        assert_array_equal(manifold.distance(x, y, on_error="nan", **case.settings), right)
