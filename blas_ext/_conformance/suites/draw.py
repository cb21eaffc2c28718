"""Seeded choices for whatever a suite does not enumerate."""

import random
from collections.abc import Sequence
from typing import Any, TypeVar

from blas_ext._settings import MECHANISMS

from ..case import Case, Scalar, Shape, View
from ..values import FLOATS, INTEGERS, numpy_dtype

T = TypeVar("T")

FLAGS = "NTCR"
# Every arithmetic type, and with them every element size.
KERNEL_DTYPES = ("uint8", *FLOATS)
ALL_DTYPES = FLOATS + INTEGERS


def itemsize(dtype: str) -> int:
    return 2 if dtype == "bfloat16" else numpy_dtype(dtype).itemsize


def turned(shape: Shape, trans: str) -> Shape:
    """The shape after ``op``, which is also the shape that ``op`` turns into this one."""
    return (*shape[:-2], shape[-1], shape[-2]) if trans.upper() in "TC" else shape


def strided(
    buffer: str,
    shape: Shape,
    slowest_first: Sequence[int] | None = None,
    *,
    offset: int = 0,
    step: int = 1,
    padding: int = 0,
    flipped: Sequence[int] = (),
) -> View:
    """A view with its axes in this memory order (C by default), and no cell used twice."""
    strides = [0] * len(shape)
    for axis in reversed(range(len(shape)) if slowest_first is None else slowest_first):
        strides[axis] = -step if axis in flipped else step
        offset += max(0, shape[axis] - 1) * step * (axis in flipped)
        step = max(1, shape[axis]) * step + padding
    return View(buffer, shape, tuple(strides), offset)


class Draw(random.Random):
    def pick(self, *options: T) -> T:
        return self.choice(options)

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def side(self, dtype: str) -> int:
        """A side that spans a few tiles and seldom fills the last."""
        longest = {1: 600, 2: 340, 4: 200, 8: 140, 16: 100}[itemsize(dtype)]
        return self.randint(longest // 3, longest)

    def matrix(self, longest: int = 40) -> Shape:
        return self.randint(1, longest), self.randint(1, longest)

    def offset(self) -> int:
        return self.pick(0, 0, 1, 2, 3, 4, 8, 23, self.randrange(64))

    def dense(self, buffer: str, shape: Shape) -> View:
        return strided(buffer, shape, offset=self.offset())

    def rows(self, buffer: str, shape: Shape) -> View:
        """C order, half the time with padded rows."""
        padding = self.pick(0, self.pick(1, 3, 4, 16, -shape[-1] % 64))
        return strided(buffer, shape, offset=self.offset(), padding=padding)

    def output(self, buffer: str, shape: Shape) -> View:
        """Any order of axes, with gaps, steps and negative strides."""
        axes = list(range(len(shape)))
        return strided(
            buffer,
            shape,
            self.pick(axes, axes[::-1], axes[:-2] + axes[:-3:-1], self.sample(axes, len(axes))),
            offset=self.offset(),
            step=self.pick(1, 1, 1, 1, 1, 2, 3),
            padding=self.pick(0, 0, 1, 5),
            flipped=[axis for axis in axes if self.chance(0.1)],
        )

    def input(self, buffer: str, shape: Shape) -> View:
        """As ``output``, and now and then with a broadcast axis."""
        view = self.output(buffer, shape)
        strides = tuple(0 if self.chance(0.05) else stride for stride in view.strides)
        return View(buffer, shape, strides, view.offset)

    def destination(self, shape: Shape) -> dict[str, Any]:
        """The arguments that say where an array-level result goes."""
        if self.chance(0.25):
            return {"order": self.pick("C", "F")}
        return {"out": self.output("out", shape)}

    def factor(self, dtype: str) -> complex:
        """A scalar that makes the kernel multiply, if the dtype allows, and mostly round."""
        if dtype in INTEGERS:
            return 1
        if dtype.startswith("complex") and self.chance(0.6):
            return self.pick(0.3 - 1.7j, 1 + 0.1j, 0.7j, -2.1 + 3j)
        return self.pick(0.3, -1.7, 2, -1, 1e-3, 3.1)

    def scalar(self, dtype: str) -> complex | Scalar:
        """Zero, one or a factor; as a number or in an array."""
        if dtype in INTEGERS:
            return 1
        value = self.pick(0, 1, 1, 1, *(self.factor(dtype) for _ in range(6)))
        return Scalar(value) if self.chance(0.15) else value

    def case(self, routine: str, dtype: str, values: str = "special", /, **arguments: Any) -> Case:
        """A case, with some of the paths for large inputs forced."""
        forced = {
            "streaming_bytes": (0, 0.5),
            "prefers_cached_stores": (self.chance(0.3), 1),
            "disabled": (tuple(name for name in MECHANISMS if self.chance(0.4)), 0.35),
            "thread_bytes": (1, 0.2),
            "in_place_bytes": (1, 0.7 if "imatcopy" in routine or "transpose" in routine else 0),
            "max_groups": (self.randint(1, 3), 0.4),
        }
        settings = {key: value for key, (value, odds) in forced.items() if self.chance(odds)}
        return Case(routine, dtype, arguments, values, settings)
