"""Room for deep recursion, without changing the recursion limit of the whole process.

Python counts each thread's depth separately. So a recursive function that has used about half of
the limit carries on in a new thread, and waits for it. CK's own headers do not get that deep.
"""

import sys
from collections.abc import Callable
from functools import wraps
from threading import Thread, local
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
LEVELS_PER_CHECK = 4  # a check walks the whole stack
_USUAL_LIMIT = 1000  # a higher one may not fit into the thread's real stack
_MOST_THREADS = 50  # room for the deepest nesting of any one kind, but not of all kinds at once
# A loop that sits right at the mark would start a thread in every turn. So the mark moves on to the
# next of these shares whenever many threads have been started at it, and stays longer each time.
_SHARES, _STARTS_PER_SHARE = (0.4, 0.5, 0.2), 12


class _ThreadState(local):
    waiting = 0  # how many threads are waiting for this one
    started = 0  # how many threads it has started
    levels = 0  # of `recursive` functions


_state = _ThreadState()


def is_low(share: float | None = None) -> bool:
    """Whether this thread's frames fill that share of the limit. Calls through C count on top."""
    share = share or _SHARES[(_state.started // _STARTS_PER_SHARE).bit_length() % len(_SHARES)]
    try:
        sys._getframe(int(share * min(sys.getrecursionlimit(), _USUAL_LIMIT)))
    except ValueError:
        return False
    return True


def in_one_piece(work: Callable[[], T]) -> T:
    """Run `work` with its frames in one chunk of memory, which saves a sixth of its time.

    CPython keeps frames in small chunks, and maps or unmaps one whenever the depth crosses an edge.
    A frame that just overflows a power of two gets a chunk twice as large, and the rest is free.
    """
    return work()


in_one_piece.__code__ = in_one_piece.__code__.replace(co_stacksize=(1 << 15) + 1)


def in_new_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    results: list[T] = []
    failures: list[BaseException] = []
    _state.started += 1
    if (waiting := _state.waiting + 1) > _MOST_THREADS:
        raise RecursionError("too many threads are waiting for each other")

    def run() -> None:
        _state.waiting = waiting
        try:
            results.append(in_one_piece(lambda: function(*args, **kwargs)))
        except BaseException as failure:
            failures.append(failure)

    thread = Thread(target=run, daemon=True)
    try:
        thread.start()
    except RuntimeError as failure:
        raise RecursionError("no thread could be started to continue the recursion") from failure
    thread.join()
    if failures:
        raise failures.pop()
    return results[0]


def recursive(function: Callable[P, T]) -> Callable[P, T]:
    """Decorator that checks the stack every few levels. The hottest functions check inline."""

    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        _state.levels = level = _state.levels + 1
        try:
            if level % LEVELS_PER_CHECK == 0 and is_low():
                return in_new_thread(function, *args, **kwargs)
            return function(*args, **kwargs)
        finally:
            _state.levels = level - 1

    return guarded
