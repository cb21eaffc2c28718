# `quantize` and `dequantize`. A matrix has up to four regions in which all blocks have one shape,
# and each region is an assignment with two more axes, along which the scale is broadcast:
#
#     +-----+-----+--+
#     |  0  :  0  | 1|        (..., blocks down, blocks across, rows, columns)
#     +-----+-----+--+
#     |  2  :  2  | 3|
#     +-----+-----+--+

cdef tuple QUANTIZED = names_with_role(kQuantized), UNQUANTIZED = names_with_role(kUnquantized)
cdef tuple SCALE_DTYPES = tuple(
    [name for name in names_with_role(kSource) if (<DType>DTYPES[name]).kind == Kind.real]
)
cdef i64 PART_SIDE = 256  # of the parts in which a long, scattered block is searched


cdef struct Strip:  # blocks of one length, along one axis
    i64 first_block, blocks, first, side


cpdef run_quantize(a, dtype, block, trans, power_of_two, order, queue, bint dry_run):
    if is_dask(a) and not dry_run:
        return lazy_routines().quantize(a, dtype, block, trans, power_of_two, order, queue)
    block = read_block(block)
    if not isinstance(power_of_two, (bool, numpy.bool_)):
        raise TypeError(f"power_of_two={power_of_two!r} must be True or False")
    cdef Operation operation = read_trans(trans, "trans")
    cdef Order layout = read_order(order)
    cdef ArrayCall call
    start_array_call(&call, 1, dry_run, False)
    take_block_dtype(&call, dtype, True)
    take_block_operand(&call, a, "a", "float32", UNQUANTIZED)
    check_operands(&call, queue)

    cdef const Array* source = call.call.arrays[0]
    cdef View x, grid
    apply_operation(&call.call, operation, source, NO_GAPS, False, &x)
    cdef Array* values = output_array(&call, x, layout)
    set_axes(&call.call, &grid, scales_shape(shape_of(x), block), (0,) * x.rank, 0)
    cdef Array* scales = allocate_like(&call.call, source, grid, <PyObject*>FLOAT32, False, C_ORDER)
    cdef Assignment whole
    start_assignment(&whole, values.view, <PyObject*>FLOAT32)
    whole.scaling = Scaling.derives
    whole.rule = ScaleRule.power_above if power_of_two else ScaleRule.quotient
    add_term(&whole, x, call.alpha, False)
    whole.terms[0].known_disjoint = True
    if elements_in(x):
        add_regions(&call.call, &whole, writable_view(&call.call, scales.view), block, False)
    result = finish_array_call(&call, <object>values.source)
    return result if dry_run else (result, in_library_of(source, <object>scales.source))


cpdef run_dequantize(values, scales, dtype, block, trans, out, order, queue, bint dry_run):
    if (is_dask(values) or is_dask(scales)) and not dry_run:
        return lazy_routines().dequantize(values, scales, dtype, block, trans, out, order, queue)
    block = read_block(block)
    cdef Operation operation = read_trans(trans, "trans")
    cdef Order layout = read_order(order)
    cdef ArrayCall call
    start_array_call(&call, 1, dry_run, False)
    take_block_dtype(&call, dtype, False)
    scales = as_array(scales, "scales", "float32")
    take_block_operand(&call, values, "values", "int8", QUANTIZED)
    take_out(&call, out)
    cdef Scalar scale
    try:
        scale.array, scale.varies = take_array(&call.call, scales, "scales", NO_INDEX, False), True
    except UnknownDType as error:
        raise wrong_dtype("scales", error.dtype_name, SCALE_DTYPES) from None
    keep_for_kernels(&call.call, scale.array)
    check_operands(&call, queue)

    cdef const Array* source = call.call.arrays[0]
    cdef View x
    apply_operation(&call.call, operation, source, NO_GAPS, False, &x)
    check_scales(scale.array, shape_of(source.view), block)
    cdef Array* target = output_array(&call, x, layout)
    cdef Assignment whole
    start_assignment(&whole, target.view, <PyObject*>FLOAT32)
    add_term(&whole, x, call.alpha, False)
    # One region may be written before another is read.
    whole.terms[0].known_disjoint = True
    whole.terms[0].meets_other_outputs = out is not None and may_share(x, target.view)
    if elements_in(x):
        place_scalar(&call.call, &scale, FLOAT32, scale.array.view)
        add_regions(&call.call, &whole, scale.values, block, operation.transposes)
    return finish_array_call(&call, <object>target.source)


def read_block(block):
    """As a pair."""
    if block is None:
        return None, None
    if not isinstance(block, (tuple, list)) or len(block) != 2:
        raise ValueError(f"block={block!r} must be None or a (rows, columns) pair")
    return tuple([None if side is None else read_integer(side, "block", 1) for side in block])


def scales_shape(shape, block):
    """For values of that shape, and a pair from `read_block`."""
    blocks = [-(-length // (side or max(length, 1))) for length, side in zip(shape[-2:], block)]
    return (*shape[:-2], *blocks)


cdef DType read_block_dtype(dtype, bint quantizes, bint* swapped):
    names = QUANTIZED if quantizes else UNQUANTIZED
    try:
        result = read_result_dtype(dtype, swapped)
    except TypeError:
        result = None
    if result is None or result.name not in names:
        raise TypeError(f"dtype={dtype!r} must be one of {', '.join(names)}")
    return result


def block_dtype_name(dtype, bint quantizes):
    """For a tensor."""
    cdef bint swapped = False
    read_block_dtype(dtype, quantizes, &swapped)
    return tensor_dtype_name(dtype)


cdef int take_block_dtype(ArrayCall* call, dtype, bint quantizes) except -1:
    call.call.takes_dtype = True
    result = read_block_dtype(dtype, quantizes, &call.swaps_result)
    call.result_dtype = <PyObject*>result
    return 0


cdef wrong_dtype(str name, str dtype_name, tuple names):
    return TypeError(f"{name} has dtype {dtype_name}, but must be one of {', '.join(names)}")


cdef as_array(source, str name, str dtype_of_lists):
    if not isinstance(source, (list, tuple)):
        return source
    return imported("blas_ext._operands.lists").read_alone(source, name, DTYPES[dtype_of_lists])


cdef int take_block_operand(
    ArrayCall* call, source, str name, str dtype_of_lists, tuple names
) except -1:
    try:
        take_input(call, as_array(source, name, dtype_of_lists), name, NO_INDEX)
        dtype_name = dtype_in(call.call.arrays[0].view).name
    except UnknownDType as error:
        dtype_name = error.dtype_name
    if dtype_name not in names:
        raise wrong_dtype(name, dtype_name, names)
    return 0


cdef int check_scales(const Array* scales, tuple shape, tuple block) except -1:
    if dtype_in(scales.view).name not in SCALE_DTYPES:
        raise wrong_dtype("scales", dtype_in(scales.view).name, SCALE_DTYPES)
    if shape_of(scales.view) != scales_shape(shape, block):
        raise ValueError(
            f"scales has shape {shape_of(scales.view)}, but values of shape {shape} with"
            f" block={block} need {scales_shape(shape, block)}"
        )
    return 0


cdef int add_regions(
    Call* call, Assignment* whole, View scales, tuple block, bint transposes
) except -1:
    """With `transposes`, the scales and the block are those of the assignment's transpose."""
    place_views(call, whole)
    if transposes:
        block = block[::-1]
        exchange_last_axes(call, &scales)
    cdef Assignment region = whole[0]
    cdef Scalar scale = ONE_IN_FLOAT32
    scale.varies, scale.is_one = True, False
    region.terms[0].scalar = &scale
    cdef Strip down, across
    for corner in range(4):
        down = strip_of(extent_from_end(whole.out, 2), block[0], corner // 2)
        across = strip_of(extent_from_end(whole.out, 1), block[1], corner % 2)
        if not (down.side and across.side):
            continue
        region.out = in_blocks(call, whole.out, down, across, False)
        region.terms[0].view = in_blocks(call, whole.terms[0].view, down, across, False)
        scale.values = in_blocks(call, scales, down, across, True)
        if not add_placed(call, &region):
            quantize_in_two_passes(call, region)
    return 0


cdef Strip strip_of(i64 length, side, bint is_edge) except *:
    cdef i64 full = length if side is None else min(side, length), blocks = length // full
    return Strip(blocks, 1, blocks * full, length % full) if is_edge else Strip(0, blocks, 0, full)


cdef View in_blocks(Call* call, View matrix, Strip down, Strip across, bint is_scales) except *:
    cdef View view = matrix
    cdef Strip strip
    make_room(call, &view, matrix.rank + 2)
    for axis in range(matrix.rank):
        view.extent[axis], view.stride[axis] = matrix.extent[axis], matrix.stride[axis]
        if axis < matrix.rank - 2:
            continue
        strip = down if axis == matrix.rank - 2 else across
        view.address += (strip.first_block if is_scales else strip.first) * matrix.stride[axis]
        view.extent[axis], view.extent[axis + 2] = strip.blocks, strip.side
        view.stride[axis] *= 1 if is_scales else strip.side
        view.stride[axis + 2] = 0 if is_scales else matrix.stride[axis]
    return view


cdef int quantize_in_two_passes(Call* call, Assignment region) except -1:
    """For blocks that no kernel can hold. A norm finds each one's largest magnitude, and quantizing
    those numbers, each as a block of its own, leaves the scales.
    """
    cdef View one_a_block = without_repeats(call, region.terms[0].scalar.values)
    cdef Assignment scales = region
    scales.terms[0].view = dense_scratch(call, one_a_block, <PyObject*>FLOAT32)
    scales.out = dense_scratch(call, one_a_block, region.out.dtype)
    cdef View x = region.terms[0].view
    if is_scattered_column(x):
        x = largest_of_parts(call, x)
    add_largest(call, scales.terms[0].view, x)
    add_placed(call, &scales)
    region.scaling = Scaling.divides
    return add_placed(call, &region)


cdef bint is_scattered_column(const View& blocks) noexcept:
    """A norm reads neighbouring ones together only if they are short."""
    for axis in range(blocks.rank - 2, blocks.rank):
        if blocks.extent[axis] > 1 and llabs(blocks.stride[axis]) <= size_in(blocks):
            return False
    longest = max(extent_from_end(blocks, 1), extent_from_end(blocks, 2))
    return longest > PART_SIDE and blocks.rank + 2 <= MOST_AXES


cdef View largest_of_parts(Call* call, View blocks) except *:
    cdef View parts = blocks
    cdef i64 nbytes = sizeof(float)
    own_axes(call, &parts)
    # In the input's order, since a norm takes its matrices in the order of their results.
    for _, axis in sorted([(llabs(blocks.stride[i]), i) for i in range(blocks.rank)]):
        if axis >= parts.rank - 2:
            parts.extent[axis] = (parts.extent[axis] - 1) // PART_SIDE + 1
        parts.stride[axis], nbytes = nbytes, nbytes * parts.extent[axis]
    parts.dtype, parts.swapped = <PyObject*>FLOAT32, False
    parts.address = allocate_scratch(call, nbytes).address
    cdef Strip down, across
    for corner in range(4):
        down = strip_of(extent_from_end(blocks, 2), PART_SIDE, corner // 2)
        across = strip_of(extent_from_end(blocks, 1), PART_SIDE, corner % 2)
        if down.side and across.side:
            largest = in_blocks(call, parts, down, across, True)
            add_largest(call, largest, in_blocks(call, blocks, down, across, False))
    return parts


cdef int add_largest(Call* call, View out, const View& blocks) except -1:
    cdef Assignment norms
    broadcast_view(call, &out, blocks)
    start_assignment(&norms, out, blocks.dtype)
    norms.reduction = Reduction.largest
    add_term(&norms, blocks, &ONE_IN_FLOAT32, False)
    norms.terms[0].known_disjoint = True
    return add_placed(call, &norms)


cdef View dense_scratch(Call* call, View shape, PyObject* dtype) except *:
    own_axes(call, &shape)
    shape.dtype = dtype
    make_dense(&shape, C_ORDER)
    shape.address = allocate_scratch(call, bytes_in(shape)).address
    return shape
