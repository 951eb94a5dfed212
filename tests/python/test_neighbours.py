from pathlib import Path

import h5py
import infogeo
import numpy as np
import pytest
from infogeo import InputError, manifold
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture
def points():
    signals = np.random.default_rng(0).normal(size=(6200, 3, 9))
    matrices = signals @ signals.mT
    return matrices[200:], matrices[:200]


@pytest.mark.parametrize("kind", ["quantised", "sign"])
def test_hashing_finds_most_neighbours_with_few_distances(points, kind):
    data, queries = points
    index = manifold.index(data, on="spd", hash=kind)
    exact = manifold.nearest(queries, data, 3, on="spd")
    found = manifold.search(index, queries, 3)
    recall = (found.indices[:, :, None] == exact.indices[:, None]).any(axis=1).mean()
    assert recall > 0.9
    assert_allclose(
        found.distances, manifold.distance(np.repeat(queries[:, None], 3, 1), data[found.indices], on="spd")
    )
    assert (np.diff(found.indices) != 0).all()
    assert manifold.recall(index, queries, 3) == pytest.approx(recall)
    assert manifold.recall(index, queries, 3, candidates=1) < recall
    assert infogeo.run("manifold search", index, queries, recall=1)["distances_per_query"] < len(data) / 8


def test_signs_collide_as_the_metrics_angle_says():
    p, x, y = (np.diag(d) for d in ([1, 100.0], [np.e, 100], [np.e, 100 * np.e]))
    manifold.index([x, y], "index.h5", on="spd", hash="sign", pole=p, tables=200)
    with h5py.File("index.h5") as file:
        directions = file["directions"][:].reshape(-1, file["directions"].shape[-1])
        assert_array_equal(file["pole"], p)
    signs = directions @ np.transpose([np.log(np.maximum(z / np.diag(p), 1)).ravel() for z in (x, y)]) > 0
    assert_allclose(np.mean(signs[:, 0] == signs[:, 1]), 0.75, atol=0.02)


def test_equal_points_and_bad_points_do_no_harm(points):
    data, queries = points
    data[:500] = queries[0]
    data[3] = -np.eye(3)
    with pytest.raises(InputError, match=r"X\[3\]"):
        manifold.index(data, on="spd")
    with pytest.warns(match="1 of the 6000"):
        index = manifold.index(data, on="spd", on_error="nan")
    assert_array_equal(manifold.search(index, queries[:1], 5).indices, [[0, 1, 2, 4, 5]])
    queries[1] = np.nan
    with pytest.warns(match="1 of the 2"):
        assert_array_equal(manifold.search(index, queries[:2], on_error="nan").indices, [[0], [-1]])


def test_a_damaged_index_is_refused(points):
    data, queries = points
    for name, value in [
        ("tables/0/order", 10**6),
        ("tables/0/splits", 10**6),
        ("pole", np.nan),
        ("directions", np.nan),
    ]:
        manifold.index(data, "index.h5", on="spd", overwrite=True)
        with h5py.File("index.h5", "r+") as file:
            file[name][0] = value
        with pytest.raises(InputError, match="damaged"):
            manifold.search("index.h5", queries)


def test_mistakes_are_named(points):
    data, queries = points
    index = manifold.index(data[:4], on="spd")
    with pytest.raises(InputError, match="too few"):
        manifold.search(index, queries, 5)
    with pytest.raises(InputError, match="shape"):
        manifold.search(index, queries[:, :2, :2])
    infogeo.run("manifold mean", data, on="spd", output="mean.h5")
    with pytest.raises(InputError, match=r"not a.* index"):
        manifold.search("mean.h5", queries)


@pytest.mark.parametrize(
    "arguments",
    [("manifold search", "index.h5", "data.h5:/x"), ("manifold vote", "data.h5:/y", "data.h5:/y")],
)
def test_an_output_does_not_replace_the_file_of_a_named_dataset(points, arguments):
    with h5py.File("data.h5", "w") as file:
        file["x"], file["y"] = points[1], np.arange(200) % 3
    infogeo.run("manifold index", "data.h5:/x", on="spd", output="index.h5")
    with pytest.raises(InputError, match="both an input and the output"):
        infogeo.run(*arguments, output="data.h5", overwrite=True)


def test_groups_vote():
    votes = manifold.vote(["b", "a", "b", "c", "a"], [7, 7, 7, 2, 2])
    assert_array_equal(votes.groups, [2, 7])
    assert_array_equal(votes.labels, ["a", "b"])
    assert_allclose(votes.shares, [1 / 2, 2 / 3])


def test_skipped_items_have_no_vote():
    assert_array_equal(manifold.vote(["", "", "b", ""], [1, 1, 1, 2]).labels, ["b", ""])
    assert_array_equal(manifold.vote([-1, -1, 4], [1, 1, 1], status=[3, 3, 0]).labels, [4])


def test_an_index_keeps_a_tables_order():
    Path("points.csv").write_text("id,x,y\na,0,1\nb,2,5\n")
    Path("swapped.csv").write_text("id,y,x\nb,0,1\na,2,5\n")
    index = manifold.index("points.csv", on="euclidean")
    with pytest.raises(InputError, match="has the column 'y' where"):
        manifold.search(index, "swapped.csv")
    found = infogeo.run(
        "manifold search", index, "points.csv", labels="swapped.csv:y", output=infogeo.IN_MEMORY
    )
    assert found["labels"].tolist() == [2, 0]
