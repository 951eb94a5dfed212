"""Reinforcement learning by natural policy gradients.

An `env` is "cartpole", "pendulum", a table of transitions (an array, a data frame or a path), or a Gymnasium
environment. Under MPI each rank plays its share of the episodes in its own copy.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from infogeo._commands import IN_MEMORY, Call, Path, Result, read, save, takes_settings_of
from infogeo._environments import Adapter, run_in
from infogeo._errors import InputError, warn
from infogeo._search import SearchResult, search_result
from infogeo._types import Array
from infogeo._values import File

__all__ = ["Policy", "search", "train"]

Hidden = Sequence[int] | int | str | None


def _widths(hidden: Hidden) -> object:
    return (",".join(map(str, hidden)) or "none") if isinstance(hidden, list | tuple | np.ndarray) else hidden


class Policy:
    """A trained policy, which holds the command line's file.

    Attributes
    ----------
    parameters
        Each layer's (outputs, inputs + 1) matrix in turn, and then any log standard deviations.
    trace
        For each update: its number, the environment steps so far, mean return, mean length and KL divergence.
    report
        What `policy train` prints with --json; after `load`, the file's attributes.
    """

    def __init__(self, file: File, report: dict[str, Any] | None = None) -> None:
        contents = read(file)
        if contents.report.get("format") != "infogeo-policy":
            raise InputError(f"the file holds no policy: its format is {contents.report.get('format')!r}")
        self._file = file
        self.parameters, self.trace = contents["parameters"], contents["trace"]
        self.report = report or contents.report
        if not contents["complete"]:
            warn(f"training stopped early ({contents['stop_reason']}); with its output, resume=True goes on")

    @classmethod
    def load(cls, path: Path) -> "Policy":
        """From a file of `policy train`."""
        return cls(File(np.fromfile(path, dtype=np.uint8)))

    def save(self, path: Path, *, overwrite: bool = False) -> None:
        """Write the file, which every command reads."""
        save(self._file, "policy", path, overwrite)

    def _model_file(self) -> File:
        return self._file

    @takes_settings_of("policy eval", "env")
    def evaluate(self, env: object = None, **settings: object) -> Result:
        """Play fresh episodes, by default in the built-in environment of its training.

        The result has "mean_return" and "standard_error", and each episode's return as "result".
        """
        return run_in(env, Call("policy eval", {"policy": self._file, "output": IN_MEMORY, **settings}))

    def _actions(self, observations: ArrayLike) -> Result:
        if isinstance(observations, int | np.number):
            observations = np.array([observations])  # it would pass for a path
        settings = {"policy": self._file, "observations": observations, "output": IN_MEMORY}
        return Call("policy act", settings).run()

    def act(self, observations: ArrayLike, env: object = None) -> Array:
        """The likeliest action for a flat observation, or for each of many. Discrete actions count from 0.

        Given a Gymnasium `env`, it takes one observation and gives one action, both as that has them.
        """
        if env is None:
            return np.asarray(self._actions(observations)["result"])
        spaces = Adapter(env)
        return spaces.action_of(self.act(spaces.flat(observations)).ravel().tolist())

    def probabilities(self, observations: ArrayLike) -> NDArray[np.float64]:
        """Of each discrete action."""
        arrays = self._actions(observations).arrays
        if "probabilities" not in arrays:
            raise InputError("the policy's actions are continuous")
        return np.asarray(arrays["probabilities"])


@takes_settings_of("policy train", "env", "hidden")
def train(
    env: object = None, *, hidden: Hidden = None, output: Path | None = None, **settings: object
) -> Policy:
    """Learn a policy, with `hidden` layers of these widths.

    An exception from the environment comes out of this call, after a checkpoint if there is an `output`.
    """
    given = {"hidden": _widths(hidden), "output": IN_MEMORY if output is None else output, **settings}
    result = run_in(env, Call("policy train", given))
    file = result.files["output"] if output is None else File(np.fromfile(output, dtype=np.uint8))
    return Policy(file, result.report)


def search(env: object = None, *, hidden: Hidden = None, **settings: object) -> SearchResult:
    """Minimise minus a greedy policy's mean return by evolution strategies, with the settings of `minimize`.

    `train(env, hidden=hidden, initial=found.x, steps=0)` makes a Policy of what is found.
    """
    return search_result(run_in(env, Call("nes minimize", {"hidden": _widths(hidden), **settings})).report)
