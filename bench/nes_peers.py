"""pagmo's xNES and pycma, on the problems that infogeo has built in."""

import math
import time
from collections.abc import Callable, Iterator

import cma
import numpy as np
import pygmo
from cma import bbobbenchmarks
from numpy.typing import NDArray

Point = NDArray[np.float64]
Function = Callable[[Point], float]
Peer = Callable[[Function, Point, float, int], Iterator[None]]  # it yields after some generations

PROBLEMS = ("sphere", "rotated-ellipsoid", "rosenbrock")


def problem(name: str, d: int) -> tuple[Function, Point, float]:
    """The function, its start and its first standard deviation."""
    if name == "sphere":
        return lambda x: float(x @ x), np.full(d, 3.0), 2
    if name == "rosenbrock":
        return lambda x: float(np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)), np.zeros(d), 0.5
    k = np.arange(d)
    cosines = np.cos(np.pi / d * np.outer(k, k + 0.5))
    axes = cosines * (1e3 ** (k / (d - 1)) / np.linalg.norm(cosines, axis=1))[:, None]
    return lambda x: float(np.sum((axes @ x) ** 2)), np.full(d, 3.0), 2


def population_for(d: int) -> int:
    return 4 + int(3 * math.log(d))


def pagmo_xnes(function: Function, start: Point, sigma: float, seed: int) -> Iterator[None]:
    class Problem:
        def fitness(self, x: Point) -> list[float]:
            return [function(x)]

        def get_bounds(self) -> tuple[Point, Point]:
            return start - sigma, start + sigma  # not enforced; half its width is the first spread

    members = pygmo.population(Problem())
    for _ in range(population_for(len(start))):
        members.push_back(start, [1e300])
    generations = 10 if len(start) <= 100 else 1
    search = pygmo.algorithm(
        pygmo.xnes(gen=generations, sigma0=0.5, ftol=0, xtol=0, memory=True, force_bounds=False, seed=seed)
    )
    while True:
        members = search.evolve(members)
        yield


def pycma(function: Function, start: Point, sigma: float, seed: int) -> Iterator[None]:
    search = cma.CMAEvolutionStrategy(start, sigma, {"seed": seed, "verbose": -9})
    while not set(search.stop()) - {"tolfun"}:
        points = search.ask()
        search.tell(points, [function(x) for x in points])
        yield


def peer_evaluations(peer: Peer, name: str, d: int, seed: int) -> float:
    """Until the first value below 1e-8."""
    function, start, sigma = problem(name, d)
    values: list[float] = []

    def logged(x: Point) -> float:
        values.append(function(x))
        return values[-1]

    for _ in peer(logged, start, sigma, seed):
        if min(values[-200:]) < 1e-8 or len(values) > 300 * d * d:
            break
    return next((count for count, value in enumerate(values, 1) if value < 1e-8), math.inf)


def seconds_per_generation(peer: Peer, d: int) -> float:
    """On the sphere, less the time inside it, after a first call."""
    function, start, sigma = problem("sphere", d)
    inside: list[float] = []

    def timed(x: Point) -> float:
        before = time.perf_counter()
        value = function(x)
        inside.append(time.perf_counter() - before)
        return value

    search = peer(timed, start, sigma, 1)
    next(search)
    inside.clear()
    began = time.perf_counter()
    while time.perf_counter() - began < 1 and len(inside) < 1000 * population_for(d):
        next(search)
    return (time.perf_counter() - began - sum(inside)) * population_for(d) / len(inside)


def bbob_hits(function: int, instance: int, d: int, budget: int) -> float:
    """pycma's evaluations to within 1e-8 of the optimum. Each restart doubles its population."""
    objective, optimum = bbobbenchmarks.instantiate(function, instance)
    random = np.random.default_rng(instance)
    spent, size, start = 0, population_for(d), np.zeros(d)
    while spent + size <= budget:
        search = cma.CMAEvolutionStrategy(
            start, 2, {"seed": int(random.integers(1, 2**31)), "popsize": size, "verbose": -9}
        )
        while not search.stop() and spent + size <= budget:
            points = search.ask()
            values = objective(np.array(points))
            spent += size
            if values.min() <= optimum + 1e-8:
                return spent
            search.tell(points, list(values))
        size, start = 2 * size, random.uniform(-4, 4, d)
    return math.inf
