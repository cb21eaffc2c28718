"""Exact answers about shared memory, for the few cases that the planner leaves open.

Only addresses are compared. No memory is read, so views on any device will do.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from blas_ext._core import Plan
from blas_ext._engine.view import View, member_addresses

# The general question is NP-complete. Real layouts take a handful of steps.
_MOST_STEPS = 100_000


def may_share(a: View, b: View) -> bool:
    if 0 in a.shape or 0 in b.shape:
        return False
    (a_begin, a_end), (b_begin, b_end) = a.span, b.span
    if a_end <= b_begin or b_end <= a_begin:
        return False
    try:
        return np.shares_memory(a.as_numpy(), b.as_numpy(), _MOST_STEPS)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


def overlaps_itself(view: View) -> bool:
    if not Plan(view).out_may_repeat:
        return False
    begin, end = view.span
    if view.size * view.dtype.size > end - begin:
        return True
    # Two equal addresses first differ along some axis, and can be shifted to start it.
    for axis, extent in enumerate(view.shape):
        inner, strides = view.shape[axis + 1 :], view.strides[axis:]
        first = view.restrided((1, *inner), strides)
        if may_share(first, view.restrided((extent - 1, *inner), strides, strides[0])):
            return True
    return False


class Footprint:
    """The memory that the outputs of some groups cover, as sorted intervals."""

    def __init__(self, outputs: Sequence[View]) -> None:
        self._outputs = outputs
        # Whole matrices are enough to tell separate buffers apart. Blocks of one parent interleave,
        # and need an interval for each of their lines.
        self._measure(by_line=False)
        if self.overlaps_itself:
            self._measure(by_line=True)

    def meets(self, view: View) -> bool:
        """Whether any member of `view` shares memory with an output."""
        return bool((self._met(view) > 0).any())

    def meets_others(self, view: View, out: View) -> bool:
        """Whether a member that starts where its own output does may touch another output."""
        if sorted(zip(view.strides, view.shape, strict=True)) == sorted(
            zip(out.strides, out.shape, strict=True)
        ):
            return False
        return self._by_line or bool((self._met(view) > 1).any())

    def _measure(self, by_line: bool) -> None:
        self._by_line = by_line
        begins, ends = zip(*(self._intervals(view) for view in self._outputs), strict=True)
        self._begins, self._ends = np.sort(np.concatenate(begins)), np.sort(np.concatenate(ends))
        self.overlaps_itself = bool((self._begins[1:] < self._ends[:-1]).any())

    def _intervals(self, view: View) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        begins = member_addresses(view)
        length = view.span[1]
        if self._by_line:
            pitch, lines = max(zip(view.strides, view.shape, strict=True))
            if pitch > view.dtype.size:
                begins = (begins[:, None] + pitch * np.arange(lines)).ravel()
                length = math.prod(view.shape) // lines * view.dtype.size
        return begins, begins + length

    def _met(self, view: View) -> NDArray[np.intp]:
        begins, ends = self._intervals(view)
        return np.searchsorted(self._begins, ends) - np.searchsorted(self._ends, begins, "right")
