"""Known values, slow references and hard cases of each manifold of shapes."""

import numpy as np
import pytest
import scipy.linalg
from infogeo import InputError, functions, manifold
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import solve_ivp

E = np.eye(4)


def turn(angle, n=2, axes=(0, 1)):
    matrix = np.eye(n)
    matrix[np.ix_(axes, axes)] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    return matrix


def tilted(first, second):
    return (turn(first, 4, (0, 2)) @ turn(second, 4, (1, 3)))[:, :2]


def test_known_distances():
    assert_allclose(manifold.distance([1, 0], [-0.6, 0.8], on="sphere"), 2.21429743559, atol=1e-11)
    assert_allclose(manifold.distance(E[:, :2], tilted(0.3, 0.4), on="grassmann"), 0.5, atol=1e-14)
    assert_allclose(manifold.distance(np.eye(3), turn(0.4, 3), on="so"), 0.565685424949, atol=1e-12)
    t = np.linspace(0, 1, 100_001)
    assert_allclose(manifold.distance(t**0, 2 * t, on="density"), 0.679673818908, atol=1e-6)
    assert_allclose(manifold.distance(t, t**2, on="warp"), 0.679673818908 / 2, atol=1e-6)


@pytest.mark.parametrize("angle", [1e-4, 1e-8, 1e-12, 1e-30])
def test_tiny_angles_keep_full_precision(angle):
    for on, x, y, factor in [
        ("sphere", E[0], turn(angle, 4)[:, 0], 1),
        ("so", E, turn(angle, 4), 2**0.5),
        ("so", E[:3, :3], turn(angle, 3), 2**0.5),
        ("grassmann", E[:, :2], tilted(0.6 * angle, 0.8 * angle), 1),
        ("stiefel", E[:, :2], tilted(0.6 * angle, 0.8 * angle), 1),
    ]:
        assert_allclose(manifold.distance(x, y, on=on), factor * angle, rtol=1e-13, err_msg=on)
        assert_allclose(manifold.pairwise_distances([x, y], on=on)[0, 1], factor * angle, rtol=1e-13)
        assert_allclose(np.linalg.norm(manifold.log_map(x, y, on=on)), factor * angle, rtol=1e-13)


@pytest.mark.parametrize(
    ("on", "x", "y", "expected"),
    [
        ("sphere", E[0], -E[0], np.pi),
        ("grassmann", E[:, :1], E[:, 1:2], np.pi / 2),
        ("so", np.eye(3), np.diag([-1.0, -1, 1]), np.pi * 2**0.5),
        (
            "kendall",
            np.array([[1, 0], [0, 1], [-1, 0], [0, -1.0]]),
            np.array([[1, 0], [0, -1], [-1, 0], [0, 1.0]]),
            np.pi / 2,
        ),
    ],
)
def test_the_cut_locus_has_a_distance_but_no_logarithm(on, x, y, expected):
    assert_allclose(manifold.distance(x, y, on=on), expected, atol=1e-14)
    with pytest.raises(InputError, match=r"X\[1\].*not unique"):
        manifold.log_map(x, [x, y], on=on)


@pytest.mark.parametrize(
    ("on", "good", "bad", "words"),
    [
        ("sphere", E[0], 1.1 * E[0], "normalise"),
        ("sphere", E[0], 0 * E[0], "0"),
        ("so", E, np.diag([1, 1, 1, -1]), "determinant"),
        ("stiefel", E[:, :2], 2 * E[:, :2], "orthonormal"),
        ("grassmann", E[:, :2], E[:, [0, 0]], "rank"),
        ("kendall", E[:, :2], np.ones((4, 2)), "one place"),
        ("curve", E[:, :2], np.ones((4, 2)), "one place"),
        ("density", np.ones(4), [2, -1, 2, 2], "no density"),
        ("warp", [0, 0.3, 0.6, 1], [0, 0.6, 0.3, 1], "falls"),
    ],
)
def test_points_off_the_manifold_are_named(on, good, bad, words):
    with pytest.raises(InputError, match=rf"(?s)X\[2\].*{words}"):
        manifold.mean(np.array([good, good, bad], dtype=float), on=on)


def test_subspace_distances_are_scipys_angles_for_any_basis():
    x = np.random.default_rng(0).normal(size=(9, 11, 4))
    expected = [[np.linalg.norm(scipy.linalg.subspace_angles(a, b)) for b in x] for a in x]
    assert_allclose(manifold.pairwise_distances(x, on="grassmann"), expected, atol=1e-12)


@pytest.mark.parametrize("m", [2, 3, 5])
def test_shape_distances_are_procrustes_without_reflections(m):
    x = np.random.default_rng(m).normal(size=(10, 7, m))
    x[0, :, 1:] = x[1, :, 2:] = 0  # on a line, and in a plane
    z = x - x.mean(axis=1, keepdims=True)
    z /= np.linalg.norm(z, axis=(1, 2), keepdims=True)
    angles = []
    for shift in range(7):
        products = z[:5, None].mT @ np.roll(z[5:], shift, axis=1)
        values = np.linalg.svdvals(products)
        values[..., -1] *= np.sign(np.linalg.det(products))
        angles.append(np.arccos(values.sum(axis=-1)))
    assert_allclose(manifold.pairwise_distances(x[:5], x[5:], on="kendall"), angles[0], atol=1e-12)
    assert_allclose(
        manifold.pairwise_distances(x[:5], x[5:], on="kendall", closed=True),
        np.min(angles, axis=0),
        atol=1e-12,
    )


def test_stiefel_geodesics_solve_the_canonical_metrics_equation():
    rng = np.random.default_rng(0)
    x = np.linalg.qr(rng.normal(size=(6, 3)))[0]
    v = 0.4 * rng.normal(size=(6, 3))
    v -= x @ (x.T @ v + v.T @ x) / 2

    def rates(_, state):  # Edelman, Arias and Smith (1998), 2.41
        y, u = state.reshape(2, 6, 3)
        return np.ravel([u, -u @ u.T @ y - y @ (y.T @ u @ y.T @ u + u.T @ u)])

    y = solve_ivp(rates, (0, 1), np.ravel([x, v]), "DOP853", rtol=1e-12, atol=1e-13).y[:18, -1].reshape(6, 3)
    assert_allclose(manifold.exp_map(x, v, on="stiefel"), y, atol=1e-10)
    assert_allclose(manifold.log_map(x, y, on="stiefel"), v, atol=1e-9)


def arc(angle, t):
    return np.column_stack([np.sin(angle * t), -np.cos(angle * t)]) / angle


def test_a_line_and_an_arc_have_their_closed_form_distance():
    """The best warp weighs each side by its squared cosine with the line."""
    t = np.linspace(0, 1, 200)
    line = np.column_stack([t, 0 * t])
    for stretch, bend in [(0.25, 1), (0.25, 0.25), (1, 1), (0.5, 3)]:
        angle = 2 * np.sqrt(bend / (4 * stretch))
        expected = np.sqrt(4 * stretch) * np.arccos(np.sqrt((1 + np.sin(angle) / angle) / 2))
        found = manifold.distance(line, arc(2, t), on="curve", stretch=stretch, bend=bend)
        assert_allclose(found, expected, rtol=0.01)


def test_a_curve_is_the_same_at_another_speed():
    t = np.linspace(0, 1, 150)
    assert manifold.distance(arc(5, t), arc(5, (t + 2 * t**2) / 3), on="curve") < 0.04
    assert manifold.distance(arc(5, t), arc(5, t) * [1, -1], on="curve") > 1


def test_root_slopes_have_their_known_distance(program):
    t = np.linspace(0, 1, 400)
    np.save("f.npy", [t**2])
    np.save("t.npy", t)
    report = program("functions align f.npy --template t.npy -o aligned.h5")
    assert_allclose(report["distance_before"], 0.338203957452, atol=1e-4)
    assert report["distance"] < 0.06


def test_the_template_does_not_keep_to_the_peaks_of_its_first_start():
    sines = np.sin(np.pi * np.outer(np.arange(1, 5), np.linspace(0, 1, 100)))
    rows = np.random.default_rng(2).normal(size=(20, 4)) @ sines
    one, usual, every = (
        np.sum(functions.align(rows, threads=1, **more).distances ** 2)
        for more in ({"starts": 1}, {}, {"starts": 20})
    )
    assert usual < 0.85 * one
    assert usual <= 1.005 * every
    assert np.sum(functions.align(rows[::-1], threads=1).distances ** 2) == pytest.approx(usual, rel=0.005)


def test_alignment_undoes_known_warps():
    t = np.linspace(0, 1, 150)
    bends = np.linspace(-1.5, 1.5, 8)[:, None]
    warps = np.expm1(bends * t) / np.expm1(bends)

    def shape(s):
        return np.sin(4 * np.pi * s) * (1 + s)

    found = functions.align(shape(warps), template=shape(t))
    assert np.abs(found.functions - shape(t)).max() < 0.1
    assert_allclose(
        [np.interp(back, t, warp) - t for back, warp in zip(found.warps, warps, strict=True)], 0, atol=0.01
    )
    assert_allclose(found.phases, manifold.distance(t, warps, on="warp"), atol=0.05)

    found = functions.align(shape(warps))
    assert found.functions.std(axis=0).max() < 0.05 < shape(warps).std(axis=0).mean()
    assert_allclose(found.warps.mean(axis=0), t, atol=0.01)
    assert_allclose(found.template, found.functions.mean(axis=0), atol=0.1)


def test_a_constant_function_is_left_alone():
    t = np.linspace(0, 1, 20)
    found = functions.align([0 * t + 3, t], template=4 * t)
    assert_array_equal(found.functions[0], 3)
    assert_allclose(found.warps, [t, t], atol=1e-15)
    assert_allclose(found.distances, [2, 1])
