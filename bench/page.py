#!/usr/bin/env python3
"""Measures the figures of docs/performance.md again, and rewrites its tables and plots.

From a line `<!-- results -->` to a line `Measured on ...` stands the output of the shell block before it.
A section whose files in data/ are missing, or whose commands fail, keeps its figures.
With --gpu it only fills in the GPU tables, from the folder that gpu-check wrote on a node.
"""

import argparse
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
RESULTS = re.compile(r"<!-- results -->\n.*?^Measured on [^\n]*\n", re.DOTALL | re.MULTILINE)
GPU_RESULTS = re.compile(r"(?<=<!-- gpu results -->\n).*?(?=<!-- end of gpu results -->)", re.DOTALL)


@dataclass
class Section:
    title: str
    commands: list[str]
    start: int
    end: int


def sections_of(page: str) -> list[Section]:
    found = []
    for results in RESULTS.finditer(page):
        before = page[: results.start()]
        title = re.findall(r"^#+ (.*)", before, re.MULTILINE)[-1]
        block = re.findall(r"```sh\n(.*?)```", before, re.DOTALL)[-1]
        found.append(Section(title, block.splitlines(), *results.span()))
    return found


def hardware() -> str:
    about = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", about)
    levels = [name for flag, name in (("avx512f", "AVX-512"), ("avx2", "AVX2")) if flag in about]
    level = os.environ.get("INFOGEO_SIMD") or (levels[0] if levels else "no AVX2")
    return f"{len(os.sched_getaffinity(0))} cores of an {model[1] if model else 'unnamed CPU'}, with {level}"


def measure(section: Section, folder: Path) -> str | None:
    outputs = []
    for command in section.commands:
        print(f"$ {command}", file=sys.stderr, flush=True)
        done = subprocess.run(command, shell=True, cwd=folder, stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode != 0:
            return None
        outputs.append(done.stdout.strip() + "\n\n")
    return f"<!-- results -->\n\n{''.join(outputs)}Measured on {hardware()}.\n"


def rewrite(page: Path, text: str) -> None:
    draft = page.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(page)


def add_gpu_tables(page: Path, folder: Path) -> int:
    done = subprocess.run(
        [sys.executable, TOP / "bench/gpu/tables.py", folder], stdout=subprocess.PIPE, text=True, check=False
    )
    if done.returncode != 0:
        return 1
    if "Measured on" not in done.stdout:
        print(f"{done.stdout}\nThese are a rehearsal's figures, so the page is left as it is.")
        return 1
    rewrite(page, GPU_RESULTS.sub(lambda _: f"\n{done.stdout}\n", page.read_text()))
    print("Check what the manual says of GPUs: git grep -iE 'unmeasured|real GPU'", file=sys.stderr)
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "titles", nargs="*", help="headings of the sections (default: all, which takes hours)"
    )
    parser.add_argument("--page", type=Path, default=TOP / "docs/performance.md")
    parser.add_argument("--gpu", type=Path, metavar="FOLDER", help="the results of 'gpu-check --folder'")
    options = parser.parse_args()
    if options.gpu:
        return add_gpu_tables(options.page, options.gpu)
    folder = options.page.resolve().parent.parent
    sections = sections_of(options.page.read_text())
    if unknown := set(options.titles) - {section.title for section in sections}:
        parser.error(f"no results under {unknown}; there are under {[section.title for section in sections]}")
    kept = []
    for number, section in enumerate(sections):
        if options.titles and section.title not in options.titles:
            continue
        inputs = re.findall(r"\bdata/\S+", " ".join(section.commands))
        missing = [name for name in inputs if not (folder / name).exists()]
        if missing or (results := measure(section, folder)) is None:
            kept.append(
                f"{section.title}: " + (f"{missing[0]} is missing" if missing else "a command failed")
            )
            continue
        page = options.page.read_text()  # it may have been edited meanwhile
        place = sections_of(page)[number]
        rewrite(options.page, page[: place.start] + results + page[place.end :])
    for reason in kept:
        print(f"Not measured again: {reason}", file=sys.stderr)
    print("Check what the text says of the new figures: git diff docs", file=sys.stderr)
    return 1 if kept else 0


if __name__ == "__main__":
    sys.exit(main())
