"""The peers of gpu-check do the work that they are timed on, and its results become the right tables."""

import json
import subprocess
import sys
from pathlib import Path

import infogeo
import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose

TOP = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(TOP / "bench/gpu"))
import libraries  # noqa: E402
import winners  # noqa: E402
import workloads  # noqa: E402

NUMPY = libraries.NumPy()


def test_the_peers_step_of_lda_is_the_plain_loops():
    infogeo.run(
        "corpus generate", output="c.h5", documents=40, terms=90, length=30, length_spread=1, topics=4
    )
    counts = infogeo.load_corpus("c.h5")[0]
    table = 1 + np.random.default_rng(0).random((90, 4), np.float32)
    weights = np.exp(scipy.special.digamma(table) - scipy.special.digamma(table.sum(0)))
    expected = np.full(table.shape, 0.01)
    for document in counts.toarray():
        gamma = np.ones(4)
        for _ in range(workloads.DOCUMENT_ITERATIONS):
            phi = weights * np.exp(scipy.special.digamma(gamma))
            shares = document[:, None] * phi / phi.sum(1, keepdims=True)
            gamma = 1 / 4 + shares.sum(0)
        expected += shares
    assert_allclose(workloads.lda(NUMPY, counts, 4, rate=1)(), expected, rtol=1e-3, atol=1e-4)


def test_the_peers_matrix_functions_are_ours(matrices):
    logs = infogeo.spd.logm(matrices)
    assert_allclose(workloads.matrix_function(NUMPY, "log", matrices)(), logs, atol=1e-12)
    assert_allclose(workloads.exponential_by_products(NUMPY, logs)(), matrices, atol=1e-11)


def test_the_peers_kfac_learns():
    step = workloads.kfac(NUMPY, (12, 16, 8, 3), 32, 10)
    losses = [step() for _ in range(30)]
    assert losses[-1] < losses[0] / 5


def test_the_peers_xnes_takes_the_same_step_in_the_candidates_span(monkeypatch):
    noise = np.random.default_rng(0).normal(size=(2, 8, 12))
    draws = iter(noise)
    monkeypatch.setattr(NUMPY, "normal", lambda *shape: next(draws))
    step = workloads.xnes(NUMPY, 12, 8)
    axes, rate = np.logspace(0, 6, 12), (9 + 3 * np.log(12)) / (5 * 12**1.5)
    values = (3 + 2 * noise[0]) ** 2 @ axes
    shares = np.maximum(0, np.log(5) - np.log(np.arange(1, 9)))
    ranked, utilities = noise[0][np.argsort(values)], shares / shares.sum() - 1 / 8
    factor = 2 * NUMPY.expm(rate / 2 * ranked.T @ (utilities[:, None] * ranked))
    next_values = (3 + 2 * utilities @ ranked + noise[1] @ factor.T) ** 2 @ axes
    assert [step(), step()] == pytest.approx([values.min(), next_values.min()], rel=1e-7)


def variant(case, tuning, seconds, output="a"):
    return dict(case=case, card="H100", capability=90, tuning=tuning, seconds=seconds, hash=output)


VARIANTS = [
    variant("short", "split_sweeps=6", 1.0),
    variant("short", "split_sweeps=0", 0.9),
    variant("short", "split_sweeps=12", 0.7),
    variant("long", "split_sweeps=6", 2.0),
    variant("long", "split_sweeps=0", 1.6),
    variant("long", "split_sweeps=12", 3.0),
    variant("other_bits", "product_side=4", 1.0),
    variant("other_bits", "product_side=2", 0.1, "b"),
    variant("noise", "row_blocks=16", 1.0),
    variant("noise", "row_blocks=8", 0.99),
]


def save(name, records, cut_short=""):
    Path("out").mkdir(exist_ok=True)
    Path("out", name).write_text("".join(json.dumps(record) + "\n" for record in records) + cut_short)


def test_a_winner_keeps_the_bits_and_gains_over_all_its_cases():
    assert winners.choose(VARIANTS) == {"split_sweeps": 0}
    save("variants.jsonl", VARIANTS)
    others = "{80, &knobs::split_sweeps, 12},\n{90, &knobs::spd_threads, 64},\n"
    Path("table").write_text(others + "{90, &knobs::row_blocks, 32},\n")
    subprocess.run([TOP / "bench/gpu/winners.py", "out", "--table", "table"], check=True)
    assert Path("table").read_text() == others + "{90, &knobs::split_sweeps, 0},  // H100\n"


@pytest.mark.parametrize("rehearsal", [False, True])
def test_the_page_takes_a_cards_figures_and_no_rehearsals(rehearsal):
    node = dict(card="H100", rehearsal=rehearsal, versions={"CUDA runtime": "13.0", "infogeo": "0.1.0"})
    ceilings = {"f64": 30e12, "f64 tensor": 60e12, "memory": 3e12}
    ours = dict(tool="infogeo", items="matrices", arithmetic="f64 tensor")
    records = [
        node,
        *(dict(ceiling=name, per_second=rate) for name, rate in ceilings.items()),
        ours | dict(shape="Small", per_second=3e9, flops=270, bytes=100),
        ours | dict(shape="Large", per_second=1e6, flops=6e5, bytes=100),
        dict(shape="Large", tool="CuPy", per_second=2e6),
        dict(shape="Large", tool="PyTorch", per_second=4e6),
        dict(peer="PyTorch"),
        dict(peer="JAX"),
    ]
    save("figures.jsonl", records, cut_short='{"shape": "La')
    save("variants.jsonl", VARIANTS)
    before = (TOP / "docs/performance.md").read_text()
    Path("page.md").write_text(before)
    done = subprocess.run([TOP / "bench/page.py", "--page", "page.md", "--gpu", "out"], check=False)
    page = Path("page.md").read_text()
    if rehearsal:
        assert (done.returncode, page) == (1, before)
        return
    assert "| Small | 3 G matrices | 10.0% of 30 G | - (not timed: PyTorch, JAX) | - |" in page
    assert "| Large | 1 M matrices | 1.0% of 100 M | PyTorch: 4 M (not timed: JAX) | 0.25 |" in page
    assert "| `other_bits` | 1 of 2 | 1,000 | 1,000 | `product_side=4` |" in page
    assert "Measured on one H100, with CUDA 13.0" in page
    assert page.endswith(before.partition("<!-- end of gpu results -->")[2])
