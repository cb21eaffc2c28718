"""Strided views of memory on any device. Every routine is a few of these."""

import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blas_ext._engine.dtypes import DType
from blas_ext._flags import Order

Shape = tuple[int, ...]


class View(NamedTuple):
    address: int
    shape: Shape
    strides: Shape  # in bytes
    dtype: DType
    owner: object  # keeps the memory alive
    swapped: bool = False  # its bytes are in the other order
    # A group of matrices with this shape and these strides, anywhere in memory. `address` is 0.
    members: tuple["View", ...] = ()

    def restrided(self, shape: Shape, strides: Shape, offset: int = 0) -> "View":
        return View(self.address + offset, shape, strides, self.dtype, self.owner, self.swapped)

    def permuted(self, axes: Sequence[int]) -> "View":
        shape, strides = self.shape, self.strides
        return self.restrided(tuple(shape[i] for i in axes), tuple(strides[i] for i in axes))

    def transposed(self) -> "View":
        """With the last two axes exchanged."""
        *batch, rows, cols = self.shape
        *steps, down, along = self.strides
        return self.restrided((*batch, cols, rows), (*steps, along, down))

    def broadcast(self, shape: Shape) -> "View":
        if shape == self.shape:
            return self
        kept = (0 if n == 1 else stride for n, stride in zip(self.shape, self.strides, strict=True))
        return self.restrided(shape, (0,) * (len(shape) - len(self.shape)) + tuple(kept))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def span(self) -> tuple[int, int]:
        """The first address touched and the one after the last, if the view is not empty."""
        begin, end = self.address, self.address + self.dtype.size
        for extent, stride in zip(self.shape, self.strides, strict=True):
            if stride < 0:
                begin += (extent - 1) * stride
            else:
                end += (extent - 1) * stride
        return begin, end

    @property
    def is_native(self) -> bool:
        """Whether kernels can use the memory as it is."""
        if self.members:
            return all(member.is_native for member in self.members)
        bits = self.address
        for extent, stride in zip(self.shape, self.strides, strict=True):
            if extent > 1:
                bits |= stride
        return not self.swapped and bits % self.dtype.alignment == 0

    def is_contiguous(self, order: Order) -> bool:
        dense = dense_strides(self.shape, self.dtype.size, order)
        return 0 in self.shape or all(
            extent == 1 or stride == expected
            for extent, stride, expected in zip(self.shape, self.strides, dense, strict=True)
        )

    def as_numpy(self) -> NDArray[Any]:
        """The same memory, in a dtype whose copies keep every bit. Only a host view may be read."""
        kind = "c" if self.dtype.is_complex else "u"
        dtype = np.dtype(f"{kind}{self.dtype.size}").newbyteorder("S" if self.swapped else "=")
        interface = {
            "version": 3,
            "data": (self.address, False),
            "shape": self.shape,
            "strides": self.strides,
            "typestr": dtype.str,
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=self.owner))


def dense_strides(shape: Shape, size: int, order: Order) -> Shape:
    strides = []
    for extent in reversed(shape) if order == "C" else shape:
        strides.append(size)
        size *= max(extent, 1)
    return tuple(reversed(strides) if order == "C" else strides)


def group(members: Sequence[View]) -> View:
    first = members[0]
    return View(0, first.shape, first.strides, first.dtype, None, False, tuple(members))


def member_addresses(view: View) -> NDArray[np.int64]:
    return np.array([member.address for member in view.members], np.uint64).view(np.int64)


class Packing:
    """A layout without gaps for a view's distinct elements, in the order that they have now."""

    def __init__(self, view: View) -> None:
        self._view = view
        strides = [0] * len(view.shape)
        self._member_bytes = view.dtype.size
        for axis in sorted(range(len(strides)), key=lambda axis: abs(view.strides[axis])):
            if view.strides[axis] != 0:
                strides[axis] = self._member_bytes
                self._member_bytes *= view.shape[axis]
        self._strides = tuple(strides)
        self.nbytes = self._member_bytes * max(len(view.members), 1)

    def at(self, address: int, owner: object) -> View:
        view = self._view
        first = View(address, view.shape, self._strides, view.dtype, owner)
        if not view.members:
            return first
        offsets = range(0, self.nbytes, self._member_bytes)
        return group([first.restrided(view.shape, self._strides, offset) for offset in offsets])


def without_repeats(view: View) -> View:
    """With each broadcast axis cut to one element."""
    pairs = zip(view.shape, view.strides, strict=True)
    shape = tuple(extent if stride else 1 for extent, stride in pairs)
    return view._replace(shape=shape)
