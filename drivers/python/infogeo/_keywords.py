"""The settings of the array functions, for type checkers. Each is a flag, and None is its default."""

from typing import Literal, TypeAlias, TypedDict

from infogeo._types import Input, Path

BatchAxis: TypeAlias = Literal["first", "last"]
Manifold: TypeAlias = Literal[
    "spd",
    "gaussian",
    "simplex",
    "sphere",
    "so",
    "stiefel",
    "grassmann",
    "kendall",
    "curve",
    "density",
    "warp",
    "euclidean",
]
Metric: TypeAlias = Literal[
    "affine",
    "fisher-rao",
    "log-euclidean",
    "wasserstein",
    "kl",
    "hellinger",
    "alpha",
    "chi-squared",
    "jensen-shannon",
    "total-variation",
    "elastic",
    "polygon",
]


class CommonSettings(TypedDict, total=False):
    """Where and how precisely a call computes, and how it reads a table's file."""

    device: Literal["auto", "cpu", "cuda"] | None
    collective: Literal["auto", "nccl", "mpi", "staged"] | None
    threads: int | None
    seed: int | None
    quiet: bool | None
    precision: Literal["input", "f32", "f64"] | None
    encoding: str | None
    header: bool | Path | None
    no_header: bool | Path | None
    separator: str | None
    skip_lines: int | str | None
    id_column: int | str | None
    decimal: str | None
    columns: str | None
    without: str | None


class ArraySettings(CommonSettings, total=False):
    batch_axis: BatchAxis | None
    on_error: Literal["fail", "nan"] | None


class CovarianceSettings(ArraySettings, total=False):
    shrinkage: float | Literal["ledoit-wolf", "oas"] | None
    sample_axis: Literal["auto", "first", "last"] | None
    unbiased: bool | None


class MatrixSettings(ArraySettings, total=False):
    ridge: float | None
    shrinkage: float | None


class ManifoldSettings(MatrixSettings, total=False):
    on: Manifold | None
    metric: Metric | None
    alpha: float | None
    normalise: bool | None
    closed: bool | None
    stretch: float | None
    bend: float | None
    span: float | None
    item_axes: int | None


class DistanceSettings(ManifoldSettings, total=False):
    cache: float | None


class MeanSettings(DistanceSettings, total=False):
    tolerance: float | None
    iterations: int | None
    starts: int | None


class TangentSettings(MeanSettings, total=False):
    weights: Input | None


class ClassifySettings(MeanSettings, total=False):
    method: Literal["mean", "knn"] | None
    k: int | None
    save_model: Path | None


class ClusterSettings(MeanSettings, total=False):
    restarts: int | None
    rounds: int | None


class FisherSettings(CommonSettings, total=False):
    form: Literal["kronecker", "blocks", "exact", "diagonal"] | None
    damping: float | None
    no_spectra: bool | None


class AssemblySettings(FisherSettings, total=False):
    no_bias: bool | None


class NetworkFisherSettings(FisherSettings, total=False):
    kind: Literal["true", "sampled", "empirical"] | None
    batch_axis: BatchAxis | None
