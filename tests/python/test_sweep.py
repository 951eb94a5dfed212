"""topics sweep, and the measures that it shares with topics compare."""

import json
import os
import shutil
import signal
import subprocess
import time
from itertools import combinations
from pathlib import Path

import h5py
import infogeo
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

TOP = Path(__file__).resolve().parents[2]
SMALL = "topics sweep corpus.h5 --topics 3,6 --seeds 3 --sweeps 20 --threads 1 --device cpu"


def start(line, ranks=None, **variables):
    launcher = [TOP / "jobs/mpirun-here.sh", "-n", str(ranks)] if ranks else []
    command = [*launcher, Path(infogeo.__file__).parent / "bin/infogeo", *line.split(), "--json", "--quiet"]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=os.environ | variables
    )


def run(line, status=0, ranks=None, **variables):
    process = start(line, ranks, **variables)
    out, err = process.communicate(timeout=200)
    assert process.returncode == status, err
    return err if status == 2 else json.loads(out)


def save(matrix, path="corpus.h5"):
    rows = csr_array(matrix)
    with h5py.File(path, "w") as file:
        file.attrs.update(format="infogeo-corpus", format_version=1)
        for name in ("indptr", "indices", "data"):
            file[f"counts/{name}"] = getattr(rows, name)
        file["counts"].attrs["shape"] = rows.shape
        file["vocabulary"] = np.array([f"w{v}".encode() for v in range(rows.shape[1])])


def planted(topics, documents=600, terms=400, length=60):
    """Half of every topic is one background, by Zipf's law."""
    random = np.random.default_rng(topics)
    background = 1 / np.arange(1, terms + 1)
    words = (background / background.sum() + random.dirichlet([0.03] * terms, topics)) / 2
    return random.multinomial(length, random.dirichlet([0.2] * topics, documents) @ words), words


def shuffled(matrix):
    rows, words = np.nonzero(matrix)
    counts = matrix[rows, words]
    result = np.zeros_like(matrix)
    np.add.at(
        result, (np.repeat(rows, counts), np.random.default_rng(0).permutation(np.repeat(words, counts))), 1
    )
    return result


def datasets(path):
    found = {}
    with h5py.File(path) as file:
        file.visititems(lambda name, x: found.update({name: x[:].tobytes()}) if hasattr(x, "shape") else None)
    return found


def read_topics(path, group=""):
    with h5py.File(path) as file:
        weights, eta = (file[f"{group}/{name}"][:].astype(float) for name in ("lambda", "eta"))
    tokens = weights.sum(axis=1) - eta.sum()
    return weights / weights.sum(axis=1, keepdims=True), tokens / tokens.sum()


def directions(models):
    """Unit vectors whose products are the similarities, from the manual's definition."""
    background = np.sqrt(np.mean([shares @ words for words, shares in models], axis=0))
    uniform = np.full_like(background, len(background) ** -0.5)
    away = uniform - (uniform @ background) * background
    reach = np.linalg.norm(away)
    for words, _ in models:
        rest = np.sqrt(words) - np.outer(np.sqrt(words) @ background, background)
        rest -= np.outer(np.clip(rest @ away / reach, -reach, reach), away / reach)
        yield rest / np.maximum(np.linalg.norm(rest, axis=1, keepdims=True), 0.1)


@pytest.mark.parametrize("topics", [4, 8])
def test_the_planted_topics_are_chosen_and_stable(topics):
    counts, truth = planted(topics)
    save(counts)
    result = run("topics sweep corpus.h5 -o s --topics 2,4,8,16 --seeds 3 --sweeps 80")
    assert (result["topics"], result["stable_topics"]) == (topics, topics)
    overlap = np.sqrt(read_topics("s/consensus.h5")[0]) @ np.sqrt(truth).T
    assert overlap[linear_sum_assignment(-overlap)].min() > 0.95
    assert Path("s/report.html").stat().st_size > 0
    assert run("topics show s/consensus.h5") and run("info s/consensus.h5")["consensus_of"] == 3


@pytest.mark.parametrize("method", ["--sweeps 60", "--method svi"])
def test_shuffled_tokens_have_no_stable_topics(method):
    save(shuffled(planted(8)[0]))
    assert run(f"topics sweep corpus.h5 -o s --topics 10 --seeds 4 {method}")["stable_topics"] <= 1
    pair = run("topics compare s/runs/k10-run0.h5 s/runs/k10-run1.h5 --test s/test.h5")["stability"][0]
    assert pair["share_matched"] <= 0.1


def test_the_figures_are_those_of_the_runs():
    save(planted(4)[0])
    result = run(f"{SMALL} -o s --topics 10 --choose 10 --sweeps 80")
    files = [f"s/runs/k10-run{number}.h5" for number in range(3)]
    members = [read_topics("s/consensus.h5", f"/members/{number}") for number in range(3)]
    for file, (words, _) in zip(files, members, strict=True):
        assert sorted(map(bytes, words)) == sorted(map(bytes, read_topics(file)[0]))

    pairs = np.array([(a * b).sum(axis=1) for a, b in combinations(directions(members), 2)])
    assert [topic["similarity"] for topic in result["stability"]] == pytest.approx(
        pairs.mean(axis=0), abs=1e-5
    )
    recurrence = (pairs > result["match"]).mean(axis=0)
    assert [topic["recurrence"] for topic in result["stability"]] == pytest.approx(recurrence)
    assert 0 < result["stable_topics"] == (recurrence >= 0.5).sum() < 10

    # Where all versions match, the topic is their mean.
    with h5py.File("s/consensus.h5") as file:
        mean = np.mean([file[f"members/{number}/lambda"] for number in range(3)], axis=0)
        np.testing.assert_allclose(file["lambda"][:][recurrence == 1], mean[recurrence == 1], rtol=1e-5)

    scores = [run(f"topics eval {file} s/test.h5") for file in files]
    values = [score["heldout_log_likelihood"] for score in scores]
    point = result["points"][2]
    assert point["score"] == pytest.approx(np.mean(values))
    assert point["score_error"] > np.std(values, ddof=1) / np.sqrt(3)
    table = np.genfromtxt("s/sweep.csv", delimiter=",", names=True)
    assert {name: table[name][2] for name in point} == pytest.approx(point)

    a, b = directions([read_topics(file) for file in files[:2]])
    pair = run(f"topics compare {files[0]} {files[1]} --test s/test.h5")["stability"][0]
    similarity = a @ b.T
    assert pair["mean_similarity"] == pytest.approx(
        similarity[linear_sum_assignment(-similarity * abs(similarity))].mean(), abs=1e-6
    )


def test_compare_knows_that_seeds_differ_by_luck():
    save(planted(6)[0])
    run(f"{SMALL} -o s --sweeps 80")
    seeds = run("topics compare s/runs/k3-run0.h5 s/runs/k3-run1.h5 --test s/test.h5")
    assert "only in their seed" in seeds["verdict"]
    single = run("topics compare s/runs/k3-run0.h5 s/runs/k6-run1.h5 --test s/test.h5")
    assert "may be luck" in single["verdict"] and not single["covers_seeds"]

    # On copies of one document, only the seeds are left to make an error.
    with h5py.File("s/test.h5") as file:
        first = slice(0, file["counts/indptr"][1])
        row = np.bincount(file["counts/indices"][first], file["counts/data"][first], 400).astype(int)
    halves = [row * (np.arange(400) % 2 == parity) for parity in (0, 1)]
    save([halves[0]] * 4, "seen.h5")
    save([halves[1]] * 4, "unseen.h5")
    files = " ".join(f"s/runs/k{k}-run{number}.h5" for k in (3, 6) for number in range(3))
    pooled = run(f"topics compare {files} --test seen.h5 --heldout unseen.h5")
    scores = np.reshape([model["heldout_log_likelihood"] for model in pooled["models"]], (2, 3))
    errors = scores.std(axis=1, ddof=1) / np.sqrt(3)
    assert [setting["standard_error"] for setting in pooled["settings"]] == pytest.approx(errors)
    assert max(s["difference_standard_error"] for s in pooled["settings"]) == pytest.approx(np.hypot(*errors))


@pytest.mark.parametrize("documents", [600, 6000])  # on the larger, two ranks share the last run
def test_any_ranks_give_the_same_bits(documents):
    save(planted(4, documents)[0])
    line = "topics sweep corpus.h5 --topics 4 --seeds 3 --sweeps 8 --device cpu"
    run(f"{line} -o one --threads 2")
    run(f"{line} -o two --threads 1", ranks=2)
    assert datasets("one/consensus.h5") == datasets("two/consensus.h5")


@pytest.mark.skipif("INFOGEO_EMULATED_MODULE" not in os.environ, reason="needs the emulator")
def test_each_gpu_takes_runs_of_its_own():
    save(planted(2, documents=60, terms=40, length=12)[0])
    line = "topics sweep corpus.h5 --topics 2 --seeds 2 --sweeps 3 --device cuda --threads 1"
    gpus = {"INFOGEO_CUDA_MODULE": os.environ["INFOGEO_EMULATED_MODULE"], "INFOGEO_EMULATOR_DEVICES": "2"}
    assert run(f"{line} -o one", **gpus)["device"] == "cuda"
    run(f"{line} -o two", ranks=2, **gpus)
    assert datasets("one/consensus.h5") == datasets("two/consensus.h5")


def test_a_signal_stops_a_sweep_with_a_checkpoint():
    save(planted(4)[0])
    process = start("topics sweep corpus.h5 -o s --threads 1 --sweeps 100000000 --checkpoint-every 0.1s")
    while not Path("s/runs/k80-run0.h5").exists():
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(signal.SIGUSR1)
    assert not json.loads(process.communicate()[0])["complete"] and process.returncode == 75
    assert run("info s/runs/k80-run0.h5")["stop_reason"] == "signal"


def test_a_stopped_sweep_resumes_to_the_same_bits_and_can_grow():
    save(planted(4)[0])
    line = "topics sweep corpus.h5 --threads 1 --device cpu --sweeps 100"
    run(f"{line} -o whole --topics 3,6 --seeds 3")
    assert not run(f"{line} -o s --topics 6 --seeds 2 --time-limit 0.001s", 75)["complete"]
    assert sorted(map(str, Path("s").rglob("*.*"))) == ["s/runs/k6-run0.h5"]

    line += " --resume"
    run(f"{line} -o s --topics 6 --seeds 2")
    grown = run(f"{line} -o s --topics 6,3 --seeds 3", ranks=2)
    assert datasets("s/consensus.h5") == datasets("whole/consensus.h5")

    def times():
        return {path: path.stat().st_mtime_ns for path in Path("s").rglob("*.h5")}

    before = times()
    assert run(f"{line} -o s --topics 3,6 --seeds 3")["points"] == grown["points"]
    assert times() == before


def test_another_sweep_never_mixes_with_the_first():
    save(planted(4)[0])
    save(planted(5)[0], "other.h5")
    run(f"{SMALL} -o s")
    Path("s/runs/notes.txt").write_text("mine")
    shutil.copytree("s", "before")
    assert "already holds a sweep" in run(f"{SMALL} -o s", 2)
    assert "--alpha" in run(f"{SMALL} -o s --resume --alpha 0.3", 2)
    assert "--seed was 0 and is now 1" in run(f"{SMALL} -o s --resume --seed 1", 2)
    assert "other content" in run(f"{SMALL} -o s --resume".replace("corpus.h5", "other.h5"), 2)
    assert "other numbers of topics" in run("topics sweep other.h5 -o s --resume --topics 5", 2)
    assert "--eta" in run(f"{SMALL} -o s --overwrite --eta 1e-8", 2)
    for path in Path("before").rglob("*.*"):
        assert path.read_bytes() == Path("s", *path.parts[1:]).read_bytes()

    run("topics sweep other.h5 -o s --overwrite --topics 5 --seeds 2 --sweeps 5")
    assert {path.name[:3] for path in Path("s/runs").iterdir()} == {"k5-", "not"}


def test_a_resumed_sweep_reports_on_the_columns_as_they_are_now():
    pages = []
    for groups in ("ab" * 300, "a" * 300 + "b" * 300):
        save(planted(4)[0])
        with h5py.File("corpus.h5", "r+") as file:
            file["document_labels"] = list(groups)
        run(f"{SMALL} -o s --resume --by label")
        pages.append(Path("s/report.html").read_text())
    assert pages[0] != pages[1]


def test_a_folder_without_a_sweep_keeps_its_files():
    save(planted(4)[0])
    Path("test.h5").write_text("mine")
    assert "test.h5 already exists" in run(f"{SMALL} -o . --resume", 2)
    assert sorted(os.listdir()) == ["corpus.h5", "test.h5"] and Path("test.h5").read_text() == "mine"


def test_all_runs_have_the_same_seed_words_and_budget():
    counts, truth = planted(4)
    save(counts)
    lists = [" ".join(f"w{v}" for v in np.argsort(truth.mean(axis=0) - topic)[:3]) for topic in truth]
    Path("a.txt").write_text(f"\n\n{lists[0]}\n")
    Path("b.txt").write_text(f"\n\n{lists[1]}\n")
    line = "topics sweep corpus.h5 --topics 4 --seeds 3 --sweeps 80"
    assert run(f"{line} -o s --seed-words a.txt")["stable_topics"] == 4
    assert np.argmax(np.sqrt(read_topics("s/consensus.h5")[0]) @ np.sqrt(truth[0])) == 2
    for other in ("", "--seed-words b.txt"):
        assert "--seed-words differs" in run(f"{line} -o s --resume {other}", 2)
    assert "a.txt, line 3" in run(f"{line} -o s --overwrite --seed-words a.txt --topics 2", 2)

    run(f"{line} -o t --seed-words b.txt")
    assert not run("topics compare s/runs/k4-run0.h5 t/runs/k4-run1.h5 --test s/test.h5")["covers_seeds"]
    # As if a sweep that replaces the first had been killed after its runs.
    shutil.copytree("t/runs", "s/runs", dirs_exist_ok=True)
    run(f"{line} -o s --resume --seed-words b.txt")
    assert datasets("s/consensus.h5") == datasets("t/consensus.h5")

    line = "topics sweep corpus.h5 -o svi --resume --topics 2 --seeds 2 --method svi"
    run(f"{line} --epochs 40")
    assert "--epochs was 40" in run(f"{line} --topics 3", 2)


def test_copies_of_a_document_are_held_out_together():
    save(np.tile(planted(4, documents=100)[0], (3, 1)))
    run(f"{SMALL} -o s --test-documents 30")
    held_out = infogeo.load_corpus("s/test.h5")[0].toarray()
    assert set(np.unique(held_out, axis=0, return_counts=True)[1]) == {3} and len(held_out) == 30


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--topics 4,x", "not a list"),
        ("--topics 0", "not a list"),
        ("--topics 4000 --seeds 100", "too many"),
        ("--topics 4 --choose 5", "not among"),
        ("--test-documents 600", "only 600"),
        ("--by year", "year"),
        ("--snippets", "--snippets"),
    ],
)
def test_bad_settings_are_refused_before_any_training(flags, message):
    save(planted(4)[0])
    assert message in run(f"topics sweep corpus.h5 -o s {flags}", 2)
    assert not Path("s").exists()
