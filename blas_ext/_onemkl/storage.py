"""Matrices that a flat buffer and a leading dimension describe, and the bounds that they obey."""

from typing import Any, NamedTuple

from blas_ext._engine.overlap import overlaps_itself
from blas_ext._engine.view import View
from blas_ext._flags import Operation, read_integer
from blas_ext._operands.intake import Array, take

AS_IS = Operation(transposes=False, conjugates=False)


class Argument(NamedTuple):
    """A value as the caller gave it, with the name to blame."""

    name: str
    value: Any


class Batch(NamedTuple):
    size: int
    stride: Argument


def take_buffer(buffer: Argument, writes: bool) -> Array:
    array = take(buffer.value, buffer.name, writes)
    view = array.view
    if not (view.is_contiguous("C") or view.is_contiguous("F")):
        raise ValueError(
            f"{buffer.name} has shape {view.shape} and byte strides {view.strides},"
            " but must be contiguous"
        )
    return array


class Storage:
    """Where the elements of a matrix, or of a strided batch, lie in a buffer."""

    def __init__(
        self,
        column_major: bool,
        rows: int,
        cols: int,
        ld: Argument,
        step: Argument | None = None,
        batch: Batch | None = None,
    ) -> None:
        gap = 1 if step is None else read_integer(step.value, step.name, 1)
        line, count = (rows, "rows") if column_major else (cols, "columns")
        rule = f", for a stored matrix of {line} {count}"
        if step is not None and gap > 1:
            rule += f" with {step.name}={gap}"
        pitch = read_integer(ld.value, ld.name, max(1, gap * (line - 1) + 1), rule)
        self._shape: tuple[int, ...] = (rows, cols)
        self._steps: tuple[int, ...] = (gap, pitch) if column_major else (pitch, gap)
        self._described = f"a {rows} x {cols} matrix with {ld.name}={pitch}"
        self._batch = batch
        if batch is not None:
            stride = read_integer(batch.stride.value, batch.stride.name)
            self._shape, self._steps = (batch.size, *self._shape), (stride, *self._steps)
            self._described += f", {batch.size} times with {batch.stride.name}={stride}"

    def view(self, buffer: Array, operation: Operation = AS_IS) -> View:
        pairs = list(zip(self._shape, self._steps, strict=True))
        is_empty = 0 in self._shape
        needed = 0 if is_empty else 1 + sum((extent - 1) * step for extent, step in pairs)
        if buffer.view.size < needed:
            raise ValueError(
                f"{buffer.name} has {buffer.view.size} elements, but needs {needed}"
                f" for {self._described}"
            )
        # A step that is never taken may be too large to count in bytes.
        size = 0 if is_empty else buffer.view.dtype.size
        strides = tuple(step * size if extent > 1 else 0 for extent, step in pairs)
        view = buffer.view.restrided(self._shape, strides)
        return view.transposed() if operation.transposes else view

    def output_view(self, buffer: Array) -> View:
        view = self.view(buffer)
        if self._batch is not None and overlaps_itself(view):
            raise ValueError(
                f"{self._batch.stride.name}={self._batch.stride.value} makes the outputs overlap,"
                f" for {self._described}"
            )
        return view
