"""Tangent distance and tangent propagation."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import infogeo
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plain_networks import assert_near, derivative, first_gradient, parameters_of, probabilities

pytestmark = pytest.mark.filterwarnings("ignore:training stopped early")


def test_two_skew_lines_are_three_apart():
    votes = infogeo.tangent_neighbours(
        [[1, 2, 3], [1, 2, 9]],
        ["near", "far"],
        [[0, 0, 0]],
        tangents=[[0, 1, 0]] * 2,
        test_tangents=[[1, 0, 0]],
    )
    assert (votes.labels[0], votes.neighbours[0], votes.distances[0]) == ("near", 0, pytest.approx(3))


@pytest.mark.parametrize(("near", "far"), [("b", "a"), (10, 9)])
def test_a_tied_vote_goes_to_the_label_that_sorts_first(near, far):
    train, labels = [[0.0, 0], [3, 0], [9, 0]], [near, far, near]
    votes = infogeo.tangent_neighbours(train, labels, [[1.0, 0]], k=2)
    assert (votes.labels[0], votes.neighbours[0], votes.distances[0]) == (far, 0, pytest.approx(1))
    assert infogeo.tangent_neighbours(train, labels, [[1.0, 0]], k=3).labels[0] == near


@pytest.mark.parametrize(("ours", "theirs"), [(3, 2), (0, 4), (4, 0), (0, 0)])
def test_distances_are_those_of_least_squares(ours, theirs):
    rng = np.random.default_rng(0)
    train, test = rng.normal(1e4, 3, size=(40, 70)), rng.normal(1e4, 3, size=(15, 70))
    planes, test_planes = rng.normal(size=(40, ours, 70)) * 1e3, rng.normal(size=(15, theirs, 70))
    if ours and theirs:  # one that all share, and one that adds nothing
        planes[:, 0], test_planes[:, 1], planes[:, 2] = 1, -2, 3 * planes[:, 1]

    def distance(i, j):
        both = np.vstack([test_planes[i], planes[j]]).T
        return np.linalg.norm((gap := test[i] - train[j]) - both @ np.linalg.lstsq(both, gap, 1e-10)[0])

    distances = np.array([[distance(i, j) for j in range(40)] for i in range(15)])
    given = {"tangents": planes if ours else None, "test_tangents": test_planes if theirs else None}
    votes = infogeo.tangent_neighbours(train, np.arange(40) % 2, test, k=3, **given)
    assert_allclose(votes.distances, distances.min(1), rtol=1e-5)
    assert_array_equal(votes.neighbours, distances.argmin(1))
    assert_array_equal(votes.labels, (distances.argsort(1)[:, :3] % 2).sum(1) > 1)
    only_one = infogeo.tangent_neighbours(train, np.arange(40) % 2, test, candidates=1, **given)
    assert_array_equal(only_one.neighbours, np.linalg.norm(test[:, None] - train, axis=2).argmin(1))


@pytest.mark.parametrize(("count", "copies", "share"), [(1, 1, 1e-3), (3, 10_000, 0.02)])
def test_propagation_follows_the_gradient_of_the_outputs_squared_slopes(count, copies, share):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(6, 4)), np.arange(6) % 3
    planes = np.linalg.qr(rng.normal(size=(6, 4, count)))[0]
    many = [np.concatenate([values] * copies) for values in (x, y, 5 * planes.mT)]
    start, plain = first_gradient(*many[:2])
    _, both = first_gradient(*many, tangent_weight=50, tangent_step=0.01)

    def penalty(parameters):
        return (
            50
            * np.square(derivative(lambda z: probabilities(parameters, (4, 5, 3), z), x) @ planes).sum()
            / 6
        )

    assert_near(both - plain, derivative(penalty, start), share)


@pytest.mark.parametrize("optimizer", ["kfac", "prong", "adam"])
def test_a_linear_model_ends_at_the_ridge_solution_along_the_tangent(optimizer):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 3)) @ (np.eye(3) + 0.5) * [1, 10, 100]
    y, along = x @ [1, 0.2, -0.01], np.array([1, 5, -30])
    network = infogeo.Network((), likelihood="gaussian", optimizer=optimizer, epochs=200, tangent_weight=0.1)
    network.set_params(rate=0.02).fit(x, y, tangents=np.tile(along, (400, 1)))
    z, u = (x - x.mean(0)) / x.std(0), along / x.std(0)
    expected = np.linalg.solve(z.T @ z / 400 + 0.2 * np.outer(u, u) / (u @ u), z.T @ y / 400 / y.std())
    assert_near(network.weights_[0][0], expected, 0.01)


@pytest.mark.parametrize("optimizer", ["kfac", "prong", "sgd"])
def test_a_network_starts_with_the_codes_of_its_encoder(optimizer, examples):
    x, y = examples[0] * [1, 2, 3, 4, 5] + 7, examples[1]
    encoder = infogeo.ContractiveEncoder((6, 4), epochs=1).fit(x)
    infogeo.Network((6, 4, 9), optimizer=optimizer).fit(
        x[:200], y[:200], start_from=encoder, steps=0, output="net.h5"
    )
    codes = infogeo.run("net predict", "net.h5", x, layer=2, output=infogeo.IN_MEMORY)["result"]
    assert_allclose(codes, encoder.transform(x), atol=1e-5)


def test_a_resumed_run_and_python_have_the_bits_of_the_whole(examples, program):
    program("net pretrain x.npy --hidden 6 --epochs 1 -o encoder.h5")
    program("net atlas encoder.h5 x.npy -o atlas.h5")
    line = "net train --features x.npy --labels y.npy --tangents atlas.h5 --start-from encoder.h5 --epochs 3"
    program(f"{line} -o whole.h5")
    encoder = infogeo.ContractiveEncoder.load("encoder.h5")
    job = {"tangents": encoder.tangents(examples[0]), "start_from": encoder, "output": "parts.h5"}
    network = infogeo.Network(epochs=3).fit(*examples, steps=11, **job)
    with pytest.raises(infogeo.InputError, match="other examples, labels or tangents"):
        network.fit(*examples, resume=True, **job | {"tangents": job["tangents"][::-1]})
    program(f"{line} -o parts.h5 --resume")
    assert_array_equal(*(parameters_of(infogeo.Network.load(name)) for name in ("parts.h5", "whole.h5")))


@pytest.mark.parametrize(
    ("settings", "tangents", "message"),
    [
        ({}, np.ones((599, 2, 5)), "599 items"),
        ({}, np.ones((600, 5, 2)), r"shape \(5, 2\)"),
        ({}, np.full((600, 5), np.nan), "nan"),
        ({"tangent_weight": 1}, None, "need tangents"),
        ({"optimizer": "krylov"}, np.ones((600, 5)), "Krylov"),
        ({"pairs": "labelled", "likelihood": "gaussian"}, np.ones((600, 5)), "needs classes"),
    ],
)
def test_unfit_tangents_are_refused(settings, tangents, message, examples):
    with pytest.raises(infogeo.InputError, match=message):
        infogeo.Network(**settings).fit(*examples, tangents=tangents)


def test_an_unfit_start_is_refused(examples):
    x, y = examples
    encoder = infogeo.ContractiveEncoder(4, epochs=1).fit(x)
    for network, rows, message in [
        (infogeo.Network(5), x, "sigmoid layers 4"),
        (infogeo.Network(activation="relu"), x, "sigmoid layers 4"),
        (infogeo.Network(), x[:, 1:], "takes 5 features"),
    ]:
        with pytest.raises(infogeo.InputError, match=message):
            network.fit(rows, y, start_from=encoder)


def test_the_job_runs_from_idx_files_and_again():
    digits = np.random.default_rng(0).integers(256, size=(8, 5, 5), dtype=np.uint8)
    for part, images in (("train", digits), ("t10k", digits ^ 2)):
        for name, values in (("images-idx3", images), ("labels-idx1", images[:, 0, 0] % 2)):
            header = bytes([0, 0, 8, values.ndim]) + np.array(values.shape, ">u4").tobytes()
            Path(f"{part}-{name}-ubyte.gz").write_bytes(gzip.compress(header + values.tobytes()))
    Path("program").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m infogeo "$@"\n')
    Path("program").chmod(0o755)
    job = Path(__file__).resolve().parents[2] / "jobs/tangent-classifier.sh"
    for _ in range(2):
        output = subprocess.check_output(
            [job, "results", "."], env=os.environ | {"INFOGEO": "./program"}, text=True
        )
        assert output.count("Accuracy 100.00%: 8 of 8") == 2
    assert infogeo.Network.load("results/tangent.h5").tangent_weight == 100


def test_near_points_are_told_apart_far_from_the_mean():
    x = np.random.default_rng(0).normal(size=(500, 2)) + np.outer(np.arange(500) % 2, [1e5, 0])
    assert_array_equal(
        infogeo.tangent_neighbours(x, np.arange(500) % 3, x, candidates=2).neighbours, range(500)
    )
    with pytest.raises(infogeo.InputError, match="always meet"):
        infogeo.tangent_neighbours(x, np.arange(500) % 3, x, tangents=x, test_tangents=x)


@pytest.mark.parametrize("in_files", [False, True])
def test_columns_in_another_order_are_read_by_name_or_refused(in_files, examples):
    def table(name, columns):
        frame = pd.DataFrame(examples[0], columns=list("abcde")).assign(kind=examples[1])[list(columns)]
        frame.to_csv(name, index=False)
        return name if in_files else frame

    x, turned, y = table("x.csv", "abcde"), table("turned.csv", "edcba"), examples[1]
    table("all.csv", ["kind", *"abcde"])
    infogeo.run("net pretrain", "all.csv", without="kind", hidden=4, epochs=1, output="encoder.h5")
    infogeo.run("net atlas", "encoder.h5", x, output="atlas.h5")
    with pytest.raises(infogeo.InputError, match="order a, b, c, d, e"):
        infogeo.run("net atlas", "encoder.h5", turned, output="other.h5")
    with pytest.raises(infogeo.InputError, match="order a, b, c, d, e"):
        infogeo.tangent_neighbours(x, y, turned, test_tangents="atlas.h5")
    test = examples[0][:9] + 1
    assert_array_equal(*(infogeo.tangent_neighbours(x, y, test, tangents=u).distances for u in (x, turned)))
