"""LDA on generated corpora of Wikipedia's size: rate, memory, and the planted topics that it finds."""

import statistics
from pathlib import Path

import h5py
import numpy as np
from topic_runs import infogeo

DOCUMENTS = 3_800_000
CASES = {
    "a tenth": (DOCUMENTS // 10, 7700),
    "whole": (DOCUMENTS, 7700),
    "whole, V = 100,000": (DOCUMENTS, 100_000),
}


def share_recovered(corpus: Path, model: Path) -> float:
    """Of the planted topics, those with a learned one at a cosine of 0.9 or more."""
    with h5py.File(corpus) as source, h5py.File(model) as learned:
        words, by_rank = source["planted/words"][:], source["planted/probabilities"][:]
        topics = learned["lambda"][:].astype(np.float64)
    planted = np.zeros((len(words), topics.shape[1]))
    np.put_along_axis(planted, words, by_rank[None, :], axis=1)
    planted /= np.linalg.norm(planted, axis=1, keepdims=True)
    topics /= np.linalg.norm(topics, axis=1, keepdims=True)
    return float(((planted @ topics.T).max(axis=1) >= 0.9).mean())


def measure_size(rounds: int, settings: list[str], work: Path) -> None:
    corpora = {name: work / f"corpus{number}.h5" for number, name in enumerate(CASES)}
    for name, (documents, terms) in CASES.items():
        infogeo("corpus", "generate", "-o", corpora[name], "--documents", documents, "--terms", terms)
    rates: dict[str, list[float]] = {name: [] for name in CASES}
    mebibytes, recovered = dict.fromkeys(CASES, 0.0), {name: list[float]() for name in CASES}
    model, peak = work / "model.h5", work / "peak"
    for seed in range(rounds):
        for name, corpus in corpora.items():
            flags = ("--epochs", 1, "--seed", seed, *settings)
            result = infogeo(
                "lda", "train", corpus, "-o", model, *flags, wrapper=("time", "-f%M", "-o", peak)
            )
            rates[name].append(result["documents_per_second"])
            mebibytes[name] = max(mebibytes[name], int(peak.read_text()) / 1024)
            recovered[name].append(share_recovered(corpus, model))
    print("| Corpus | Documents/s | Peak MiB | Planted topics found |\n|---|---|---|---|")
    for name in CASES:
        found = ", ".join(f"{share:.0%}" for share in recovered[name])
        print(f"| {name} | {statistics.median(rates[name]):,.0f} | {mebibytes[name]:.0f} | {found} |")
