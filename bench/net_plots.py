"""How the optimisers learn, and what whitening does to the Fisher matrix (after Desjardins et al., 2015)."""

from pathlib import Path

import h5py
import numpy as np
from figures import save
from matplotlib.figure import Figure
from net_data import data_flags, idx_path, infogeo, read_idx
from numpy.typing import NDArray

OPTIMIZERS = ("kfac", "prong", "hessian-free", "krylov", "natural-cg", "sgd", "rmsprop", "adam")


def learning_curves(folder: Path, work: Path, plot: Path) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    by_updates, by_time = figure.subplots(1, 2, sharey=True)
    print("| Optimiser | Epochs | Updates | Seconds | Test accuracy |\n|---|---|---|---|---|")
    for name in (*OPTIMIZERS, "sgd --batch-norm"):
        report = infogeo(
            "net",
            "train",
            *data_flags(folder),
            "--optimizer",
            *name.split(),
            "-o",
            work / "net.h5",
            "--overwrite",
        )
        with h5py.File(work / "net.h5") as file:
            trace, seconds = file["trace"][:], file["trace_seconds"][:]
        errors = 100 * trace[:, 4].reshape(-1, 4).mean(axis=1)  # by quarters of an epoch
        by_updates.plot(trace[3::4, 0], errors, label=name)
        by_time.plot(seconds[3::4], errors)
        cells = (
            name,
            report["epochs"],
            f"{report['steps']:,}",
            f"{report['seconds']:.1f}",
            f"{report['test_accuracy']:.2%}",
        )
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    by_updates.set(xscale="log", yscale="log", ylim=(0.02, 50), xlabel="Updates", ylabel="Training error (%)")
    by_time.set(xlabel="Seconds on one thread")
    figure.legend(loc="outside right upper")
    save(figure, plot)


def middle_block(network: Path, examples: Path, whitened: bool) -> NDArray[np.float64]:
    """The exact Fisher of the middle layer's weights W, or of V, where W = V T."""
    output = network.with_name("blocks.h5")
    infogeo(
        "net",
        "fisher",
        network,
        examples,
        "--form=blocks",
        "--precision=f64",
        "--no-spectra",
        "-o",
        output,
        "--overwrite",
    )
    with h5py.File(output) as blocks, h5py.File(network) as file:
        block: NDArray[np.float64] = blocks["layers/1/block"][:]
        if not whitened:
            return block
        outputs, inputs = file["layers/1/weights"].shape
        whitener = file["state/whiteners"][: (inputs + 1) ** 2].reshape(inputs + 1, inputs + 1)
    change: NDArray[np.float64] = np.kron(np.eye(outputs), whitener).astype(np.float64)
    return change @ block @ change.T


def conditioning(folder: Path, work: Path, plot: Path) -> None:
    images = read_idx(idx_path(folder, "train", "images")).reshape(-1, 7, 4, 7, 4).mean(axis=(2, 4))
    np.save(work / "small.npy", images)
    np.save(work / "some.npy", images[:2000])
    network = work / "net.h5"
    job = ["net", "train", "--images", work / "small.npy", "--labels", idx_path(folder, "train", "labels")]
    job += ["--hidden=16,16", "--activation=tanh", "-o", network]

    figure = Figure(figsize=(10, 3.3), layout="constrained")
    before, after, curves = figure.subplots(1, 3, width_ratios=(1, 1, 1.4))
    steps = (1, 10, 30, 100, 300, 1000, 2000, 4000)
    print(
        "| Optimiser | " + " | ".join(f"Step {step:,}" for step in steps) + " |\n|---|" + "---|" * len(steps)
    )
    for name in ("sgd", "rmsprop", "prong"):
        network.unlink(missing_ok=True)
        conditions = []
        for step in steps:
            infogeo(*job, "--optimizer", name, "--steps", step, "--resume")
            block = middle_block(network, work / "some.npy", name == "prong")
            conditions.append(np.linalg.cond(block))
            if step > 1:
                continue
            if name == "sgd":
                first = conditions[0]
            if name == "prong":
                plain = middle_block(network, work / "some.npy", False)
                for axes, matrix, title in ((before, plain, "Before whitening"), (after, block, "After")):
                    axes.imshow(np.abs(matrix[:68, :68]) ** 0.5, cmap="Greys", interpolation="none")
                    axes.set(title=title, xticks=[], yticks=[])
        curves.plot(steps, np.array(conditions) / first, marker="o", label=name)
        print(f"| {name} | " + " | ".join(f"{value:,.0f}" for value in conditions) + " |", flush=True)
    curves.set(
        xscale="log", yscale="log", xlabel="Updates", ylabel="Condition number, relative to SGD's first"
    )
    curves.legend()
    save(figure, plot)
