"""Run clang-tidy on every C++ and CUDA source of a build.

Usage: tidy.py BUILD_FOLDER CACHE_FOLDER

It checks the build's units, each the sources of a folder. What has passed with the same content is skipped.
"""

import functools
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-22"  # the first that skips system headers, which took most of the time
ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Unit:
    sources: list[Path]
    is_united: bool
    flags: str
    files_read: list[Path]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def units_of(build: Path) -> list[Unit]:
    files_read: dict[str, list[Path]] = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").strip().split("\n\n"):
        target, *paths = record.splitlines()
        files_read[target.split(": #deps")[0]] = [build / path.strip() for path in paths]
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        flags, rest = entry["command"].split(" -o ")
        if " -x cu " in entry["command"]:
            continue  # nvcc's flags defeat clang-tidy; the emulator compiles the same files as C++
        file = Path(entry["file"])
        sources = [file]
        if file.parent.name == "Unity":
            sources = list(map(Path, re.findall(r'#include "(.*)"', file.read_text())))
        read = [path for path in files_read[rest.split()[0]] if path.parent.name != "Unity"]
        units.append(Unit(sources, file.parent.name == "Unity", flags, read))
    return sorted(units, key=lambda unit: len(unit.sources), reverse=True)


def configurations(unit: Unit) -> list[Path]:
    candidates = (folder / ".clang-tidy" for folder in unit.sources[0].relative_to(ROOT).parents)
    return [path for path in candidates if (ROOT / path).exists()]


def findings(unit: Unit) -> str:
    with tempfile.TemporaryDirectory() as folder:
        file = unit.sources[0]
        if unit.is_united:
            # By this name the analyser looks into included sources.
            file = Path(folder, file.parent.relative_to(ROOT), "UnifiedSource.cpp")
            file.parent.mkdir(parents=True)
            for path in configurations(unit):
                shutil.copy(ROOT / path, folder / path)
            file.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in unit.sources))
        entry = {"directory": folder, "file": str(file), "command": f'{unit.flags} -c "{file}"'}
        Path(folder, "compile_commands.json").write_text(json.dumps([entry]))
        result = subprocess.run([TIDY, "--quiet", "-p", folder, str(file)], capture_output=True, text=True)
    return "" if result.returncode == 0 else f"{file}:\n{result.stdout}{result.stderr}"


def passes(unit: Unit, cache: Path) -> bool:
    configuration = "".join(digest(ROOT / path) for path in configurations(unit))
    key = output_of(TIDY, "--version") + configuration + unit.flags.replace(str(ROOT), "")
    key += "".join(map(digest, unit.files_read))
    stamp = cache / hashlib.sha256(key.encode()).hexdigest()
    if stamp.exists():
        return True
    start = time.monotonic()
    found = findings(unit)
    name = (unit.sources[0].parent if len(unit.sources) > 1 else unit.sources[0]).relative_to(ROOT)
    print(f"{found}{name}: {time.monotonic() - start:.0f} s", flush=True)
    if not found:
        stamp.touch()
    return not found


def main() -> int:
    build, cache = (Path(argument).resolve() for argument in sys.argv[1:])
    cache.mkdir(parents=True, exist_ok=True)
    units = units_of(build)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(lambda unit: passes(unit, cache), units))
    files = sum(len(unit.sources) for unit in units)
    print(f"clang-tidy: {sum(outcomes)} of {len(units)} units are clean, {files} files in all")
    return 0 if outcomes and all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
