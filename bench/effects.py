"""How often the intervals of `topics effects` cover planted effects, with a model trained on each corpus.

python bench/effects.py PROGRAM [--corpora 200] [SETTING ...]
"""

import argparse
import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

Array = NDArray[Any]
FEW = 10  # documents in the small group


@dataclass(frozen=True)
class Setting:
    topics: int
    terms: int
    documents: int
    share: float  # of the documents, in the second group
    lengths: tuple[int, int]  # mean tokens, in each group
    concentration: float  # the sum of a document's Dirichlet
    eta: float  # of a topic's Dirichlet
    background: float = 0  # the part of every topic that all share
    seeds: int = 1


SETTINGS = {
    "distinct": Setting(5, 300, 400, 0.5, (60, 60), 2, 0.05),
    "unequal": Setting(5, 500, 300, 0.25, (30, 150), 2.5, 0.1, 0.3),
    "overlapping": Setting(4, 200, 300, 0.5, (40, 40), 2, 0.5),
    "ten": Setting(10, 1000, 500, 0.3, (40, 80), 3, 0.1),
    "consensus": Setting(4, 200, 300, 0.3, (30, 60), 2, 0.2, seeds=3),
}


def simulate(setting: Setting, random: np.random.Generator) -> tuple[Array, Array, dict[str, Array], Array]:
    """Topics, counts, columns, and the true effects of each column on each topic."""
    size, documents = setting.topics, setting.documents
    topics = (1 - setting.background) * random.dirichlet(np.full(setting.terms, setting.eta), size)
    topics += setting.background * random.dirichlet(np.ones(setting.terms))
    truth = np.zeros((3, size))
    truth[0, :2] = truth[1, 2:4] = 0.6 / size, -0.6 / size
    group = (np.arange(documents) < setting.share * documents).astype(int)
    # Each group has the same numbers, so neither column confounds the other.
    number = np.concatenate([np.linspace(0, 1, np.sum(group == value)) for value in (1, 0)])
    means = 1 / size + np.outer(group - 0.5, truth[0]) + np.outer(number - 0.5, truth[1])
    proportions = np.array([random.dirichlet(setting.concentration * mean) for mean in means])
    counts = random.multinomial(random.poisson(np.array(setting.lengths)[group]), proportions @ topics)
    few = (random.permutation(documents) < FEW).astype(int)
    return topics, counts, {"group": group, "number": number, "few": few}, truth


def run(program: str, line: str) -> Any:
    command = [program, *line.split(), "--threads", "1", "--json", "--quiet"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def save_corpus(program: str, work: Path, counts: Array, columns: dict[str, Array]) -> None:
    lines = [[f"{word}:{row[word]}" for word in np.flatnonzero(row)] for row in counts]
    (work / "c.ldac").write_text("".join(f"{len(line)} {' '.join(line)}\n" for line in lines))
    (work / "v.txt").write_text("".join(f"w{word}\n" for word in range(counts.shape[1])))
    run(program, f"corpus import {work}/c.ldac --vocabulary {work}/v.txt -o {work}/c.h5")
    with h5py.File(work / "c.h5", "r+") as corpus:
        corpus["column_names"] = list(columns)
        for place, values in enumerate(columns.values()):
            corpus[f"columns/{place}"] = [str(value) for value in values]


def trial(program: str, setting: Setting, seed: int, work: Path) -> Array:
    """Truth, estimate, lower and upper, for each column and planted topic."""
    topics, counts, columns, truth = simulate(setting, np.random.default_rng([seed, setting.terms]))
    save_corpus(program, work, counts, columns)
    model = work / "sweep/consensus.h5" if setting.seeds > 1 else work / "m.h5"
    train = f"lda train -o {model}"
    if setting.seeds > 1:
        train = f"topics sweep --seeds {setting.seeds} -o {model.parent}"
    run(program, f"{train} {work}/c.h5 --topics {setting.topics}")
    with h5py.File(model) as file:
        found = file["lambda"][:] / file["lambda"][:].sum(axis=1, keepdims=True)
    matches = linear_sum_assignment(-np.sqrt(topics) @ np.sqrt(found).T)[1]
    intervals = []
    for name in columns:
        rows = run(program, f"topics effects {model} {work}/c.h5 --by {name}")["effects"]
        intervals.append([[rows[k][part] for part in ("estimate", "lower", "upper")] for k in matches])
    return np.concatenate([truth[None], np.moveaxis(np.array(intervals), 2, 0)])


def describe(trials: Array) -> str:
    truth, estimate, lower, upper = np.moveaxis(trials, 1, 0)
    covered = (lower <= truth) & (truth <= upper)
    planted = truth != 0
    cells = [covered[:, c][chosen[:, c]].mean() for c in (0, 1) for chosen in (planted, ~planted)]
    cells += [covered[:, 2].mean(), (estimate[planted] / truth[planted]).mean()]
    return " | ".join(f"{100 * cell:.1f}%" for cell in cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("settings", nargs="*", default=list(SETTINGS))
    parser.add_argument("--corpora", type=int, default=200)
    arguments = parser.parse_args()
    print(f"| Setting | Difference | None | Slope | None | None, in {FEW} documents | Estimate / truth |")
    for name in arguments.settings:
        trials = []
        for seed in range(arguments.corpora):
            with tempfile.TemporaryDirectory() as work:
                trials.append(trial(arguments.program, SETTINGS[name], seed, Path(work)))
        print(f"| {name} | {describe(np.array(trials))} |", flush=True)


if __name__ == "__main__":
    main()
