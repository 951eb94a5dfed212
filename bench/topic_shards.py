"""LDA with many topics: a rank's memory when they are sharded, and the time of a pass against K."""

import hashlib
import statistics
from pathlib import Path

import h5py
from topic_runs import cpu_seconds, import_part, infogeo


def digest(model: Path) -> str:
    found = hashlib.sha256()
    with h5py.File(model) as file:
        for name in ("state/mass", "state/totals", "alpha", "trace"):
            for first in range(0, len(file[name]), 4096):
                found.update(file[name][first : first + 4096].tobytes())
    return found.hexdigest()


def measure_shards(work: Path) -> None:
    corpus, model, peaks = work / "corpus.h5", work / "model.h5", work / "peaks"
    sampled = work / "sampled.h5"
    shape = ("--documents", 1024, "--terms", 100_000, "--length", 500, "--topics", 200, "--zipf", 1)
    infogeo("corpus", "generate", "-o", corpus, *shape)
    train = ("lda", "train", corpus, "-o", model, "--topics", 4000, "--batch", 512, "--epochs", 1)
    commands = {
        "SVI": (*train, "--doc-iterations", 10),
        "topics infer": ("topics", "infer", model, corpus, "-o", work / "theta.npy", "--doc-iterations", 10),
        "sampler": ("lda", "train", corpus, "-o", sampled, "--topics", 4000, "--sweeps", 16),
    }
    print("| Ranks | SVI, MiB | `topics infer`, MiB | The sampler, MiB | The bits of one rank |")
    print("|---|---|---|---|---|")
    alone: dict[str, float] = {}
    results = []
    for ranks in (1, 2, 4):
        cells = []
        for name, command in commands.items():
            peaks.write_text("")
            infogeo(*command, "--threads", 1, ranks=ranks, wrapper=("time", "-f%M", "-a", "-o", peaks))
            peak = max(map(int, peaks.read_text().split())) / 1024
            cells.append(f"{peak:,.0f} ({peak / alone.setdefault(name, peak):.0%})")
        results.append((digest(model), digest(sampled), (work / "theta.npy").read_bytes()))
        model.unlink()
        sampled.unlink()
        print(
            f"| {ranks} | {' | '.join(cells)} | {'yes' if results[-1] == results[0] else 'NO'} |", flush=True
        )


def time_against_topics(folder: Path, rounds: int, work: Path) -> None:
    import_part(folder, "train", work / "train.h5")
    whole: dict[int, list[float]] = {100: [], 1000: []}
    for _ in range(rounds):
        for topics, times in whole.items():
            before = cpu_seconds()
            flags = ("--topics", topics, "--epochs", 1, "--threads", 1)
            infogeo("lda", "train", work / "train.h5", "-o", work / "model.h5", *flags)
            times.append(cpu_seconds() - before)
    medians = {topics: statistics.median(times) for topics, times in whole.items()}
    print("| K | CPU seconds of a pass, whole process | Over K = 100 |\n|---|---|---|")
    for topics, taken in medians.items():
        print(f"| {topics:,} | {taken:.2f} | {taken / medians[100]:.1f} |")
