"""MNIST-like folders, and infogeo's runs on them."""

import gzip
import json
import resource
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def idx_path(folder: Path, part: str, kind: str) -> Path:
    return folder / f"{part}-{kind}-idx{3 if kind == 'images' else 1}-ubyte.gz"


def read_idx(path: Path) -> NDArray[np.uint8]:
    content = gzip.decompress(path.read_bytes())
    shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)


def data_flags(folder: Path) -> list[str]:
    return [
        f"--{prefix}{kind}={idx_path(folder, part, kind)}"
        for prefix, part in (("", "train"), ("test-", "t10k"))
        for kind in ("images", "labels")
    ]


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def infogeo(*arguments: object) -> Any:
    """The report of a command on one thread, with the whole process's CPU time as `process_seconds`."""
    command = ["infogeo", *map(str, arguments), "--device=cpu", "--threads=1", "--quiet", "--json"]
    before = children_seconds()
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return report | {"process_seconds": children_seconds() - before}
