"""The native host back end."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blas_ext import _core, _settings
from blas_ext._engine.backend import Memory
from blas_ext._engine.events import Event


class HostBackend:
    must_stage = False

    def __init__(self) -> None:
        self.in_place_bytes = _settings.current.in_place_bytes
        self.name = f"host ({_core.active_isa()})"

    def prepare(self, plan: _core.Plan) -> int:
        return plan.host_workspace_bytes()

    def count_launches(self, plan: _core.Plan) -> int:
        return 2 if plan.reduces and not plan.grid_reduction else 1

    def allocate(self, nbytes: int) -> Memory:
        array = np.empty(nbytes, np.uint8)
        return Memory(array.ctypes.data, array)

    def begin(self, dependencies: Sequence[Event]) -> None:
        for event in dependencies:
            event.wait()

    def upload(self, memory: Memory, array: NDArray[Any]) -> None:
        ctypes.memmove(memory.address, array.ctypes.data, array.nbytes)

    def launch(self, plan: _core.Plan, workspace: int) -> None:
        plan.run_on_host(workspace)

    def synchronize(self) -> None:
        """Host kernels have ended when `launch` returns."""

    def finish(self, keep_alive: object, as_event: bool) -> Event | None:
        return Event() if as_event else None
