"""How good the topics are for their time, beside the samplers that users compare with."""

from pathlib import Path
from typing import Any

import h5py
from figures import save
from matplotlib.figure import Figure
from scipy.sparse import csr_matrix
from topic_peers import Model, coherence, heldout_score, mallet, tomotopy
from topic_runs import cpu_seconds, import_part, infogeo
from topic_size import share_recovered


def parts_of(folder: Path, work: Path) -> list[csr_matrix]:
    return [import_part(folder, part, work / f"{part}.h5") for part in ("train", "observed", "heldout")]


def train(kind: str, corpus: Path, *flags: object) -> tuple[Model, float, Any]:
    """The model, the CPU seconds of the whole process, and its report."""
    output = corpus.with_name("model.h5")
    start = cpu_seconds()
    report = infogeo(kind, "train", corpus, "-o", output, "--threads", 1, *flags)
    seconds = cpu_seconds() - start
    with h5py.File(output) as model:
        return Model(model["lambda"][:], model["alpha"][:]), seconds, report


def race_samplers(folder: Path, topics: int, plot: Path | None, work: Path) -> None:
    counts, *halves = parts_of(folder, work)
    rows: list[tuple[str, str, float, float]] = []

    def ours(name: str, *flags: object) -> None:
        model, seconds, _ = train("lda", work / "train.h5", "--topics", topics, *flags)
        rows.append(
            (
                name,
                f"`{' '.join(map(str, flags))}`" if flags else "defaults",
                seconds,
                heldout_score(model, *halves),
            )
        )

    # The tools take turns, so that a busy spell of the machine falls on all of them.
    is_long = topics <= 100
    ours("infogeo, SVI", "--epochs", 1)
    ours("infogeo, SVI", "--method", "svi")
    for sweeps, theirs, of_tomotopy in (
        (20, 50, 20),
        (40, 0, 0),
        (0, 300, 50),
        (160, 0, 200),
        (600, 1000, 0),
    ):
        if sweeps <= 160 or is_long:
            ours("infogeo, sampler", *(("--sweeps", sweeps) if sweeps else ()))
        for name, peer, budget, most in (
            ("Mallet", mallet, theirs, 300),
            ("tomotopy", tomotopy, of_tomotopy, 50),
        ):
            if budget and (budget <= most or is_long):
                model, seconds = peer(counts, budget, topics)
                rows.append((name, f"{budget:,} sweeps", seconds, heldout_score(model, *halves)))

    usual = next(seconds for name, run, seconds, _ in rows if (name, run) == ("Mallet", "300 sweeps"))
    names = ["infogeo, sampler", "infogeo, SVI", "Mallet", "tomotopy"]
    print(
        f"| K = {topics:,} | Run | CPU seconds | Share of Mallet's 300 sweeps | Score |\n" + "|---" * 5 + "|"
    )
    for name, run, seconds, score in sorted(rows, key=lambda row: names.index(row[0])):
        print(f"| {name} | {run} | {seconds:.1f} | {seconds / usual:.3f} | {score:.3f} |")
    if plot is None:
        return
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for name in names:
        axes.plot(*zip(*(row[2:] for row in rows if row[0] == name), strict=True), "o-", label=name)
    axes.set(
        xscale="log",
        xlabel="CPU seconds",
        ylabel="Held-out nats per word",
        title=f"{folder.name}, K = {topics:,}",
    )
    axes.legend(frameon=False, loc="lower right")
    save(figure, plot)
    print(f"\n![Score against time at K = {topics:,}]({plot.name})")


def judge_defaults(folders: list[Path], work: Path) -> None:
    """The fixed priors and random start are the defaults of release 0.1.0."""
    print("| Corpus | Defaults | Coherence | CPU s | Plain SVI | tomotopy | Coherence | CPU s |")
    print("|---" * 8 + "|")
    for folder in folders:
        counts, *halves = parts_of(folder, work)
        plain = train("lda", work / "train.h5", "--alpha", 0.01, "--eta", 0.01, "--start", "random")[0]
        ours, theirs = (
            f"{heldout_score(model, *halves):.3f} | {coherence(model, counts):.3f} | {seconds:.1f}"
            for model, seconds in (train("lda", work / "train.h5")[:2], tomotopy(counts, 200))
        )
        print(f"| `{folder.name}` | {ours} | {heldout_score(plain, *halves):.3f} | {theirs} |", flush=True)


def judge_hdp(folders: list[Path], work: Path) -> None:
    print("| Corpus | Topics, of at most 300 | Of 600 | Score | LDA's best |\n" + "|---" * 5 + "|")
    for folder in folders:
        _, *halves = parts_of(folder, work)
        (model, _, low), (_, _, high) = (
            train("hdp", work / "train.h5", "--topics", cap) for cap in (300, 600)
        )
        best, topics = max(
            (heldout_score(train("lda", work / "train.h5", "--topics", k)[0], *halves), k)
            for k in (100, 200, 400)
        )
        counts = f"{low['topics_in_use']} | {high['topics_in_use']}"
        print(
            f"| `{folder.name}` | {counts} | {heldout_score(model, *halves):.3f} | {best:.3f}, at {topics} |",
            flush=True,
        )


def find_planted(work: Path) -> None:
    print("| Planted topics | Documents | Model | Method | Found | In use | CPU s |\n" + "|---" * 7 + "|")
    corpus = work / "planted.h5"
    for kind, topics, documents in (("lda", 100, 40_000), ("lda", 100, 380_000), ("hdp", 40, 10_000)):
        infogeo("corpus", "generate", "-o", corpus, "--documents", documents, "--topics", topics, "--seed", 7)
        _, seconds, report = train(kind, corpus)
        found = f"{share_recovered(corpus, work / 'model.h5'):.0%} | {report['topics_in_use']}"
        print(
            f"| {topics} | {documents:,} | {kind.upper()} | {report['method']} | {found} | {seconds:.0f} |",
            flush=True,
        )
