"""Damaged input and scarce memory end in one message, and leave earlier results as they were."""

import os
import subprocess
from pathlib import Path

import h5py
import infogeo
import numpy as np
import pytest

PROGRAM = Path(infogeo.__file__).parent / "bin/infogeo"


def files_here():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def run(line, kilobytes="unlimited"):
    script = f"ulimit -v {kilobytes}; exec '{PROGRAM}' {line} --device cpu --threads 1 --quiet"
    variables = os.environ | {"OMP_NUM_THREADS": "1"}
    return subprocess.run(
        ["bash", "-c", script], env=variables, capture_output=True, text=True, timeout=60, check=False
    )


def expect_refusal(line, cause, status=2, kilobytes="unlimited"):
    before = files_here()
    done = run(line, kilobytes)
    assert (done.returncode, cause in done.stderr) == (status, True), done.stderr
    assert files_here() == before


@pytest.fixture
def examples():
    x = np.random.default_rng(0).random((40, 64))
    np.save("x.npy", x)
    np.save("y.npy", np.arange(40) % 2)
    x[20, 0] = np.nan
    np.save("gap.npy", x)
    Path("table.csv").write_text("length,kind\n1.5,short\n7.5,long\n")


@pytest.mark.usefixtures("examples")
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("net neighbours gap.npy y.npy x.npy -o n.csv", "gap.npy[20] has nan"),
        ("net neighbours x.npy y.npy x.npy --tangents y.npy -o n.csv", "(examples, tangents, features)"),
        (
            "net train --features x.npy --labels y.npy --tangents y.npy -o n.h5",
            "(examples, tangents, features)",
        ),
        ("net train --features table.csv --labels missing.csv:kind -o n.h5", "missing.csv"),
    ],
)
def test_a_bad_array_is_named(line, cause):
    expect_refusal(line, cause)


def test_a_failed_export_keeps_the_words_of_the_earlier_one():
    for name, terms in (("good.h5", 20), ("bad.h5", 30)):
        infogeo.run("corpus generate", output=name, documents=20, terms=terms, topics=2)
    infogeo.run("corpus export", "good.h5", output="c.npz")
    with h5py.File("bad.h5") as file:
        place = file["counts/data"].id.get_chunk_info(0).byte_offset + 20
    content = bytearray(Path("bad.h5").read_bytes())
    content[place] ^= 1
    Path("bad.h5").write_bytes(content)
    expect_refusal("corpus export bad.h5 -o c.npz --overwrite", "damaged")


def test_a_run_that_fails_before_it_has_learnt_anything_keeps_the_earlier_policy():
    assert run("policy train --env cartpole --steps 1 -o p.h5").returncode == 0
    too_many = "policy train --env cartpole --episodes 1000000 --overwrite -o p.h5"
    expect_refusal(too_many, "out of memory", 1, 2_000_000)


@pytest.mark.parametrize(
    "line",
    ["nes minimize --objective sphere --dim 2000", "net pretrain big.npy --hidden 10", "ica train big.npy"],
)
def test_every_memory_cap_gives_the_result_or_says_that_it_is_too_low(line):
    np.save("big.npy", np.random.default_rng(0).random((20000, 300), dtype=np.float32))
    for megabytes in range(300, 1500, 11):  # below that, OpenBLAS may not load
        done = run(f"{line} --steps 1 -o out.h5", megabytes << 10)
        if done.returncode == 0:
            break
        assert (done.returncode, "out of memory" in done.stderr) == (1, True), (megabytes, done.stderr)
        assert os.listdir() == ["big.npy"]
    assert megabytes > 300
    assert infogeo.read("out.h5")["steps_done"] == 1
