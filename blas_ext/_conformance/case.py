"""One call, as plain data whose ``repr`` is Python that builds it again."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]


@dataclass(frozen=True)
class View:
    """An array operand inside a named buffer. Strides and offset count elements.

    ``dtype`` is the buffer's, if that is not the case's. With ``>`` in front, it is byte-swapped.
    """

    buffer: str
    shape: Shape
    strides: Shape
    offset: int = 0
    dtype: str | None = None

    @property
    def end(self) -> int:
        """One past the highest cell."""
        if 0 in self.shape:
            return self.offset
        reach = (max(0, (n - 1) * s) for n, s in zip(self.shape, self.strides, strict=True))
        return self.offset + sum(reach) + 1


@dataclass(frozen=True)
class Scalar:
    """A scalar passed as a one-element array, in the operands' memory and of their dtype."""

    value: complex


@dataclass(frozen=True)
class Scale:
    """A scalar for each index of one axis, with 1 for the last. ``step`` is that of its memory."""

    values: tuple[complex, ...]
    axis: int
    dtype: str
    on_host: bool = False
    step: int = 1

    @property
    def shape(self) -> Shape:
        return (len(self.values),) + (1,) * (self.axis - 1)


@dataclass(frozen=True)
class Case:
    """A routine, such as ``"omatadd"`` or ``"row_major.omatadd"``, and its arguments.

    At the oneMKL level the arguments are passed by position, after the queue. ``values`` names
    what the buffers hold (see ``values.py``), and ``settings`` forces paths that the kernels
    otherwise choose by size. Without ``guarded``, each buffer ends at its last element, so that a
    sanitizer sees any access beyond.
    """

    routine: str
    dtype: str
    arguments: dict[str, Any]
    values: str = "special"
    settings: dict[str, Any] = field(default_factory=dict)
    guarded: bool = True

    def dtypes(self) -> set[str]:
        """Those of all its arrays."""
        scales = [each for each in self.arguments.values() if isinstance(each, Scale)]
        return {self.dtype, *(view.dtype or self.dtype for view in self.views())} | {
            scale.dtype for scale in scales
        }

    def views(self) -> Iterator[View]:
        for argument in self.arguments.values():
            for item in argument if isinstance(argument, list) else [argument]:
                if isinstance(item, View):
                    yield item


def cells(offset: int, shape: Shape, strides: Shape) -> NDArray[np.int64]:
    """For each element of a strided array, its position in the buffer."""
    positions = np.array(offset, np.int64)
    for length, stride in zip(shape, strides, strict=True):
        positions = positions[..., None] + stride * np.arange(length, dtype=np.int64)
    return positions
