# The assignments of `quantize` and `dequantize`. A matrix has up to four regions in which all
# blocks have one shape, and each region is an assignment with two more axes, along which the scale
# is broadcast:
#
#     +-----+-----+--+
#     |  0  :  0  | 1|        (..., blocks down, blocks across, rows, columns)
#     +-----+-----+--+
#     |  2  :  2  | 3|
#     +-----+-----+--+
#
# Where two values share a byte, the columns count bytes, and a last axis is the pair.

cdef i64 PART_SIDE = 256  # of the parts in which a long, scattered block is searched
cdef i64 TINY_MATRIX = 128  # elements


cdef struct Strip:  # blocks of one length, along one axis
    i64 first_block, blocks, first, side


cdef inline View* numbers_in(Assignment* assignment) noexcept:
    return &assignment.out if assignment.scaling == Scaling.restores else &assignment.terms[0].view


cdef inline View* values_in(Assignment* assignment) noexcept:
    return &assignment.terms[0].view if assignment.scaling == Scaling.restores else &assignment.out


cdef int add_matrices(
    Call* call, Assignment whole, View scales, tuple block, tensor_scales
) except -1:
    """The views are placed. Matrices whose tensor scales differ are taken one at a time."""
    turn_tiny_matrices(call, &whole)
    if tensor_scales is None or (tensor_scales == tensor_scales.flat[0]).all():
        return add_regions(
            call, whole, scales, block, 1 if tensor_scales is None else tensor_scales.flat[0]
        )
    cdef Assignment one = whole
    for number, tensor_scale in enumerate(tensor_scales.flat):
        one.out = matrix_of(whole.out, number)
        one.terms[0].view = matrix_of(whole.terms[0].view, number)
        add_regions(call, one, matrix_of(scales, number), block, tensor_scale)
    return 0


cdef int turn_tiny_matrices(Call* call, Assignment* whole) except -1:
    """The kernel transposes one at a time, so a copy of many into the output's order is faster."""
    cdef View x = whole.terms[0].view, turned = whole.out
    cdef i64 each = bounded_product(extent_from_end(x, 1), extent_from_end(x, 2))
    if each > TINY_MATRIX or elements_in(x) < 64 * each or not have_one_shape(x, turned):
        return 0
    turned.dtype = x.dtype
    if runs_along_rows(x) != runs_along_rows(turned):
        turned = packed_at(call, turned, allocate_scratch(call, bytes_in(x)).address)
        add_snapshot(call, turned, x)
        whole.terms[0].view = turned
    return 0


cdef bint runs_along_rows(const View& view) noexcept:
    return llabs(view.stride[view.rank - 1]) <= llabs(view.stride[view.rank - 2])


cdef View matrix_of(View view, i64 number) noexcept:
    for axis in range(view.rank - 3, -1, -1):
        view.address += number % view.extent[axis] * view.stride[axis]
        number //= view.extent[axis]
    view.extent, view.stride = view.extent + view.rank - 2, view.stride + view.rank - 2
    view.rank = 2
    return view


cdef int add_regions(
    Call* call, Assignment whole, View scales, tuple block, float tensor_scale
) except -1:
    cdef Assignment region = whole
    cdef View numbers = numbers_in(&whole)[0], values = values_in(&whole)[0]
    cdef int packs = dtype_in(values).is_packed
    cdef Scalar scale = ONE_IN_FLOAT32
    scale.varies, scale.is_one, scale.number.real = True, False, bits_of_float(tensor_scale)
    region.terms[0].scalar = &scale
    cdef Strip down, across
    for corner in range(4):
        down = strip_of(extent_from_end(numbers, 2), block[0], corner // 2)
        across = strip_of(extent_from_end(numbers, 1), block[1], corner % 2)
        if not (down.side and across.side):
            continue
        numbers_in(&region)[0] = in_blocks(call, numbers, down, across, False)
        scale.values = in_blocks(call, scales, down, across, True)
        across.first, across.side = across.first >> packs, across.side >> packs
        values_in(&region)[0] = in_blocks(call, values, down, across, False)
        if not add_region(call, region):
            quantize_in_two_passes(call, region)
    return 0


cdef int add_region(Call* call, Assignment region) except -1:
    """Returns false, having added nothing, if no kernel can hold a block."""
    cdef View* values = values_in(&region)
    cdef Scalar scale = region.terms[0].scalar[0]
    region.terms[0].scalar = &scale
    if dtype_in(values[0]).is_packed:
        nbytes = extent_from_end(values[0], 1)
        split_into_pairs(call, numbers_in(&region), nbytes, True)
        split_into_pairs(call, values, nbytes, False)
        split_into_pairs(call, &scale.values, nbytes, False)
    return add_placed(call, &region)


cdef int split_into_pairs(Call* call, View* view, i64 pairs, bint has_both) except -1:
    cdef int last = view.rank - 1
    insert_axis(call, view, last + 1)
    view.extent[last], view.extent[last + 1] = pairs, 2
    if has_both:
        view.stride[last], view.stride[last + 1] = 2 * view.stride[last], view.stride[last]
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
    scales.terms[0].view.stride[one_a_block.rank - 1] = 0  # a pair's second is its first again
    cdef View x = region.terms[0].view
    if is_scattered_column(x):
        x = largest_of_parts(call, x)
    add_largest(call, scales.terms[0].view, x)
    add_region(call, scales)
    region.scaling = Scaling.divides
    return add_region(call, region)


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
