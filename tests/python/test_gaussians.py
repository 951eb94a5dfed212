import numpy as np
import pytest
import scipy.linalg
from infogeo import InputError, gaussian, spd
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

S2 = np.array([[2, 0.5], [0.5, 1]])


def normal(mean, variance):
    return np.array([[variance, mean]], dtype=float)


def draw(count, d, seed, spread=1.0):
    rng = np.random.default_rng(seed)
    signals = rng.normal(size=(count, d, d + 3))
    return gaussian.pack(signals @ signals.mT / d, spread * rng.normal(size=(count, d)))


def draw_vectors(count, d, seed):
    rng = np.random.default_rng(seed)
    a = rng.normal(size=(count, d, d))
    return gaussian.pack((a + a.mT) / 4, rng.normal(size=(count, d)) / 2)


def skovgaard(point, velocity, vector):
    """The point and the carried vector after unit time, from the equations themselves."""

    def rates(_, state):
        (cov, _), (big_u, u), (big_w, w) = map(gaussian.unpack, state.reshape(3, *point.shape))
        g = np.linalg.inv(cov)
        turn = (big_u @ g @ big_w + big_w @ g @ big_u - np.outer(u, w) - np.outer(w, u)) / 2
        parts = [
            (big_u, u),
            (big_u @ g @ big_u - np.outer(u, u), big_u @ g @ u),
            (turn, (big_u @ g @ w + big_w @ g @ u) / 2),
        ]
        return np.ravel([np.column_stack(part) for part in parts])

    end = solve_ivp(rates, (0, 1), np.ravel([point, velocity, vector]), "DOP853", rtol=1e-12, atol=1e-13).y[
        :, -1
    ]
    return end.reshape(3, *point.shape)[[0, 2]]


@pytest.mark.parametrize(
    ("other", "expected"), [((1, 4), 1.189380931406), ((1, 1), 0.980258143469), ((10, 1), 5.587379156716)]
)
def test_univariate_distances_are_the_half_planes(other, expected):
    assert_allclose(gaussian.distance(normal(0, 1), normal(*other)), expected, atol=1e-12)
    velocity = gaussian.log_map(normal(0, 1), normal(*other))
    assert_allclose(gaussian.inner(normal(0, 1), velocity, velocity), expected**2, rtol=1e-11)


def test_known_geodesics_and_transport():
    end = gaussian.exp_map(normal(0, 1), normal(1, 0))
    assert_allclose(end, normal(0.861057171581, 0.629290273635), atol=1e-12)
    assert_allclose(
        gaussian.transport(normal(0, 1), end, normal(0, 1)),
        normal(0.341528933726, 0.499202244060),
        atol=1e-11,
    )
    found = gaussian.exp_map(gaussian.pack(S2, [1, -1]), [[0.3, -0.2, 0.5], [-0.2, 0.4, 1]])
    assert_allclose(
        found,
        [[2.351477430990, 0.044299600697, 1.303875620789], [0.044299600697, 0.923664666152, 0.041775898185]],
        atol=1e-12,
    )
    start, end = gaussian.pack(np.eye(2)), gaussian.pack(S2, [1, 2])
    assert_allclose(gaussian.distance(start, end), 2.007474656899, atol=1e-12)
    assert_allclose(
        gaussian.log_map(start, end),
        [[0.796221883814, 0.786859488855, 0.299585477441], [0.786859488855, 1.319601248187, 1.460615217419]],
        atol=1e-11,
    )


@pytest.mark.parametrize("d", [1, 2, 4])
def test_exp_and_transport_solve_their_equations(d):
    points, velocities, vectors = draw(3, d, 0), draw_vectors(3, d, 1), draw_vectors(3, d, 2)
    ends, carried = np.stack(
        [skovgaard(*row) for row in zip(points, velocities, vectors, strict=True)], axis=1
    )
    assert_allclose(gaussian.exp_map(points, velocities), ends, atol=1e-9)
    assert_allclose(gaussian.transport(points, ends, vectors), carried, atol=1e-8)


@pytest.mark.parametrize("d", [2, 3, 5, 12])
@pytest.mark.parametrize("length", [1e-6, 1, 6, 13])
def test_log_undoes_exp(d, length):
    points, velocities = draw(20, d, 3), draw_vectors(20, d, 4)
    velocities *= length / np.sqrt(gaussian.inner(points, velocities, velocities))[:, None, None]
    ends = gaussian.exp_map(points, velocities)
    rounding = 1e-14 * np.linalg.cond(gaussian.unpack(ends)[0])  # of the stored covariances
    assert (abs(gaussian.distance(points, ends) - length) < 1e-8 * length + rounding).all()
    assert (
        abs(gaussian.log_map(points, ends) - velocities).max((1, 2)) < 1e-7 * length + 10 * rounding
    ).all()


@pytest.mark.filterwarnings("ignore:.*items are bad")
@pytest.mark.parametrize("d", [2, 4])
def test_far_distances_are_right_or_refused(d):
    shifts = np.geomspace(1, 1e20, 200)
    directions = np.random.default_rng(0).normal(size=(200, d))
    ends = gaussian.pack(np.eye(d), directions * (shifts / np.linalg.norm(directions, axis=1))[:, None])
    found = gaussian.distance(gaussian.pack(np.eye(d)), ends, on_error="nan")
    expected = 8**0.5 * np.arcsinh(shifts / 8**0.5)
    assert np.isfinite(found[expected < 35]).all()
    assert np.nanmax(abs(found - expected)) < 1e-5


@pytest.mark.parametrize("metric", ["fisher-rao", "wasserstein"])
def test_geodesics_have_constant_speed_and_means_are_midpoints(metric):
    a, b = draw(8, 3, 5), draw(8, 3, 6)
    whole = gaussian.distance(a, b, metric=metric)
    assert_allclose(gaussian.distance(b, a, metric=metric), whole, rtol=1e-12)
    for time in (0.2, 0.7):
        between = gaussian.geodesic(a, b, time, metric=metric)
        assert_allclose(gaussian.distance(a, between, metric=metric), time * whole, rtol=1e-10)
        assert_allclose(gaussian.distance(between, b, metric=metric), (1 - time) * whole, rtol=1e-10)
    assert_allclose(
        gaussian.mean([a[0], b[0]], metric=metric), gaussian.geodesic(a[0], b[0], metric=metric), atol=1e-9
    )
    velocity = gaussian.log_map(a, b, metric=metric)
    assert_allclose(gaussian.exp_map(a, velocity, metric=metric), b, atol=1e-10)
    assert_allclose(
        gaussian.transport(a, b, velocity, metric=metric), -gaussian.log_map(b, a, metric=metric), atol=1e-4
    )
    assert_allclose(gaussian.tangent(a, metric=metric).mean(axis=0), 0, atol=1e-9)


def test_transport_keeps_inner_products_and_features_keep_lengths():
    a, b, u, v = draw(8, 3, 7), draw(8, 3, 8, spread=5), draw_vectors(8, 3, 9), draw_vectors(8, 3, 10)
    assert_allclose(
        gaussian.inner(b, gaussian.transport(a, b, u), gaussian.transport(a, b, v)),
        gaussian.inner(a, u, v),
        rtol=1e-9,
    )
    assert_allclose(np.linalg.norm(gaussian.tangent(a, b[0]), axis=1), gaussian.distance(b[0], a), rtol=1e-11)


def test_distances_do_not_depend_on_the_samples_coordinates():
    a, b = draw(6, 3, 11), draw(6, 3, 12)
    g = np.diag([1e-4, 1, 1e5]) @ np.random.default_rng(0).normal(size=(3, 3))

    def mapped(points):
        cov, mean = gaussian.unpack(points)
        return gaussian.pack(g @ cov @ g.T, (mean + 3) @ g.T)

    for metric in ("fisher-rao", "kl"):
        assert_allclose(
            gaussian.distance(mapped(a), mapped(b), metric=metric),
            gaussian.distance(a, b, metric=metric),
            rtol=1e-9,
        )


def test_kl_wasserstein_and_centred_distances_have_their_closed_forms():
    a, b = draw(4, 3, 13), draw(5, 3, 14)
    kl, wasserstein = (gaussian.pairwise_distances(a, b, metric=name) for name in ("kl", "wasserstein"))
    for i, j in np.ndindex(4, 5):
        (s, m), (t, n) = gaussian.unpack(a[i]), gaussian.unpack(b[j])
        ratio = np.linalg.solve(t, s)
        assert_allclose(
            2 * kl[i, j],
            np.trace(ratio) - 3 - np.log(np.linalg.det(ratio)) + (m - n) @ np.linalg.solve(t, m - n),
        )
        assert_allclose(
            wasserstein[i, j] ** 2, np.trace(s + t - 2 * scipy.linalg.sqrtm(s @ t)).real + (m - n) @ (m - n)
        )
    assert_allclose(
        gaussian.distance(gaussian.pack(np.eye(2)), gaussian.pack(S2)), 0.583359305320, atol=1e-12
    )
    assert (gaussian.distance(a, a) == 0).all() and (gaussian.distance(a, a, metric="kl") == 0).all()


def test_every_pairing_and_precision_gives_the_same_distances():
    a, b = draw(3, 8, 15), draw(1100, 8, 16)  # more candidates than a piece holds
    b[::7, :, -1] = a[2, :, -1]
    everything = gaussian.pairwise_distances(a, b, threads=2)
    assert (everything[2, ::7] == gaussian.distance(a[2], b[::7])).all()
    assert_allclose(everything[2, ::7], spd.distance(a[2, :, :-1], b[::7, :, :-1], metric="fisher-rao"))
    assert_allclose(everything[2], gaussian.distance(a[2], b), rtol=1e-12)
    assert (gaussian.nearest(a, b, 4).indices == np.argsort(everything)[:, :4]).all()
    single = gaussian.pairwise_distances(a.astype("f"), b[:50].astype("f"))
    assert single.dtype == np.float32
    assert_allclose(single, everything[:, :50], rtol=1e-4)


def test_the_gradient_is_the_derivative_under_the_metric():
    # E x^4 = m^4 + 6 m^2 v + 3 v^2 at N(1, 4)
    assert_allclose(gaussian.gradient(normal(1, 4), normal(52, 30)), normal(208, 960))
    assert_allclose(
        gaussian.gradient(gaussian.pack(np.eye(2)), [[0, 1, 0], [0, 0, 0]]), [[0, 1, 0], [1, 0, 0]]
    )
    points, vectors, partials = (
        draw(4, 3, 17),
        draw_vectors(4, 3, 18),
        np.random.default_rng(0).normal(size=(4, 3, 4)),
    )
    assert_allclose(
        gaussian.inner(points, gaussian.gradient(points, partials), vectors), (partials * vectors).sum((1, 2))
    )


def test_the_covariant_derivative_is_metric_and_without_torsion():
    p, u, v, rate, h = (
        draw(4, 2, 19),
        draw_vectors(4, 2, 20),
        draw_vectors(4, 2, 21),
        draw_vectors(4, 2, 22),
        1e-6,
    )
    ahead, behind = (gaussian.inner(p + t * u, v + t * rate, v + t * rate) for t in (h, -h))
    assert_allclose(
        2 * gaussian.inner(p, v, gaussian.covariant_derivative(p, u, v, rate)),
        (ahead - behind) / (2 * h),
        rtol=1e-6,
    )
    assert_allclose(
        gaussian.covariant_derivative(p, u, v, 0 * v),
        gaussian.covariant_derivative(p, v, u, 0 * v),
        atol=1e-13,
    )


def test_the_centred_transports_are_dual():
    carried = gaussian.chart_transport(
        np.diag([1, 2]), S2, np.diag([1, 0]), connection="mixture", concentrations=True
    )
    assert_allclose(gaussian.score(S2, carried, [1, 1], concentrations=True), 2.125)
    a, b, v, w = (
        gaussian.unpack(points)[0]
        for points in (draw(3, 3, 23), draw(3, 3, 24), draw_vectors(3, 3, 25), draw_vectors(3, 3, 26))
    )

    def covariance_of_scores(cov, x, y):
        return np.trace(x @ cov @ y @ cov, axis1=1, axis2=2) / 2

    by_mixture = gaussian.chart_transport(a, b, w, connection="mixture")
    assert_allclose(
        covariance_of_scores(b, gaussian.chart_transport(a, b, v), by_mixture), covariance_of_scores(a, v, w)
    )
    assert_allclose(gaussian.chart(a, b), np.linalg.inv(a) - np.linalg.inv(b))
    assert_allclose(gaussian.chart(a, gaussian.chart(a, b), inverse=True), b)
    with pytest.raises(InputError, match="outside the chart"):
        gaussian.chart(np.eye(2), 2 * np.eye(2), inverse=True)


def test_classes_and_clusters_that_differ_only_in_their_means():
    points, labels = draw(60, 2, 27, spread=0.3), np.arange(60) % 2
    points[:, :, :2] += np.eye(2)
    points[labels == 1, :, 2] += 12
    assert (gaussian.classify(points[:40], labels[:40], points[40:]) == labels[40:]).all()
    assert (
        gaussian.classify(points[:40], labels[:40], points[40:], metric="kl", method="knn") == labels[40:]
    ).all()
    assert (spd.classify(points[:40, :, :2], labels[:40], points[40:, :, :2]) != labels[40:]).any()
    for further in (0, 1e9):
        points[labels == 1, :, 2] += further
        found = gaussian.cluster(points, 2).labels
        assert (found == labels).all() or (found != labels).all()


def test_bad_items_are_named():
    good = draw(3, 2, 28)
    for place, value, words in [
        ((0, 2), np.nan, "a mean that is not finite"),
        ((0, 0), -1, "indefinite"),
        ((0, 1), 9, "not symmetric"),
    ]:
        bad = good.copy()
        bad[1][place] = value
        with pytest.raises(InputError, match=rf"A\[1\] has .*{words}"):
            gaussian.distance(bad, good)
        with pytest.raises(InputError, match=r"P\[1\] "):
            gaussian.inner(bad, good, good)
        with pytest.warns(match="1 of the 3"):
            assert np.isnan(gaussian.distance(bad, good, on_error="nan")).tolist() == [False, True, False]
    far = good + np.array([[0, 0, 0], [0, 0, 0], [0, 0, 1e20]])[:, None]
    with pytest.raises(InputError, match=r"A\[2\] and B\[2\] did not converge"):
        gaussian.distance(good, far)
    with pytest.raises(InputError, match="has no mean"):
        gaussian.mean(far)
    with pytest.raises(InputError, match=r"\(d, d \+ 1\)"):
        gaussian.distance(S2, S2)
    with pytest.raises(InputError, match="no geodesics or means"):
        gaussian.mean(good, metric="kl")
    with pytest.raises(InputError, match="It has fisher-rao, wasserstein, kl"):
        gaussian.distance(good, good, metric="affine")
