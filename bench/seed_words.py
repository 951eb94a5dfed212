"""Do seeded topics keep their seeds, and gather their themes? On Blei's Associated Press corpus.

    python bench/seed_words.py AP_FOLDER [--runs 10] [--topics 50] [--unseeded] [name=value ...]

The folder holds ap.dat and vocab.txt. Each name=value goes to 'lda train', as in sweeps=1000.
A theme's words are found without a model: the 20 that most mark the documents with one of its seeds.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import infogeo
import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

THEMES = {
    "large": "stock market dow",
    "middling": "israel palestinian arab",
    "minor": "shuttle nasa astronauts",
    "tiny": "abortion abortions",
    "two themes": "drought aids",
}


def theme_words(has_word: Any, seeds: list[int]) -> set[int]:
    """By the log likelihood ratio of Dunning (1993)."""
    inside = np.ravel(has_word[:, seeds].sum(axis=1)) > 0
    total = np.ravel(has_word.sum(axis=0))
    within = np.ravel(has_word[inside].sum(axis=0))

    def fit(hits: NDArray[Any], trials: int) -> NDArray[Any]:
        return np.asarray(xlogy(hits, hits / trials) + xlogy(trials - hits, 1 - hits / trials))

    ratio = fit(within, inside.sum()) + fit(total - within, (~inside).sum()) - fit(total, len(inside))
    ratio[within < total * inside.mean()] = 0
    ratio[seeds] = 0
    return set(np.argsort(-ratio)[:20])


def measure(topic: NDArray[Any], seeds: list[int], theme: set[int]) -> tuple[bool, int]:
    """Whether all seeds are among the first 10 words, and the theme's words among the next 30."""
    order = np.argsort(-topic)
    others = order[~np.isin(order, seeds)]
    return set(seeds) <= set(order[:10]), len(theme & set(others[:30]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("flags", nargs="*")
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--topics", type=int, default=50)
    parser.add_argument("--unseeded", action="store_true", help="take the topic with most of the seeds")
    options = parser.parse_intermixed_args()
    flags: dict[str, Any] = dict(flag.split("=") for flag in options.flags)
    with tempfile.TemporaryDirectory() as scratch:
        whole, train, test, model, listed = (
            Path(scratch, name) for name in ("ap.h5", "train.h5", "test.h5", "m.h5", "seeds.txt")
        )
        infogeo.run(
            "corpus import", options.folder / "ap.dat", vocabulary=options.folder / "vocab.txt", output=whole
        )
        infogeo.run("corpus split", whole, output=train, test=test)
        counts, vocabulary = infogeo.load_corpus(train)[:2]
        seeds = [[list(vocabulary).index(word) for word in line.split()] for line in THEMES.values()]
        themes = [theme_words(counts > 0, ids) for ids in seeds]
        listed.write_text("\n".join(THEMES.values()))
        if not options.unseeded:
            flags["seed_words"] = listed

        results, scores = [], []
        for seed in range(options.runs):
            infogeo.run(
                "lda train", train, output=model, overwrite=True, topics=options.topics, seed=seed, **flags
            )
            topics = infogeo.read(model)["lambda"]
            chosen = [
                topics[:, ids].sum(axis=1).argmax() if options.unseeded else k for k, ids in enumerate(seeds)
            ]
            results.append([measure(topics[k], seeds[i], themes[i]) for i, k in enumerate(chosen)])
            scores.append(infogeo.run("topics eval", model, test).report["heldout_log_likelihood"])
        shown = infogeo.run("topics show", model).report["topics"]

    for name, k, (kept, gathered) in zip(THEMES, chosen, np.transpose(results, (1, 2, 0)), strict=True):
        print(
            f"{name:10} kept in {kept.sum()} of {options.runs}; gathers {gathered.mean():4.1f} of 20 "
            f"(least {gathered.min()}); last run {shown[k]['share']:.1%} {' '.join(shown[k]['words'])}"
        )
    print(f"held-out score {np.mean(scores):.4f}, standard deviation {np.std(scores):.4f}")


if __name__ == "__main__":
    main()
