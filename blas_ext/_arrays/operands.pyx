"""The operands of an array-level call: arrays and nested lists, scalars, and the output."""

cimport cython

from blas_ext._engine.overlap cimport overlaps_itself
from blas_ext._flags cimport NO_INDEX
from blas_ext._operands.intake cimport take
from blas_ext._operands.results cimport allocate_like, in_library_of
from blas_ext._operands.scalars cimport check_scalars, is_pure_move

from blas_ext._operands.lists import read_lists


cdef ArrayCall start(alpha, bint dry_run):
    cdef ArrayCall call = ArrayCall.__new__(ArrayCall)
    call.alpha, call.dry_run = call.take_scalar(alpha, "alpha", NO_INDEX), dry_run
    return call


cdef Array take_output(source, str name):
    cdef Array array = take(source, name, NO_INDEX, True)
    if overlaps_itself(array):
        raise ValueError(
            f"{name} has shape {array.shape} and byte strides {array.strides},"
            " so it overlaps itself, but an output's elements must be distinct"
        )
    return array


@cython.final
@cython.no_gc
cdef class ArrayCall(Call):
    """Its methods are called in the order that they have here."""

    cdef int take_out(self, out) except -1:
        if out is not None:
            self.out = take_output(out, "out")
        return 0

    cdef int take_input(self, source, str name, Py_ssize_t index) except -1:
        """A nested list has no dtype, and no memory, until all the arrays are known."""
        cdef Array array
        if isinstance(source, (list, tuple)):
            array, self.has_lists = Array.__new__(Array), True
            array.source, array.argument, array.index = source, name, index
        else:
            array = take(source, name, index, False)
        self.arrays.append(array)
        return 0

    cdef int check_operands(self, queue) except -1:
        if self.out is not None:
            self.arrays.append(self.out)
        if self.has_lists:
            self.convert_lists()
        operands = self.arrays
        self.choose_backend(queue)
        for array in operands:
            self.check_dtype(array)
        if self.reduces and not self.dtype.is_floating:
            raise TypeError(f"a has dtype {self.dtype.name}, but a norm needs floating-point data")
        return check_scalars(self.alpha, self.beta, self.dtype)

    cdef int convert_lists(self) except -1:
        cdef Array array
        lists = {array.name: array.source for array in self.arrays if array.dtype is None}
        dtypes = [array.dtype for array in self.arrays if array.dtype is not None]
        does_arithmetic = self.reduces or not is_pure_move(self.alpha, self.beta)
        dtype, converted = read_lists(lists, dtypes[0] if dtypes else None, does_arithmetic)
        for i, array in enumerate(self.arrays):
            if array.dtype is None:
                array = take(converted[array.name], array.argument, array.index, False)
                self.arrays[i], array.dtype = array, dtype
        return 0

    cdef Array output(self, View shape, Order order):
        """The caller's `out`, which must have that shape, or a new array."""
        if self.out is None:
            dtype = self.dtype.real() if self.reduces else self.dtype
            self.out = allocate_like(self.arrays[0], shape, dtype, order, self.dry_run)
            self.has_new_result = True
        elif not self.out.has_shape_of(shape):
            raise ValueError(f"out has shape {self.out.shape}, but the result's is {shape.shape}")
        return self.out

    cdef finish(self, result):
        """Runs the assignments. A dry run returns the call instead of `result`."""
        self.run(False)
        if self.dry_run:
            return self
        is_given = self.out is not None and not self.has_new_result
        return result if is_given else in_library_of(self.arrays[0], result)
