"""Which axes count the items is recorded, said, or found as NumPy would."""

import infogeo
import numpy as np
import pytest
from infogeo import InputError, manifold
from numpy.testing import assert_allclose, assert_array_equal


def points(*shape):
    return np.random.default_rng(shape).normal(size=shape)


@pytest.mark.parametrize(
    ("first", "second"), [((5, 1), (4,)), ((4, 1), (1, 4)), ((3,), (2, 3)), ((2, 1, 3), (4, 1)), ((), (2, 2))]
)
def test_batches_broadcast_as_in_numpy(first, second):
    a, b = points(*first, 3), points(*second, 3) + 1
    assert_allclose(manifold.distance(a, b, on="euclidean"), np.linalg.norm(a - b, axis=-1))
    assert_allclose(manifold.geodesic(a, b, on="euclidean"), (a + b) / 2)


@pytest.mark.parametrize(("first", "second"), [((2, 3), (3, 2)), ((6,), (2, 3))])
def test_as_many_items_in_another_shape_are_refused(first, second):
    with pytest.raises(InputError, match="broadcast"):
        manifold.distance(points(*first, 3), points(*second, 3), on="euclidean")


def test_an_items_axes_are_said_or_recorded(command):
    images = points(6, 8, 5) + 100
    with pytest.raises(InputError, match="item_axes"):
        manifold.mean(images, on="euclidean")
    assert_allclose(manifold.mean(images, on="euclidean", item_axes=2).ravel(), images.mean(axis=0).ravel())
    assert_allclose(manifold.mean(images, on="euclidean", item_axes=1), images.mean(axis=(0, 1)))
    infogeo.run("features pixels", images, output="pixels.h5")
    assert command("manifold distance", "pixels.h5", "pixels.h5", on="euclidean", pairwise=True)[
        "result"
    ].shape == (6, 6)


def test_what_could_lie_along_two_axes_is_refused():
    with pytest.raises(InputError, match="second or the last"):
        infogeo.fisher(activations=points(4, 3, 5, 5), gradients=points(4, 2, 5, 5))
    with pytest.raises(InputError, match="a shape in each row"):
        manifold.mean(points(20, 10), on="kendall")


@pytest.mark.parametrize("k", [1, 7, 2500])
def test_neighbours_come_in_order_and_the_earlier_of_equals_first(k):
    a, b = points(3, 1).round(), (3 * points(2500, 1)).round()
    distances, indices = manifold.nearest(a, b, k, on="euclidean")
    assert_array_equal(indices, np.argsort(np.abs(a - b.T), axis=1, kind="stable")[:, :k])
    assert_array_equal(distances, np.sort(np.abs(a - b.T), axis=1)[:, :k])


def test_labels_weights_and_examples_keep_their_axes():
    x, y = points(2, 3, 4), np.arange(6).reshape(3, 2) % 2
    with pytest.raises(InputError, match="shape of their batch"):
        manifold.classify(x, y, x, on="euclidean", item_axes=1)
    with pytest.raises(InputError, match="other axes"):
        manifold.mean(x, y, on="euclidean", item_axes=1)
    infogeo.run("net train", images=x, labels=[0, 1], hidden=2, steps=1, output="net.h5")
    infogeo.run("net predict", "net.h5", x.reshape(2, 12), output="flat.h5")
    with pytest.raises(InputError, match=r"shape \(4, 3\), but the training examples had \(3, 4\)"):
        infogeo.run("net predict", "net.h5", x.mT, output="turned.h5")
