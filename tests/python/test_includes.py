"""The layers of docs/architecture.md."""

import re
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]
LAYERS = ["kernels", "engine", "drivers"]
# Each library's headers, and the one folder that sees them.
LIBRARIES = {
    r"cuda|cub/|cublas|cusolver|nccl|nvtx|thrust/|cooperative_groups": "kernels/cuda/",
    r"hwy/|cblas|lapacke": "kernels/cpu/",
    r"mpi\b": "engine/runtime/",
    r"hdf5|H5|unicode/|archive|bzlib|libstemmer|matio|png\.h|jpeglib|lzf": "engine/io/",
    r"expat": "engine/corpus/",
    r"re2/": "engine/evolution/",
    r"CLI/|toml": "drivers/cli/",
    r"nanobind/": "drivers/python/",
}
# What all subjects share, lowest first.
FOUNDATIONS = ["maths", "io", "runtime", "data", "svi", "corpus"]


def is_allowed(source, header):
    for pattern, folder in LIBRARIES.items():
        if re.match(pattern, header):
            return source.startswith(folder)
    mine, theirs = source.split("/"), header.split("/")
    if theirs[0] not in LAYERS:
        return theirs[0] not in ("..", "tests", "bench")
    if LAYERS.index(theirs[0]) > LAYERS.index(mine[0]):
        return False
    if "detail" in theirs or header.startswith(("kernels/cuda/", "kernels/cpu/")):
        return mine[:2] == theirs[:2]
    if mine[0] == theirs[0] == "engine" and mine[1] in FOUNDATIONS:
        return theirs[1] in FOUNDATIONS[: FOUNDATIONS.index(mine[1]) + 1]
    return True


def test_every_include_keeps_to_the_layers():
    includes = [
        (path.relative_to(TOP).as_posix(), header)
        for layer in LAYERS
        for path in (TOP / layer).rglob("*")
        if path.suffix in (".cpp", ".hpp", ".h", ".cu", ".cuh")
        for header in re.findall(r'^\s*#\s*include\s*[<"]([^>"]+)', path.read_text(), re.MULTILINE)
    ]
    assert len(includes) > 1000
    assert [pair for pair in includes if not is_allowed(*pair)] == []


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("kernels/cpu/a.cpp", "engine/io/hdf5.hpp"),
        ("engine/topics/a.cpp", "drivers/commands/command.hpp"),
        ("engine/topics/a.cpp", "engine/networks/detail/trainer.hpp"),
        ("engine/topics/a.cpp", "../networks/detail/trainer.hpp"),
        ("engine/runtime/a.cpp", "engine/topics/model_file.hpp"),
        ("engine/topics/a.cpp", "kernels/cuda/policies.cuh"),
        ("engine/topics/a.cpp", "kernels/cpu/matrices.hpp"),
        ("engine/io/a.cpp", "engine/runtime/ranks.hpp"),
        ("engine/topics/a.cpp", "mpi.h"),
        ("engine/runtime/a.cpp", "hdf5.h"),
        ("kernels/core/a.hpp", "cuda_runtime.h"),
        ("kernels/cuda/a.cu", "hwy/highway.h"),
    ],
)
def test_a_crossing_is_caught(source, header):
    assert not is_allowed(source, header)
