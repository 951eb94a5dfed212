"""Networks beside PyTorch and BLAS, on one thread. Prints Markdown tables."""

import argparse
import statistics
import tempfile
from pathlib import Path

from net_data import data_flags, infogeo
from net_plots import conditioning, learning_curves


def race(options: argparse.Namespace, work: Path) -> None:
    from net_peers import Adam

    adam = Adam(options.data)
    print(
        "| Seed | K-FAC: accuracy | Training | Whole process | Adam: rate | Epochs | Accuracy | Training "
        "| Times sooner: training, whole process |"
    )
    print("|---" * 9 + "|")
    for seed in range(options.seeds):
        # Adam gets its best schedule in hindsight: the fewest epochs that reach the target, at any rate.
        tries = ((rate, epochs) for epochs in (4, 5, 6, 7, 8, 10, 12, 16, 24) for rate in options.rates)
        for rate, epochs in tries:
            done, seconds, accuracy = adam.race(rate, epochs, seed, options.target)
            if accuracy >= options.target:
                break
        ours = infogeo("net", "train", *data_flags(options.data), "--seed", seed, "-o", work / f"{seed}.h5")
        print(
            f"| {seed} | {ours['test_accuracy']:.2%} | {ours['seconds']:.1f} | {ours['process_seconds']:.1f} "
            f"| {rate} | {done} of {epochs} | {accuracy:.2%} | {seconds:.1f} "
            f"| {seconds / ours['seconds']:.1f}, {seconds / ours['process_seconds']:.1f} |",
            flush=True,
        )


def accuracy(options: argparse.Namespace, work: Path) -> None:
    for seed in range(options.seeds):
        report = infogeo("net", "train", *data_flags(options.data), "--seed", seed, "-o", work / f"{seed}.h5")
        print(f"Seed {seed}: {report['test_accuracy']:.2%} in {report['seconds']:.1f} s", flush=True)


def assembly(options: argparse.Namespace, _work: Path) -> None:
    from net_peers import syrk_rate

    print("| Width | GFLOP/s | SYRK's | Share |\n|---|---|---|---|")
    for width, steps in ((128, 200), (256, 60), (784, 8), (2048, 2)):
        ours, theirs = [], []
        for _ in range(options.rounds):
            report = infogeo(
                "bench", "--workload=fisher", "--width", width, "--batch=2048", "--steps", steps, "--rounds=3"
            )
            ours.append(report["workloads"]["fisher"]["flops_per_second"] / 1e9)
            theirs.append(syrk_rate(width, 2048, 2 * steps) / 1e9)
        share = statistics.median(mine / peer for mine, peer in zip(ours, theirs, strict=True))
        print(
            f"| {width} | {statistics.median(ours):.0f} | {statistics.median(theirs):.0f} | {share:.0%} |",
            flush=True,
        )


def main() -> None:
    jobs = {"race": race, "accuracy": accuracy, "assembly": assembly}
    plots = {"curves": learning_curves, "conditioning": conditioning}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("job", choices=[*jobs, *plots])
    parser.add_argument(
        "data",
        type=Path,
        nargs="?",
        default="/usr/share/datasets/fashion-mnist",
        help="four gzipped IDX files",
    )
    parser.add_argument("--seeds", type=int, default=3, help="race, accuracy")
    parser.add_argument("--target", type=float, default=0.89, help="race: the test accuracy")
    parser.add_argument("--rates", type=float, nargs="+", default=[0.001, 0.003], help="race: Adam's")
    parser.add_argument("--rounds", type=int, default=5, help="assembly: turns of each")
    parser.add_argument("--plot", type=Path, help="curves, conditioning: the SVG file; by default JOB.svg")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        if options.job in plots:
            plots[options.job](options.data, Path(work), options.plot or Path(f"{options.job}.svg"))
        else:
            jobs[options.job](options, Path(work))


if __name__ == "__main__":
    main()
