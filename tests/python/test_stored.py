"""Files that a release wrote keep their meaning. Never write the folders of tests/stored again.

A new version of a format gets a new folder: run this file in it, and keep the files of that format.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

TOP = Path(__file__).resolve().parents[2]
NETWORK = "net train --features x.npy --labels y.npy --hidden 4 --batch 8 --epochs 2"
# Each file, the job that stopped in it after 3 steps, and what that job learns.
CHECKPOINTS = {
    "lda.h5": ("lda train corpus.h5 --topics 3 --batch 8 --epochs 2", "lambda"),
    "hdp.h5": ("hdp train corpus.h5 --topics 20 --batch 8 --epochs 2", "lambda"),
    "mixture.h5": ("mixture train x.npy --components 2 --batch 8 --epochs 2", "means"),
    "search.h5": ("nes minimize --dim 2 --run 'echo {x0}' --max-evaluations 60", "mean"),
    "kfac.h5": (NETWORK, "layers/0/weights"),
    "prong.h5": (f"{NETWORK} --optimizer prong", "layers/0/weights"),
    "adam.h5": (f"{NETWORK} --optimizer adam", "layers/0/weights"),
    "encoder.h5": ("net pretrain x.npy --hidden 2 --batch 8 --epochs 2", "layers/0/weights"),
    "policy.h5": ("policy train --env cartpole --max-environment-steps 3000", "parameters"),
    "ica.h5": ("ica train x.npy", "unmixing"),
}
OTHERS = [
    "corpus generate -o corpus.h5 --documents 40 --terms 30 --length 12 --topics 3",
    "spd generate -o result.h5 --count 12 --classes 2",
    "manifold classify result.h5 result.h5:/labels --on spd --save-model classifier.h5",
    "manifold index result.h5 --on spd --tables 1 --bucket 4 -o index.h5",
]
# Each command that reads stored files, by the name under which its answer is kept.
READINGS = {
    "lda": "topics infer lda.h5 corpus.h5 --inference mean-field",
    "hdp": "topics infer hdp.h5 corpus.h5 --inference mean-field",
    "mixture": "mixture predict mixture.h5 x.npy",
    "journal": "nes export search.h5",
    "network": "net predict prong.h5 x.npy",
    "encoder": "net predict encoder.h5 x.npy",
    "policy": "policy act policy.h5 x.npy",
    "ica": "ica separate ica.h5 x.npy",
    "classifier": "manifold predict classifier.h5 result.h5",
    "index": "manifold search index.h5 result.h5 --k 2",
    "result": "spd log result.h5",
}
IMPORT = "corpus import lines.txt --tokens spaces"


def run(line, status=0):
    done = subprocess.run(
        [sys.executable, "-m", "infogeo", *shlex.split(line)], capture_output=True, text=True, check=False
    )
    assert done.returncode == status, done.stderr
    return done.stderr


def read(path, dataset):
    with h5py.File(path) as file:
        return file[dataset][()]


def answer(line):
    run(f"{line} -o answer.h5")
    values = read("answer.h5", "result")
    Path("answer.h5").unlink()
    return values


def write_lines():
    """The spaces make it long enough to stop in, and leave the checkpoint small."""
    Path("lines.txt").write_text("".join(f"a{k % 11} b{k % 7}{' ' * 20000}\n" for k in range(400)))


def write_unfinished_import():
    write_lines()
    run(f"{IMPORT} -o import.h5 --threads 1 --time-limit 0.01s", status=75)
    Path("lines.txt").unlink()


def write_files():
    write_unfinished_import()
    x = np.random.default_rng(0).laplace(size=(40, 4))
    np.save("x.npy", x)
    np.save("y.npy", (x[:, 0] > 0).astype(int))
    for line in OTHERS:
        run(line)
    for name, (line, _) in CHECKPOINTS.items():
        run(f"{line} --steps 3 -o {name}")
    run("net fisher kfac.h5 x.npy -o fisher.h5")
    np.savez_compressed("answers.npz", **{name: answer(line) for name, line in READINGS.items()})


def versions_of(name):
    return sorted(path.parent.name for path in (TOP / "tests/stored").glob(f"*/{name}"))


@pytest.fixture(params=versions_of("answers.npz"))
def stored(request, tmp_path):
    shutil.copytree(TOP / "tests/stored" / request.param, tmp_path, dirs_exist_ok=True)


def test_each_format_has_a_file_and_a_place_in_the_manual():
    sources = "".join(path.read_text() for path in (TOP / "engine").rglob("*.?pp"))
    declared = {
        (name, int(version)) for name, version in re.findall(r'\{"(infogeo-[a-z-]+)", (\d+),', sources)
    }
    kept = set()
    for path in (TOP / "tests/stored").glob("*/*.h5"):
        with h5py.File(path) as file:
            kept.add((np.array(file.attrs["format"]).astype(str).item(), int(file.attrs["format_version"])))
    assert {name for name, _ in declared} == {name for name, _ in kept}
    assert declared <= kept
    manual = (TOP / "docs/files.md").read_text()
    assert [name for name, version in declared if f"`{name}`, version {version}" not in manual] == []


def test_files_open_with_their_checksums(stored):
    for path in Path().glob("*.h5"):
        run(f"info {path}")


@pytest.mark.parametrize("name", READINGS)
def test_files_give_the_answers_that_they_gave(stored, name):
    assert_allclose(answer(READINGS[name]), np.load("answers.npz")[name], atol=1e-4)


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_a_checkpoint_needs_only_its_inputs_to_go_on(stored, name):
    line, learnt = CHECKPOINTS[name]
    early, trace = read(name, learnt), read(name, "trace")
    shutil.copytree(".", "with flags")
    run(f"{line} -o 'with flags/{name}' --resume")
    run(re.sub(r" --(?!features|labels).*", "", line) + f" -o {name} --resume")
    assert_array_equal(read(name, learnt), read(f"with flags/{name}", learnt))
    assert_array_equal(read(name, "trace")[: len(trace)], trace)
    assert len(read(name, "trace")) > len(trace)
    assert not np.array_equal(read(name, learnt), early)


def test_a_search_goes_on_downhill_from_where_it_was(stored):
    early = read("search.h5", "best_x")[0]
    run("nes minimize -o search.h5 --resume")
    assert read("search.h5", "best_x")[0] < early - 10


def test_a_mixture_keeps_its_prior_and_its_rows(stored):
    prior = read("mixture.h5", "state/prior")
    run("mixture train x.npy -o mixture.h5 --resume --epochs 100")
    assert_array_equal(read("mixture.h5", "state/prior"), prior)
    centre = read("mixture.h5", "weights") @ read("mixture.h5", "means")
    assert_allclose(centre, np.load("x.npy").mean(axis=0), atol=0.1)


# A new mixture or search starts otherwise than those of version 1.
@pytest.mark.parametrize("name", sorted(CHECKPOINTS.keys() - {"mixture.h5", "search.h5"}))
def test_a_checkpoint_ends_where_a_straight_run_does(stored, name):
    line, learnt = CHECKPOINTS[name]
    early, trace = read(name, learnt), read(name, "trace")
    run(f"{line} -o {name} --resume")
    fixed_priors = "--learn-alpha=false --learn-eta=false" if name == "lda.h5" else ""
    run(f"{line} -o straight.h5 {fixed_priors}")
    resumed, straight = read(name, learnt), read("straight.h5", learnt)
    assert_array_equal(read(name, "trace")[: len(trace)], trace)
    # Another SIMD level may have written it, so the bits can differ.
    assert np.abs(resumed - straight).max() < 0.01 * np.abs(early - straight).max()


@pytest.mark.parametrize("stored", versions_of("import.h5.partial"), indirect=True)
def test_an_unfinished_import_ends_where_a_straight_one_does(stored):
    write_lines()
    kept = re.search(
        r"resuming import.h5.partial after (\d+) documents", run(f"{IMPORT} -o import.h5 --resume")
    )
    assert 0 < int(kept[1]) < 400
    run(f"{IMPORT} -o straight.h5")
    for dataset in ("counts/indptr", "counts/indices", "counts/data", "vocabulary"):
        assert_array_equal(read("import.h5", dataset), read("straight.h5", dataset))


if __name__ == "__main__":
    write_files()
