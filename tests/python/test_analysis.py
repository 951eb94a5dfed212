import numpy as np
import pytest
from infogeo import InputError, adapt, manifold
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import quad_vec
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier


def test_principal_geodesics_are_the_tangent_spaces_principal_components(matrices):
    found = manifold.pga(matrices, on="spd", components=4)
    features = manifold.tangent(matrices, on="spd")
    pca = PCA(4).fit(features)
    assert_allclose(found.variances, pca.explained_variance_)
    assert_allclose(found.shares, pca.explained_variance_ratio_)
    assert_allclose(np.abs(found.scores), np.abs(pca.transform(features)), atol=1e-9)
    assert_allclose(manifold.pga(matrices, matrices[:3], on="spd", components=4).scores, found.scores[:3])


def test_scores_and_directions_rebuild_the_points():
    x = np.random.default_rng(0).normal(size=(30, 3)) + np.array([0, 0, 5])
    found = manifold.pga(x, on="sphere", normalise=True)
    assert found.scores.shape == (30, 2)
    rebuilt = manifold.exp_map(found.mean, found.scores @ found.directions, on="sphere")
    assert_allclose(rebuilt, x / np.linalg.norm(x, axis=1, keepdims=True), atol=1e-10)
    with pytest.raises(InputError, match="vary in 2 directions"):
        manifold.pga(x, on="sphere", normalise=True, components=3)


def test_regression_is_scikit_learns_ridge(matrices):
    y = np.random.default_rng(1).normal(size=(40, 2))
    train, test = matrices[:40], matrices[40:]
    mean = manifold.mean(train, on="spd")
    x, unseen = (manifold.tangent(points, mean, on="spd") for points in (train, test))
    assert_allclose(
        manifold.regress(train, y, test, on="spd", penalty=0.7), Ridge(0.7).fit(x, y).predict(unseen)
    )
    left_out = cross_val_predict(Ridge(0.7), x, y[:, 0], cv=LeaveOneOut())
    assert_allclose(manifold.regress(train, y[:, 0], on="spd", penalty=0.7), left_out)


def test_the_chosen_penalty_fits_a_law_and_not_noise(matrices):
    law = np.linalg.slogdet(matrices)[1]
    assert_allclose(manifold.regress(matrices, law, on="spd"), law, atol=1e-6)
    assert manifold.regress(matrices, np.random.default_rng(2).normal(size=60), on="spd").std() < 0.4
    with pytest.raises(InputError, match="59 values"):
        manifold.regress(matrices, law[1:], on="spd")


def along(angle):
    return np.outer([-2, 1, 1], [np.cos(angle), np.sin(angle)])


def test_the_flow_kernel_of_two_lines():
    found = adapt.transform(along(0), along(np.pi / 3), scaling="none").map
    assert_allclose(
        found @ found.T, [[0.706748335783, 0.358098621957], [0.358098621957, 0.293251664217]], atol=1e-12
    )
    same = adapt.transform(along(0), along(0), scaling="none").map
    assert_array_equal(same @ same.T, [[1, 0], [0, 0]])
    with pytest.raises(InputError, match="not unique"):
        adapt.transform(along(0), along(np.pi / 2), scaling="none")


@pytest.fixture
def domains():
    rng = np.random.default_rng(0)
    return [rng.normal(size=(count, 8)) @ rng.normal(size=(8, 8)) for count in (50, 40)]


@pytest.mark.parametrize("dimension", [3, 6])
def test_the_kernel_is_the_integral_of_the_projections(domains, dimension):
    start, end = (PCA(dimension).fit(rows).components_.T for rows in domains)

    def projection(t):
        basis = manifold.geodesic(start, end, t, on="grassmann")
        return basis @ basis.T

    found = adapt.transform(*domains, dimension=dimension, scaling="none")
    assert_allclose(found.map @ found.map.T, quad_vec(projection, 0, 1)[0], atol=1e-10)
    assert_allclose(found.target, domains[1] @ found.map, atol=1e-12)
    sampled = adapt.transform(*domains, dimension=dimension, scaling="none", method="sampled", steps=4).map
    assert_allclose(sampled @ sampled.T, np.mean([projection(k / 4) for k in range(5)], axis=0), atol=1e-10)


def test_neighbours_vote_in_the_shared_features(domains):
    source, target = domains
    labels = np.array(["cat", "dog", "eel"])[np.arange(50) % 3]
    shared = adapt.transform(source, target)
    expected = KNeighborsClassifier(3).fit(shared.source, labels).predict(shared.target)
    assert_array_equal(adapt.classify(source, labels, target, k=3), expected)
    found = adapt.classify(source, labels, target, examples=target[:2], example_labels=["cat", "ant"])
    assert_array_equal(found[:2], ["cat", "ant"])


def test_a_tables_own_answers_are_no_coordinates(program):
    x = np.random.default_rng(0).normal(size=(200, 2))
    np.savetxt(
        "t.csv", np.column_stack([x, np.arange(200) % 2 * 9]), delimiter=",", header="a,b,y", comments=""
    )
    assert program("manifold regress t.csv t.csv:y --on euclidean")["left_out"]["mean_absolute_error"] > 4
    assert program("manifold classify t.csv t.csv:y --on euclidean --folds 4")["accuracy"] < 0.7
