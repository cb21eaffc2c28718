# The `axes` argument. It is read before any operand is, and checked once the rank is known.

from cpython.number cimport PyIndex_Check


cdef struct Permutation:
    int count  # negative for None, which reverses all axes
    Py_ssize_t axes[MOST_AXES + 1]


cdef int read_permutation(axes, Permutation* permutation) except -1:
    permutation.count = -1 if axes is None else 0
    if axes is None:
        return 0
    # As in NumPy, one axis may be given as an integer.
    is_single = PyIndex_Check(axes) and getattr(axes, "ndim", 0) == 0
    try:
        for entry in (axes,) if is_single else axes:
            permutation.axes[permutation.count] = PyNumber_AsSsize_t(entry, NULL)
            permutation.count += 1
            if permutation.count > MOST_AXES:
                break
    except TypeError:
        raise TypeError(f"axes={axes!r} must be a sequence of integers") from None
    return 0


cdef int settle_permutation(axes, Permutation* permutation, int rank) except -1:
    cdef u64 seen = 0
    cdef bint is_valid = permutation.count < 0 or permutation.count == rank
    for i in range(rank if is_valid else 0):
        axis = rank - 1 - i if permutation.count < 0 else permutation.axes[i]
        axis += rank if axis < 0 else 0
        is_valid = 0 <= axis < rank and not seen >> axis & 1
        if not is_valid:
            break
        seen |= 1ULL << axis
        permutation.axes[i] = axis
    if not is_valid:
        raise ValueError(f"axes={axes!r} must name each of a's {rank} axes once")
    return 0


cdef View permuted_view(Call* call, const View& array, axes, Permutation* permutation) except *:
    settle_permutation(axes, permutation, array.rank)
    cdef View view = array
    make_room(call, &view, view.rank)
    for i in range(view.rank):
        axis = permutation.axes[i]
        view.extent[i], view.stride[i] = array.extent[axis], array.stride[axis]
    return view


def read_axes(axes, int rank):
    cdef Permutation permutation
    if rank > MOST_AXES:
        raise ValueError(f"{rank} axes are more than the {MOST_AXES} supported")
    read_permutation(axes, &permutation)
    settle_permutation(axes, &permutation, rank)
    return [permutation.axes[i] for i in range(rank)]
