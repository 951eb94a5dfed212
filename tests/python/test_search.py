import pickle
from concurrent.futures import ThreadPoolExecutor

import infogeo
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def bowl(x):
    return float(np.sum((x - [1, 2, 3]) ** 2))


def test_a_built_in_function_gives_the_bits_of_the_command_line(program):
    theirs = program(
        "nes minimize --objective rosenbrock --dim 4 --x0 0.5 --sigma0 0.3 --seed 2 --target 1e-9"
    )
    ours = infogeo.minimize("rosenbrock", np.full(4, 0.5), 0.3, seed=2, target=1e-9)
    assert (ours.x.tolist(), ours.fun, ours.evaluations) == (
        theirs["best_x"],
        theirs["best_value"],
        theirs["evaluations"],
    )


def test_functions_batches_and_ask_and_tell_take_one_path():
    settings = {"target": 1e-10, "upper": [5, 5, 2.5], "max_evaluations": 2000}
    one = infogeo.minimize(bowl, [0, 0, 0], 1, **settings)
    assert_allclose(one.x, [1, 2, 2.5], atol=1e-4)
    assert_array_equal(
        infogeo.minimize(lambda X: [bowl(x) for x in X], [0, 0, 0], 1, vectorized=True, **settings).x, one.x
    )
    optimiser = infogeo.Optimiser([0, 0, 0], 1, **settings)
    while not optimiser.stop_reason:
        optimiser.tell([bowl(x) for x in optimiser.ask()])
        if optimiser.result.generations == 9:
            optimiser = pickle.loads(pickle.dumps(optimiser))
    assert_array_equal(optimiser.result.x, one.x)
    assert (optimiser.result.evaluations, optimiser.stop_reason) == (one.evaluations, one.stop_reason)


def test_an_exception_reaches_the_caller_and_the_checkpoint_goes_on():
    class Broken(Exception):
        pass

    calls = iter(range(100))

    def failing(x):
        if next(calls) == 50:
            raise Broken("the simulator")
        return bowl(x)

    with pytest.raises(Broken, match="the simulator") as caught:
        infogeo.minimize(failing, [0, 0, 0], 1, output="search.h5")
    assert caught.traceback[-1].name == "failing"
    assert infogeo.read("search.h5")["evaluations"] == 49
    resumed = infogeo.minimize(bowl, [0, 0, 0], 1, output="search.h5", resume=True)
    assert_array_equal(resumed.x, infogeo.minimize(bowl, [0, 0, 0], 1).x)


@pytest.mark.parametrize("value", [None, "3", 1j, [1, 2]])
def test_what_is_no_number_is_refused(value):
    with pytest.raises(infogeo.InputError, match="one real number for each of 6"):
        infogeo.minimize(lambda x: value, [0, 0], 1)


def test_misuse_is_refused():
    optimiser = infogeo.Optimiser([0, 0], 1)
    with pytest.raises(infogeo.InputError, match="follow ask"):
        optimiser.tell([1] * 6)
    optimiser.ask()
    with pytest.raises(infogeo.InputError, match="each of 6"):
        optimiser.tell([1, 2])
    with pytest.raises(infogeo.Error, match="evaluations failed"):
        infogeo.minimize(lambda x: np.nan, [0, 0], 1)


def test_an_objective_may_call_infogeo_from_any_thread(matrices):
    def far(x):
        return infogeo.spd.distance(np.exp(x[0]) * matrices[0], 2 * matrices[0])

    with ThreadPoolExecutor(2) as pool:
        for f, vectorized in ((far, False), (lambda X: list(pool.map(far, X)), True)):
            assert_allclose(
                infogeo.minimize(f, [0], 1, target=1e-5, vectorized=vectorized).x, np.log(2), atol=1e-5
            )


def test_a_search_into_memory_leaves_no_journal_on_the_disk(tmp_path, monkeypatch):
    folder = tmp_path / "empty"
    folder.mkdir()
    monkeypatch.chdir(folder)
    infogeo.run("nes minimize", run="echo {x0}", dim=1, max_evaluations=8, output=infogeo.IN_MEMORY)
    assert list(folder.iterdir()) == []
