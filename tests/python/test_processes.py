"""Ranks, threads, signals and forks."""

import signal
import threading
import time
from pathlib import Path

import infogeo
import pytest

JOB = """
    import hashlib
    counts, _ = infogeo.load_corpus("corpus.h5")
    a = np.load("matrices.npy")
    lda = infogeo.LDA(5, epochs=1).fit(counts).partial_fit(counts[:300])
    optimiser = infogeo.Optimiser([3, 3], 1, population=2, max_evaluations=40)
    while not optimiser.stop_reason:
        optimiser.tell([x @ x for x in optimiser.ask()])
    results = [
        lda.components_, lda.transform(counts), np.array(lda.score(counts)),
        infogeo.spd.logm(a), infogeo.spd.mean(a),
        infogeo.spd.classify(a, ["a", "b"] * 30, a).astype("U1"), optimiser.result.x,
        infogeo.minimize(lambda x: infogeo.spd.distance(np.exp(x[0]) * a[0], a[1]), [0], 1, steps=20).x,
    ]
    lda.save("model.h5", overwrite=True)
    digest = hashlib.sha256(b"".join(result.tobytes() for result in results)).hexdigest()
    print(f"{infogeo.size()} {digest}\\n", end="")
"""


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", ""),
        ("from mpi4py import MPI", "MPI.Finalize()"),
        ("", "from mpi4py import MPI; MPI.COMM_WORLD.Barrier()"),
    ],
)
def test_the_same_script_gives_every_rank_the_same_bits(before, after, counts, matrices, succeed):
    size, digest = succeed(JOB).split()
    assert size == "1"
    assert succeed(f"\n    {before}{JOB}    {after}", ranks=3).split() == ["3", digest] * 3


def test_ranks_may_work_alone_or_in_groups(succeed):
    code = """
        from mpi4py import MPI
        me = MPI.COMM_WORLD.rank
        infogeo.use_ranks(MPI.COMM_WORLD.Split(me // 2))
        assert infogeo.size() == (2, 2, 1)[me]
        assert np.isclose(infogeo.spd.sqrtm([[4.0 + 5 * (me // 2)]])[0, 0], 2 + me // 2)
        infogeo.use_ranks("alone")
        assert np.isclose(infogeo.spd.sqrtm([[(1.0 + me) ** 2]])[0, 0], 1 + me)
        infogeo.use_ranks("all")
        assert (infogeo.rank(), infogeo.size()) == (me, 3)
    """
    succeed(code, ranks=3)


def test_errors_are_exceptions_on_every_rank_and_the_job_goes_on(matrices, succeed):
    code = """
        import pytest
        a, me = np.load("matrices.npy"), infogeo.rank()
        with pytest.raises(infogeo.InputError, match="rank 1 has another A"):
            infogeo.spd.logm(a + me * np.eye(4))
        with pytest.raises(infogeo.InputError, match="rank 1 makes another call"):
            infogeo.minimize("sphere", [1, 1], seed=me)
        with pytest.raises(infogeo.InputError, match="rank 1 makes another call"):
            infogeo.Optimiser(me, dim=2)
        with pytest.raises(infogeo.InputError, match="rank 1 makes another call"):
            infogeo.spd.logm(a, collective="mpi" if me else "staged")
        with pytest.raises(infogeo.InputError, match=r"A\\[60\\]"):
            infogeo.spd.logm(np.r_[a, -a[:1]])
        with pytest.raises(ZeroDivisionError) if me else pytest.raises(infogeo.Error, match="on rank 1"):
            infogeo.minimize(lambda x: 1 / (1 - me), [1, 1])
        assert infogeo.spd.logm(a).shape == a.shape
    """
    succeed(code, ranks=2)


@pytest.mark.parametrize(
    ("second_rank", "first_rank", "message"),
    [
        ("raise SystemExit", "infogeo.spd.logm(np.eye(2))", "rank 1 has ended"),
        ("raise KeyError", "infogeo.spd.logm(np.eye(2))", "uncaught KeyError"),
        ("raise KeyError", "from mpi4py import MPI; MPI.COMM_WORLD.Barrier()", "uncaught KeyError"),
    ],
)
def test_a_rank_that_ends_does_not_leave_the_others_waiting(second_rank, first_rank, message, script):
    process = script(f"if infogeo.rank() == 1: {second_rank}\n{first_rank}", ranks=2)
    output, _ = process.communicate(timeout=60)
    assert process.returncode != 0
    assert message in output


def test_a_signal_on_one_rank_stops_all(matrices, succeed):
    code = """
        import pytest, signal
        a = np.tile(np.load("matrices.npy"), (500, 1, 1))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.alarm(infogeo.rank())
        with pytest.raises(KeyboardInterrupt if infogeo.rank() else infogeo.Error):
            infogeo.spd.cluster(a, 40, restarts=10**4)
    """
    succeed(code, ranks=2)


def test_a_thread_at_work_hinders_neither_a_fork_nor_the_exit(counts, matrices, succeed):
    code = """
        import os, threading, time
        logm = infogeo.spd.logm
        job = {"output": infogeo.IN_MEMORY, "epochs": 10**8}
        threading.Thread(target=infogeo.run, args=("lda train", "corpus.h5"), kwargs=job, daemon=True).start()
        time.sleep(1)
        if os.fork() == 0:
            os._exit(int(logm([[1.0]])[0, 0]))
        assert os.wait()[1] == 0
    """
    succeed(code)


@pytest.mark.parametrize(
    "call",
    [
        "infogeo.LDA(5, epochs=10**8).fit('corpus.h5')",
        "infogeo.LDA(5, epochs=10**8).fit('corpus.h5', output='model.h5')",
        "infogeo.spd.cluster(np.tile(np.load('matrices.npy'), (500, 1, 1)), 40, restarts=10**4)",
        "infogeo.minimize(lambda x: np.random.rand(), np.zeros(50), max_evaluations=10**12, restarts=1000)",
    ],
)
def test_ctrl_c_raises_keyboard_interrupt(call, counts, matrices, script):
    process = script(f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        infogeo.LDA, infogeo.spd, infogeo.minimize
        try:
            print("ready", flush=True)
            {call}
        except KeyboardInterrupt:
            print("interrupted", infogeo.spd.sqrtm([[4.0]])[0, 0])
    """)
    assert process.stdout.readline() == "ready\n"
    time.sleep(1)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[0] == "interrupted 2.0\n"
    if "output" in call:
        assert infogeo.read("model.h5")["stop_reason"] == "signal"
    assert not list(Path().glob(".*"))


def test_other_threads_run_meanwhile(counts):
    """The checkpoint is unfinished only during the call."""
    settings = {"output": "model.h5", "epochs": 10**8, "checkpoint_steps": 1, "time_limit": 2}
    training = threading.Thread(target=infogeo.run, args=("lda train", counts), kwargs=settings)
    training.start()
    seen_at_work = False
    while training.is_alive():
        seen_at_work |= Path(".model.h5.lock").exists()
    assert seen_at_work


def test_a_forked_child_does_not_wait_for_its_parents_threads(matrices, succeed):
    code = """
        import multiprocessing
        a = np.tile(np.load("matrices.npy"), (200, 1, 1))
        expected = infogeo.spd.logm(a)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert np.array_equal(pool.apply(infogeo.spd.logm, (a,)), expected)
    """
    succeed(code, OMP_NUM_THREADS="2")
