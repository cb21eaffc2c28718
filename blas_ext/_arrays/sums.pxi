# The array-level sums and permutations: each checks its arguments, builds views, and runs the
# call. With `dry_run`, each returns what `explain` shows.

import math

cdef dict NORMS = {
    "fro": <int>Reduction.squares,
    "max": <int>Reduction.largest,
    1: <int>Reduction.column_sums,
    2: <int>Reduction.squares,
    math.inf: <int>Reduction.row_sums,
}


cdef struct Spacing:  # from row to row, and from column to column
    i64 down, across


cdef struct Reading:  # how a sum takes its matrices
    Operation a, b
    Spacing spacing
    bint takes_vectors


cdef Spacing NO_GAPS = Spacing(1, 1)
cdef Operation AS_IT_IS = read_trans("N", "trans")


cpdef run_omatcopy(a, trans, alpha, out, order, queue, dtype, bint dry_run):
    if is_dask(a) and not dry_run:
        return lazy_routines().omatcopy(a, trans, alpha, out, order, queue, dtype)
    cdef Reading reading = Reading(read_trans(trans, "trans"), AS_IT_IS, NO_GAPS, True)
    cdef ArrayCall call
    start_array_call(&call, alpha, dry_run, True)
    take_dtype(&call, dtype)
    take_operands(&call, a, None, out, queue)
    return store_sum(&call, reading, read_order(order), NO_GAPS)


cpdef run_omatcopy2(a, trans, alpha, stridea, strideb, out, order, queue, dtype, bint dry_run):
    cdef Reading reading = Reading(read_trans(trans, "trans"), AS_IT_IS, NO_GAPS, False)
    reading.spacing = read_spacing(stridea, "stridea")
    cdef Spacing writing = read_spacing(strideb, "strideb")
    if out is None and not is_every_element(writing):
        raise ValueError(f"strideb={strideb!r} leaves gaps in the output, so it needs out")
    cdef ArrayCall call
    start_array_call(&call, alpha, dry_run, False)
    take_dtype(&call, dtype)
    take_operands(&call, a, None, out, queue)
    return store_sum(&call, reading, read_order(order), writing)


cpdef run_omatadd(a, b, transa, transb, alpha, beta, out, order, queue, dtype, bint dry_run):
    if (is_dask(a) or is_dask(b)) and not dry_run:
        return lazy_routines().omatadd(a, b, transa, transb, alpha, beta, out, order, queue, dtype)
    cdef Reading reading = read_both(transa, transb)
    cdef ArrayCall call
    start_array_call(&call, alpha, dry_run, True)
    call.beta = read_scalar(&call.call, beta, "beta", NO_INDEX)
    take_dtype(&call, dtype)
    if is_plain_number(b):
        take_with_number(&call, a, b, out, queue)
    else:
        take_operands(&call, a, b, out, queue)
    return store_sum(&call, reading, read_order(order), NO_GAPS)


cpdef run_imatcopy(a, trans, alpha, queue, bint dry_run):
    cdef Reading reading = Reading(read_trans(trans, "trans"), AS_IT_IS, NO_GAPS, False)
    cdef ArrayCall call
    start_array_call(&call, alpha, dry_run, False)
    cdef Array* array = take_output(&call.call, a, "a")
    call.call.arrays.push(call.call.memory, array)
    check_operands(&call, queue)
    cdef Assignment total
    matrix_sum(&call, reading, NULL, &total)
    if not have_one_shape(total.out, array.view):
        return store_in_place(&call, &total, "for a non-square transpose in place")
    total.out = array.view
    result = reshape_in_place(array, total.out, C_ORDER)
    add_total(&call, &total)
    return finish_array_call(&call, result)


cpdef run_transpose(a, axes, alpha, out, order, queue, dtype, bint dry_run):
    if is_dask(a) and not dry_run:
        return lazy_routines().transpose(a, axes, alpha, out, order, queue, dtype)
    cdef Permutation permutation
    read_permutation(axes, &permutation)
    cdef ArrayCall call
    start_array_call(&call, alpha, dry_run, True)
    take_dtype(&call, dtype)
    take_operands(&call, a, None, out, queue)
    cdef View view = permuted_view(&call.call, call.call.arrays[0].view, axes, &permutation)
    cdef Array* target = output_array(&call, view, read_order(order))
    check_scale(call.alpha, view)
    cdef Assignment total
    start_assignment(&total, target.view, call.call.dtype)
    add_term(&total, view, call.alpha, False)
    add_total(&call, &total)
    return finish_array_call(&call, <object>target.source)


cpdef run_itranspose(a, axes, queue, bint dry_run):
    cdef Permutation permutation
    read_permutation(axes, &permutation)
    cdef ArrayCall call
    start_array_call(&call, 1, dry_run, False)
    cdef Array* array = take_output(&call.call, a, "a")
    call.call.arrays.push(call.call.memory, array)
    check_operands(&call, queue)
    cdef View view = permuted_view(&call.call, array.view, axes, &permutation)
    cdef Assignment total
    start_assignment(&total, view, call.call.dtype)
    add_term(&total, view, call.alpha, False)
    return store_in_place(&call, &total, "to be permuted in place")


cpdef run_norm(a, ord, b, transa, transb, alpha, beta, queue, bint dry_run):
    if (is_dask(a) or is_dask(b)) and not dry_run:
        return lazy_routines().norm(a, ord, b, transa, transb, alpha, beta, queue)
    if not isinstance(ord, (str, int, float, numbers.Real)) or ord not in NORMS:
        raise unknown_norm(ord)
    cdef Reduction reduction = <Reduction><int>NORMS[ord]
    cdef Reading reading = read_both(transa, transb)
    cdef ArrayCall call
    start_array_call(&call, alpha, dry_run, False)
    call.reduces = True
    if b is not None:
        call.beta = read_scalar(&call.call, beta, "beta", NO_INDEX)
    elif type(beta) is not int:
        check_unused_scalar(beta, "beta")
    take_operands(&call, a, b, None, queue)
    if ord == 2 and call.call.arrays[0].view.rank != 1:
        raise unknown_norm(ord)
    cdef Assignment total
    matrix_sum(&call, reading, NULL, &total)
    cdef View shape = total.out, batch = shape
    if bytes_in(shape) == INT64_MAX:
        nbytes = math.prod(shape_of(shape)) * size_in(shape)
        read_integer(nbytes, "the size in bytes of op(a) and op(b), broadcast")
    batch.rank -= 2
    cdef Array* norms = output_array(&call, batch, C_ORDER)
    total.out, total.reduction = norms.view, reduction
    make_room(&call.call, &total.out, shape.rank)
    for i in range(shape.rank):
        total.out.extent[i] = shape.extent[i]
        total.out.stride[i] = norms.view.stride[i] if i < batch.rank else 0
    add_total(&call, &total)
    result = finish_array_call(&call, <object>norms.source)
    return result[()] if np.PyArray_Check(result) and batch.rank == 0 else result


cdef unknown_norm(ord):
    return ValueError(f"ord={ord!r} must be 'fro', 'max', 1 or inf, or for a vector 2")


cdef inline Reading read_both(transa, transb) except *:
    return Reading(read_trans(transa, "transa"), read_trans(transb, "transb"), NO_GAPS, True)


cdef lazy_routines():
    return imported("blas_ext._lazy")


cdef inline int take_operands(ArrayCall* call, a, b, out, queue) except -1:
    take_out(call, out)
    take_input(call, a, "a", NO_INDEX)
    if call.beta != NULL:
        take_input(call, b, "b", NO_INDEX)
    return check_operands(call, queue)


cdef int take_with_number(ArrayCall* self, a, number, out, queue) except -1:
    """The number becomes a 0-d operand of the compute type, where the kernel can read it."""
    cdef Call* call = &self.call
    cdef Scalar* b = read_scalar(call, number, "b", NO_INDEX)
    self.adds_number = True
    take_out(self, out)
    take_input(self, a, "a", NO_INDEX)
    check_operands(self, queue)
    cdef DType dtype = <DType>call.dtype
    if not dtype.is_floating:
        raise TypeError(
            f"b={number!r} asks for arithmetic, but dtype {dtype.name} can only be moved; to"
            " compute, pass a dtype= that conversions give"
        )
    settle_scalar(b, dtype)
    dtype = compute_dtype(dtype, dtype)
    parts = numpy.array([b.number.real, b.number.imag], f"u{dtype.alignment}")
    cdef Array* array = take_array(call, parts.view(dtype.as_numpy())[0, ...], "b", NO_INDEX, False)
    if not ((<Backend>call.backend).reads_host_memory or (<Backend>call.backend).must_stage):
        array.view = copy_values(call, array, array.view, dtype)
    self.number = array
    return 0


cdef store_sum(ArrayCall* call, const Reading& reading, Order order, Spacing writing):
    cdef Assignment total
    cdef View out
    if call.out == NULL:
        matrix_sum(call, reading, NULL, &total)
        total.out = output_array(call, total.out, order).view
    else:
        out = call.out.view
        if not reading.takes_vectors and out.rank < 2:
            require_matrix(shape_of(out), "out")
        apply_spacing(&call.call, &out, writing)
        matrix_sum(call, reading, &out, &total)
    add_total(call, &total)
    return finish_array_call(call, <object>call.out.source)


cdef store_in_place(ArrayCall* call, Assignment* total, str purpose):
    """Lays the result out densely in the memory of the one operand, and in its order."""
    cdef const Array* array = call.call.arrays[0]
    cdef Order order = C_ORDER if is_contiguous(array.view, C_ORDER) else F_ORDER
    if not is_contiguous(array.view, order):
        raise ValueError(
            f"a has shape {shape_of(array.view)} and byte strides {strides_of(array.view)}, but"
            f" must be contiguous {purpose}"
        )
    own_axes(&call.call, &total.out)
    make_dense(&total.out, order)
    result = reshape_in_place(array, total.out, order)
    add_total(call, total)
    return finish_array_call(call, result)


cdef int matrix_sum(
    ArrayCall* self, const Reading& reading, const View* out, Assignment* total
) except -1:
    """``out = alpha*op(a) + beta*op(b)``, with axes broadcast.

    Without `out`, the assignment's has only the right shape, and is for the caller to replace.
    """
    cdef Call* call = &self.call
    cdef bint is_add = self.beta != NULL and not self.reduces
    cdef int fixed = 0 if is_add else 2
    cdef View a, b, shape
    apply_operation(call, reading.a, call.arrays[0], reading.spacing, reading.takes_vectors, &a)
    if self.beta != NULL:
        second = self.number if self.adds_number else call.arrays[1]
        apply_operation(call, reading.b, second, reading.spacing, reading.takes_vectors, &b)
    if self.reduces and (a.rank < 2 or (self.beta != NULL and b.rank < 2)):
        as_columns(self, &a, &b)
    shape = a
    if self.beta != NULL:
        widen_shape(call, &shape, b, fixed)
    if out != NULL:
        if not broadcasts_to(shape, out[0], fixed):
            raise ValueError(
                f"out has room for shape {shape_of(out[0])}, but the result's is {shape_of(shape)}"
            )
        shape = out[0]
    check_scale(self.alpha, shape)
    check_scale(self.beta, shape)
    start_assignment(total, shape, call.dtype)
    broadcast_view(call, &a, shape)
    add_term(total, a, self.alpha, reading.a.conjugates)
    if self.beta != NULL:
        broadcast_view(call, &b, shape)
        add_term(total, b, self.beta, reading.b.conjugates)
    return 0


cdef int as_columns(ArrayCall* self, View* a, View* b) except -1:
    """A vector has the norms of a matrix of one column."""
    if a.rank == 0:
        raise ValueError("a has shape (), but must have at least one axis")
    if self.beta != NULL and not have_one_shape(a[0], b[0]):
        raise ValueError(
            f"op(a) has shape {shape_of(a[0])} and op(b) has {shape_of(b[0])}, but in the norm of"
            " a vector they must match"
        )
    insert_axis(&self.call, a, 1)
    return 0 if self.beta == NULL else insert_axis(&self.call, b, 1)


cpdef int require_matrix(shape, str name, bint takes_rows=False) except -1:
    if len(shape) < 2:
        rule = "has no transpose: give it two axes" if takes_rows else "must have at least two axes"
        raise ValueError(f"{name} has shape {shape}, {'and' if takes_rows else 'but'} {rule}")
    return 0


cdef inline int apply_operation(
    Call* call,
    Operation operation,
    const Array* array,
    Spacing spacing,
    bint takes_rows,
    View* view,
) except -1:
    view[0] = array.view
    if view.rank < 2 and (operation.transposes or not takes_rows):
        require_matrix(shape_of(view[0]), <str>array.argument, takes_rows)
    if operation.conjugates:
        check_conjugation(dtype_in(view[0]))
    apply_spacing(call, view, spacing)
    return exchange_last_axes(call, view) if operation.transposes else 0


cdef Spacing read_spacing(stride, str name) except *:
    pair = stride if isinstance(stride, (tuple, list)) else (1, stride)
    if len(pair) != 2:
        raise ValueError(f"{name}={stride!r} must be an integer or a (row, column) pair")
    cdef i64 down = read_integer(pair[0], name, 1), across = read_integer(pair[1], name, 1)
    return Spacing(down, across)


cdef inline bint is_every_element(Spacing spacing) noexcept:
    return spacing.down == spacing.across == 1


cdef inline int apply_spacing(Call* call, View* view, Spacing spacing) except -1:
    """``view[..., ::spacing.down, ::spacing.across]``."""
    if is_every_element(spacing):
        return 0
    own_axes(call, view)
    for axis in range(view.rank - 2, view.rank):
        step = spacing.down if axis == view.rank - 2 else spacing.across
        view.extent[axis] = (view.extent[axis] - 1) // step + 1
        view.stride[axis] *= step if view.extent[axis] > 1 else 1
    return 0


cdef int widen_shape(Call* call, View* shape, const View& b, int fixed) except -1:
    """From the shape of op(a) to that of op(a) + op(b). The last `fixed` axes do not broadcast."""
    if have_one_shape(shape[0], b):
        return 0
    cdef View a = shape[0]
    make_room(call, shape, max(a.rank, b.rank))
    for axis in range(1, shape.rank + 1):
        m, n = extent_from_end(a, axis), extent_from_end(b, axis)
        if m != n and (axis <= fixed or (m != 1 and n != 1)):
            rule = "last two axes must match" if axis <= fixed else "axes must broadcast"
            raise ValueError(
                f"op(a) has shape {shape_of(a)} and op(b) has {shape_of(b)}, but their {rule}"
            )
        shape.extent[shape.rank - axis] = n if m == 1 else m
    return 0


def broadcast_shapes(a, b):
    cdef Call call
    cdef View first, second
    first.dtype = second.dtype = <PyObject*>FLOAT32
    set_axes(&call, &first, a, None, 1)
    set_axes(&call, &second, b, None, 1)
    widen_shape(&call, &first, second, 0)
    return shape_of(first)
