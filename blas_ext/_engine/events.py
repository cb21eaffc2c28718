"""Handles on work that may still be running."""

import sys
from collections.abc import Callable, Iterable
from typing import Any


class Event:
    """The work of one call at the oneMKL level. Pass it in a later call's `dependencies`."""

    __module__ = "blas_ext"
    __slots__ = ("_launches", "_sycl_event", "_wait")

    def __init__(
        self,
        _wait: Callable[[], None] | None = None,
        _sycl_event: Any = None,
        _launches: list[Any] | None = None,
    ) -> None:
        self._launches = _launches  # their SYCL events, if the queue profiles
        self._wait = _wait
        self._sycl_event = _sycl_event

    @property
    def sycl_event(self) -> Any:
        """The `dpctl.SyclEvent`, or None if the call did not run on a SYCL queue."""
        return self._sycl_event

    def wait(self) -> None:
        """Return when the work is complete. Raises `DeviceError` if it failed."""
        if self._wait is not None:
            self._wait()

    def elapsed(self) -> float:
        """Wait, and return the seconds from the start of the first launch to the end of the last.

        The call must have run on a SYCL queue with `enable_profiling`. With no launch, it is 0.
        """
        if self._launches is None:
            raise ValueError(
                "elapsed needs a call on a SYCL queue that profiles, such as"
                " dpctl.SyclQueue('cpu', property='enable_profiling')"
            )
        self.wait()
        if not self._launches:
            return 0.0
        first, last = self._launches[0], self._launches[-1]
        return float(last.profiling_info_end - first.profiling_info_start) * 1e-9


def read_dependencies(dependencies: object) -> list[Event]:
    if not isinstance(dependencies, Iterable):
        raise TypeError(f"dependencies={dependencies!r} must be a sequence of events")
    return [_read_event(event) for event in dependencies]


def _read_event(event: object) -> Event:
    if isinstance(event, Event):
        return event
    dpctl = sys.modules.get("dpctl")
    if dpctl is None or not isinstance(event, dpctl.SyclEvent):
        raise TypeError(f"dependencies holds {event!r}, not a blas_ext.Event or dpctl.SyclEvent")
    return Event(event.wait, event)
