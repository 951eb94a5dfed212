"""CPU time of `corpus import` on one thread, beside scikit-learn's CountVectorizer or gensim's WikiCorpus."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("format", choices=["lines", "wiki"])
    parser.add_argument("file", type=Path, help="not compressed")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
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


if __name__ == "__main__":
    main()
