"""The array-level routines: each checks its arguments, builds views, and runs the job.

With `dry_run`, each returns its call, an `Execution`, for `explain`.
"""

cimport numpy as np
from cpython.number cimport PyIndex_Check
from libc.stdint cimport INT64_MAX

from blas_ext._arrays.operands cimport ArrayCall, start, take_output
from blas_ext._engine.job cimport Assignment, Term
from blas_ext._engine.view cimport Array, View
from blas_ext._flags cimport (
    C_ORDER,
    F_ORDER,
    NO_INDEX,
    Operation,
    Order,
    read_integer,
    read_order,
    read_trans,
)
from blas_ext._operands.results cimport reshape_in_place
from blas_ext._operands.scalars cimport read_scalar, term_unless_zero
from blas_ext._planner cimport Reduction, i64, u64

import math
import numbers

np.import_array()

cdef extern from "Python.h":
    Py_ssize_t PyNumber_AsSsize_t(object number, void* error) except? -1  # without `error`, clips

cdef dict NORMS = {
    "fro": <int>Reduction.squares,
    "max": <int>Reduction.largest,
    1: <int>Reduction.column_sums,
    math.inf: <int>Reduction.row_sums,
}

ctypedef (i64, i64) Steps  # from row to row, and from column to column
cdef Steps NO_STEPS = (1, 1)


def omatcopy(a, trans, alpha, out, order, queue, dtype, bint dry_run=False):
    cdef ArrayCall call = start(alpha, dry_run, True)
    call.take_dtype(dtype)
    take_operands(call, a, None, out, queue)
    return store_sum(call, trans, "trans", None, read_order(order), NO_STEPS, NO_STEPS)


def omatcopy2(a, trans, alpha, stridea, strideb, out, order, queue, dtype, bint dry_run=False):
    cdef Steps reading = read_steps(stridea, "stridea"), writing = read_steps(strideb, "strideb")
    if out is None and not is_every_element(writing):
        raise ValueError(f"strideb={strideb!r} leaves gaps in the output, so it needs out")
    cdef ArrayCall call = start(alpha, dry_run)
    call.take_dtype(dtype)
    take_operands(call, a, None, out, queue)
    return store_sum(call, trans, "trans", None, read_order(order), reading, writing)


def omatadd(a, b, transa, transb, alpha, beta, out, order, queue, dtype, bint dry_run=False):
    cdef ArrayCall call = start(alpha, dry_run, True)
    call.beta = call.take_scalar(beta, "beta", NO_INDEX)
    call.take_dtype(dtype)
    take_operands(call, a, b, out, queue)
    return store_sum(call, transa, "transa", transb, read_order(order), NO_STEPS, NO_STEPS)


def imatcopy(a, trans, alpha, queue, bint dry_run=False):
    cdef Array array = take_output(a, "a")
    cdef ArrayCall call = start(alpha, dry_run)
    call.arrays.append(array)
    call.check_operands(queue)
    cdef Assignment total = matrix_sum(call, trans, "trans", None, NO_STEPS, None)
    cdef Order order = C_ORDER if array.is_contiguous(C_ORDER) else F_ORDER
    if total.out.has_shape_of(array):
        total.out = array
    elif array.is_contiguous(order):
        total.out = total.out.copy()
        total.out.make_dense(order)
    else:
        raise ValueError(
            f"a has shape {array.shape} and byte strides {array.strides}, but must be contiguous"
            " for a non-square transpose in place"
        )
    result = reshape_in_place(array, total.out, order)
    call.add(total)
    return call.finish(result)


def transpose(a, axes, alpha, out, order, queue, dtype, bint dry_run=False):
    cdef ArrayCall call = start(alpha, dry_run, True)
    call.take_dtype(dtype)
    take_operands(call, a, None, out, queue)
    cdef View array = call.arrays[0], view = array.with_rank(array.rank)
    cdef int i, axis
    for i, axis in enumerate(read_axes(axes, array.rank)):
        view.extent[i], view.stride[i] = array.extent[axis], array.stride[axis]
    target = call.output(view, read_order(order))
    call.add(call.total(target, term_unless_zero(view, call.alpha, False, call.dtype), None))
    return call.finish(target.source)


def norm(a, ord, b, transa, transb, alpha, beta, queue, bint dry_run=False):
    if not isinstance(ord, (str, int, float, numbers.Real)) or ord not in NORMS:
        raise ValueError(f"ord={ord!r} must be 'fro', 'max', 1 or inf")
    if b is None:
        read_trans(transb, "transb")
        read_scalar(beta, "beta", NO_INDEX, ())
    cdef ArrayCall call = start(alpha, dry_run)
    call.reduces = True
    if b is not None:
        call.beta = call.take_scalar(beta, "beta", NO_INDEX)
    take_operands(call, a, b, None, queue)
    cdef Assignment total = matrix_sum(call, transa, "transa", transb, NO_STEPS, None)
    cdef View shape = total.out, batch = shape.copy()
    if shape.nbytes() == INT64_MAX:
        nbytes = math.prod(shape.shape) * shape.dtype.size
        read_integer(nbytes, "the size in bytes of op(a) and op(b), broadcast")
    batch.rank -= 2
    cdef Array norms = call.output(batch, C_ORDER)
    total.out, total.reduction = norms.with_rank(shape.rank), <Reduction><int>NORMS[ord]
    for i in range(shape.rank):
        total.out.extent[i] = shape.extent[i]
        total.out.stride[i] = norms.stride[i] if i < norms.rank else 0
    call.add(total)
    result = call.finish(norms.source)
    return result[()] if np.PyArray_Check(result) and norms.rank == 0 else result


cdef int take_operands(ArrayCall call, a, b, out, queue) except -1:
    call.take_out(out)
    call.take_input(a, "a", NO_INDEX)
    if call.beta is not None:
        call.take_input(b, "b", NO_INDEX)
    return call.check_operands(queue)


cdef store_sum(ArrayCall call, transa, str name, transb, Order order, Steps reading, Steps writing):
    cdef View out = None
    if call.out is not None:
        if call.beta is None:
            require_matrix(call.out.rank, call.out, "out")
        out = stepped(call.out, writing)
    cdef Assignment total = matrix_sum(call, transa, name, transb, reading, out)
    if out is None:
        total.out = call.output(total.out, order)
    call.add(total)
    return call.finish(call.out.source)


cdef Assignment matrix_sum(ArrayCall call, transa, str name, transb, Steps steps, View out):
    """``out = alpha*op(a) + beta*op(b)``, with axes broadcast. `name` is that of `transa`.

    Without `out`, the assignment's has only the right shape, and is for the caller to replace.
    """
    cdef bint is_add = call.beta is not None and not call.reduces
    cdef int fixed = 0 if is_add else 2
    cdef Operation on_a = read_trans(transa, name), on_b
    cdef View a = apply(on_a, call.arrays[0], steps, is_add), b = None, shape = a
    if call.beta is not None:
        on_b = read_trans(transb, "transb")
        b = apply(on_b, call.arrays[1], steps, is_add)
        shape = common_shape(a, b, fixed)
    if out is None:
        out = shape
    elif not broadcasts_to(shape, out, fixed):
        raise ValueError(f"out has room for shape {out.shape}, but the result's is {shape.shape}")
    cdef Term x = term_unless_zero(broadcast(a, out), call.alpha, on_a.conjugates, call.dtype)
    cdef Term y = None
    if b is not None:
        y = term_unless_zero(broadcast(b, out), call.beta, on_b.conjugates, call.dtype)
    return call.total(out, x, y)


cpdef int require_matrix(int rank, array, str name, bint takes_rows=False) except -1:
    if rank < 2:
        rule = "has no transpose: give it two axes" if takes_rows else "must have at least two axes"
        raise ValueError(f"{name} has shape {array.shape}, {'and' if takes_rows else 'but'} {rule}")
    return 0


cdef View apply(Operation operation, Array array, Steps steps, bint takes_rows):
    if operation.transposes or not takes_rows:
        require_matrix(array.rank, array, array.argument, takes_rows)
    cdef View view = stepped(array, steps)
    return view.transposed() if operation.transposes else view


cdef Steps read_steps(stride, str name) except *:
    pair = stride if isinstance(stride, (tuple, list)) else (1, stride)
    if len(pair) != 2:
        raise ValueError(f"{name}={stride!r} must be an integer or a (row, column) pair")
    return read_integer(pair[0], name, 1), read_integer(pair[1], name, 1)


cdef bint is_every_element(Steps steps) noexcept:
    return steps[0] == steps[1] == 1


cdef View stepped(View whole, Steps steps):
    """``whole[..., ::steps[0], ::steps[1]]``."""
    if is_every_element(steps):
        return whole
    cdef View view = whole.copy()
    cdef i64 step
    for axis in range(view.rank - 2, view.rank):
        step = steps[0] if axis == view.rank - 2 else steps[1]
        view.extent[axis] = (view.extent[axis] - 1) // step + 1
        view.stride[axis] *= step if view.extent[axis] > 1 else 1
    return view


cdef i64 extent_from_end(View view, int axis) noexcept:
    """Of axis 1 (the last), 2 and so on. Axes that it lacks have one element."""
    return view.extent[view.rank - axis] if axis <= view.rank else 1


cpdef View common_shape(View a, View b, int fixed):
    """Of op(a) + op(b). The last `fixed` axes do not broadcast."""
    if a.has_shape_of(b):
        return a
    cdef View shape = (a if a.rank >= b.rank else b).copy()
    for axis in range(1, shape.rank + 1):
        m, n = extent_from_end(a, axis), extent_from_end(b, axis)
        if m != n and (axis <= fixed or (m != 1 and n != 1)):
            rule = "last two axes must match" if axis <= fixed else "axes must broadcast"
            raise ValueError(f"op(a) has shape {a.shape} and op(b) has {b.shape}, but their {rule}")
        shape.extent[shape.rank - axis] = n if m == 1 else m
    return shape


cdef bint broadcasts_to(View view, View shape, int fixed) noexcept:
    for axis in range(1, view.rank + 1):
        extent = extent_from_end(view, axis)
        if extent != extent_from_end(shape, axis) and (axis <= fixed or extent != 1):
            return False
    return view.rank <= shape.rank


cdef View broadcast(View view, View shape):
    if view.has_shape_of(shape):
        return view
    cdef View result = view.with_rank(shape.rank)
    for axis in range(1, shape.rank + 1):
        is_repeated = extent_from_end(view, axis) == 1
        result.extent[shape.rank - axis] = extent_from_end(shape, axis)
        result.stride[shape.rank - axis] = 0 if is_repeated else view.stride[view.rank - axis]
    return result


cpdef list read_axes(axes, int rank):
    cdef int axis
    if axes is None:
        return [axis for axis in range(rank - 1, -1, -1)]
    cdef list permutation = []
    cdef u64 seen = 0
    try:
        for entry in axes if is_sequence(axes) else (axes,):
            number = PyNumber_AsSsize_t(entry, NULL)
            if not -rank <= number < rank or seen >> number % rank & 1:
                break
            seen |= 1ULL << number % rank
            permutation.append(number % rank)
        else:
            if len(permutation) == rank:
                return permutation
    except TypeError:
        raise TypeError(f"axes={axes!r} must be a sequence of integers") from None
    raise ValueError(f"axes={axes!r} must name each of a's {rank} axes once")


cdef bint is_sequence(axes) except -1:
    """As in NumPy, one axis may be given as an integer."""
    return not PyIndex_Check(axes) or getattr(axes, "ndim", 0) > 0
