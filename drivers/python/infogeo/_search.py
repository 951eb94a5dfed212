"""Evolution strategies."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from infogeo import _core, _ranks
from infogeo._commands import Call, read, takes_settings_of
from infogeo._errors import InputError

Vector = NDArray[np.float64]

_OF_OBJECTIVES = (
    "objective",
    "plugin",
    "command",
    "run",
    "plugin_argument",
    "journal",
    "template",
    "value_regex",
    "value_file",
    "workers",
    "eval_timeout",
    "on_failure",
    "retries",
    "env",
    "env_plugin",
    "env_argument",
    "horizon",
    "start_state",
    "hidden",
    "episodes",
)
_OF_JOBS = ("output", "overwrite", "resume", "steps", "time_limit", "checkpoint_every", "checkpoint_steps")


@dataclass(frozen=True)
class SearchResult:
    """How a search ended. `x` and `fun` are SciPy's names for `best_x` and `best_value`."""

    best_x: Vector
    best_value: float
    evaluations: int
    generations: int
    stop_reason: str
    complete: bool
    """False if a time limit stopped it."""

    @property
    def x(self) -> Vector:
        return self.best_x

    @property
    def fun(self) -> float:
        return self.best_value


def _as_values(values: Any, count: int, source: str) -> Vector:
    """NumPy alone would take None for NaN, and drop an imaginary part."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or array.size != count:
        found = (
            "None"
            if array.dtype == object and None in array.ravel().tolist()
            else f"{array.dtype} of the shape {array.shape}"
        )
        raise InputError(f"{source} must be one real number for each of {count} candidates, not {found}")
    return np.ascontiguousarray(array, np.float64).ravel()


def _require_same_function(evaluate: Callable[[Vector], Vector], path: object) -> None:
    """A function has no file to compare, so it must give its best value again, unless it is noisy."""
    if not isinstance(path, str | os.PathLike) or not os.path.exists(path):
        return
    stored = read(path)
    if "best_x" not in stored.arrays or not np.isfinite(stored["best_x"]).all():
        return
    before, best = stored["best_value"], stored["best_x"][None]
    now = evaluate(best.copy())[0]
    if abs(now - before) > 1e-6 * abs(before) and all(evaluate(best.copy())[0] == now for _ in range(10)):
        raise InputError(
            f"cannot resume {path}: at its best point f gave {before}, and now gives {now}; "
            "restore f, or pass accept_changes=True to go on with the new one"
        )


@takes_settings_of("nes minimize", *_OF_OBJECTIVES)
def minimize(
    f: Callable[[Vector], Any] | str,
    x0: ArrayLike | None = None,
    sigma0: ArrayLike | None = None,
    *,
    vectorized: bool = False,
    **settings: object,
) -> SearchResult:
    """Minimise a black box by natural evolution strategies, starting at x0 with the standard deviation
    sigma0.

    `f` takes a vector and gives a number; with `vectorized`, it takes a row for each candidate and gives a
    number for each. It may also name a built-in function, such as "rosenbrock". NaN and infinities rank last.
    An exception from `f` ends the search and comes out of this call, after a checkpoint if there is an
    `output`. Under MPI each rank evaluates its share of every generation.
    """
    call = Call("nes minimize", {"x0": x0, "sigma0": sigma0, **settings}, {"objective": "f"})
    if isinstance(f, str):
        call.add("objective", f, "f")
        report = call.run().report
    else:

        def evaluate(points: Vector) -> Vector:
            return _as_values(
                f(points) if vectorized else [f(x) for x in points], len(points), "the values of f"
            )

        if settings.get("resume") and not settings.get("accept_changes"):
            _require_same_function(evaluate, settings.get("output"))
        with call.in_pythons_words():
            report = call.result_of(_ranks.session().minimize(evaluate, call.options)).report
    return search_result(report)


def search_result(report: dict[str, Any]) -> SearchResult:
    best_value = math.nan if report["best_value"] is None else report["best_value"]
    counts = (report[key] for key in ("evaluations", "generations", "stop_reason", "complete"))
    return SearchResult(np.array(report["best_x"], dtype=np.float64), best_value, *counts)


@takes_settings_of("nes minimize", *_OF_OBJECTIVES, *_OF_JOBS)
class Optimiser:
    """The search of `minimize`, by ask and tell. A pickled one goes on with the same bits.

        while not optimiser.stop_reason:
            optimiser.tell([f(x) for x in optimiser.ask()])

    Under MPI each rank asks for its share of a generation, which may be empty, and all ranks tell together.
    """

    def __init__(
        self, x0: ArrayLike | None = None, sigma0: ArrayLike | None = None, **settings: object
    ) -> None:
        given = {"x0": x0, "sigma0": sigma0, **settings}
        self._open(
            {
                name: value.copy() if isinstance(value, np.ndarray | list) else value
                for name, value in given.items()
            }
        )

    def _open(self, settings: dict[str, object]) -> None:
        self._settings = settings
        self._asked: tuple[Vector, Vector] | None = None  # what the caller holds, and a copy
        call = Call("nes minimize", settings)
        with call.in_pythons_words():
            self._search = _core.Optimiser(_ranks.session(), call.options)

    def __getstate__(self) -> tuple[dict[str, object], dict[str, list[float]]]:
        return self._settings, self._search.save()

    def __setstate__(self, state: tuple[dict[str, object], dict[str, list[float]]]) -> None:
        self._open(state[0])
        self._search.restore(state[1])

    def ask(self) -> Vector:
        """The candidates, one in each row. Asking again gives the same ones."""
        points = self._search.ask()
        self._asked = points, points.copy()
        return points

    def tell(self, values: ArrayLike) -> None:
        """Give the candidates' values, in their order. NaN and infinities rank last."""
        if self._asked is None:
            raise InputError("tell must follow ask")
        given, drawn = self._asked
        if not np.array_equal(given, drawn):
            raise InputError(
                "a candidate was changed after ask, so its value would be reported at another point; "
                "change a copy, or give lower and upper"
            )
        self._search.tell(_as_values(values, len(drawn), "the values"))
        self._asked = None

    @property
    def stop_reason(self) -> str:
        """Empty while it goes on; then target, budget, converged, flat, diverged, stagnant or failing."""
        return self._search.stop_reason()

    @property
    def mean(self) -> Vector:
        """The centre of the search."""
        return np.array(self._search.mean())

    @property
    def standard_deviations(self) -> Vector:
        """The search's spread along each parameter."""
        return np.array(self._search.standard_deviations())

    @property
    def result(self) -> SearchResult:
        """The best so far."""
        search, reason = self._search, self.stop_reason
        return SearchResult(
            np.array(search.best_x()),
            search.best_value(),
            search.evaluations(),
            search.generations(),
            reason,
            bool(reason),
        )
