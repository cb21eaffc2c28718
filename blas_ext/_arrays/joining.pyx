"""`concatenate`: a copy for each piece, or one for a whole run that is laid out alike."""

from libc.stdint cimport INT64_MAX

from blas_ext._arrays.operands cimport ArrayCall, start
from blas_ext._engine.job cimport Assignment, copy_into
from blas_ext._engine.overlap cimport may_share
from blas_ext._engine.view cimport Array, View
from blas_ext._flags cimport read_integer, read_order
from blas_ext._planner cimport i64, u64

from collections.abc import Iterable

from numpy.exceptions import AxisError

cdef enum:
    FLATTENED = -1  # in place of an axis
    LEAST_RUN = 16  # fewer launches cost less than a table does, which a GPU must wait for


def concatenate(arrays, axis, out, order, queue, dtype, bint dry_run=False):
    if not isinstance(arrays, (list, tuple, Iterable)):
        raise TypeError(f"arrays must be a sequence of arrays, not {type(arrays).__name__}")
    cdef list sources = list(arrays)
    if not sources:
        raise ValueError("arrays is empty, but must hold at least one array")
    cdef ArrayCall call = start(1, dry_run)
    call.take_dtype(dtype)
    call.take_out(out)
    for index in range(len(sources)):
        call.take_input(sources[index], "arrays", index)
    call.check_operands(queue)
    cdef list pieces = call.arrays[: len(sources)]
    cdef int along = FLATTENED if axis is None else joining_axis(pieces, axis)
    cdef Array whole = call.output(joined_shape(pieces, along), read_order(order))

    cdef list assignments = []
    cdef dict runs = {} if len(pieces) >= LEAST_RUN else None  # by the length of their pieces
    cdef View piece, place
    cdef u64 address = whole.address
    for piece in pieces:
        place, length = place_in(whole, address, piece, along), length_of(piece, along)
        address += length * whole.stride[max(along, 0)]
        if not call.has_new_result and may_share(piece, whole):
            assignments.append(move_within(place, piece))
        elif runs is None or not join_run(runs, length, place, piece):
            assignments.append(copy_into(place, piece))
    if runs is not None:
        for run in runs.values():
            assignments += copies_for(run)
    call.add_all(assignments)
    return call.finish(whole.source)


cdef bint join_run(dict runs, length, View place, View piece) except -1:
    """A run is a list of places and pieces, in turn."""
    cdef list run = runs.get(length)
    if run is None:
        run = runs[length] = []
    elif not is_alike(piece, run[1]):
        return False
    run.append(place)
    run.append(piece)
    return True


cdef bint is_alike(View a, View b) noexcept:
    """For dtypes that one call may join."""
    return a.dtype.code == b.dtype.code and a.swapped == b.swapped and a.has_layout_of(b)


cdef list copies_for(list run):
    places, pieces = run[::2], run[1::2]
    if len(pieces) < LEAST_RUN:
        return [copy_into(place, piece) for place, piece in zip(places, pieces)]
    return [copy_into((<View>run[0]).grouped(places), (<View>run[1]).grouped(pieces))]


cdef Assignment move_within(View place, View piece):
    """A piece of the output itself is copied aside first, unless it is in its place already."""
    cdef Assignment assignment = copy_into(place, piece)
    assignment.x.known_disjoint = False
    assignment.x.meets_other_outputs = piece.address != place.address or not is_alike(piece, place)
    return assignment


cdef int joining_axis(list pieces, axis) except -1:
    cdef Array first = pieces[0], piece
    cdef i64 index = read_integer(axis, "axis", -INT64_MAX)
    if not -first.rank <= index < first.rank:
        raise AxisError(index, first.rank)
    index %= first.rank
    for piece in pieces:
        fits = piece.rank == first.rank
        for i in range(first.rank if fits else 0):
            fits &= i == index or piece.extent[i] == first.extent[i]
        if not fits:
            raise ValueError(
                f"{piece.name} has shape {piece.shape} and arrays[0] has {first.shape},"
                f" but they may differ only along axis {axis}"
            )
    return index


cdef i64 length_of(View piece, int along) noexcept:
    return piece.size() if along == FLATTENED else piece.extent[along]


cdef View joined_shape(list pieces, int along):
    cdef View first = pieces[0], shape = first.with_rank(1) if along == FLATTENED else first.copy()
    cdef u64 total = 0
    for piece in pieces:
        total = min(total + length_of(piece, along), <u64>INT64_MAX)  # no result can be so long
    shape.extent[max(along, 0)] = total
    return shape


cdef View place_in(View whole, u64 address, View piece, int along):
    """Where a piece goes. A flattened one takes its elements in C order."""
    cdef View place = whole.with_rank(piece.rank)
    cdef i64 stride = whole.stride[0]
    place.address = address
    for i in reversed(range(piece.rank)):
        place.extent[i] = piece.extent[i]
        place.stride[i] = stride if along == FLATTENED else whole.stride[i]
        stride *= piece.extent[i] if along == FLATTENED else 1
    return place
