"""Packed twins of host arrays that kernels can't use: swapped, unaligned, or out of reach."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from blas_ext._engine.backend import Backend, Memory
from blas_ext._engine.view import View

Allocate = Callable[[int, bool], Memory]  # bytes, and whether on the host


class _Twin(NamedTuple):
    original: View
    on_host: Memory
    on_device: Memory | None

    def view(self) -> View:
        return self.original.packed_at((self.on_device or self.on_host).address)

    def copy_on_host(self, back: bool) -> None:
        """NumPy's copy, since it also swaps bytes and takes any alignment."""
        packed = self.original.packed_at(self.on_host.address)
        for index in range(packed.count()):
            pair = (self.original, packed) if back else (packed, self.original)
            to, source = (view.member(index).without_repeats().as_numpy() for view in pair)
            np.copyto(to, source)


class Staging:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._inputs: list[_Twin] = []
        self._outputs: list[_Twin] = []

    def input(self, view: View, allocate: Allocate) -> View:
        self._inputs.append(self._twin(view, allocate))
        return self._inputs[-1].view()

    def output(self, view: View, allocate: Allocate) -> View:
        self._outputs.append(self._twin(view, allocate))
        return self._outputs[-1].view()

    def _twin(self, view: View, allocate: Allocate) -> _Twin:
        nbytes = view.packed_bytes()
        on_host = allocate(nbytes, True)
        return _Twin(view, on_host, allocate(nbytes, False) if self._backend.must_stage else None)

    def copy_in(self) -> None:
        if self._inputs:
            self._backend.synchronize()
        for twin in self._inputs:
            twin.copy_on_host(back=False)
            if twin.on_device is not None:
                self._backend.upload(twin.on_device, twin.on_host.owner)

    def copy_out(self) -> None:
        for twin in self._outputs:
            if twin.on_device is not None:
                self._backend.download(twin.on_host.owner, twin.on_device)
            self._backend.synchronize()
            twin.copy_on_host(back=True)
