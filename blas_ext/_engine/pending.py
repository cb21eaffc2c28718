"""The calls that are still queued on a SYCL device.

Their operands stay alive here, even if the caller drops them and the event. A SYCL host task could
release them, but it would need the GIL, which crashes at exit and hangs a forked child. So finished
work is reaped at calls, at waits and at exit.
"""

import atexit
import itertools
import os
from typing import Any

from blas_ext._engine.events import Event
from blas_ext._engine.job import Job

_REAPED_AT_ONCE = 16

# In order of submission. Single operations on a dict are atomic, so there is no lock to inherit.
calls: dict[int, tuple[Event, Job]] = {}


def hold(event: Event, job: Job) -> None:
    calls[id(event.sycl_event)] = event, job


def release(sycl_event: Any) -> None:
    calls.pop(id(sycl_event), None)


def wait_for_calls_before(job: Job) -> None:
    """For work on the host, which no queue orders."""
    reap()
    for event, earlier in calls.copy().values():
        if job.must_follow(earlier):
            event.wait()


def reap() -> None:
    """Looks at the oldest first, and only as far as it finds finished work: a backlog is cheap."""
    while calls:
        try:
            oldest = list(itertools.islice(calls.values(), _REAPED_AT_ONCE))
        except RuntimeError:  # another thread changed it just now
            continue
        events = [event.sycl_event for event, _ in oldest]
        finished = [event for event in events if event.execution_status.name == "complete"]
        for event in finished:
            release(event)
        if len(finished) <= _REAPED_AT_ONCE // 2:
            return


def _drain(calls: dict[int, tuple[Event, Job]] = calls) -> None:
    """It uses no global name, since those may be gone by the last time that it runs."""
    for key, (event, _) in calls.copy().items():
        event.sycl_event.wait()
        calls.pop(key, None)


class _DrainAtTeardown:
    """For calls made by exit handlers that run after ours."""

    __del__ = staticmethod(_drain)


atexit.register(_drain)
_at_teardown = _DrainAtTeardown()
# dpctl waits for our events at exit, and in a child they would never complete.
os.register_at_fork(before=_drain)
