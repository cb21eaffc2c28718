"""Keeps the operands of unfinished work alive, even if the caller drops them and the event.

A SYCL host task could release them, but it would need the GIL, which crashes at exit and hangs a
forked child. So finished work is reaped at calls, at waits and at exit.
"""

import atexit
import itertools
import os
from typing import Any

_REAPED_AT_ONCE = 16

# In order of submission. Single operations on a dict are atomic, so there is no lock to inherit.
_pending: dict[int, tuple[Any, object]] = {}


def hold(event: Any, keep_alive: object) -> None:
    _pending[id(event)] = event, keep_alive


def release(event: Any) -> None:
    _pending.pop(id(event), None)


def reap() -> None:
    """Looks at the oldest first, and only as far as it finds finished work: a backlog is cheap."""
    while _pending:
        try:
            oldest = list(itertools.islice(_pending.values(), _REAPED_AT_ONCE))
        except RuntimeError:  # another thread changed it just now
            continue
        finished = [event for event, _ in oldest if event.execution_status.name == "complete"]
        for event in finished:
            release(event)
        if len(finished) <= _REAPED_AT_ONCE // 2:
            return


def _drain() -> None:
    for event, _ in _pending.copy().values():
        event.wait()
        release(event)


atexit.register(_drain)
# dpctl waits for our events at exit, and in a child they would never complete.
os.register_at_fork(before=_drain)
