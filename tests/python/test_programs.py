"""A search's values are those of its points, whatever their scale and whatever program gives them."""

import sys
from pathlib import Path

import infogeo
import numpy as np
import pytest
from infogeo import InputError, minimize, run
from numpy.testing import assert_allclose, assert_array_equal


@pytest.mark.parametrize(
    ("optimum", "space"),
    [
        ([3e17, 1e18], {"x0": [1e17, 4e17]}),
        ([2, -3], {"x0": [1, 1], "lower": -1e20, "upper": 1e20}),
        ([2, -3], {"x0": [0, 0], "lower": -1e20, "upper": 1e20}),
        ([2, 3], {"x0": [0, 0], "lower": 0, "upper": 1e15}),
        ([2, -3], {"x0": [1, 1], "sigma0": 1e14}),
        ([3e17, 3], {"x0": [1, 1], "lower": [0, -9], "upper": [1e18, 9]}),
        ([3e-16, 1e-16], {"x0": [0, 0]}),
        ([3e17, 3], {"x0": [0, 0]}),
        ([3e17, 3], {"x0": [1, 1], "lower": [0, -9], "upper": [1e20, 9]}),
        ([3e-30, 2e-30], {"x0": [1e-30, 1e-30], "lower": 0}),
    ],
)
def test_a_search_that_has_converged_is_at_the_optimum(optimum, space):
    result = minimize(lambda x: np.sum((x / optimum - 1) ** 2), **space)
    assert result.stop_reason == "converged"
    assert_allclose(result.x, optimum, rtol=1e-6)


@pytest.mark.parametrize("method", ["path-xnes", "xnes", "snes", "student"])
def test_the_result_is_never_worse_than_the_start(method):
    start = np.array([0.3, 0.7, 0.1])
    result = minimize(
        lambda x: float(np.any(x != start)), start, lower=0, upper=1, method=method, max_evaluations=50
    )
    assert result.fun == 0
    assert_array_equal(result.x, start)


def test_equal_bounds_fix_a_parameter():
    result = minimize(
        lambda x: np.sum((x - x[1] - [1, 0, 2]) ** 2), [0, 5, 0], lower=[-9, 5, -9], upper=[9, 5, 9]
    )
    assert result.stop_reason == "converged"
    assert_allclose(result.x, [6, 5, 7], atol=1e-6)


def test_a_candidate_cannot_be_edited_before_its_value_is_told():
    optimiser = infogeo.Optimiser(np.zeros(2), 1)
    candidates = optimiser.ask()
    np.clip(candidates, 0, 0.1, out=candidates)
    with pytest.raises(InputError, match="changed after ask"):
        optimiser.tell(candidates.sum(axis=1))


@pytest.mark.parametrize(
    ("printed", "pattern", "value"),
    [
        ("0.25+101", None, 0.25e101),
        ("f = 0.25-101 m", r"= ([\d.]+)", 0.25e-101),
        ("f = -2.5D+03", r"[\d.]+", -2500),
        ("f = 1, f = 2e1", r"f = (\d)", 20),
    ],
)
def test_a_value_is_read_whole(printed, pattern, value):
    assert (
        run("nes minimize", run=f"printf '%.0s{printed}' {{x0}}", value_regex=pattern, dim=1, steps=1)[
            "best_value"
        ]
        == value
    )


def test_a_script_that_never_flushes_is_answered(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    Path("f.py").write_text("import sys\nfor line in sys.stdin:\n    print((float(line) - 2) ** 2)\n")
    found = run("nes minimize", command=f"{sys.executable} f.py", dim=1, target=1e-8, eval_timeout=5)
    assert (found["stop_reason"], found["failures"]) == ("target", 0)


def test_workers_cannot_share_an_output_file():
    Path("f.sh").write_text('echo "$1" >"$2"; cat "$2"\n')
    Path("out.txt").write_text("left by a trial")
    with pytest.raises(InputError, match="written over"):
        run("nes minimize", run="sh f.sh {x0} out.txt", dim=1, workers=2, steps=2)
    assert Path("out.txt.before").read_text() == "left by a trial"


def test_workers_that_share_a_file_of_their_own_are_found_out():
    Path("f.sh").write_text('cd "$(dirname "$0")"; echo "$1" >scratch; sleep 0.1; cat scratch\n')
    with pytest.raises(InputError, match="seem to share a file"):
        run("nes minimize", run="sh f.sh {x0}", dim=1, workers=4, steps=3)
    assert run("nes minimize", run="printf '%.0s0.123456' {x0}", dim=1, workers=4, steps=3)["failures"] == 0


def test_ranks_that_share_a_file_are_found_out(script):
    Path("f.sh").write_text('cd "$(dirname "$0")"; echo "$1" >scratch; sleep 0.2; cat scratch\n')
    code = 'infogeo.run("nes minimize", run="sh f.sh {x0}", dim=1, workers=1, steps=3)'
    assert "seem to share a file" in script(code, 2).communicate(timeout=60)[0]


def test_an_edited_function_goes_on_only_on_purpose():
    job = {"x0": [0], "output": "s.h5", "resume": True}
    minimize(lambda x: (x[0] - 3) ** 2, max_evaluations=20, **job)
    with pytest.raises(InputError, match="now gives"):
        minimize(lambda x: (x[0] - 9) ** 2 + 7, max_evaluations=2000, **job)
    found = minimize(lambda x: (x[0] - 9) ** 2 + 7, max_evaluations=2000, accept_changes=True, **job)
    assert_allclose([*found.x, found.fun], [9, 7], rtol=1e-6)


def test_ranks_with_different_programs_are_refused(script):
    for rank in "01":
        Path(rank).mkdir()
        Path(rank, "f.sh").write_text(f"echo {rank}\n")
    code = """
        import os
        os.chdir(str(infogeo.rank()))
        infogeo.run("nes minimize", run="sh f.sh {x0}", dim=1, steps=1)
    """
    assert "f.sh is not the same file here as on rank 0" in script(code, 2).communicate(timeout=60)[0]


@pytest.mark.parametrize("edited", ["f.sh", "data.txt"])
def test_an_edited_objective_goes_on_only_on_purpose(edited):
    Path("f.sh").write_text('cat "$1"\n')
    Path("data.txt").write_text("1\n")
    run("nes minimize", run="sh f.sh data.txt {x0}", dim=1, steps=2, output="s.h5")
    Path(edited).write_text("echo 5\n" if edited == "f.sh" else "5\n")
    with pytest.raises(InputError, match=f"{edited} has changed"):
        run("nes minimize", steps=4, output="s.h5", resume=True)
    assert run("nes minimize", steps=4, output="s.h5", resume=True, accept_changes=True)["best_value"] == 5
    assert Path("s.h5.journal.1/rank-0.bin").exists()
