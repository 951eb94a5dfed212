import infogeo
import numpy as np
import pandas as pd
import pytest
from infogeo import InputError, features, manifold
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier


def spiral(w, frames=20):
    z = (0.9 * np.exp(1j * w)) ** np.arange(frames)
    return np.column_stack([z.real, z.imag, z.real + z.imag])


def test_known_linear_systems():
    found = features.dynamics([spiral(0.5), spiral(0.8)], blocks=3)
    assert_allclose(np.sort(np.linalg.eigvals(found.transition[0])), 0.9 * np.exp([-0.5j, 0.5j]))
    assert_allclose(manifold.distance(*found.subspaces, on="grassmann"), 0.330076946556, atol=1e-12)


def test_one_channel_is_stacked_with_its_past():
    found = features.dynamics([spiral(0.5)[:, 0]])
    assert_allclose(np.sort(np.linalg.eigvals(found.transition[0])), 0.9 * np.exp([-0.5j, 0.5j]))


def test_every_layout_of_series_gives_the_same(program):
    series = np.random.default_rng(0).normal(size=(3, 15, 4))
    expected = features.dynamics(list(series)).subspaces
    assert_array_equal(features.dynamics(series, sample_axis=1).subspaces, expected)
    assert_array_equal(features.dynamics(series.mT, sample_axis=2).subspaces, expected)
    table = pd.DataFrame(series.swapaxes(0, 1).reshape(-1, 4), columns=list("wxyz"))
    table.insert(0, "who", ["c", "a", "b"] * 15)
    table["gait"] = ["run", "walk", "run"] * 15
    table.to_csv("long.csv", index=False)
    found = infogeo.run(
        "features dynamics",
        "long.csv",
        groups="long.csv:who",
        labels="long.csv:gait",
        output=infogeo.IN_MEMORY,
    )
    assert_array_equal(found["result"], expected)
    assert_array_equal(found["labels"], ["run", "walk", "run"])
    program("features dynamics long.csv --groups long.csv:who --labels long.csv:gait -o s.csv")
    assert program("manifold classify s.csv s.csv:labels s.csv --on grassmann -o out.h5")["items"] == 3
    with pytest.raises(InputError, match="need a table"):
        features.dynamics(list(series), columns=["x", "y"])
    with pytest.raises(InputError, match="which axis is time"):
        features.dynamics(series)


def test_series_that_cannot_be_modelled_are_named():
    for bad, words in [
        (spiral(1, 2), "has 2 samples"),
        (np.ones((9, 3)), "rank"),
        (spiral(np.nan), "not finite"),
        (spiral(1, 0), "no samples"),
    ]:
        with pytest.raises(InputError, match=f"sequence 1 .*{words}"):
            features.dynamics([spiral(0.5), bad])
    with pytest.raises(InputError, match="from 0 to 20"):
        features.dynamics(spiral(0.5), offsets=[1, 11, 21])


def test_a_sets_subspace_is_its_principal_one():
    sets = np.random.default_rng(0).normal(size=(3, 20, 4, 5)) + 1
    expected = [PCA(3).fit(images.reshape(20, -1)).components_.T for images in sets]
    assert_allclose(
        manifold.distance(features.sets(sets, dimension=3, centre=True), expected, on="grassmann"),
        0,
        atol=1e-12,
    )


def test_landmark_subspaces_ignore_affine_maps_and_predict_age():
    rng = np.random.default_rng(0)
    ages = rng.uniform(0, 60, size=80)
    face, growth = rng.normal(size=(2, 20, 2))
    faces = face + 0.003 * ages[:, None, None] * growth + 0.005 * rng.normal(size=(80, 20, 2))
    seen = features.landmarks(faces @ rng.normal(size=(80, 2, 2)) + rng.normal(size=(80, 1, 2)))
    assert_allclose(manifold.distance(seen, features.landmarks(faces), on="grassmann"), 0, atol=1e-11)
    assert np.abs(manifold.regress(seen, ages, on="grassmann") - ages).mean() < 1
    with pytest.raises(InputError, match=r"X\[1\] is of too low a rank"):
        features.landmarks([face, np.outer(range(20), [0.1, 0.3]) + 1000])


def test_outlines_are_evenly_spaced():
    square = [[0, 0], [0.1, 0], [2, 0], [2, 0], [2, 2], [0, 2]]
    expected = [[0, 0], [1, 0], [2, 0], [2, 1], [2, 2], [1, 2], [0, 2], [0, 1]]
    assert_allclose(
        features.outlines([square, [*square, [0, 0]]], points=8, closed=True), [expected] * 2, atol=1e-15
    )
    assert_allclose(features.outlines([square], points=7)[0], expected[:7], atol=1e-15)
    with pytest.raises(InputError, match="2 points in 6 dimensions"):
        features.outlines([np.transpose(square)])
    with pytest.raises(InputError, match="first point again"):
        manifold.mean([[*square, [0, 0]]], on="kendall", closed=True)


def test_a_learned_projection_finds_rings_that_have_one_mean():
    rng = np.random.default_rng(0)
    labels = np.arange(900) % 2
    angles = rng.uniform(0, 2 * np.pi, 900)
    rings = (1 + labels[:, None]) * np.column_stack([np.cos(angles), np.sin(angles)])
    x = np.hstack([rings, 1.5 * rng.normal(size=(900, 4))]) @ np.linalg.qr(rng.normal(size=(6, 6)))[0]
    w = features.projection(x[:600], labels[:600], dimension=2)
    assert_allclose(w.T @ w, np.eye(2), atol=1e-12)

    def accuracy(rows):
        return KNeighborsClassifier(1).fit(rows[:600], labels[:600]).score(rows[600:], labels[600:])

    assert accuracy(x @ w) > 0.97 > 0.7 > accuracy(PCA(2).fit_transform(x))
    assert_allclose(
        infogeo.run("features project", x, projection=w, output=infogeo.IN_MEMORY)["result"], x @ w
    )
