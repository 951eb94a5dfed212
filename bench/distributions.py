"""The geometry of distributions beside its peers, on one thread. Prints Markdown tables."""

import argparse
import tempfile
from pathlib import Path

import distribution_data
import distribution_plots
import distribution_rates
import pair_rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tasks = parser.add_subparsers(dest="task", required=True)
    tasks.add_parser("speed", help="pairwise distances beside geomstats and SciPy")
    for name, words in [
        ("text", "a folder with vocab.txt, train.svmlight.gz and test.svmlight.gz"),
        ("ranking", "a folder with MNIST's IDX files"),
        ("memory", "a folder with MNIST's IDX files"),
        ("plots", "where the manual's pictures go"),
    ]:
        tasks.add_parser(name, help=words).add_argument("folder", type=Path)
    arguments = parser.parse_args()
    if arguments.task == "speed":
        pair_rates.compare(distribution_rates.cases())
    elif arguments.task == "plots":
        distribution_plots.draw(arguments.folder)
    else:
        with tempfile.TemporaryDirectory() as work:
            getattr(distribution_data, arguments.task)(arguments.folder, Path(work))


if __name__ == "__main__":
    main()
