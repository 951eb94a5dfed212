"""What a sweep gives: its time beside Mallet's, its consensus beside its runs, and its verdicts."""

import statistics
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import mmwrite
from scipy.sparse import csr_matrix
from topic_peers import mallet
from topic_runs import cpu_seconds, import_part, infogeo

GRID = "10,20,40,80"
SEEDS = 5


def sweep(corpus: Path, folder: Path, *flags: object) -> Any:
    return infogeo("topics", "sweep", corpus, "-o", folder, "--threads", 1, *flags)


def shuffle_tokens(counts: csr_matrix, corpus: Path) -> None:
    entries = counts.tocoo()
    rows, words = (np.repeat(index, entries.data.astype(int)) for index in (entries.row, entries.col))
    np.random.default_rng(0).shuffle(words)
    matrix = corpus.with_suffix(".mtx")
    mmwrite(matrix, csr_matrix((np.ones_like(words), (rows, words)), counts.shape))
    infogeo("corpus", "import", matrix, "-o", corpus)


def judge_sweep(folder: Path, work: Path) -> None:
    corpus = work / "corpus.h5"
    counts = import_part(folder, "train", corpus)
    start = cpu_seconds()
    first = sweep(corpus, work / "a", "--topics", GRID, "--seeds", SEEDS)
    seconds = cpu_seconds() - start
    print(f"{folder.name}\n\n| Work | CPU seconds |\n|---|---|")
    print(f"| A sweep of K = {GRID} with {SEEDS} seeds, and its report | {seconds:.0f} |")
    for topics in (20, 40):
        print(f"| One run of Mallet at K = {topics}, 1,000 sweeps | {mallet(counts, 1000, topics)[1]:.0f} |")

    topics = first["topics"]
    sweep(corpus, work / "b", "--topics", topics, "--seeds", SEEDS, "--seed", 1)
    runs = [work / f"a/runs/k{topics}-run{number}.h5" for number in range(SEEDS)]
    pooled = [work / "a/consensus.h5", work / "b/consensus.h5"]
    print(f"\n| At the chosen K = {topics} | Score | Coherence | Similarity of two | Topics matched |")
    print("|---|---|---|---|---|")
    for name, models in (("A single run", runs), ("The consensus", pooled)):
        result = infogeo("topics", "compare", *models, "--test", work / "a/test.h5", "--reference", corpus)
        own = result["models"][: SEEDS if models is runs else 1]
        score, coherence = (
            statistics.mean(m[key] for m in own) for key in ("heldout_log_likelihood", "coherence")
        )
        alike, matched = (
            statistics.mean(pair[key] for pair in result["stability"])
            for key in ("mean_similarity", "share_matched")
        )
        print(f"| {name} | {score:.3f} | {coherence:.3f} | {alike:.2f} | {matched:.0%} |")

    shuffle_tokens(counts, work / "shuffled.h5")
    chance = sweep(work / "shuffled.h5", work / "c", "--topics", 20, "--seeds", SEEDS)
    print(f"\n{first['stable_topics']} of those {topics} topics are stable. ", end="")
    print(f"With the corpus's tokens shuffled, {chance['stable_topics']} of 20 are.")


def judge_planted_sweeps(work: Path) -> None:
    print("| Planted K | Documents | Tokens in each | Terms | Zipf's exponent | Chosen K | Stable |")
    print("|---|---|---|---|---|---|---|")
    for seed, (topics, documents, length, terms, zipf) in enumerate(
        [
            (4, 300, 50, 200, 1.2),
            (8, 1500, 30, 500, 0.8),
            (8, 5000, 12, 2000, 1.0),
            (16, 2000, 80, 2000, 1.2),
            (32, 3000, 60, 3000, 1.0),
        ]
    ):
        corpus = work / "planted.h5"
        shape = ("--documents", documents, "--length", length, "--terms", terms, "--zipf", zipf)
        infogeo("corpus", "generate", "-o", corpus, "--topics", topics, "--seed", seed, *shape)
        result = sweep(
            corpus, work / "p", "--topics", f"{topics // 4},{topics // 2},{topics},{2 * topics},{4 * topics}"
        )
        found = f"{result['topics']} | {result['stable_topics']}"
        print(f"| {topics} | {documents:,} | {length} | {terms:,} | {zipf} | {found} |", flush=True)
