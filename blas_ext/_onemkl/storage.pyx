"""Matrices that a flat buffer and a leading dimension describe, and the bounds that they obey."""

cimport cython

from blas_ext._engine.overlap cimport overlaps_itself
from blas_ext._engine.view cimport Space
from blas_ext._flags cimport C_ORDER, F_ORDER, NO_INDEX, i128
from blas_ext._onemkl.arguments cimport ABSENT
from blas_ext._operands.intake cimport take

import warnings

cdef extern from *:
    # Holds a sum of products of the caller's integers.
    ctypedef unsigned long long u128 "unsigned __int128"


cdef Array take_buffer(source, str name, Py_ssize_t index, bint writes):
    cdef Array array = take(source, name, index, writes)
    if not (array.is_contiguous(C_ORDER) or array.is_contiguous(F_ORDER)):
        raise ValueError(
            f"{array.name} has shape {array.shape} and byte strides {array.strides},"
            " but must be contiguous"
        )
    if array.space == Space.usm and array.dtype.size == 1 and hasattr(source, "copy_to_host"):
        warnings.warn(
            f"{name} is untyped USM memory, so its elements are taken to be bytes; to give it a"
            " dtype, pass dpnp.ndarray(shape, dtype, buffer=memory) or a usm_ndarray",
            stacklevel=2 if index == NO_INDEX else 3,
        )
    return array


cdef Storage read_storage(
    Arguments arguments, const Operand& operand, bint column_major, i64 rows, i64 cols
):
    cdef Storage storage = Storage.__new__(Storage)
    storage.arguments, storage.operand, storage.column_major = arguments, operand, column_major
    storage.rows, storage.cols, storage.batch_size, storage.gap = rows, cols, 1, 1
    if operand.stride != ABSENT:
        storage.batch_size = arguments.integer(arguments.signature.batch_size)
    if operand.step != ABSENT:
        storage.gap = arguments.integer(operand.step, 1)
    cdef i128 steps = max((rows if column_major else cols) - 1, 0)
    storage.pitch = arguments.integer(operand.ld, storage.gap * steps + 1, storage)
    if operand.stride != ABSENT:
        storage.batch_stride = arguments.integer(operand.stride)
    return storage


@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class Storage:
    """Where the elements of a matrix, or of a strided batch, lie in a buffer."""

    def __str__(self):
        """The rule behind the least leading dimension."""
        line = f"{self.rows} rows" if self.column_major else f"{self.cols} columns"
        step = f" with {self.arguments.blame(self.operand.step)}={self.gap}" if self.gap > 1 else ""
        return f", for a stored matrix of {line}{step}"

    cdef str describe(self):
        ld = self.arguments.blame(self.operand.ld)
        matrix = f"a {self.rows} x {self.cols} matrix with {ld}={self.pitch}"
        if self.operand.stride == ABSENT:
            return matrix
        stride = self.arguments.blame(self.operand.stride)
        return f"{matrix}, {self.batch_size} times with {stride}={self.batch_stride}"

    cdef View view(self, list buffers):
        cdef Array buffer = buffers[0]
        cdef View view = buffer.with_rank(2 if self.operand.stride == ABSENT else 3)
        cdef int rows = view.rank - 2, cols = view.rank - 1
        view.extent[0], view.stride[0] = self.batch_size, self.batch_stride
        view.extent[rows], view.extent[cols] = self.rows, self.cols
        view.stride[rows] = self.gap if self.column_major else self.pitch
        view.stride[cols] = self.pitch if self.column_major else self.gap

        cdef bint is_empty = view.size() == 0
        cdef u128 needed = 0 if is_empty else 1
        for i in range(0 if is_empty else view.rank):
            needed += <u128>(view.extent[i] - 1) * view.stride[i]
        for buffer in buffers:
            if <u128>buffer.size() < needed:
                raise ValueError(
                    f"{buffer.name} has {buffer.size()} elements, but needs {<object>needed}"
                    f" for {self.describe()}"
                )
        # A step that is never taken may be too large to count in bytes.
        for i in range(view.rank):
            view.stride[i] *= view.dtype.size if view.extent[i] > 1 and not is_empty else 0
        return view.grouped(buffers) if len(buffers) > 1 else view

    cdef View output_view(self, list buffers):
        cdef View view = self.view(buffers)
        if self.operand.stride != ABSENT and overlaps_itself(view):
            raise ValueError(
                f"{self.arguments.blame(self.operand.stride)}={self.batch_stride} makes the outputs"
                f" overlap, for {self.describe()}"
            )
        return view
