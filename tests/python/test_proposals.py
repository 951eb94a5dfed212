"""The experimental options of net train."""

import h5py
import infogeo
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plain_networks import (
    assert_near,
    codes,
    derivative,
    first_gradient,
    parameters_of,
    plain_descent,
    probabilities,
    stored,
)

pytestmark = pytest.mark.filterwarnings("ignore:training stopped early")

WIDTHS = 4, 5, 3
X, Y = np.random.default_rng(0).normal(size=(4, 4)), np.array([0, 1, 2, 2])


def test_with_a_bucket_for_each_weight_the_metric_is_the_posterior_of_the_tangents():
    start, gradient = first_gradient(X, Y)
    order = len(start)
    left = np.linalg.svd(derivative(lambda x: codes(start, WIDTHS[:2], x, np.tanh), X))[0][..., :2]
    seen = (left.mT @ derivative(lambda w: codes(w, WIDTHS[:2], X, np.tanh), start)).reshape(8, order)
    seen *= np.sqrt(order) / np.linalg.norm(seen, axis=1, keepdims=True)
    expected = (order + 10) * np.linalg.solve((order + 2) * np.eye(order) + seen.T @ seen, gradient)
    assert_near(first_gradient(X, Y, learn_metric="tangents", buckets=order)[1], expected, 1e-4)


@pytest.mark.parametrize("kind", ["tangents", "random"])
def test_one_bucket_has_nothing_to_learn_and_few_move_their_weights_alike(kind):
    _, gradient = first_gradient(X, Y)
    assert_near(first_gradient(X, Y, learn_metric=kind, buckets=1)[1], gradient, 1e-5)
    sizes = np.sort(np.abs(first_gradient(X, Y, learn_metric=kind, buckets=3)[1] - gradient))
    assert np.sum(np.diff(sizes) > 1e-6) == 2


def test_the_diagonal_control_divides_by_the_fishers_diagonal():
    x, y = np.tile(X, (20_000, 1)), np.tile(Y, 20_000)
    start, gradient = first_gradient(x, y)
    scores = derivative(lambda w: np.log(probabilities(w, WIDTHS, X)), start)
    diagonal = np.einsum("ic,icw->w", probabilities(start, WIDTHS, X), scores**2) / 4
    assert_near(first_gradient(x, y, learn_metric="diagonal")[1], gradient / (diagonal + 0.01), 0.02)


@pytest.mark.parametrize("used", [1, 2])
@pytest.mark.parametrize("seed", range(4))
def test_the_pair_penalty_has_its_gradient_whatever_the_tangents_signs(used, seed):
    planes = np.linalg.qr(np.random.default_rng(seed).normal(size=(4, 4, 2)))[0]
    start, plain = first_gradient(X, Y, random_state=seed)
    network = plain_descent(batch=4, validation=0, pairs="labelled", tangent_weight=100, random_state=seed)
    job = {"tangents": planes.mT * [[-1], [1]], "output": "net.h5"}
    network.fit(X, Y, steps=0, **job)
    with h5py.File("net.h5", "r+") as file:
        file["state/tangents_in_use"][:] = used
    network.fit(X, Y, steps=1, resume=True, **job)
    found = stored("net.h5")["state/velocity"] - plain

    def penalty(parameters, i, j):
        jacobians = derivative(lambda x: probabilities(parameters, WIDTHS, x), X)
        mine, other = planes[i, :, :used], planes[j, :, :used]
        u, _, vt = np.linalg.svd(mine.T @ other)
        apart = np.square(jacobians[i] @ mine - jacobians[j] @ other @ vt.T @ u.T).sum()
        return apart if Y[i] == Y[j] else max(0, 1 - apart)

    pairings = [((0, 1), (2, 3)), ((0, 2), (1, 3)), ((0, 3), (1, 2))]
    gradients = [
        derivative(lambda w, pairs=pairs: 50 * sum(penalty(w, *pair) for pair in pairs), start)
        for pairs in pairings
    ]
    assert_near(found, min(gradients, key=lambda one: np.linalg.norm(one - found)), 5e-3)


def test_more_tangents_come_into_use_as_the_validation_loss_stalls(examples):
    planes = np.random.default_rng(0).normal(size=(600, 3, 5))
    for epochs, used in [(1, 1), (30, 3)]:
        network = plain_descent(pairs="labelled", rate=3, epochs=epochs)
        network.fit(*examples, tangents=planes, output=f"{epochs}.h5")
        assert stored(f"{epochs}.h5")["state/tangents_in_use"] == used


@pytest.mark.parametrize(("kind", "share"), [("dynamics", 0.02), ("line", 0.5)])
def test_a_jump_stands_for_fifty_updates(kind, share):
    x = np.random.default_rng(0).normal(size=(50, 2)) * [1, 2]
    y = x @ [3, -1] + 2

    def weights(epochs, accelerate=None):
        network = plain_descent(
            likelihood="gaussian", batch=50, rate=0.003, epochs=epochs, accelerate=accelerate
        )
        return parameters_of(network.set_params(hidden=()).fit(x, y))

    assert_array_equal(weights(100, kind), weights(100))
    assert_near(weights(101, kind) - weights(100), weights(151) - weights(100), share)


def test_a_jump_that_raises_the_loss_is_not_made():
    settings = {"batch": 4, "rate": 0.05, "epochs": 101, "likelihood": "gaussian"}
    x = X[:, :1] * 0
    # the bias closes in on its best value, and a line overshoots it
    paths = [
        parameters_of(plain_descent(accelerate=kind, **settings).set_params(hidden=()).fit(x, Y))
        for kind in (None, "line")
    ]
    assert_allclose(*paths)


@pytest.mark.parametrize(
    "settings",
    [
        {"learn_metric": "tangents"},
        {"learn_metric": "diagonal"},
        {"accelerate": "dynamics"},
        {"pairs": "shuffled"},
    ],
)
def test_a_resumed_run_has_the_bits_of_the_whole(settings, examples):
    job = {"tangents": np.random.default_rng(0).normal(size=(600, 2, 5))} if "pairs" in settings else {}
    network = plain_descent(epochs=20, validation=0.1, **settings)
    whole = parameters_of(network.fit(*examples, **job))
    network.fit(*examples, steps=73, output="net.h5", **job)
    assert_array_equal(parameters_of(network.fit(*examples, output="net.h5", resume=True, **job)), whole)


@pytest.mark.parametrize("settings", [{"learn_metric": "tangents"}, {"accelerate": "line"}, {"buckets": 3}])
def test_other_optimisers_refuse_them(settings):
    with pytest.raises(infogeo.InputError, match=r"need optimizer=.sgd|needs learn_metric"):
        infogeo.Network(**settings).fit(X, Y)
