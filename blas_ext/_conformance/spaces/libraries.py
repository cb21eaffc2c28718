"""CuPy arrays and PyTorch tensors. Data travels as bytes, so no library converts a value."""

import importlib
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from ..case import Array, Case, Scale, Shape
from ..values import FLOAT8, ML_DTYPES, numpy_dtype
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
        if case.dtypes().intersection(FLOAT8):
            return "CuPy has no float8"
        if "bfloat16" in case.dtypes() and int(self._cupy.__version__.partition(".")[0]) < 14:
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
        if (name := str(array.dtype).removeprefix("torch.")) in ML_DTYPES:
            same_bits = array.view(getattr(self._torch, f"int{8 * array.itemsize}"))
            return self.download(same_bits).view(numpy_dtype(name))
        return np.asarray(array.cpu().numpy())

    def cannot_run(self, case: Case) -> str | None:
        steps = [each.step for each in case.arguments.values() if isinstance(each, Scale)]
        steps += [stride for view in case.views() for stride in view.strides]
        if any(step < 0 for step in steps):
            return "PyTorch has no negative strides"
        return super().cannot_run(case)
