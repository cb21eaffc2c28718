# `quantize` and `dequantize`: their operands. Both work in the values' orientation.


cpdef run_quantize(
    a, dtype, block, trans, power_of_two, scales, tensor_scale, order, queue, bint dry_run
):
    if (is_dask(a) or is_dask(scales) or is_dask(tensor_scale)) and not dry_run:
        return lazy_routines().quantize(
            a, dtype, block, trans, power_of_two, scales, tensor_scale, order, queue
        )
    cdef Format stored = format_of_dtype(dtype)
    block = stored.read_block(block)
    cdef ScaleRule rule = stored.read_rule(power_of_two, scales is not None)
    tensor_scales = tensor_scales_for(stored, tensor_scale)
    cdef Operation operation = read_trans(trans, "trans")
    cdef Order layout = read_order(order)
    cdef ArrayCall call
    start_array_call(&call, 1, dry_run, False)
    scales_source = None if scales is None else scales_as_array(stored, scales)
    take_block_operand(&call, as_array(a, "a", "float32"), "a", UNQUANTIZED)
    cdef Array* given = NULL
    if scales is not None:
        given = take_scales(&call, stored, scales_source)
    check_operands(&call, queue)

    cdef const Array* source = call.call.arrays[0]
    cdef View x, shape
    apply_operation(&call.call, operation, source, NO_GAPS, False, &x)
    stored.check_length(extent_from_end(x, 1))
    fit_scales(&call.call, given, tensor_scales, shape_of(x), block)
    shape = x
    own_axes(&call.call, &shape)
    shape.extent[x.rank - 1] >>= stored.values.is_packed
    cdef Array* values = allocate_stored(&call.call, stored, stored.values, shape, layout)
    cdef Array* derived = NULL
    if given == NULL:
        set_axes(&call.call, &shape, scales_shape(shape_of(x), block), (0,) * x.rank, 0)
        derived = allocate_stored(&call.call, stored, stored.scales or dtype_in(x), shape, C_ORDER)

    cdef Assignment whole
    start_assignment(&whole, values.view, <PyObject*>FLOAT32)
    whole.scaling, whole.rule = Scaling.derives if given == NULL else Scaling.divides, rule
    add_term(&whole, x, call.alpha, False)
    whole.terms[0].known_disjoint = True
    if elements_in(x):
        place_views(&call.call, &whole)
        whole.out.dtype = <PyObject*>stored.values
        if given == NULL:
            shape = writable_view(&call.call, derived.view, True)
            shape.dtype = <PyObject*>stored.scales if stored.scales is not None else x.dtype
        else:
            shape = placed_scales(&call.call, given)
        add_matrices(&call.call, whole, shape, block, tensor_scales)
    result = finish_array_call(&call, <object>values.source)
    if dry_run:
        return result
    return result, scales if given != NULL else in_library_of(source, <object>derived.source)


cpdef run_dequantize(
    values, scales, dtype, block, format, tensor_scale, trans, out, order, queue, bint dry_run
):
    if (is_dask(values) or is_dask(scales) or is_dask(tensor_scale)) and not dry_run:
        return lazy_routines().dequantize(
            values, scales, dtype, block, format, tensor_scale, trans, out, order, queue
        )
    cdef Format stored = format_named(format)
    block = stored.read_block(block)
    tensor_scales = tensor_scales_for(stored, tensor_scale)
    cdef Operation operation = read_trans(trans, "trans")
    cdef Order layout = read_order(order)
    cdef ArrayCall call
    start_array_call(&call, 1, dry_run, False)
    call.call.takes_dtype = True
    result_dtype = read_dtype_among(dtype, UNQUANTIZED, &call.swaps_result)
    call.result_dtype = <PyObject*>result_dtype
    scales = scales_as_array(stored, scales)
    take_values(&call, stored, values)
    take_out(&call, out)
    cdef Array* given = take_scales(&call, stored, scales)
    check_operands(&call, queue)

    cdef const Array* source = call.call.arrays[0]
    cdef View x = source.view, shape = source.view
    require_matrix(shape_of(x), "values")
    own_axes(&call.call, &shape)
    cdef int in_element = stored.values_in_element(dtype_in(x).name)
    shape.extent[x.rank - 1] = bounded_product(shape.extent[x.rank - 1], in_element)
    fit_scales(&call.call, given, tensor_scales, shape_of(shape), block)
    if operation.transposes:
        exchange_last_axes(&call.call, &shape)
    cdef Array* target = output_array(&call, shape, layout)

    cdef Assignment whole
    start_assignment(&whole, target.view, <PyObject*>FLOAT32)
    whole.scaling = Scaling.restores
    if operation.transposes:
        exchange_last_axes(&call.call, &whole.out)
    add_term(&whole, x, call.alpha, False)
    whole.terms[0].known_disjoint = True
    whole.terms[0].meets_other_outputs = out is not None and may_share(x, target.view)
    if elements_in(x):
        place_views(&call.call, &whole)
        if stored.name is not None:
            whole.terms[0].view = as_values(&call.call, whole.terms[0].view, stored.values)
        add_matrices(&call.call, whole, placed_scales(&call.call, given), block, tensor_scales)
    return finish_array_call(&call, <object>target.source)


cdef tensor_scales_for(Format stored, tensor_scale):
    stored.check_tensor_scale(tensor_scale is not None)
    return None if tensor_scale is None else read_tensor_scale(tensor_scale)


cdef wrong_dtype(str name, str dtype_name, tuple names):
    return TypeError(f"{name} has dtype {dtype_name}, but must be one of {', '.join(names)}")


cdef int take_block_operand(ArrayCall* call, source, str name, tuple names) except -1:
    try:
        take_input(call, source, name, NO_INDEX)
        dtype_name = dtype_in(call.call.arrays[0].view).name
    except UnknownDType as error:
        dtype_name = error.dtype_name
    if dtype_name not in names:
        raise wrong_dtype(name, dtype_name, names)
    return 0


cdef int take_values(ArrayCall* call, Format stored, values) except -1:
    if stored.name is None:
        return take_block_operand(call, as_array(values, "values", "int8"), "values", QUANTIZED)
    names = stored_dtype(stored.values).name, *stored.other_values
    if TORCH_E2M1 in names and is_tensor(values) and str(values.dtype) == f"torch.{TORCH_E2M1}":
        values = values.view(pytorch.module.uint8)
    return take_block_operand(call, as_array(values, "values", "uint8"), "values", names)


cdef View as_values(Call* call, View view, DType dtype) except *:
    """The bytes of placed values. Those of a row's words must first lie side by side."""
    cdef int last = view.rank - 1, size = size_in(view)
    cdef View words = view
    if size > 1 and view.extent[last] > 1 and view.stride[last] != size:
        view = dense_scratch(call, words, words.dtype)
        add_snapshot(call, view, words)
    if size > 1:
        own_axes(call, &view)
        view.extent[last], view.stride[last] = view.extent[last] * size, 1
    view.dtype = <PyObject*>dtype
    return view


cpdef scales_as_array(Format stored, scales):
    """Numbers, or lists of them. An MX format's are bytes, so a float stays one, and is refused."""
    first = scales
    for _ in range(MOST_AXES):
        first = first[0] if isinstance(first, (list, tuple)) and first else first
    dtype = stored_dtype(stored.scales or FLOAT32)
    if dtype is UINT8 and isinstance(first, float):
        dtype = FLOAT32
    if is_plain_number(scales):
        return as_array([scales], "scales", dtype.name).reshape(())
    return as_array(scales, "scales", dtype.name)


cdef Array* take_scales(ArrayCall* call, Format stored, scales) except NULL:
    """Bytes take the dtype of the format's scales."""
    names = SCALE_DTYPES if stored.name is None else UNQUANTIZED
    if stored.name is not None and stored.scales is not None:
        names = "uint8", stored.scales.name
    cdef Array* array
    try:
        array = take_array(&call.call, scales, "scales", NO_INDEX, False)
    except UnknownDType as error:
        raise wrong_dtype("scales", error.dtype_name, names) from None
    if dtype_in(array.view).name not in names:
        raise wrong_dtype("scales", dtype_in(array.view).name, names)
    if dtype_in(array.view) is UINT8:
        array.view.dtype = <PyObject*>stored.scales
    keep_for_kernels(&call.call, array)
    return array


cdef int fit_scales(Call* call, Array* scales, tensor_scales, tuple shape, tuple block) except -1:
    """Checks the shapes of those that are given, and gives `scales` an axis for each of `shape`."""
    if tensor_scales is not None:
        check_one_for_each_matrix(tensor_scales.shape, shape[:-2])
    if scales == NULL:
        return 0
    own, needed = shape_of(scales.view), scales_shape(shape, block)
    if not differ_by_ones(own, needed):
        raise ValueError(
            f"scales has shape {own}, but values of shape {shape} with block={block} need {needed}"
        )
    strides = iter([stride for n, stride in zip(own, strides_of(scales.view)) if n != 1])
    return set_axes(call, &scales.view, needed, [next(strides) if n != 1 else 0 for n in needed], 1)


cdef View placed_scales(Call* call, const Array* scales) except *:
    cdef DType own = dtype_in(scales.view)
    cdef View placed = placed_values(call, scales, own if own.roles & kScale else FLOAT32)
    broadcast_view(call, &placed, scales.view)
    return placed


cdef Array* allocate_stored(
    Call* call, Format stored, DType dtype, const View& shape, Order order
) except NULL:
    """In the library of the call's first operand. If that has no float8, a format's is bytes."""
    cdef const Array* like = call.arrays[0]
    dtype = stored_dtype(dtype)
    if stored.name is not None and dtype.size == 1 and not has_dtype(like, dtype):
        dtype = UINT8
    return allocate_like(call, like, shape, <PyObject*>dtype, False, order)
