"""The layers of docs/architecture.md."""

import re
from pathlib import Path

import pytest
from infogeo import _core

TOP = Path(__file__).resolve().parents[2]
LAYERS = ["kernels", "engine", "drivers"]
# Each library's headers, and the one folder that sees them.
LIBRARIES = {
    r"cuda|cub/|cublas|cusolver|nccl|nvtx|thrust/|cooperative_groups": "kernels/cuda/",
    r"hwy/|cblas|lapacke": "kernels/cpu/",
    r"mpi\b": "engine/runtime/",
    r"hdf5|H5|unicode/|archive|bzlib|libstemmer|matio|png\.h|jpeglib|lzf": "engine/io/",
    r"expat": "engine/corpus/",
    r"re2/": ("engine/evolution/", "engine/io/table/"),
    r"CLI/|toml": "drivers/cli/",
    r"nanobind/": "drivers/python/",
}
# What all subjects share, lowest first.
FOUNDATIONS = ["maths", "io", "runtime", "neighbours", "data", "svi", "corpus"]


# Whose job is files: readers and writers, importers, checkpoints, and users' programs and plug-ins.
OPENERS_OF_PATHS = (
    "engine/io/",
    "engine/corpus/",
    "engine/runtime/",
    "engine/evolution/objectives/",
)
# What words settings as flags, and what quotes the flags of Slurm, MPI and pip.
NAMERS_OF_FLAGS = (
    "kernels/core/error.hpp",
    "engine/runtime/slurm.cpp",
    "engine/runtime/detail/mpi_library.cpp",
)


def sources(*layers):
    return [
        (path.relative_to(TOP).as_posix(), path.read_text())
        for layer in layers
        for path in (TOP / layer).rglob("*")
        if path.suffix in (".cpp", ".hpp", ".h", ".cu", ".cuh")
    ]


def split(text):
    """The code without comments and strings, and the strings."""
    token = re.compile(r'''//.*|'(?:\\.|[^'\\])'|"((?:\\.|[^"\\\n])*)"''')
    return token.sub("", text), token.findall(text)


def names_a_flag(text):
    return any(re.search(r"(^|\W|\\n)(--[a-z{]|-o\b)", string) for string in split(text)[1])


def takes_a_path(text):
    return bool(re.search(r"filesystem|fstream|\bfopen\b|\.path\(\)", split(text)[0]))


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
        (name, header)
        for name, text in sources(*LAYERS)
        for header in re.findall(r'^\s*#\s*include\s*[<"]([^>"]+)', text, re.MULTILINE)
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


def test_no_algorithm_names_a_flag_or_takes_a_path():
    for name, text in sources("engine", "kernels"):
        assert name in NAMERS_OF_FLAGS or not names_a_flag(text), name
    for name, text in sources("engine"):
        assert name.startswith(OPENERS_OF_PATHS) or not takes_a_path(text), name


def test_flags_and_paths_are_caught():
    assert names_a_flag('fail("too few\\n--ridge helps");')
    assert names_a_flag('fail("give -o a name");')
    assert not names_a_flag('fail(key("ridge"), --count);  // as "--ridge" does')
    assert takes_a_path("void fit(const std::filesystem::path& file);")
    assert takes_a_path("open(source.path());")
    assert not takes_a_path('fail("the filesystem is full");')


def test_every_key_in_a_message_is_a_setting():
    known = {option[0] for command in _core.command_names() for option in _core.command_options(command)}
    keys = {key for _, text in sources(*LAYERS) for key in re.findall(r'\bkey\("([^"]+)"', text)}
    assert len(keys) > 100
    assert keys - known == set()
