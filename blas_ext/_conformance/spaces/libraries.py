"""CuPy arrays and PyTorch tensors. Data travels as bytes, so no library converts a value."""

import importlib
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from ..case import Array, Case, Shape
from ..values import numpy_dtype
from .base import Space


def _has_stream(memory: str) -> bool:
    return memory.endswith("-stream")


class CupySpace(Space):
    def __init__(self, memory: str = "cupy") -> None:
        super().__init__("cuda", memory)
        self._cupy = importlib.import_module("cupy")
        # It does not wait for the default stream, so work that strays there is out of order.
        self._stream = self._cupy.cuda.Stream(non_blocking=True) if _has_stream(memory) else None

    def scope(self) -> AbstractContextManager[object]:
        return super().scope() if self._stream is None else self._stream

    def upload(self, contents: Array) -> Any:
        raw = self._cupy.asarray(contents.view(np.uint8))
        return self._cupy.ndarray(contents.shape, contents.dtype, raw.data)

    def view(self, buffer: Any, offset: int, shape: Shape, strides: Shape) -> Any:
        size = buffer.itemsize
        steps = tuple(stride * size for stride in strides)
        return self._cupy.ndarray(shape, buffer.dtype, buffer.data + offset * size, steps)

    def download(self, array: Any) -> Array:
        same_bits = array.view(np.uint16) if array.dtype.name == "bfloat16" else array
        result: Array = same_bits.get(order="A").view(array.dtype)
        return result

    def cannot_run(self, case: Case) -> str | None:
        if case.dtype == "bfloat16" and int(self._cupy.__version__.partition(".")[0]) < 14:
            return "bfloat16 needs CuPy 14"
        return super().cannot_run(case)


class TorchSpace(Space):
    def __init__(self, device: str, memory: str = "torch") -> None:
        super().__init__(device, memory)
        self._torch = importlib.import_module("torch")
        self._stream = self._torch.cuda.Stream() if _has_stream(memory) else None

    def scope(self) -> AbstractContextManager[object]:
        return super().scope() if self._stream is None else self._torch.cuda.stream(self._stream)

    def upload(self, contents: Array) -> Any:
        raw = self._torch.from_numpy(contents.view(np.uint8))
        placed = raw.to("cpu" if self.device == "host" else self.device, copy=True)
        return placed.view(getattr(self._torch, contents.dtype.name))

    def view(self, buffer: Any, offset: int, shape: Shape, strides: Shape) -> Any:
        return buffer.as_strided(shape, strides, offset)

    def download(self, array: Any) -> Array:
        if array.dtype == self._torch.bfloat16:
            return self.download(array.view(self._torch.int16)).view(numpy_dtype("bfloat16"))
        return np.asarray(array.cpu().numpy())

    def cannot_run(self, case: Case) -> str | None:
        if any(stride < 0 for view in case.views() for stride in view.strides):
            return "PyTorch has no negative strides"
        return super().cannot_run(case)
