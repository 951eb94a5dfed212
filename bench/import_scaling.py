"""Time and memory of `corpus import` on a generated dump: on two threads, on two ranks, and with phrases."""

import bz2
import gzip
import hashlib
import shutil
import statistics
import time
from pathlib import Path

import h5py
from topic_runs import infogeo
from wiki_dump import HEADER, write_dump

INPUTS = {"bzip2": "Multistream bzip2", "xml": "Plain XML", "files": "16 gzip files"}
# Ranks and flags.
RUNS = {
    "one": (1, ["--threads", "1"]),
    "threads": (1, ["--threads", "2"]),
    "ranks": (2, ["--threads", "1"]),
    "phrases": (1, ["--threads", "1", "--phrases"]),
}


def write_files(xml: Path, folder: Path) -> None:
    folder.mkdir()
    with xml.open("rb") as whole:
        whole.seek(len(HEADER))
        for number in range(16):
            pages = whole.read(xml.stat().st_size // 16 + 1)
            rest = []
            for line in whole:
                rest.append(line)
                if line.endswith(b"</page>\n"):
                    break
            pages = (pages + b"".join(rest)).removesuffix(b"</mediawiki>\n")
            text = HEADER.encode() + pages + b"</mediawiki>\n"
            (folder / f"{number:02}.xml.gz").write_bytes(gzip.compress(text, 1))


def make_input(kind: str, folder: Path, megabytes: float) -> Path:
    """One that is in the folder already is used again."""
    path = folder / {"bzip2": "dump.xml.bz2", "xml": "dump.xml", "files": "parts"}[kind]
    if path.exists():
        return path
    if kind == "bzip2":
        write_dump(path, megabytes)
    elif kind == "xml":
        with bz2.open(make_input("bzip2", folder, megabytes)) as packed, path.open("wb") as plain:
            shutil.copyfileobj(packed, plain)
    else:
        write_files(make_input("xml", folder, megabytes), path)
    return path


def digest_of(corpus: Path) -> str:
    digest = hashlib.sha256()
    with h5py.File(corpus) as file:
        counts = [f"counts/{name}" for name in ("indptr", "indices", "data")]
        for name in (*counts, "vocabulary", "document_ids", "document_titles"):
            digest.update(file[name][:])
    return digest.hexdigest()


def measure(kinds: list[str], folder: Path, megabytes: float, rounds: int) -> None:
    corpus, peaks = folder / "corpus.h5", folder / "peaks.txt"
    wrapper = ("/usr/bin/time", "--format", "%M", "--append", "--output", peaks)
    digests = set()
    print("| Input | Seconds, 1 thread | Speed, 2 threads | Speed, 2 ranks | Time, `--phrases` | Peak MiB |")
    print("|---|---|---|---|---|---|")
    for kind in kinds:
        source = make_input(kind, folder, megabytes)
        peaks.write_text("")
        seconds: dict[str, list[float]] = {name: [] for name in RUNS}
        for _ in range(rounds):
            for name, (ranks, flags) in RUNS.items():
                corpus.unlink(missing_ok=True)
                start = time.perf_counter()
                report = infogeo(
                    "corpus", "import", source, "-o", corpus, *flags, ranks=ranks, wrapper=wrapper
                )
                seconds[name].append(time.perf_counter() - start)
                if name != "phrases":
                    digests.add(digest_of(corpus))
                    plain = report
        speed = {
            name: statistics.median(one / other for one, other in zip(seconds["one"], times, strict=True))
            for name, times in seconds.items()
        }
        print(
            f"| {INPUTS[kind]} | {statistics.median(seconds['one']):.1f} | {speed['threads']:.2f} "
            f"| {speed['ranks']:.2f} | {1 / speed['phrases']:.2f} times "
            f"| {max(map(int, peaks.read_text().split())) / 1024:.0f} |",
            flush=True,
        )
    if len(digests) > 1:
        raise SystemExit("the corpora differ")
    print(
        f"\nEvery run without phrases gave the same corpus: {plain['documents']:,} articles with "
        f"{plain['tokens']:,} tokens of {plain['terms']:,} words. "
        f"Pruning dropped {plain['dropped_terms']:,} other words."
    )
