"""Public data that the repository may not hold. These tests are skipped without them."""

import os
from itertools import permutations
from pathlib import Path

import h5py
import numpy as np
import pytest
from infogeo import adapt, features, manifold
from numpy.testing import assert_allclose, assert_array_equal

DATA = Path(
    os.environ.get("INFOGEO_DATA", Path(__file__).resolve().parents[3] / "shared/data"), "geometry"
).absolute()
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the data are not in $INFOGEO_DATA")


def load(name, *datasets):
    with h5py.File(DATA / f"{name}.h5") as file:
        return [file[dataset][:] for dataset in datasets]


def test_brodatz_descriptors_are_the_published_ones():
    images, windows, matrices, labels = load("brodatz", "images", "windows", "matrices", "labels")
    order = np.argsort(labels, kind="stable")
    boxes = np.column_stack([labels, windows, windows[:, 2]])[order]
    assert_allclose(features.regions(images, boxes=boxes).matrices, matrices[order], atol=1e-8)


def test_brodatz_quadrants_are_recognised_from_the_images():
    (images,) = load("brodatz", "images")
    train, test = (
        features.regions(images, crop=(top, 0, 320, 640), tile=320, windows=100, seed=top) for top in (0, 320)
    )
    exact = train.image[manifold.nearest(test.matrices, train.matrices, on="spd").indices[:, 0]]
    hashed = train.image[
        manifold.search(manifold.index(train.matrices, on="spd"), test.matrices).indices[:, 0]
    ]
    assert np.mean(hashed == test.image) > np.mean(exact == test.image) - 0.01
    assert_array_equal(manifold.vote(hashed, test.tile).labels, np.arange(24) // 2)


def correct_leaving_one_out(points, labels, **settings):
    table = manifold.pairwise_distances(points, **settings)
    np.fill_diagonal(table, np.inf)
    return np.sum(labels[table.argmin(axis=1)] == labels)


def test_kendall_shapes():
    curves, labels = load("mpeg7_outlines", "curves", "labels")
    assert correct_leaving_one_out(curves[:, :-1], labels, on="kendall", closed=True) == 1235
    assert correct_leaving_one_out(*load("landmarks", "hands/points", "hands/labels"), on="kendall") == 39


@pytest.mark.parametrize(
    ("name", "expected"), [("japanese_vowels", [339, 348, 333, 293]), ("basic_motions", [36, 37, 36, 33])]
)
def test_dynamical_models(name, expected):
    samples, offsets, labels, is_test = load(name, "samples", "offsets", "labels", "is_test")
    train = is_test == 0
    for order, correct in enumerate(expected, 1):
        points = features.dynamics(samples, offsets=offsets, order=order).subspaces
        found = manifold.classify(points[train], labels[train], points[~train], on="grassmann", method="knn")
        assert np.sum(found == labels[~train]) == correct


@pytest.mark.parametrize(("method", "expected"), [("none", 31.4), ("kernel", 44.7)])
def test_office_caltech(method, expected):
    domains = [
        load("office_caltech_surf", f"{name}/features", f"{name}/labels")
        for name in ("caltech", "amazon", "webcam", "dslr")
    ]
    accuracies = [
        np.mean(adapt.classify(*source, target, method=method, scaling="histogram") == truth)
        for source, (target, truth) in permutations(domains, 2)
    ]
    assert round(100 * np.mean(accuracies), 1) == expected
