"""Rank, constancy and distances are judged by the precision that the numbers really have."""

import os

import infogeo
import mpmath
import numpy as np
import pandas as pd
import pytest
from infogeo import InputError, manifold, spd
from numpy.testing import assert_allclose


def correlations(rng, n, samples):
    return np.corrcoef(rng.normal(size=(n, samples)))


@pytest.mark.parametrize("form", ["%.6f", "%.8g", "%.5e", "float32", "pandas", "round", "float16"])
def test_rounding_makes_no_singular_matrix_regular(command, form):
    def saved(matrix):
        if form == "float32":
            return matrix.astype(np.float32).astype(float)
        if form in ("round", "float16"):
            return matrix.round(6) if form == "round" else matrix.astype(np.float16)
        if form == "pandas":
            pd.DataFrame((1e4 * matrix).astype(np.float32)).to_csv("m.csv")
            return "m.csv"
        np.savetxt("m.txt", matrix, form)
        return "m.txt"

    rng = np.random.default_rng(0)
    for _ in range(10):
        with pytest.raises(InputError, match="singular|not positive"):
            command("spd log", saved(correlations(rng, 5, 5)))
        regular = correlations(rng, 5, 12)
        found = command("spd log", saved(regular))["result"]
        assert_allclose(found, spd.logm(1e4 * regular if form == "pandas" else regular), atol=0.01)


@pytest.mark.parametrize(
    "matrix",
    [
        np.diag([2.25, 0.25, 0.01]),
        np.diag([0.125, 0.002, 0.001]),
        np.outer([1, 2, 3], [1, 2, 3]) + 1e-6 * np.eye(3),
        np.array([[10, 7, 8, 7], [7, 5, 6, 5], [8, 6, 10, 9], [7, 5, 9, 10]]) / 4,
    ],
)
def test_typed_numbers_are_exact(command, matrix):
    pd.DataFrame(matrix).to_csv("m.csv")
    for given in (matrix, "m.csv"):
        assert_allclose(np.trace(command("spd log", given)["result"]), np.linalg.slogdet(matrix)[1])


def test_a_result_remembers_the_rounding_of_its_input(command):
    signals = np.random.default_rng(0).normal(size=(4, 50))
    signals -= signals.mean(axis=0)
    np.savetxt("signals.txt", signals, "%.4f")
    infogeo.run("spd covariance", "signals.txt", output="covariance.h5")
    with pytest.raises(InputError, match="singular|not positive"):
        command("spd log", "covariance.h5")
    infogeo.run("gaussian pack", (np.cov(signals) + 2e-7 * np.eye(4)).round(6), output="packed.h5")
    with pytest.raises(InputError, match="known to 5e-07"):
        command("manifold mean", "packed.h5", on="gaussian")


def exact_distance(a, b):
    with mpmath.workdps(400):
        whitener = mpmath.cholesky(mpmath.matrix(a.tolist()), tol=0) ** -1
        values = mpmath.eigsy(whitener * mpmath.matrix(b.tolist()) * whitener.T, eigvals_only=True)
        return float(mpmath.sqrt(sum(mpmath.log(value) ** 2 for value in values)))


def graded_pairs(n, decades, kind):
    rng = np.random.default_rng(n)
    units = 10 ** rng.uniform(-decades, decades, (2, 6, n, 1))
    plain = np.array([correlations(rng, n, 3 * n) for _ in range(12)]).reshape(2, 6, n, n)
    graded = units * plain * units.mT
    return ((graded + graded.mT) / 2).astype(kind)


@pytest.mark.parametrize("n", [2, 3, 5, 9])
@pytest.mark.parametrize(
    ("decades", "kind", "error"), [(5, float, 1e-10), (25, float, 1e-10), (4, np.float32, 1e-4)]
)
def test_the_distance_of_differently_graded_matrices_is_right(n, decades, kind, error, program, monkeypatch):
    a, b = graded_pairs(n, decades, kind)
    exact = list(map(exact_distance, a, b))
    assert_allclose(spd.distance(a, b), exact, rtol=error)
    assert_allclose(np.diag(spd.pairwise_distances(b, a)), exact, rtol=error)
    if module := os.environ.get("INFOGEO_EMULATED_MODULE"):
        monkeypatch.setenv("INFOGEO_CUDA_MODULE", module)
        np.savez("pairs.npz", a=a, b=b)
        assert (
            program("manifold distance pairs.npz:a pairs.npz:b --on spd --device cuda -o d.npy")["device"]
            == "cuda"
        )
        assert_allclose(np.load("d.npy"), exact, rtol=error)


@pytest.mark.parametrize(("decades", "kind"), [(4, float), (14, float), (1.5, np.float32), (5, np.float32)])
@pytest.mark.filterwarnings("ignore::infogeo.InfogeoWarning")
def test_such_a_pairs_geodesic_and_transport_end_at_the_second_or_are_refused(decades, kind):
    a, b = graded_pairs(4, decades, kind)
    units = np.sqrt(np.diagonal(b, axis1=1, axis2=2).astype(float))[..., None]
    for end in (spd.geodesic(a, b, 1, on_error="nan"), spd.transport(a, b, a, on_error="nan")):
        assert not (np.abs(end - b) / units / units.mT > 0.01).any()
        assert np.isnan(end).any() == (decades > 4)
    diagonal = np.diag([1e-12, 1, 1e12]).astype(kind)
    assert_allclose(spd.geodesic(np.eye(3, dtype=kind), diagonal), np.sqrt(diagonal), rtol=1e-5)


def test_what_is_left_of_a_sum_is_no_feature():
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], 300)
    x = np.c_[shares[:, :2], shares.sum(axis=1) - 1]
    network = infogeo.Network(hidden=(4,), epochs=2).fit(x, x[:, 0] > 0.3)
    assert_allclose(network.predict_proba(x + np.array([0, 0, 1e-7])), network.predict_proba(x))


def test_a_channel_that_varies_by_rounding_alone_has_no_variance():
    signals = np.array([[1, 2, 4, 3], [0.3, 0.1 + 0.2, 0.3, 0.3]])
    assert_allclose(spd.covariance(signals), [[1.25, 0], [0, 0]])


def test_a_variance_that_underflows_is_refused():
    signals = np.random.default_rng(0).normal(size=(2, 3, 50)).astype(np.float32)
    signals[1, 2] *= 1e-25
    with pytest.raises(InputError, match=r"\[1\].*underflows"):
        spd.covariance(signals)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_column_that_varies_by_rounding_alone_is_constant(kind):
    rng = np.random.default_rng(0)
    x = rng.laplace(size=(300, 3)).astype(kind)
    x[:, 2] = 1000 + np.spacing(kind(1000)) * rng.integers(2, size=300)
    moved = x + np.array([0, 0, 0.01], kind)
    network = infogeo.Network(hidden=(4,), epochs=2).fit(x, x[:, 0] > 0)
    assert_allclose(network.predict_proba(moved), network.predict_proba(x))
    with pytest.warns(infogeo.InfogeoWarning, match="only 2 directions"):
        infogeo.ICA().fit(x)


@pytest.mark.parametrize("seed", range(8))
def test_the_mean_on_a_circle_is_the_global_one_in_any_order(seed):
    rng = np.random.default_rng(seed)
    angles = rng.uniform(-2.8, 2.8, 5 + 10 * seed)
    # Each local minimum is the plain mean with some points taken the other way round.
    candidates = angles.mean() + 2 * np.pi * np.arange(len(angles)) / len(angles)
    best = min(candidates, key=lambda angle: np.sum(np.angle(np.exp(1j * (angles - angle))) ** 2))
    for order in (angles, angles[::-1], np.sort(angles)):
        found = manifold.mean(np.c_[np.cos(order), np.sin(order)], on="sphere")
        assert_allclose(found, [np.cos(best), np.sin(best)], atol=1e-9)


@pytest.mark.parametrize(("seed", "least"), [(2, 2.913486), (5, 2.943604)])
def test_the_mean_of_evenly_spread_subspaces_is_the_global_one(seed, least):
    # These are the least of 2,000 descents from random starts in NumPy, of which 4 and 2 reached them.
    points = np.linalg.qr(np.random.default_rng(seed).normal(size=(40, 10, 3)))[0]
    found = manifold.mean(points, on="grassmann", threads=1)
    angles = np.arccos(np.linalg.svd(found.T @ points, compute_uv=False))
    assert np.sum(angles**2) / 40 == pytest.approx(least, abs=1e-6)


def test_a_class_mean_is_the_global_one_whichever_class_it_is():
    spread = np.linalg.qr(np.random.default_rng(2).normal(size=(40, 10, 3)))[0]
    close = np.linalg.qr(np.eye(10, 3) + 0.05 * np.random.default_rng(0).normal(size=(40, 10, 3)))[0]
    np.save("x.npy", np.r_[close, spread])
    np.save("y.npy", np.repeat([0, 1], 40))
    np.save("test.npy", np.eye(10, 3)[None])
    files = {"output": "labels.h5", "save_model": "m.h5"}
    infogeo.run("manifold classify", "x.npy", "y.npy", "test.npy", on="grassmann", threads=1, **files)
    found = infogeo.read("m.h5").arrays["points"][1]
    angles = np.arccos(np.linalg.svd(found.T @ spread, compute_uv=False))
    assert np.sum(angles**2) / 40 == pytest.approx(2.913486, abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_a_centre_is_the_global_mean_of_its_cluster(seed):
    points = np.linalg.qr(np.random.default_rng(seed).normal(size=(24, 6, 2)))[0]
    labels, centres, distances = manifold.cluster(points, 2, on="grassmann", restarts=1, threads=1)
    tried = np.linalg.qr(np.random.default_rng(9).normal(size=(200, 6, 2)))[0]
    for cluster in range(2):
        members = points[labels == cluster]
        means = tried
        for _ in range(60):  # plain descents
            u, cosines, v = np.linalg.svd(means.mT[:, None] @ members)
            angles = np.arccos(cosines.clip(max=1))
            away = members @ v.mT - means[:, None] @ u * cosines[..., None, :]
            pulls = away / np.sinc(angles / np.pi)[..., None, :] @ u.mT
            means = np.linalg.qr(means + pulls.mean(axis=1))[0]
        assert np.sum(distances[labels == cluster] ** 2) <= np.sum(angles**2, axis=(1, 2)).min() * (1 + 1e-3)
    assert_allclose(manifold.distance(points, centres[labels], on="grassmann"), distances, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_mean_of_curves_is_as_good_as_the_best_single_descent(seed):
    sines = np.sin(np.pi * np.outer(np.linspace(0, 1, 30), np.arange(1, 5)))
    curves = sines @ np.random.default_rng(seed).normal(size=(12, 4, 2))

    def variance(scale, **more):
        mean = manifold.mean(curves * scale, on="curve", threads=1, **more)
        return np.mean(manifold.distance(mean, curves, on="curve", metric="polygon", threads=1) ** 2)

    # Another scale is the same shapes, and picks another start.
    single = [variance(scale, starts=1) for scale in range(1, 25)]
    assert max(single) > 1.08 * min(single)
    assert variance(1) <= 1.005 * min(single)


def test_a_rare_better_minimum_does_not_get_a_few_close_curves_refused():
    angles = np.linspace(0, 4, 14)
    arc = np.c_[np.cos(angles), np.sin(angles)]
    curves = arc + 0.04 * np.random.default_rng(63).normal(size=(3, 14, 2))
    points = np.r_[[manifold.mean(curves, on="curve", threads=1)], curves]
    squares = manifold.pairwise_distances(points, curves, on="curve", metric="polygon", threads=1) ** 2
    assert squares[0].sum() < 0.8 * squares[1:].sum(axis=1).min()


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("copies", [1, 3])
def test_a_lone_curve_is_its_own_mean(copies, kind):
    curves = np.random.default_rng(0).normal(size=(6, 12, 2)).cumsum(axis=1).astype(kind)
    found = manifold.classify(
        curves.repeat(copies, 0), np.arange(6).repeat(copies), 2 * curves, on="curve", threads=1
    )
    assert list(found) == list(range(6))


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("case", ["three", "twenty", "octahedron"])
def test_a_saddle_in_the_points_own_plane_is_no_mean(case, kind):
    rng = np.random.default_rng(0)
    angles = np.arange(3) * 2 * np.pi / 3 if case == "three" else rng.uniform(0, 2 * np.pi, 20)
    points = np.c_[np.cos(angles), np.sin(angles), 0 * angles]
    if case == "octahedron":
        points = np.r_[np.eye(3), -np.eye(3)]
    tried = rng.normal(size=(50_000, 3))
    tried = np.r_[[manifold.mean(points.astype(kind), on="sphere")], tried]
    cosines = tried @ points.T / np.linalg.norm(tried, axis=1)[:, None]
    variances = np.mean(np.arccos(cosines.clip(-1, 1)) ** 2, axis=1)
    assert variances[0] <= variances.min() + 1e-5


def test_the_mean_of_collinear_triangles_need_not_be_collinear():
    places = np.random.default_rng(0).normal(size=(12, 3))
    shapes = np.stack([places, 0 * places], -1)
    tried = np.r_[[manifold.mean(shapes, on="kendall")], np.random.default_rng(1).normal(size=(20_000, 3, 2))]

    def preshapes(triangles):
        centred = (triangles - triangles.mean(axis=1, keepdims=True)) @ [1, 1j]
        return centred / np.linalg.norm(centred, axis=1)[:, None]

    variances = np.mean(
        np.arccos(np.abs(preshapes(tried) @ preshapes(shapes).conj().T).clip(0, 1)) ** 2, axis=1
    )
    assert variances[0] <= variances.min() + 1e-9


def test_a_mean_that_descents_do_not_agree_on_is_refused_unless_any_will_do():
    points = np.linalg.qr(np.random.default_rng(0).normal(size=(100, 300, 2)))[0]
    settings = {"on": "grassmann", "tolerance": 1e-3, "threads": 1}
    with pytest.raises(InputError, match=r"(?s)spread so evenly.*starts"):
        manifold.mean(points, **settings)
    with pytest.raises(InputError, match=r"(?s)group that holds.*spread so evenly.*starts"):
        manifold.classify(np.r_[points[:1], points], np.r_[0, [1] * 100], points[:1, ::-1], **settings)
    assert_allclose(*(manifold.mean(x, starts=2, **settings) for x in (points, points[::-1])), atol=1e-6)


def test_what_rests_on_a_mean_that_has_not_converged_is_an_error(matrices):
    for work in (spd.mean, spd.tangent, lambda x, **more: manifold.pga(x, on="spd", **more)):
        with pytest.raises(infogeo.Error, match="did not converge"):
            work(matrices, iterations=2)


def test_a_report_names_the_device_that_computed(program, monkeypatch):
    if not (module := os.environ.get("INFOGEO_EMULATED_MODULE")):
        pytest.skip("no emulator was built")
    monkeypatch.setenv("INFOGEO_CUDA_MODULE", module)
    np.save("x.npy", np.linalg.qr(np.eye(4, 2) + 0.1 * np.random.default_rng(0).normal(size=(5, 4, 2)))[0])
    line = "manifold distance x.npy x.npy --device cuda --overwrite -o d.h5 --on"
    assert [program(f"{line} {kind}")["device"] for kind in ("grassmann", "stiefel")] == ["cuda", "cpu"]
    assert program("mixture train x.npy --components 1 --device cuda -o m.h5")["device"] == "cuda"


def test_signals_that_depend_but_for_their_rounding_give_singular_covariances():
    free = np.random.default_rng(0).normal(size=(20, 6, 200))
    for rounded in (lambda x: x.round(4), lambda x: x.astype("f4").astype("f8")):
        assert_allclose(spd.covariance(rounded(free))[0], np.cov(rounded(free)[0], bias=True), atol=1e-14)
        for matrix in spd.covariance(rounded(free - free.mean(axis=1, keepdims=True))):
            with pytest.raises(InputError, match="singular|positive"):
                spd.logm(matrix)
