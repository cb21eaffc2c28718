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
    """An array operand inside a named buffer. Strides and offset count elements."""

    buffer: str
    shape: Shape
    strides: Shape
    offset: int = 0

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
