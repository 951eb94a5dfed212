"""Networks in NumPy, differentiated by differences."""

import h5py
import infogeo
import numpy as np
from scipy.special import expit, softmax


def parameters_of(network):
    layers = zip(network.weights_, network.biases_, strict=True)
    return np.concatenate([np.column_stack(layer).ravel() for layer in layers]).astype(float)


def layers_of(parameters, widths):
    for inputs, outputs in zip(widths, widths[1:], strict=False):
        layer, parameters = np.split(parameters, [outputs * (inputs + 1)])
        layer = layer.reshape(outputs, -1)
        yield layer[:, :-1], layer[:, -1]


def codes(parameters, widths, x, activation=expit):
    for weights, biases in layers_of(parameters, widths):
        x = activation(x @ weights.T + biases)
    return x


def probabilities(parameters, widths, x):
    weights, biases = list(layers_of(parameters, widths))[-1]
    return softmax(codes(parameters, widths[:-1], x, np.tanh) @ weights.T + biases, axis=-1)


def derivative(function, at):
    """Its last axis runs over that of `at`."""
    steps = 1e-4 * np.eye(at.shape[-1])
    return np.stack([function(at + step) - function(at - step) for step in steps], axis=-1) / 2e-4


def assert_near(found, expected, share):
    assert np.linalg.norm(found - expected) < share * np.linalg.norm(expected)


def stored(path):
    """With the state, which infogeo.read leaves out."""
    with h5py.File(path) as file:
        return infogeo.read(path).arrays | {
            f"state/{name}": values[:] for name, values in file["state"].items()
        }


def plain_descent(**settings):
    """With 5 tanh units."""
    usual = {
        "activation": "tanh",
        "optimizer": "sgd",
        "momentum": 0,
        "schedule": "constant",
        "scaling": "none",
    }
    return infogeo.Network(5, **usual | settings)


def first_gradient(x, y, tangents=None, **settings):
    """The first weights, and the direction of the first update, on all the examples."""
    network = plain_descent(batch=len(x), **settings)
    start = parameters_of(network.fit(x, y, tangents=tangents, steps=0))
    network.fit(x, y, tangents=tangents, steps=1, output="first.h5", overwrite=True)
    return start, stored("first.h5")["state/velocity"]
