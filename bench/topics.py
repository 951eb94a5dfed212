"""Topic models beside their peers, on two cores, and at Wikipedia's size. Prints Markdown tables."""

import argparse
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import h5py
from scipy.sparse import csr_matrix
from topic_peers import PEERS, Model, gensim_hdp, heldout_score
from topic_quality import find_planted, judge_defaults, judge_hdp, parts_of, race_samplers
from topic_runs import MPIRUN, import_part, infogeo, process_seconds
from topic_shards import measure_shards, time_against_topics
from topic_size import measure_size
from topic_study import judge_planted_sweeps, judge_sweep

OURS = "infogeo, whole process"


def compare(
    folder: Path,
    command: Sequence[object],
    peers: Mapping[str, Callable[[csr_matrix], tuple[Model, float]]],
    rounds: int,
    work: Path,
) -> None:
    train, observed, heldout = parts_of(folder, work)
    seconds: dict[str, list[float]] = {name: [] for name in (OURS, *peers)}
    models = {}
    # The tools take turns, so that a busy spell of the machine falls on all of them.
    for _ in range(rounds):
        for name, peer in peers.items():
            seconds[OURS].append(process_seconds(*command, work / "train.h5", "-o", work / "model.h5"))
            models[name], taken = peer(train)
            seconds[name].append(taken)
    with h5py.File(work / "model.h5") as model:
        models[OURS] = Model(model["lambda"][:], model["alpha"][:])

    medians = {name: statistics.median(times) for name, times in seconds.items()}
    fastest_peer = min(medians[name] for name in peers)
    print(f"`{folder.name}`, by `{' '.join(map(str, command))}`:")
    print("\n| Tool | Seconds | Times the fastest peer | Held-out score |\n|---|---|---|---|")
    for name, taken in medians.items():
        score = heldout_score(models[name], observed, heldout)
        print(f"| {name} | {taken:.2f} | {fastest_peer / taken:.1f} | {score:.3f} |", flush=True)


def scale(folder: Path, rounds: int, work: Path) -> None:
    import_part(folder, "train", work / "train.h5")

    def rate(name: str, threads: int = 1, ranks: int = 1) -> float:
        flags = ("--batch", 4096, "--epochs", 10, "--threads", threads)
        result = infogeo("lda", "train", work / "train.h5", "-o", work / name, *flags, ranks=ranks)
        return float(result["documents_per_second"])

    def side_by_side() -> float:
        with ThreadPoolExecutor(2) as pool:
            return sum(pool.map(rate, ("a.h5", "b.h5")))

    shares: dict[str, list[float]] = {"2 threads": [], "2 ranks": []}
    before = side_by_side()
    for _ in range(rounds):
        rates = rate("a.h5", threads=2), rate("a.h5", ranks=2)
        after = side_by_side()
        for found, values in zip(rates, shares.values(), strict=True):
            values.append(200 * found / (before + after))
        before = after
    print(f"\n{folder.name}, batch 4,096, ten passes\n")
    print("| Run | Share of two runs side by side | Range |\n|---|---|---|")
    for name, values in shares.items():
        print(f"| {name} | {statistics.median(values):.0f}% | {min(values):.0f} to {max(values):.0f}% |")


def model_table(folder: Path, work: Path) -> None:
    for part, name in (("train", "train"), ("observed", "test"), ("heldout", "heldout")):
        import_part(folder, part, work / f"{name}.h5")
    subprocess.run([MPIRUN.with_name("topic-table.sh"), work], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    on_folders = ("peers", "hdp", "samplers", "defaults", "count", "table", "scaling", "growth", "sweep")
    generated = ("planted", "planted-sweeps", "size", "shards")
    parser.add_argument("measure", choices=on_folders + generated)
    parser.add_argument(
        "folders", type=Path, nargs="*", help="each has vocab.txt and NAME.{train,observed,heldout}.ldac[.xz]"
    )
    parser.add_argument("--passes", type=int, default=1, help="for peers and hdp (default: 1)")
    parser.add_argument("--topics", type=int, default=100, help="for samplers (default: 100)")
    parser.add_argument("--plot", type=Path, help="for samplers: where to draw score against time")
    parser.add_argument("--rounds", type=int, default=3, help="timings to take the median of (default: 3)")
    parser.add_argument("--flags", default="", help="for size: further flags of lda train, as one word")
    arguments = parser.parse_args()
    measure, folders, passes, rounds = (
        arguments.measure,
        arguments.folders,
        arguments.passes,
        arguments.rounds,
    )
    if bool(folders) == (measure in generated):
        parser.error(f"{', '.join(generated)} generate their corpora, and every other measure needs a folder")
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        if measure == "defaults":
            judge_defaults(folders, work)
        elif measure == "count":
            judge_hdp(folders, work)
        elif measure == "planted":
            find_planted(work)
        elif measure == "planted-sweeps":
            judge_planted_sweeps(work)
        elif measure == "size":
            measure_size(rounds, arguments.flags.split(), work)
        elif measure == "shards":
            measure_shards(work)
        for folder in folders:
            if measure == "peers":
                peers = {key: partial(peer, passes=passes) for key, peer in PEERS.items()}
                compare(folder, ("lda", "train", "--epochs", passes), peers, rounds, work)
            elif measure == "hdp":
                hdp = ("hdp", "train", "--epochs", passes)
                compare(folder, hdp, {"gensim": partial(gensim_hdp, passes=passes)}, rounds, work)
            elif measure == "samplers":
                race_samplers(folder, arguments.topics, arguments.plot, work)
            elif measure == "table":
                model_table(folder, work)
            elif measure == "scaling":
                scale(folder, rounds, work)
            elif measure == "sweep":
                judge_sweep(folder, work)
            elif measure == "growth":
                time_against_topics(folder, rounds, work)


if __name__ == "__main__":
    main()
