"""Contractive auto-encoders and their atlases."""

import h5py
import infogeo
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plain_networks import assert_near, codes, derivative, layers_of, parameters_of, stored
from scipy.special import expit

pytestmark = pytest.mark.filterwarnings("ignore:training stopped early")


def state_after(steps, x, **settings):
    infogeo.ContractiveEncoder(**settings).fit(x, steps=steps, output="encoder.h5", overwrite=True)
    return stored("encoder.h5")


def costs(parameters, x, units, likelihood):
    """The mean reconstruction loss, and the function that gives Jacobians."""
    widths = x.shape[1], units
    ((weights, _),) = layers_of(parameters, widths)
    logits = codes(parameters, widths, x) @ weights + parameters[-x.shape[1] :]
    bernoulli = -(x * np.log(expit(logits)) + (1 - x) * np.log(expit(-logits)))
    losses = bernoulli if likelihood == "bernoulli" else (logits - x) ** 2 / 2
    return losses.sum(1).mean(), lambda at: derivative(lambda z: codes(parameters, widths, z), at)


@pytest.mark.parametrize("likelihood", ["bernoulli", "gaussian"])
@pytest.mark.parametrize("layer", [0, 1])
def test_a_layer_follows_the_gradient_of_its_loss_and_jacobian(likelihood, layer):
    raw = np.random.default_rng(0).uniform(2, 5, size=(30, 5))
    settings = {"hidden": (4, 3), "likelihood": likelihood, "contraction": 3, "batch": 30, "epochs": 1}
    before, after = (state_after(layer + steps, raw, **settings) for steps in (0, 1))
    x = (raw - before["input/offset"]) / before["input/scale"]
    if layer == 1:
        x, likelihood = codes(before["state/parameters_0"], (5, 4), x), "bernoulli"

    def parts(parameters):
        loss, jacobians = costs(parameters, x, 4 - layer, likelihood)
        return np.array([loss, 3 * np.square(jacobians(x)).sum() / len(x)])

    start = before[f"state/parameters_{layer}"].astype(float)
    assert_allclose(after["trace"][-1, 2:], parts(start), rtol=1e-5)
    assert_near(10 * after[f"state/velocity_{layer}"], derivative(parts, start).sum(0), 1e-4)


def test_the_curvature_has_the_gradient_of_its_expectation():
    corners = np.array([[0.0, 1], [1, 0]])
    settings = {"hidden": 3, "contraction": 0, "curvature": 1e5, "noise": 0.3, "batch": 100_000, "epochs": 1}
    before, after = (state_after(steps, np.tile(corners, (50_000, 1)), **settings) for steps in (0, 1))
    nodes, masses = np.polynomial.hermite_e.hermegauss(9)
    noise = 0.3 * np.stack(np.meshgrid(nodes, nodes), axis=-1).reshape(-1, 1, 2)

    def objective(parameters):
        loss, jacobians = costs(parameters, corners, 3, "bernoulli")
        squares = np.square(jacobians(corners) - jacobians(corners + noise)).sum((2, 3)).mean(1)
        return loss + 1e5 * np.average(squares, weights=np.outer(masses, masses).ravel())

    assert_near(
        10 * after["state/velocity_0"], derivative(objective, before["state/parameters_0"] + 0.0), 0.02
    )


def test_the_cross_entropy_has_one_sign_for_both_terms():
    x = np.array([[0.0], [0.25], [1.0]])
    settings = {"hidden": 1, "batch": 3, "epochs": 1}
    state_after(0, x, **settings)
    with h5py.File("encoder.h5", "r+") as file:
        file["state/parameters_0"][:] = 0, 0, np.log(0.4 / 0.6)
    trace = infogeo.ContractiveEncoder(**settings).fit(x, output="encoder.h5", resume=True).trace_
    assert 3 * trace[0, 2] == pytest.approx(0.612191900793 - np.log(0.4 * 0.6), rel=1e-6)


def ring(count):
    """Points of a circle in 8 dimensions, and its tangents."""
    angles = np.linspace(0, 2 * np.pi, count)
    plane = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 2)))[0].T
    return (
        np.column_stack([np.cos(angles + turn), np.sin(angles + turn)]) @ plane for turn in (0, np.pi / 2)
    )


def test_an_encoder_reconstructs_a_curve_and_its_chart_holds_the_tangent():
    x, along = ring(500)
    encoder = infogeo.ContractiveEncoder((20, 10), scaling="shared", contraction=0.01, rate=0.02).fit(x)
    assert_near(encoder.reconstruct(x), x, 0.3)
    assert_allclose(
        encoder.transform(x),
        codes(parameters_of(encoder), (8, 20, 10), (x - encoder.offset_) / encoder.scale_),
    )
    assert np.linalg.norm(encoder.tangents(x, 2) @ along[..., None], axis=1).min() > 0.95


@pytest.mark.parametrize(("hidden", "features"), [((7,), 5), ((30, 24), 40), ((9, 3, 9), 6), ((60,), 50)])
def test_an_atlas_has_the_jacobians_singular_vectors(hidden, features):
    x = np.random.default_rng(0).normal(size=(20, features)) * np.arange(1, features + 1)
    network = infogeo.Network(hidden, activation="tanh", epochs=1).fit(x, np.arange(20) % 2)
    network.save("net.h5")
    atlas = infogeo.run("net atlas", "net.h5", x, count=3, iterations=40, output=infogeo.IN_MEMORY)
    parameters = parameters_of(network)
    jacobians = derivative(
        lambda z: codes(parameters, (features, *hidden), z, np.tanh), (x - network.offset_) / network.scale_
    )
    _, values, right = np.linalg.svd(jacobians)
    assert_allclose(atlas["singular_values"], values[:, :3], rtol=1e-3)
    standard = atlas["result"] / network.scale_ * network.scale_.max()
    assert_allclose(np.abs(np.sum(standard * right[:, :3], axis=-1)), 1, atol=1e-3)


def test_directions_that_the_codes_ignore_are_zeros():
    x = np.random.default_rng(0).uniform(size=(20, 2, 2))
    x[:, 1] = 5
    tangents = infogeo.ContractiveEncoder(6, epochs=1).fit(x).tangents(x, 4)
    assert tangents.shape == (20, 4, 2, 2)
    assert_array_equal(np.abs(tangents).sum((0, 2, 3)) > 0, [True, True, False, False])


def test_a_resumed_run_and_python_have_the_bits_of_the_whole(examples, program):
    line = "net pretrain x.npy --hidden 6,4 --epochs 2 --curvature 1 --seed 2"
    program(f"{line} -o whole.h5")
    encoder = infogeo.ContractiveEncoder((6, 4), epochs=2, curvature=1, random_state=2)
    encoder.fit(examples[0], steps=19, output="parts.h5")
    program(f"{line} -o parts.h5 --resume")
    whole = infogeo.ContractiveEncoder.load("whole.h5")
    for other in (infogeo.ContractiveEncoder.load("parts.h5"), encoder.fit(examples[0])):
        assert_array_equal(parameters_of(other), parameters_of(whole))
        assert_array_equal(other.trace_, whole.trace_)
    with pytest.raises(infogeo.InputError, match="not pretrained on these"):
        encoder.fit(examples[0] + 1, output="parts.h5", resume=True)
    with pytest.raises(infogeo.InputError, match="noise"):
        encoder.set_params(noise=1).fit(examples[0], output="parts.h5", resume=True)


def test_what_an_encoder_lacks_is_named(examples):
    x, _ = examples
    encoder = infogeo.ContractiveEncoder(4, epochs=1).fit(x)
    for settings, message in [({"count": 5}, "width of 4"), ({"layer": 2}, "1 hidden layers")]:
        with pytest.raises(infogeo.InputError, match=message):
            encoder.tangents(x, **settings)
    with pytest.raises(infogeo.InputError, match="needs a hidden layer"):
        infogeo.ContractiveEncoder(()).fit(x)
