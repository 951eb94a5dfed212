"""The geometry of distributions on several ranks, and on a GPU."""

import os

import numpy as np
import pytest
from numpy.testing import assert_allclose

WORK = """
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
if infogeo.rank() == 0:
    np.savez("results.npz", *results)
print(infogeo.run("manifold distance", a, b, on="gaussian", output=infogeo.IN_MEMORY).report)
"""


def results():
    with np.load("results.npz") as arrays:
        return list(arrays.values())


def test_ranks_and_threads_change_no_bit(succeed):
    assert "'residual': " in succeed(WORK, OMP_NUM_THREADS="2")
    alone = results()
    succeed(WORK, ranks=3)
    for place, (one, three) in enumerate(zip(alone, results(), strict=True)):
        assert one.tobytes() == three.tobytes(), place


@pytest.mark.skipif("INFOGEO_EMULATED_MODULE" not in os.environ, reason="it needs a build with nvcc")
def test_an_emulated_gpu_agrees_with_the_cpu(succeed):
    assert "'device': 'cpu'" in succeed(WORK, CUDA_VISIBLE_DEVICES="")
    on_cpu = results()
    module = os.environ["INFOGEO_EMULATED_MODULE"]
    assert "'device': 'cuda'" in succeed(WORK, INFOGEO_CUDA_MODULE=module, INFOGEO_EMULATOR_STREAMS="late")
    for place, (expected, found) in enumerate(zip(on_cpu, results(), strict=True)):
        assert_allclose(found, expected, rtol=1e-8, atol=1e-10, err_msg=str(place))
