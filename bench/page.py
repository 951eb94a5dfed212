#!/usr/bin/env python3
"""Measures the figures of docs/performance.md again, and rewrites its tables and plots.

From a line `<!-- results -->` to a line `Measured on ...` stands the output of the shell block before it.
A section whose files in data/ are missing, or whose commands fail, keeps its figures.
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


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "titles", nargs="*", help="headings of the sections (default: all, which takes hours)"
    )
    parser.add_argument("--page", type=Path, default=TOP / "docs/performance.md")
    options = parser.parse_args()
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
        draft = options.page.with_suffix(".draft")
        draft.write_text(page[: place.start] + results + page[place.end :])
        draft.replace(options.page)
    for reason in kept:
        print(f"Not measured again: {reason}", file=sys.stderr)
    print("Check what the text says of the new figures: git diff docs", file=sys.stderr)
    return 1 if kept else 0


if __name__ == "__main__":
    sys.exit(main())
