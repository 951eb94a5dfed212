import itertools
import sys
from pathlib import Path

import infogeo
import numpy as np
import pandas as pd
import pytest
from infogeo import InputError, simplex
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.spatial.distance import cdist
from scipy.special import rel_entr, softmax

P, Q = [0.5, 0.5], [0.9, 0.1]
DIVERGENCES = ["fisher-rao", "hellinger", "kl", "alpha", "chi-squared", "jensen-shannon", "total-variation"]


def draw(count, states, seed):
    return np.random.default_rng(seed).dirichlet(np.full(states, 2.0), size=count)


def test_known_divergences():
    for settings, expected in [
        ({}, 0.927295218002),
        ({"metric": "hellinger"}, 0.324919696233),
        ({"metric": "kl"}, 0.510825623766),
        ({"metric": "alpha", "alpha": -1}, 0.510825623766),
        ({"metric": "alpha", "alpha": 1}, 0.368064207168),
        ({"metric": "alpha", "alpha": 1 - 1e-12}, 0.368064207168),
        ({"metric": "alpha"}, 0.422291236000),
    ]:
        assert_allclose(simplex.distance(P, Q, **settings), expected, atol=1e-12)
    assert_allclose(simplex.distance(Q, Q[::-1], metric="alpha"), 1.6)
    near = np.array([0.5 + 1e-4, 0.5 - 1e-4])
    assert_allclose(
        [simplex.distance(P, near, metric="kl"), simplex.distance(near, P, metric="kl")], 2e-8, rtol=1e-6
    )
    assert_allclose(simplex.distance(P, [0.5 + 1e-10, 0.5 - 1e-10]), 2e-10, rtol=1e-5)


def test_zeros_give_the_limits_that_scipy_gives():
    a, b = draw(40, 5, 0), draw(70, 5, 1)
    a[::3, 1] = b[::4, 1] = b[::5, 3] = 0
    p, q = (a / a.sum(1, keepdims=True))[:, None], b / b.sum(1, keepdims=True)
    with np.errstate(all="ignore"):
        expected = {
            "fisher-rao": 2 * np.arccos(np.sqrt(p * q).sum(-1)),
            "kl": rel_entr(p, q).sum(-1),
            "chi-squared": np.nansum((p - q) ** 2 / q, axis=-1),
            "jensen-shannon": cdist(p[:, 0], q, "jensenshannon") ** 2,
            "total-variation": cdist(p[:, 0], q, "cityblock") / 2,
        }
    for metric, values in expected.items():
        assert_allclose(simplex.pairwise_distances(a, b, metric=metric, normalise=True), values, rtol=1e-11)
    assert np.isinf(expected["kl"]).any()
    assert_allclose(
        simplex.pairwise_distances(p[:, 0], q, metric="alpha", alpha=0.4),
        4 / 0.84 * (1 - (p**0.3 * q**0.7).sum(-1)),
    )
    assert_allclose(simplex.distance([1, 0], [0, 1]), np.pi)
    assert simplex.nearest([P], [[1, 0], Q], 2, metric="kl").indices.tolist() == [[1, -1]]
    assert_allclose(simplex.distance([1, 0], [0, 1], ridge=0.5, metric="kl"), np.log(3) / 2)


@pytest.mark.parametrize("metric", DIVERGENCES)
def test_a_sufficient_statistic_keeps_divergences_and_another_shrinks_them(metric):
    a, b, split = draw(9, 4, 2), draw(9, 4, 3), draw(4, 3, 4)
    before = simplex.distance(a, b, metric=metric)
    finer = [(x[:, :, None] * split).reshape(9, 12) for x in (a, b)]
    assert_allclose(simplex.distance(*finer, metric=metric), before, rtol=1e-11)
    merged = [x.reshape(9, 2, 2).sum(-1) for x in (a, b)]
    assert (simplex.distance(*merged, metric=metric) <= before + 1e-15).all()


@pytest.mark.parametrize(
    ("precision", "alpha", "small"), [("f32", -21, 1e-4), ("f64", -100, 5e-7), ("f32", 3, 1e-25)]
)
def test_a_power_out_of_range_is_refused(precision, alpha, small):
    with pytest.raises(InputError, match="A has a probability so small"):
        simplex.distance([small, 1 - small], P, metric="alpha", alpha=alpha, precision=precision)


def test_columns_in_another_order_are_refused():
    table = pd.DataFrame(draw(3, 3, 0), columns=["a", "b", "c"])
    assert (simplex.distance(table, table) == 0).all()
    with pytest.raises(InputError, match="has the column 'c' where"):
        simplex.distance(table, table[["c", "b", "a"]])


def test_the_three_geodesics():
    a, b = draw(6, 4, 5), draw(6, 4, 6)
    whole = simplex.distance(a, b)
    for time in (0.1, 0.6):
        between = simplex.geodesic(a, b, time)
        assert_allclose(
            [simplex.distance(a, between), simplex.distance(between, b)], np.outer([time, 1 - time], whole)
        )
    assert_allclose(simplex.geodesic(a, b, 0.3, "mixture"), 0.7 * a + 0.3 * b)
    assert_allclose(
        simplex.geodesic(a, b, 0.3, "exponential"), softmax(0.7 * np.log(a) + 0.3 * np.log(b), axis=1)
    )
    assert_allclose(simplex.geodesic([1, 0], [0, 1]), P)
    assert_allclose(simplex.geodesic([0.5, 0.5, 0], [0, 0.5, 0.5], connection="exponential"), [0, 1, 0])
    for connection in ("fisher-rao", "mixture"):
        with pytest.raises(InputError, match="leaves the simplex"):
            simplex.geodesic(P, Q, 3, connection)
    with pytest.raises(InputError, match="has no limit"):
        simplex.geodesic([1, 0], [0, 1], connection="exponential")


def test_log_exp_transport_and_mean():
    a, b, c = draw(6, 4, 7), draw(6, 4, 8), draw(6, 4, 9)
    velocity, other = simplex.log_map(a, b), c - a
    assert_allclose(
        velocity, (simplex.geodesic(a, b, 1e-5) - simplex.geodesic(a, b, -1e-5)) / 2e-5, atol=1e-9
    )
    assert_allclose(simplex.exp_map(a, velocity), b)
    assert_allclose(simplex.transport(a, b, velocity), -simplex.log_map(b, a), atol=1e-14)
    assert_allclose((simplex.transport(a, b, other) ** 2 / b).sum(1), (other**2 / a).sum(1))
    assert_allclose(simplex.log_map(simplex.mean(a), a).sum(0), 0, atol=1e-11)
    assert_allclose(np.linalg.norm(simplex.tangent(a, b[0]), axis=1), simplex.distance(b[0], a))
    assert_allclose(simplex.mean(np.eye(3)), 1 / 3)
    with pytest.raises(InputError, match="where a probability is 0"):
        simplex.log_map([1, 0], P)
    with pytest.raises(InputError, match=r"V sums to 0\.1"):
        simplex.exp_map(P, [0.1, 0])


def test_the_bundles_transports_are_dual_and_its_gradient_is_the_derivative():
    p, q, partials = draw(6, 4, 10), draw(6, 4, 11), draw(6, 4, 12)
    velocity = draw(6, 4, 13) - p
    u, v = simplex.score(p, velocity), simplex.gradient(p, partials)
    assert_allclose((p * u * v).sum(1), (partials * velocity).sum(1))
    carried = simplex.transport_score(p, q, u) * simplex.transport_score(p, q, v, connection="mixture")
    assert_allclose((q * carried).sum(1), (p * u * v).sum(1))
    assert_allclose(simplex.score([0, 1.5, -0.5], [0, 1, -1], signed=True), [0, 2 / 3, 2])
    with pytest.raises(InputError, match="state 0, whose probability is 0"):
        simplex.score([0, 1], [1, -1])


def test_the_pythagorean_theorem():
    p, q = draw(5, 4, 14), draw(5, 4, 15)
    direction = np.random.default_rng(0).normal(size=(5, 4))
    direction -= (p - q) * ((direction * (p - q)).sum(1) / ((p - q) ** 2).sum(1))[:, None]
    r = softmax(
        np.log(q) + direction, axis=1
    )  # its exponential geodesic meets the mixture one at a right angle
    assert_allclose(
        simplex.distance(p, r, metric="kl"),
        simplex.distance(p, q, metric="kl") + simplex.distance(q, r, metric="kl"),
    )


def test_the_polarization_flow_and_its_rest_points():
    start = [0.5, 0.3, 0.2]
    assert_allclose(
        start * simplex.gradient(start, [8 * p - 12 * p * p for p in start]), [-0.06, 0.06, 0], atol=1e-15
    )
    end, path = simplex.flow("polarization", start, ascend=True, samples=4)
    assert_allclose(end, [0.459576873017, 0.352580949613, 0.187842177370], atol=1e-11)
    assert_allclose(path[[0, -1]], [start, end])
    assert (np.diff(simplex.polarization(path)) > 0).all()
    assert_allclose(simplex.polarization([[0.5, 0.5, 0], [1, 0, 0], [1 / 3] * 3]), [1, 0, 8 / 9])
    assert_allclose(
        simplex.flow("polarization", [0.4, 0.33, 0.27], 200, ascend=True).end, [0.5, 0.5, 0], atol=1e-6
    )
    assert_allclose(simplex.flow("polarization", [0.4, 0.33, 0.27], 200).end, [1, 0, 0], atol=1e-6)
    assert_allclose(
        simplex.flow("polarization", [1 / 2, 1 / 6, 1 / 6, 1 / 6], 3).end, [1 / 2, 1 / 6, 1 / 6, 1 / 6]
    )
    assert_allclose(simplex.flow("polarization", [0.3, 0.27, 0.23, 0.2], 200).end, 0.25, atol=1e-6)


@pytest.mark.parametrize("start", [[0.5, 0.3, 0.2], [0.6, 0, 0.4], [0.7, -0.1, 0.4]])
def test_a_users_function_flows_inside_on_the_boundary_and_with_signs(start):
    cost, seen = np.array([0.0, 1, 0.5]), []

    def value(p):
        seen.append(p)
        return cost @ p

    expected = start * np.exp(-2 * cost) / (start @ np.exp(-2 * cost))
    assert_allclose(simplex.flow(lambda p: cost, start, 2, signed=True).end, expected, rtol=1e-10)
    assert_allclose(simplex.flow(value, start, 2, signed=True).end, expected, rtol=1e-6)
    assert_allclose(np.sum(seen, axis=1), 1)
    assert (np.sign(seen) == np.sign(start)).all()


def test_entropy_flows_along_an_exponential_geodesic_however_steeply():
    start = np.array([0.5, 0.3, 0.2, 0])
    assert_allclose(
        simplex.flow("entropy", start, 1, ascend=True).end, start ** np.exp(-1) / (start ** np.exp(-1)).sum()
    )
    assert_allclose(simplex.flow("entropy", start, 30).end, [1, 0, 0, 0], atol=1e-200)


def test_a_flow_that_fails_says_why():
    with pytest.raises(InputError, match="blows up"):
        simplex.flow(lambda p: [1, 0], [2, -1], 5, signed=True)
    with pytest.raises(InputError, match="gave 3 numbers"):
        simplex.flow(lambda p: [1, 2, 3], P)
    with pytest.raises(ZeroDivisionError):
        simplex.flow(lambda p: 1 / 0, P)


def test_a_program_can_be_the_function():
    def flow(body):
        Path("f.py").write_text(
            f"import sys\nfor line in sys.stdin:\n    p = [float(x) for x in line.split()]\n    {body}\n"
        )
        return infogeo.run("simplex flow", Q, command=f"{sys.executable} -u f.py", output=infogeo.IN_MEMORY)[
            "result"
        ]

    assert_allclose(flow("print(*[8 * x - 12 * x * x for x in p])"), simplex.flow("polarization", Q).end)
    for body, words in [
        ("print('hello')", "not a line of numbers"),
        ("sys.exit(3)", "exited with status 3"),
        ("print('1\\n2')", "not one line"),
    ]:
        with pytest.raises(InputError, match=words):
            flow(body)


def test_the_natural_gradient_reaches_a_vertex_long_before_the_plain_one():
    states = np.array(list(itertools.product([-1.0, 1], repeat=2)))
    f = states @ [1, 2] + 3 * states.prod(1)
    for gradient in ("natural", "plain"):

        def rate(_, theta, gradient=gradient):
            cov = np.cov(np.column_stack([states, f]).T, aweights=softmax(states @ theta), bias=True)
            return np.linalg.solve(cov[:2, :2], cov[:2, 2]) if gradient == "natural" else cov[:2, 2]

        found = simplex.polytope_flow(states, f, 1, gradient=gradient, ascend=True, samples=3)
        assert_allclose(
            found.natural, solve_ivp(rate, (0, 1), [0, 0], rtol=1e-11, atol=1e-12).y[:, -1], rtol=1e-7
        )
        assert_allclose([found.end, found.path[-1]], [np.tanh(found.natural)] * 2)
        assert (np.diff(found.values) > 0).all()
    assert simplex.polytope_flow(states, f, 500, ascend=True).value == 6
    assert 5.99 < simplex.polytope_flow(states, f, 500, ascend=True, gradient="plain").value < 5.9999
    with pytest.raises(InputError, match="affine function of the others"):
        simplex.polytope_flow(np.column_stack([states, 1 - states[:, 0]]), f)


@pytest.mark.parametrize(
    ("row", "words", "status"),
    [
        ([2, 3], "sums to 5, not 1", 5),
        ([0, 0], "sums to 0", 5),
        ([1.5, -0.5], "entry 1 is -0.5", 3),
        ([np.nan, 1], "not finite: .* 0 is nan", 1),
    ],
)
def test_bad_rows_are_named(row, words, status):
    for call in (lambda rows: simplex.distance(rows, P), simplex.polarization):
        with pytest.raises(InputError, match=rf"\[1\] .*{words}"):
            call([P, row])
    with pytest.warns(match="1 of the 2"):
        result = infogeo.run("simplex polarization", [P, row], on_error="nan", output=infogeo.IN_MEMORY)
    assert result["status"].tolist() == [0, status]
    assert_allclose(result["result"], [1, np.nan])
