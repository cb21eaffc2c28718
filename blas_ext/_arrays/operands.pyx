"""The operands of an array-level call: arrays and nested lists, scalars, and the output."""

cimport cython

from blas_ext._engine.job cimport assign
from blas_ext._engine.overlap cimport overlaps_itself
from blas_ext._flags cimport NO_INDEX
from blas_ext._operands.conversions cimport conversion_dtype, read_result_dtype
from blas_ext._operands.intake cimport take
from blas_ext._operands.results cimport allocate_like, in_library_of
from blas_ext._operands.scalars cimport check_channels, check_scalars, is_pure_move
from blas_ext._planner cimport Type

from blas_ext._operands.lists import read_lists, widen_lists


cdef ArrayCall start(alpha, bint dry_run, bint takes_scales=False):
    cdef ArrayCall call = ArrayCall.__new__(ArrayCall)
    call.takes_scales = takes_scales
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

    cdef int take_dtype(self, dtype) except -1:
        self.takes_dtype = True
        if dtype is not None:
            self.result_dtype = read_result_dtype(dtype, &self.swaps_result)
        return 0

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
        if self.result_dtype is not None:
            self.dtype = conversion_dtype(operands, self.out, self.result_dtype, self.swaps_result)
        else:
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
        cdef DType result = self.result_dtype
        if result is not None and result.code not in (Type.bits, Type.boolean):
            dtype, converted = widen_lists(lists, result)
        else:
            dtype = result or (dtypes[0] if dtypes else None)
            dtype, converted = read_lists(lists, dtype, does_arithmetic)
        for i, array in enumerate(self.arrays):
            if array.dtype is None:
                array = take(converted[array.name], array.argument, array.index, False)
                self.arrays[i], array.dtype = array, dtype
        return 0

    cdef Array output(self, View shape, Order order):
        """The caller's `out`, which must have that shape, or a new array."""
        cdef Array first = self.arrays[0]
        cdef DType dtype = self.result_dtype
        cdef bint swapped = self.swaps_result
        if self.out is None:
            if dtype is None:  # numbers come back in the native byte order, and all else as it is
                dtype = self.dtype.real() if self.reduces else self.dtype
                swapped = dtype.is_opaque and first.swapped
            self.out = allocate_like(first, shape, dtype, swapped, order, self.dry_run)
            self.has_new_result = True
        elif not self.out.has_shape_of(shape):
            raise ValueError(f"out has shape {self.out.shape}, but the result's is {shape.shape}")
        return self.out

    cdef Assignment total(self, View out, Term x, Term y):
        check_channels(self.alpha, out)
        check_channels(self.beta, out)
        cdef Assignment total = assign(out, x, y)
        total.dtype = self.dtype
        return total

    cdef finish(self, result):
        """Runs the assignments. A dry run returns the call instead of `result`."""
        self.run(False)
        if self.dry_run:
            return self
        is_given = self.out is not None and not self.has_new_result
        return result if is_given else in_library_of(self.arrays[0], result)
