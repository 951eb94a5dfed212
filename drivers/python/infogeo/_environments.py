"""A Gymnasium environment as the engine takes it. Gymnasium itself is not needed."""

from typing import Any

import numpy as np

from infogeo import _ranks
from infogeo._commands import Call, Result
from infogeo._errors import InputError


def is_environment(value: object) -> bool:
    return hasattr(value, "reset") and hasattr(value, "step")


def _space_of(env: object, name: str) -> Any:
    return getattr(env, f"{name}_space", None)


def _kind_of(space: Any, name: str) -> str:
    if hasattr(space, "n") and hasattr(space, "start"):
        return "discrete"
    if hasattr(space, "low") and np.asarray(space.low).dtype.kind in ("f" if name == "action" else "biuf"):
        return "box"
    raise InputError(
        f"the environment's {name}_space is {space!r}, but it must be a Discrete or a Box of real numbers"
        + ("\nWrap it in gymnasium.wrappers.FlattenObservation." if name == "observation" else "")
    )


def _reals(value: object, what: str) -> list[float]:
    """NumPy alone would take None for NaN, and drop an imaginary part."""
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise InputError(f"the environment gave {value!r:.60} as {what}")
    values: list[float] = array.astype(np.float64).ravel().tolist()
    return values


class Adapter:
    """Flattens observations, and makes discrete ones one-hot."""

    def __init__(self, env: Any) -> None:
        if hasattr(env, "num_envs"):
            raise InputError("the environment is a vector of environments\nGive a single one.")
        if isinstance(env, type):
            raise InputError(f"{env.__name__} is a class\nGive an instance of it.")
        self._env = env
        self._seen = _space_of(env, "observation")
        self._done = _space_of(env, "action")
        self._is_one_hot = _kind_of(self._seen, "observation") == "discrete"
        self.observations = int(self._seen.n if self._is_one_hot else np.size(self._seen.low))
        is_discrete = _kind_of(self._done, "action") == "discrete"
        self.actions = int(self._done.n) if is_discrete else 0
        self.lower = [] if is_discrete else _reals(self._done.low, "bounds")
        self.upper = [] if is_discrete else _reals(self._done.high, "bounds")
        self.horizon = int(getattr(getattr(env, "spec", None), "max_episode_steps", None) or 0)

    def flat(self, observation: object) -> list[float]:
        values = _reals(observation, "an observation")
        if not self._is_one_hot:
            return values
        one_hot = [float(values == [self._seen.start + state]) for state in range(self.observations)]
        if not any(one_hot):
            raise InputError(f"the environment gave the observation {observation!r}, outside {self._seen!r}")
        return one_hot

    def reset(self, seed: int) -> list[float]:
        answer = self._env.reset(seed=seed)
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise InputError("the environment's reset must give (observation, info)")
        return self.flat(answer[0])

    def action_of(self, values: list[float]) -> Any:
        space = self._done
        if self.actions:
            return int(space.start + values[0])
        return np.array(values, np.asarray(space.low).dtype).reshape(np.shape(space.low))

    def step(self, action: list[float]) -> tuple[list[float], float, bool, bool]:
        answer = self._env.step(self.action_of(action))
        if not isinstance(answer, tuple) or len(answer) != 5:
            raise InputError(
                "the environment's step must give (observation, reward, terminated, truncated, info)"
            )
        if len(reward := _reals(answer[1], "a reward")) != 1:
            raise InputError(f"the environment gave {len(reward)} numbers as a reward")
        return self.flat(answer[0]), reward[0], bool(answer[2]), bool(answer[3])


def run_in(env: object, call: Call) -> Result:
    """`env` is such an environment, or whatever --env takes."""
    if not is_environment(env):
        call.add("env", env, "env")
        return call.run()
    with call.in_pythons_words():
        return call.result_of(_ranks.session().play(call.command, call.options, Adapter(env)))
