"""Handles on work that may still be running."""

import sys
from collections.abc import Callable, Iterable
from typing import Any


class Event:
    """The work of one call at the oneMKL level. Pass it in a later call's `dependencies`."""

    __module__ = "blas_ext"
    __slots__ = ("_sycl_event", "_wait")

    def __init__(self, _wait: Callable[[], None] | None = None, _sycl_event: Any = None) -> None:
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
