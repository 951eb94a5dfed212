"""The same work on several ranks, and on a GPU."""

import os

import numpy as np
import pytest
from numpy.testing import assert_allclose

DISTRIBUTIONS = """
from infogeo import embedding, family, gaussian, metric, simplex
rng = np.random.default_rng(0)
signals = rng.normal(size=(2, 14, 3, 8))
a, b = gaussian.pack(signals @ signals.mT, signals[..., 0])
p, q = rng.dirichlet(np.ones(20), (2, 70))
counts, points = rng.poisson(0.5, (90, 40)), rng.normal(size=(70, 3))
weights = metric.fit(counts)
shapes = 1 + p[:4, :2] * 20
results = [
    weights,
    *(gaussian.pairwise_distances(a, b, metric=name) for name in ("fisher-rao", "kl", "wasserstein")),
    gaussian.pairwise_distances(a[:, :1, ::3], b[:, :1, ::3]),
    *(gaussian.mean(a, metric=name) for name in ("fisher-rao", "wasserstein")),
    gaussian.transport(a, b[0], gaussian.log_map(a, b)),
    gaussian.tangent(a, b[0]),
    *(simplex.pairwise_distances(p, q, metric=name) for name in ("fisher-rao", "kl", "jensen-shannon")),
    simplex.nearest(p.astype("f"), q.astype("f"), 3).indices,
    simplex.exp_map(p, simplex.log_map(p, simplex.mean(q))),
    simplex.flow(lambda x: x, p[:5]).end,
    *(family.divergence("gamma", shapes, shapes[::-1], kind, pairwise=True) for kind in ("kl", "hellinger")),
    family.fit("gamma", rng.gamma(2, size=5000)).parameters,
    metric.pairwise_distances(counts[:40], counts[40:], weights=weights),
    metric.classify(counts[:40], np.arange(40) % 3, counts[40:], weights=weights, k=3),
    embedding.log_volume(points),
    embedding.information(points),
    embedding.gap(points, points[:, :2], k=10),
]
"""
PATTERNS = """
from infogeo import adapt, features, functions, manifold
rng = np.random.default_rng(0)
frames = np.linalg.qr(np.eye(6, 3) + rng.uniform(-0.3, 0.3, size=(20, 6, 3)))[0]
turns = np.linalg.qr(np.eye(4) + rng.uniform(-0.2, 0.2, size=(9, 4, 4)))[0]
turns[:, :, 0] *= np.linalg.det(turns)[:, None]
curves = rng.normal(size=(4, 14, 2)).cumsum(axis=1)
rows = rng.normal(size=(50, 6))
regions = features.regions(rng.integers(256, size=(4, 40, 40)), windows=90).matrices
index = manifold.index(regions, on="spd", bucket=4)
results = [
    regions,
    *manifold.search(index, regions[:20] * 1.01, 3, candidates=60),
    *(manifold.pairwise_distances(frames, on=on) for on in ("grassmann", "kendall")),
    manifold.distance(frames, frames[::-1], on="kendall", closed=True),
    manifold.pairwise_distances(turns, on="so"),
    manifold.mean(frames, on="stiefel"),
    manifold.pairwise_distances(rows, on="sphere", normalise=True),
    *(manifold.distance(curves, curves[::-1], on="curve", closed=closed) for closed in (False, True)),
    manifold.geodesic(curves[0], curves, on="curve"),
    *manifold.pga(frames, on="grassmann", components=2),
    manifold.regress(frames, rows[:20, 0], on="grassmann"),
    *functions.align(curves[..., 0]),
    *features.dynamics(list(curves)),
    features.projection(rows, rows[:, 0] > 0, iterations=5),
    adapt.classify(rows[:30], np.arange(30) % 4, rows[30:]),
]
"""
SIGNALS_AND_EPISODES = """
from infogeo import policy
rng = np.random.default_rng(0)
signals = rng.laplace(size=(40_000, 3)) @ rng.normal(size=(3, 3))
walker = policy.train("cartpole", initial=rng.normal(size=10), steps=0)
results = [
    infogeo.ICA(iterations=3).fit(signals).components_,
    walker.evaluate(episodes=7)["result"],
    np.nan_to_num(walker.evaluate(episodes=2, horizon=20, trajectories=True)["observations"]),
    policy.search("pendulum", horizon=10, episodes=2, max_evaluations=30).x,
]
"""
TRAINING = """
from infogeo import policy
table = [[s, a, a, 1, s * a] for s in (0, 1) for a in (0, 1)]
results = [
    policy.train(env, horizon=30, max_environment_steps=700, waves=5, **settings).parameters
    for env, settings in [
        ("cartpole", {"method": "nac", "critic": "rls", "episodes": 2}),
        ("cartpole", {"method": "vanilla", "critic": "td"}),
        ("pendulum", {"hidden": 9, "iterations": 3}),
        (table, {"method": "nac", "reward": "average"}),
    ]
]
"""
TANGENTS = """
rng = np.random.default_rng(0)
x, y = rng.uniform(size=(21, 9)), np.arange(21) % 3
encoder = infogeo.ContractiveEncoder((12, 8), curvature=1, epochs=2, batch=7).fit(x)
planes = encoder.tangents(x[:9], 2)
results = [
    *encoder.weights_,
    np.square(planes),
    *infogeo.tangent_neighbours(x[:9], y[:9], x[-2:], tangents=planes, test_tangents=x[:2], candidates=5),
]
for settings, job in [
    ({"optimizer": "kfac"}, {"tangents": planes, "start_from": encoder}),
    ({"pairs": "labelled", "validation": 0, "tangent_weight": 9}, {"tangents": planes}),
    *(({"learn_metric": kind}, {}) for kind in ("tangents", "random", "diagonal")),
]:
    network = infogeo.Network((12, 8), **{"optimizer": "sgd", "epochs": 1, "batch": 5} | settings)
    results.append(network.fit(x[:9], y[:9], **job).weights_[0])
"""
ENDING = """
if infogeo.rank() == 0:
    np.savez("results.npz", *results)
print(infogeo.run("manifold distance", [[1, 0]], [[2, 1]], on="gaussian", output=infogeo.IN_MEMORY).report)
"""


WORK = {
    "distributions": DISTRIBUTIONS,
    "patterns": PATTERNS,
    "signals": SIGNALS_AND_EPISODES,
    "training": TRAINING,
    "tangents": TANGENTS,
}


@pytest.fixture(params=WORK)
def work(request):
    return WORK[request.param] + ENDING


def tolerance(work, of_doubles):
    return (
        {"rtol": 1e-3, "atol": 1e-4}
        if work.startswith(TANGENTS)
        else {"rtol": of_doubles, "atol": of_doubles / 100}
    )


def results():
    with np.load("results.npz") as arrays:
        return list(arrays.values())


def test_ranks_and_threads_change_no_bit_but_in_training(succeed, work):
    assert "'residual': " in succeed(work, OMP_NUM_THREADS="2")
    alone = results()
    succeed(work, ranks=3)
    for place, (one, three) in enumerate(zip(alone, results(), strict=True)):
        if work.startswith((TRAINING, TANGENTS)):
            assert_allclose(three, one, **tolerance(work, 1e-7), err_msg=str(place))
        else:
            assert one.tobytes() == three.tobytes(), place


@pytest.mark.skipif("INFOGEO_EMULATED_MODULE" not in os.environ, reason="it needs a build with nvcc")
def test_an_emulated_gpu_agrees_with_the_cpu(succeed, work):
    assert "'device': 'cpu'" in succeed(work, CUDA_VISIBLE_DEVICES="")
    on_cpu = results()
    module = os.environ["INFOGEO_EMULATED_MODULE"]
    assert "'device': 'cuda'" in succeed(work, INFOGEO_CUDA_MODULE=module, INFOGEO_EMULATOR_STREAMS="late")
    for place, (expected, found) in enumerate(zip(on_cpu, results(), strict=True)):
        # A GPU draws a search's noise with sines that may err by 4e-7, times a radius of up to 6.
        is_search = work.startswith(SIGNALS_AND_EPISODES) and place == 3
        limits = {"atol": 1e-5} if is_search else tolerance(work, 1e-8)
        assert_allclose(found, expected, **limits, err_msg=str(place))
