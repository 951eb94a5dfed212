"""The headline shapes, on which infogeo and its peers are timed, and the records of those timings."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Record = dict[str, Any]


@dataclass(frozen=True)
class Topics:
    """Steps of stochastic variational inference on generated documents."""

    topics: int
    terms: int
    length: int
    spread: int
    batch: int
    steps: int

    @property
    def title(self) -> str:
        lengths = "skewed lengths of mean" if self.spread else "length"
        return f"LDA, K = {self.topics:,}, V = {self.terms:,}, {lengths} {self.length}"

    @property
    def corpus(self) -> str:
        return f"corpus-{self.topics}-{self.terms}-{self.spread}.h5"


@dataclass(frozen=True)
class MatrixFunction:
    function: str
    precision: str
    n: int

    @property
    def title(self) -> str:
        return f"SPD {self.function}, n = {self.n}, {self.precision}"


@dataclass(frozen=True)
class Factors:
    """Both Kronecker factors of a square layer."""

    width: int
    batch: int

    @property
    def title(self) -> str:
        return f"Fisher factors, width {self.width:,}, {self.batch:,} examples"


@dataclass(frozen=True)
class Kfac:
    """Updates of a classifier, of which one in `refresh` inverts its factors."""

    widths: tuple[int, ...]
    batch: int
    refresh: int = 10

    @property
    def title(self) -> str:
        return f"K-FAC, {'-'.join(map(str, self.widths))}, batch {self.batch}"


@dataclass(frozen=True)
class Search:
    """Generations of xNES on the ellipsoid."""

    dimension: int
    population: int

    @property
    def title(self) -> str:
        return f"xNES, d = {self.dimension:,}, population {self.population:,}"


Shape = Topics | MatrixFunction | Factors | Kfac | Search


def headline_shapes(rehearsal: bool) -> list[Shape]:
    """The most telling first, in case time runs out. A rehearsal has a small one of each kind."""
    if rehearsal:
        matrices = [
            MatrixFunction("log", "f32", 3),
            *(MatrixFunction(name, "f64", 3) for name in ("log", "exp")),
        ]
        return [Topics(8, 200, 30, 1, 64, 2), *matrices, Factors(5, 7), Kfac((12, 8, 3), 32), Search(6, 24)]
    return [
        Topics(100, 100_000, 300, 1, 16384, 96),
        MatrixFunction("log", "f32", 3),
        MatrixFunction("log", "f64", 32),
        Factors(1024, 16384),
        Kfac((784, 256, 128, 10), 512),
        Search(100, 65536),
        Search(1000, 24),
        Topics(1000, 100_000, 300, 1, 16384, 48),
        Topics(100, 7700, 127, 0, 16384, 192),
        *(MatrixFunction("log", "f64", n) for n in (3, 8, 16, 64, 128)),
        *(MatrixFunction("exp", "f64", n) for n in (3, 8, 16, 32, 64, 128)),
        Search(1000, 65536),
    ]


def add_record(path: Path, **record: object) -> None:
    """A line of JSON, on the disk at once: the node may be taken away at any moment."""
    with path.open("a") as file:
        print(json.dumps(record), file=file)
    print(
        *(f"{value:.4g}" if isinstance(value, float) else value for value in record.values()),
        sep=" | ",
        flush=True,
    )


def read_records(path: Path) -> list[Record]:
    """A last line that was cut short does not count."""
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]
