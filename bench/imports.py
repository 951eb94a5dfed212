"""Times `corpus import`: beside scikit-learn or gensim, or on more threads and ranks."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import import_scaling
from net_data import infogeo


def count_vectorizer(path: Path) -> int:
    from sklearn.feature_extraction.text import CountVectorizer

    with path.open(encoding="utf-8") as lines:
        return int(CountVectorizer(stop_words="english", min_df=5, max_df=0.5).fit_transform(lines).shape[0])


def wiki_corpus(path: Path) -> int:
    """The steps of WikiCorpus, which itself takes only bzip2 and works in other processes."""
    from gensim.corpora import Dictionary
    from gensim.corpora.wikicorpus import extract_pages, process_article

    words = Dictionary()
    with path.open("rb") as xml:
        for title, text, number in extract_pages(xml, ("0",)):
            tokens = process_article((text, title, number))[0]
            if len(tokens) >= 50:
                words.doc2bow(tokens, allow_update=True)
    return int(words.num_docs)


def beside_peer(options: argparse.Namespace) -> None:
    peer = count_vectorizer if options.format == "lines" else wiki_corpus
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as work:
        for _ in range(options.rounds):
            report = infogeo(
                "corpus",
                "import",
                options.file,
                "--format",
                options.format,
                "-o",
                f"{work}/c.h5",
                "--overwrite",
            )
            ours.append(report["process_seconds"])
            start = time.process_time()
            documents = peer(options.file)
            theirs.append(time.process_time() - start)
    speed = statistics.median(slow / fast for slow, fast in zip(theirs, ours, strict=True))
    print(f"{options.file.stat().st_size / 1e6:.0f} MB; {report['documents']} documents against {documents}")
    print(f"{statistics.median(ours):.2f} s against {statistics.median(theirs):.2f} s: {speed:.1f} times")


def scaling(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as work:
        import_scaling.measure(
            options.inputs, options.folder or Path(work), options.megabytes, options.rounds
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="format", required=True)
    for name, peer in (("lines", "CountVectorizer"), ("wiki", "WikiCorpus")):
        command = commands.add_parser(name, help=f"CPU time on one thread, beside {peer}")
        command.add_argument("file", type=Path, help="not compressed")
        command.set_defaults(run=beside_peer)
    command = commands.add_parser("scaling", help=import_scaling.__doc__)
    command.add_argument("--megabytes", type=float, default=2000, help="of XML")
    command.add_argument(
        "--inputs", nargs="+", choices=import_scaling.INPUTS, default=list(import_scaling.INPUTS)
    )
    command.add_argument("--folder", type=Path, help="keeps the generated dump for later runs")
    command.set_defaults(run=scaling)
    for command in commands.choices.values():
        command.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
