import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import infogeo
import numpy as np
import pytest

TOP = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def program():
    def run(line):
        command = [sys.executable, "-m", "infogeo", *line.split(), "--json", "--quiet"]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    return run


@pytest.fixture
def command():
    """Runs a command in this process, with its result in memory."""
    return lambda name, *inputs, **flags: infogeo.run(name, *inputs, **{"output": infogeo.IN_MEMORY} | flags)


@pytest.fixture
def script():
    """Starts Python code in a process of its own, or on several ranks."""

    def start(code, ranks=None, **variables):
        Path("script.py").write_text("import numpy as np\nimport infogeo\n" + textwrap.dedent(code))
        launcher = [TOP / "jobs/mpirun-here.sh", "-n", str(ranks)] if ranks else []
        environment = os.environ | {"OMP_NUM_THREADS": "1"} | variables
        command = [*launcher, sys.executable, "script.py"]
        return subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment
        )

    return start


@pytest.fixture
def succeed(script):
    def run(code, ranks=None, **variables):
        process = script(code, ranks, **variables)
        output, _ = process.communicate(timeout=120)
        assert process.returncode == 0, output
        return output

    return run


@pytest.fixture
def counts():
    """The matrix of corpus.h5."""
    infogeo.run("corpus generate", output="corpus.h5", documents=1200, terms=150, length=40, topics=6)
    return infogeo.load_corpus("corpus.h5")[0]


@pytest.fixture
def matrices():
    """The array of matrices.npy."""
    signals = np.random.default_rng(0).normal(size=(60, 4, 12))
    np.save("matrices.npy", values := signals @ signals.mT)
    return values


@pytest.fixture
def examples():
    """The arrays of x.npy and y.npy."""
    x = np.random.default_rng(0).normal(size=(600, 5))
    y = (x[:, 0] * x[:, 1] > 0) + 7 * (x[:, 2] > 1)
    np.save("x.npy", x)
    np.save("y.npy", y)
    return x, y
