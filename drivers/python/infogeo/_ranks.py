"""Which processes work together."""

import atexit
import multiprocessing
import os
import sys
import threading
from typing import Literal, Protocol

from infogeo import _core


class Communicator(Protocol):
    def py2f(self) -> int: ...


class _Sessions:
    def __init__(self) -> None:
        self.alone = _core.Session(None, True)
        self.opened: list[tuple[Communicator | None, _core.Session]] = []  # None is the whole job
        # A worker of multiprocessing or joblib inherits the launcher's variables, but is no rank.
        self.chosen = self.alone if multiprocessing.parent_process() else None
        self.was_used = False
        self.is_fork_of_user = False
        self.inherited: list[_core.Session] = []

    def open(self, communicator: Communicator | None) -> _core.Session:
        for known, opened in self.opened:
            if known is communicator:
                return opened
        self.opened.append(
            (communicator, _core.Session(None if communicator is None else communicator.py2f(), False))
        )
        return self.opened[-1][1]

    def close(self) -> None:
        _core.begin_exit()
        uncaught = None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)
        for _, opened in reversed(self.opened):
            if uncaught is not None:
                opened.fail(f"Python ends with an uncaught {type(uncaught).__name__}")
            opened.close()
        self.alone.close()

    def after_fork(self) -> None:
        self.inherited += [
            self.alone,
            *(opened for _, opened in self.opened),
        ]  # closing them would speak for the parent
        self.opened = []
        self.chosen = self.alone = _core.Session(None, True)
        self.is_fork_of_user = self.was_used


_sessions = _Sessions()
atexit.register(_sessions.close)
os.register_at_fork(after_in_child=_sessions.after_fork)


def session() -> _core.Session:
    _sessions.was_used = True
    if threading.current_thread() is not threading.main_thread():
        return _sessions.alone
    _sessions.chosen = _sessions.chosen or _sessions.open(None)
    return _sessions.chosen


def local_session() -> _core.Session:
    """For what is not collective, and so should not start MPI."""
    return _sessions.alone


def has_lost_its_threads() -> bool:
    """OpenMP's do not survive a fork, and the child would wait for them for ever."""
    return _sessions.is_fork_of_user


def use_ranks(ranks: Literal["all", "alone"] | Communicator) -> None:
    """Choose who shares the calls that follow: "all" ranks of the job, this one "alone", or an mpi4py
    communicator.

    The default is "all", which without a launcher is this process. Threads other than the main one, child
    processes and calls from within an objective always work alone.
    """
    if not isinstance(ranks, str):
        _sessions.chosen = _sessions.open(ranks)
    elif ranks in ("all", "alone"):
        _sessions.chosen = _sessions.open(None) if ranks == "all" else _sessions.alone
    else:
        raise ValueError(f"ranks must be 'all', 'alone' or a communicator, not {ranks!r}")


def rank() -> int:
    """This process's number among the ranks in use, from 0."""
    return session().rank


def size() -> int:
    """How many ranks share each call."""
    return session().size
