# Packing, unpacking and mirroring triangles. Kernels read the lower one, so for the upper every
# square view is transposed. A packed vector becomes a square view too, of which one stride grows:
# see kernels/plan/triangle.hpp.


cdef enum class Fill:
    none, zero, symmetric, hermitian, antisymmetric, antihermitian


cdef dict FILLS = {
    "zero": <int>Fill.zero,
    "symmetric": <int>Fill.symmetric,
    "hermitian": <int>Fill.hermitian,
    "antisymmetric": <int>Fill.antisymmetric,
    "antihermitian": <int>Fill.antihermitian,
}
cdef tuple SIGNED_FLOATS = tuple(
    [name for name in names_with_role(kResult) if "float" in name or "complex" in name]
)


cdef struct TriangleMove:
    View source, target
    bint packs, unpacks  # the target, or the source, is a vector
    bint is_upper, by_rows, is_strict
    Fill fill


cpdef run_pack_triangle(a, uplo, by, diagonal, out, queue, bint dry_run):
    if is_dask(a) and not dry_run:
        return lazy_routines().pack_triangle(a, uplo, by, diagonal, out, queue)
    cdef TriangleMove move = read_triangle(uplo, by, diagonal)
    cdef ArrayCall call
    take_triangle_operands(&call, a, "a", out, queue, dry_run)
    move.source, move.packs = call.call.arrays[0].view, True
    cdef View shape
    lengths = packed_shape(shape_of(move.source), diagonal)
    if lengths[-1] > INT64_MAX:
        raise MemoryError(f"a result of shape {lengths} is too large")
    set_axes(&call.call, &shape, lengths, (0,) * len(lengths), 0)
    return finish_triangle(&call, move, shape, C_ORDER)


cpdef run_unpack_triangle(packed, uplo, fill, by, diagonal, out, order, queue, bint dry_run):
    if is_dask(packed) and not dry_run:
        return lazy_routines().unpack_triangle(packed, uplo, fill, by, diagonal, out, order, queue)
    cdef TriangleMove move = read_triangle(uplo, by, diagonal)
    move.fill = read_fill(fill)
    cdef Order layout = read_order(order)
    cdef ArrayCall call
    take_triangle_operands(&call, packed, "packed", out, queue, dry_run)
    move.source, move.unpacks = call.call.arrays[0].view, True
    cdef View shape
    lengths = unpacked_shape(shape_of(move.source), diagonal)
    set_axes(&call.call, &shape, lengths, (0,) * len(lengths), 0)
    return finish_triangle(&call, move, shape, layout)


cpdef run_expand_triangle(a, uplo, fill, out, order, queue, bint dry_run):
    if is_dask(a) and not dry_run:
        return lazy_routines().expand_triangle(a, uplo, fill, out, order, queue)
    cdef TriangleMove move = read_triangle(uplo, "rows", True)
    move.fill = read_fill(fill)
    cdef Order layout = read_order(order)
    cdef ArrayCall call
    take_triangle_operands(&call, a, "a", out, queue, dry_run)
    move.source = call.call.arrays[0].view
    require_square(shape_of(move.source))
    return finish_triangle(&call, move, move.source, layout)


cdef TriangleMove read_triangle(uplo, by, diagonal) except *:
    cdef TriangleMove move
    cdef Py_UCS4 letter = letter_of(uplo)
    if letter not in "LUlu":
        raise ValueError(f"uplo={uplo!r} must be 'L' or 'U'")
    if not (isinstance(by, str) and by in ("rows", "columns")):
        raise ValueError(f"by={by!r} must be 'rows' or 'columns'")
    if not isinstance(diagonal, (bool, numpy.bool_)):
        raise TypeError(f"diagonal={diagonal!r} must be True or False")
    move.is_upper, move.by_rows, move.is_strict = letter in "Uu", by == "rows", not diagonal
    move.packs = move.unpacks = False
    move.fill = Fill.none
    return move


cdef Fill read_fill(fill) except *:
    if not (isinstance(fill, str) and fill in FILLS):
        raise ValueError(f"fill={fill!r} must be one of {', '.join(map(repr, FILLS))}")
    return <Fill><int>FILLS[fill]


cpdef int require_square(tuple shape) except -1:
    if len(shape) < 2 or shape[-1] != shape[-2]:
        raise ValueError(f"a has shape {shape}, but its last two axes must be a square matrix")
    return 0


cpdef tuple packed_shape(tuple shape, bint diagonal):
    require_square(shape)
    return (*shape[:-2], shape[-1] * (shape[-1] + (1 if diagonal else -1)) // 2)


cpdef tuple unpacked_shape(tuple shape, bint diagonal):
    if not shape:
        raise ValueError("packed has shape (), but must have at least one axis")
    longest = (math.isqrt(8 * shape[-1] + 1) - 1) // 2
    below = longest * (longest + 1) // 2
    if below != shape[-1]:
        raise ValueError(
            f"packed has shape {shape}, but its last axis must be a triangular number, such as"
            f" {below} or {below + longest + 1}"
        )
    side = longest if diagonal else longest + 1
    return (*shape[:-1], side, side)


cdef int take_triangle_operands(
    ArrayCall* call, source, str name, out, queue, bint dry_run
) except -1:
    start_array_call(call, 1, dry_run, False)
    take_input(call, source, name, NO_INDEX)
    take_out(call, out)
    return check_operands(call, queue)


cdef finish_triangle(ArrayCall* call, TriangleMove move, const View& shape, Order order):
    cdef Number flips = sign_flips(move.fill, dtype_in(move.source))
    cdef Array* target = output_array(call, shape, order)
    move.target = target.view
    add_triangle(&call.call, move, flips)
    return finish_array_call(call, <object>target.source)


cdef Number sign_flips(Fill fill, DType dtype) except *:
    """The bits in which an element differs from its mirror image."""
    cdef bint negates = fill == Fill.antisymmetric or fill == Fill.antihermitian
    cdef bint conjugates = fill == Fill.hermitian or fill == Fill.antihermitian
    has_signs = dtype.name in SIGNED_FLOATS
    if negates and not has_signs:
        raise TypeError(
            f"dtype {dtype.name} can't be negated: that fill needs floating-point data, of"
            f" {', '.join(SIGNED_FLOATS)}"
        )
    if conjugates:
        check_conjugation(dtype)
    if not has_signs:
        return Number(0, 0)
    cdef u64 sign = 1ULL << (8 * dtype.word - 1)
    cdef u64 real = sign if negates else 0
    cdef u64 imag = sign if dtype.is_complex and negates != conjugates else 0
    return Number(real, imag) if dtype.word == 8 else Number(real | imag << 32, 0)


cdef int add_triangle(Call* call, TriangleMove move, Number flips) except -1:
    if bytes_in(move.target) == 0:
        return 0
    cdef bint in_place = place_triangle(call, &move, flips.real | flips.imag != 0)
    cdef View square = move.source if move.packs else move.target
    if move.is_upper:
        exchange_last_axes(call, &square)
    cdef Assignment own
    start_assignment(&own, square, square.dtype)
    own.triangle.is_strict, own.triangle.writes_own = move.is_strict, not in_place
    own.triangle.writes_mirror = move.fill != Fill.none and move.fill != Fill.zero
    cdef Packing packing = Packing.by_rows if move.by_rows != move.is_upper else Packing.by_columns
    cdef View x = move.source
    if move.packs:
        x, own.triangle.out = square, packing
        own.out = as_square(call, move.target, square, packing, move.is_strict)
    elif move.unpacks:
        x, own.triangle.x = as_square(call, x, square, packing, move.is_strict), packing
    elif move.is_upper:
        exchange_last_axes(call, &x)
    cdef Scalar signs = ONE_IN_FLOAT32
    signs.number = flips
    add_term(&own, x, &signs, False)
    own.terms[0].known_disjoint = True
    if own.triangle.writes_own or own.triangle.writes_mirror:
        add_placed(call, &own)
    return add_zeros(call, move, square) if move.fill != Fill.none else 0


cdef bint place_triangle(Call* call, TriangleMove* move, bint flips_signs) except -1:
    """Points its views at memory that kernels can use. Returns whether they are the same."""
    cdef View source = move.source, target = move.target
    cdef bint in_place = not (move.packs or move.unpacks) and source.address == target.address
    in_place = in_place and have_one_layout(source, target) and source.swapped == target.swapped
    cdef bint is_raw = flips_signs or not in_place  # two operands must have one byte order
    cdef bint moves = must_pass_through_twin(call, target, is_raw)
    if moves:  # a twin is copied back whole, so it needs whatever the kernels leave alone
        keeps = in_place or (move.unpacks and move.fill == Fill.none)
        move.target = staging_of(call).twin(call, target, keeps, True)
    cdef Term term = Term(source, NULL, False, True, False)
    if in_place:
        term.view = move.target
    elif elements_in(source):
        term.meets_other_outputs = not moves and may_share(source, target)
        make_readable(call, &term, moves, is_raw)
    else:
        term.view.swapped = move.target.swapped
    move.source = term.view
    return in_place


cdef View as_square(
    Call* call, View vector, const View& square, Packing packing, bint is_strict
) except *:
    """With the strides that its first rows, or its first columns, have."""
    cdef int last = vector.rank - 1
    cdef i64 n = square.extent[last], step = vector.stride[last] if vector.extent[last] > 1 else 0
    insert_axis(call, &vector, last)
    vector.extent[last] = vector.extent[last + 1] = n
    if packing == Packing.by_rows:
        vector.stride[last], vector.stride[last + 1] = 0 if is_strict else step, step
    else:
        vector.stride[last], vector.stride[last + 1] = step, (n - 1 - is_strict) * step
        vector.address -= is_strict * step
    return vector


cdef int add_zeros(Call* call, const TriangleMove& move, View square) except -1:
    """To the other triangle if it is not mirrored, and to a diagonal that was left out."""
    cdef Assignment zeros
    cdef int last = square.rank - 1
    exchange_last_axes(call, &square)
    start_assignment(&zeros, square, square.dtype)
    if move.fill == Fill.zero:
        zeros.triangle.writes_own, zeros.triangle.is_strict = True, not move.is_strict
    elif move.is_strict:
        zeros.out.stride[last - 1] += square.stride[last]
        zeros.out.extent[last] = 1
    else:
        return 0
    return add_placed(call, &zeros)
