"""Other tools' topic models on one thread, and a scorer in float64 that judges every tool alike.

Each peer returns its model and the seconds that training took, with its input already in memory.
Vowpal Wabbit parses its input file as it trains, and Mallet's time is that of its training process.
The samplers learn their priors, as their users have them do, and their seconds are CPU time.
"""

import gzip
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from gensim.matutils import Sparse2Corpus
from gensim.models import HdpModel, LdaModel
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.decomposition import LatentDirichletAllocation
from tomotopy import LDAModel
from topic_runs import cpu_seconds
from vowpalwabbit import Workspace

# The settings of Hoffman, Blei, Wang and Paisley (2013).
TOPICS, BATCH, KAPPA, TAU, ALPHA, ETA = 100, 500, 0.9, 1.0, 0.01, 0.01


class Model(NamedTuple):
    topics: NDArray[np.float64]  # (K, V)
    alpha: NDArray[np.float64] = np.full(TOPICS, ALPHA)


class Peer(Protocol):
    def __call__(self, counts: csr_matrix, passes: int) -> tuple[Model, float]: ...


def scikit_learn(counts: csr_matrix, passes: int) -> tuple[Model, float]:
    model = LatentDirichletAllocation(
        TOPICS,
        doc_topic_prior=ALPHA,
        topic_word_prior=ETA,
        learning_decay=KAPPA,
        learning_offset=TAU,
        batch_size=BATCH,
        total_samples=counts.shape[0],
        random_state=1,
    )
    start = time.perf_counter()
    for _ in range(passes):
        model.partial_fit(counts)  # fit would spend another pass on its bound
    return Model(model.components_), time.perf_counter() - start


def gensim(counts: csr_matrix, passes: int) -> tuple[Model, float]:
    documents = list(Sparse2Corpus(counts, documents_columns=False))
    names = {word: str(word) for word in range(counts.shape[1])}
    start = time.perf_counter()
    model = LdaModel(
        documents,
        TOPICS,
        names,
        chunksize=BATCH,
        passes=passes,
        alpha=ALPHA,
        eta=ETA,
        decay=KAPPA,
        offset=TAU + 1,  # it counts steps from 0
        eval_every=None,
        random_state=1,
    )
    return Model(model.state.get_lambda()), time.perf_counter() - start


def vowpal_wabbit(counts: csr_matrix, passes: int) -> tuple[Model, float]:
    documents, terms = counts.shape
    with tempfile.TemporaryDirectory() as folder:
        data, model = Path(folder, "data"), Path(folder, "model")
        lines = (
            " ".join(f"{w}:{c:.0f}" for w, c in zip(row.indices, row.data, strict=True)) for row in counts
        )
        data.write_text("".join(f"| {line}\n" for line in lines) * passes)
        flags = (
            f"--lda {TOPICS} --lda_alpha {ALPHA} --lda_rho {ETA} --lda_D {documents} --lda_epsilon 0.001 "
            f"--minibatch {BATCH} --power_t {KAPPA} --initial_t {TAU} -l 1 -b {(terms - 1).bit_length()} "
            f"--example_queue_limit {2 * BATCH + 24} --random_seed 1 --quiet"
        )
        start = time.perf_counter()
        workspace = Workspace(arg_list=[*flags.split(), "-d", str(data), "--readable_model", str(model)])
        seconds = time.perf_counter() - start
        workspace.finish()
        rows = [
            fields[1:]
            for fields in map(str.split, model.read_text().splitlines())
            if len(fields) == TOPICS + 1
        ]
    return Model(np.array(rows[:terms], dtype=np.float64).T), seconds


PEERS: dict[str, Peer] = {"Vowpal Wabbit": vowpal_wabbit, "scikit-learn": scikit_learn, "gensim": gensim}


def gensim_hdp(counts: csr_matrix, passes: int) -> tuple[Model, float]:
    documents = list(Sparse2Corpus(counts, documents_columns=False))
    names = {word: str(word) for word in range(counts.shape[1])}
    chunks = passes * -(-len(documents) // BATCH)
    start = time.perf_counter()
    model = HdpModel(
        documents, names, chunks, chunksize=BATCH, kappa=KAPPA, tau=TAU, T=300, K=20, eta=ETA, random_state=1
    )
    seconds = time.perf_counter() - start
    model.update_expectations()
    return Model(model.m_lambda + ETA, np.maximum(model.hdp_to_lda()[0], 1e-12)), seconds


def mallet(counts: csr_matrix, sweeps: int, topics: int = TOPICS) -> tuple[Model, float]:
    program = shutil.which("mallet")
    if program is None:
        raise SystemExit("Mallet is not on the PATH. The conda-forge package 'mallet' has it.")
    with tempfile.TemporaryDirectory() as folder:

        def run(line: str) -> None:
            # Other collectors would add the time of their idle threads.
            command = ["env", "JAVA_TOOL_OPTIONS=-XX:+UseSerialGC", program, *line.split()]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)

        with Path(folder, "text").open("w") as lines:
            for number, row in enumerate(counts):
                print(number, "x", *np.repeat(row.indices, row.data.astype(int)), file=lines)
        run("import-file --input text --output data --keep-sequence --token-regex [0-9]+")
        start = cpu_seconds()
        run(
            f"train-topics --input data --num-topics {topics} --num-iterations {sweeps} --num-threads 1 "
            "--optimize-interval 10 --optimize-burn-in 20 --random-seed 1 --show-topics-interval 0 "
            "--word-topic-counts-file weights --output-state state.gz"
        )
        seconds = cpu_seconds() - start
        with gzip.open(Path(folder, "state.gz"), "rt") as state:
            _, alpha, eta = (state.readline().partition(":")[2].split() for _ in range(3))
        weights = np.full((topics, counts.shape[1]), float(eta[0]))
        for _, word, *pairs in map(str.split, Path(folder, "weights").read_text().splitlines()):
            for topic, count in (pair.split(":") for pair in pairs):
                weights[int(topic), int(word)] += int(count)
    return Model(weights, np.array(alpha, dtype=np.float64)), seconds


def tomotopy(counts: csr_matrix, sweeps: int, topics: int = TOPICS) -> tuple[Model, float]:
    model = LDAModel(k=topics, eta=ETA, seed=1)
    for row in counts[counts.getnnz(axis=1) > 0]:
        model.add_doc([str(word) for word in np.repeat(row.indices, row.data.astype(int))])
    start = cpu_seconds()
    model.train(sweeps, workers=1)
    seconds = cpu_seconds() - start
    weights = np.full((topics, counts.shape[1]), ETA)
    used = [int(word) for word in model.used_vocabs]
    weights[:, used] = [model.get_topic_word_dist(k, normalize=False) for k in range(topics)]
    return Model(weights, np.array(model.alpha, dtype=np.float64)), seconds


def heldout_score(model: Model, observed: csr_matrix, heldout: csr_matrix) -> float:
    """Nats per held-out word, with proportions from ten collapsed sweeps over the observed half."""
    topics, alpha = model
    beta = np.ascontiguousarray(topics.astype(np.float64).T / topics.sum(axis=1, dtype=np.float64))
    total = 0.0
    for seen, unseen in zip(observed, heldout, strict=True):
        gamma, shares = alpha.astype(np.float64), np.zeros((seen.nnz, len(alpha)))
        for _ in range(10):
            for word, count, share in zip(seen.indices, seen.data, shares, strict=True):
                now = np.maximum(gamma - share, alpha) * beta[word]
                now /= now.sum() + 1e-300
                gamma += count * (now - share)
                share[:] = now
        total += unseen.data @ np.log(beta[unseen.indices] @ gamma / gamma.sum())
    return float(total / heldout.data.sum())


def coherence(model: Model, counts: csr_matrix) -> float:
    """The mean NPMI of the pairs of each topic's ten most probable words, as `topics compare` has it."""
    present = (counts[counts.getnnz(axis=1) > 0] > 0).astype(np.float64).tocsc()
    pairs = np.triu_indices(10, 1)
    means = []
    for topic in model.topics:
        columns = present[:, np.argsort(-topic)[:10]]
        logs = np.log((columns.T @ columns).toarray() / present.shape[0] + 1e-300)
        npmi = np.add.outer(logs.diagonal(), logs.diagonal()) / logs - 1
        means.append(np.where(logs < -600, -1, npmi)[pairs].mean())
    return float(np.mean(means))
