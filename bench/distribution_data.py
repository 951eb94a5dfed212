"""The learned metric on a labelled corpus, and the embedding scores on MNIST."""

import os
import subprocess
import time
from pathlib import Path

import numpy as np
from infogeo import embedding, load_corpus
from net_data import idx_path, infogeo, read_idx
from sklearn.decomposition import PCA, LatentDirichletAllocation
from sklearn.manifold import TSNE
from sklearn.random_projection import GaussianRandomProjection


def text(folder: Path, work: Path) -> None:
    train, test, weights = work / "train.h5", work / "test.h5", work / "lambda.h5"
    for corpus in (train, test):
        infogeo(
            "corpus",
            "import",
            folder / f"{corpus.stem}.svmlight.gz",
            "--vocabulary",
            folder / "vocab.txt",
            "-o",
            corpus,
        )
    fit = infogeo("metric", "fit", train, "-o", weights)
    counts, start = load_corpus(train)[0], time.process_time()
    LatentDirichletAllocation(learning_method="online", max_iter=1, random_state=0).partial_fit(counts)
    print(f"The fit takes {fit['iterations']} steps and {fit['process_seconds']:.2f} s.")
    print(f"One pass of scikit-learn's LDA, with its 10 topics, takes {time.process_time() - start:.2f} s.\n")
    print("| Distance | k = 1 | 5 | 25 | Seconds |\n|---|---|---|---|---|")
    choices: dict[str, list[object]] = {
        "tf-idf cosine": ["--metric", "tfidf-cosine"],
        "Fisher-Rao": [],
        "Lebanon's, with lambda": ["--weights", weights],
        "Lebanon's, with 1 / lambda": ["--weights", weights, "--inverse"],
    }
    for name, flags in choices.items():
        runs = [
            infogeo("metric", "classify", train, test, *flags, "--k", k, "--on-error", "nan")
            for k in (1, 5, 25)
        ]
        cells = [f"{100 * run['accuracy']:.1f}%" for run in runs]
        print(f"| {name} | {' | '.join(cells)} | {runs[0]['process_seconds']:.1f} |", flush=True)


def ranking(folder: Path, _: Path) -> None:
    images = read_idx(idx_path(folder, "t10k", "images")).reshape(-1, 784).astype(np.float32)
    methods = {
        "t-SNE": TSNE(random_state=0),
        "PCA": PCA(2, random_state=0),
        "A random projection": GaussianRandomProjection(2, random_state=0),
    }
    embeddings = [method.fit_transform(images) for method in methods.values()]
    print(f"The images' information is {embedding.information(images).mean():.3f}.\n")
    print("| Embedding in 2 dimensions | Gap per point | Information |\n|---|---|---|")
    for name, points, gap in zip(methods, embeddings, embedding.gap(images, *embeddings), strict=True):
        print(f"| {name} | {gap / len(images):.3f} | {embedding.information(points).mean():.3f} |")


def memory(folder: Path, work: Path) -> None:
    images = idx_path(folder, "train", "images")
    np.save(
        work / "pca.npy",
        PCA(2, random_state=0).fit_transform(read_idx(images).reshape(-1, 784).astype(np.float32)),
    )
    print("| Command | Peak memory, MiB | Seconds |\n|---|---|---|")
    for words in (["volume", images], ["information", images], ["gap", images, work / "pca.npy"]):
        flags = ["-o", work / "out.h5", "--overwrite", "--quiet", "--device=cpu", "--threads=1"]
        process = subprocess.Popen(
            ["infogeo", "embedding", *map(str, [*words, *flags])], stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise SystemExit(f"'embedding {words[0]}' failed")
        seconds = usage.ru_utime + usage.ru_stime
        print(f"| `embedding {words[0]}` | {usage.ru_maxrss / 1024:.0f} | {seconds:.0f} |", flush=True)
