"""Run clang-tidy on every C++ and CUDA source of a build.

Usage: tidy.py BUILD_FOLDER CACHE_FOLDER

Most of clang-tidy's time goes to system headers, so the sources of a folder are checked as one unit. If that
does not compile, as when two of them use one private name, they are checked one by one. What has passed with
the same content is skipped.
"""

import functools
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-19"
ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Source:
    path: Path
    flags: str
    files_read: list[Path]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def sources_by_folder(build: Path) -> list[list[Source]]:
    files_read: dict[str, list[Path]] = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").strip().split("\n\n"):
        target, *paths = record.splitlines()
        files_read[target.split(": #deps")[0]] = [build / path.strip() for path in paths]
    groups: dict[tuple[Path, str], list[Source]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        flags, rest = entry["command"].split(" -o ")
        if " -x cu " in entry["command"]:
            continue  # nvcc's flags defeat clang-tidy; the emulator compiles the same files as C++
        source = Source(Path(entry["file"]), flags, files_read[rest.split()[0]])
        includes_itself = "foreach_target.h" in source.path.read_text()  # once for each SIMD level
        groups.setdefault((source.path if includes_itself else source.path.parent, flags), []).append(source)
    return sorted(groups.values(), key=len, reverse=True)


def configurations(source: Source) -> list[Path]:
    candidates = (folder / ".clang-tidy" for folder in source.path.relative_to(ROOT).parents)
    return [path for path in candidates if (ROOT / path).exists()]


def findings(sources: list[Source]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        unit = sources[0].path
        if len(sources) > 1:
            # By this name the analyser looks into included sources.
            unit = Path(folder, unit.parent.relative_to(ROOT), "UnifiedSource.cpp")
            unit.parent.mkdir(parents=True)
            for path in configurations(sources[0]):
                shutil.copy(ROOT / path, folder / path)
            unit.write_text("".join(f'#include "{source.path}"  // NOLINT\n' for source in sources))
        entry = {"directory": folder, "file": str(unit), "command": f'{sources[0].flags} -c "{unit}"'}
        Path(folder, "compile_commands.json").write_text(json.dumps([entry]))
        command = [TIDY, "--quiet", "-p", folder, str(unit)]
        result = subprocess.run(command, capture_output=True, text=True)
    return "" if result.returncode == 0 else f"{unit}:\n{result.stdout}{result.stderr}"


def passes(sources: list[Source], cache: Path) -> bool:
    configuration = "".join(digest(ROOT / path) for path in configurations(sources[0]))
    key = output_of(TIDY, "--version") + configuration + sources[0].flags.replace(str(ROOT), "")
    key += "".join(digest(path) for source in sources for path in source.files_read)
    stamp = cache / hashlib.sha256(key.encode()).hexdigest()
    if stamp.exists():
        return True
    start = time.monotonic()
    found = findings(sources)
    if "clang-diagnostic-error" in found and len(sources) > 1:
        reason = next(line for line in found.splitlines() if "clang-diagnostic-error" in line)
        print(f"Checking one by one, which is slower, because of {reason}", flush=True)
        found = "".join(findings([source]) for source in sources)
    folder = sources[0].path.parent.relative_to(ROOT)
    print(f"{found}{folder}: {len(sources)} files in {time.monotonic() - start:.0f} s", flush=True)
    if not found:
        stamp.touch()
    return not found


def main() -> int:
    build, cache = (Path(argument).resolve() for argument in sys.argv[1:])
    cache.mkdir(parents=True, exist_ok=True)
    groups = sources_by_folder(build)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(lambda sources: passes(sources, cache), groups))
    print(
        f"clang-tidy: {sum(outcomes)} of {len(groups)} units are clean, {sum(map(len, groups))} files in all"
    )
    return 0 if outcomes and all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
