# Sorts the flat argument lists of the oneMKL level into an output and its inputs.

LEAVE_OUT_COUNT = "there is no group_count here, so leave it out"


cdef enum:
    ABSENT = -1


cdef struct Positions:  # of an operand's arguments
    int buffer, ld
    int step  # between elements, in omatcopy2
    int stride  # between the matrices of a strided batch
    int trans, scalar  # of an input


@cython.final
cdef class Signature:
    """Where each argument of a routine stands, from the names, which say what they describe."""

    cdef tuple names
    cdef int m, n, batch_size, group_size, uplo, packed, terms
    cdef Positions out
    cdef Positions inputs[2]

    def __init__(self, names):
        self.names = tuple(names)
        self.m, self.n = position_of(names, "m"), position_of(names, "n")
        self.batch_size = position_of(names, "batch_size")
        self.group_size = position_of(names, "group_size")
        self.uplo, self.packed = position_of(names, "uplo"), position_of(names, "ap")
        if "c" in names:
            self.terms, self.out = 2, find_operand(names, "c", None, None)
            self.inputs[0] = find_operand(names, "a", "transa", "alpha")
            self.inputs[1] = find_operand(names, "b", "transb", "beta")
        else:
            self.terms, self.out = 1, find_operand(names, "b", None, None)
            self.inputs[0] = find_operand(names, "a", "trans", "alpha")


cdef int position_of(names, name) except? -1:
    return names.index(name) if name in names else ABSENT


cdef Positions find_operand(names, letter, trans, scalar) except *:
    in_place = "ab" in names
    return Positions(
        position_of(names, "ab" if in_place else letter),
        position_of(names, f"ld{letter}"),
        position_of(names, f"stride{letter}"),
        position_of(names, "stride" if in_place else f"stride_{letter}"),
        position_of(names, trans),
        position_of(names, scalar),
    )


# Those of one call, or of one group of a group call.
cdef struct Arguments:
    PyObject* signature
    PyObject* values
    bint column_major
    # In a group form: which group, and which of the buffers are its.
    Py_ssize_t group, first, count


cdef inline value_at(const Arguments& arguments, int position):
    value = (<tuple>arguments.values)[position]
    return value if arguments.group == NO_INDEX else value[arguments.group]


cdef inline str name_at(const Arguments& arguments, int position):
    return <str>(<Signature>arguments.signature).names[position]


cdef str name_in_group(const Arguments& arguments, int position):
    return indexed_name(name_at(arguments, position), arguments.group)


cdef i64 integer_at(const Arguments& arguments, int position, i64 least) except? -1:
    value, name = value_at(arguments, position), name_at(arguments, position)
    return read_integer(value, name, least, arguments.group)


cdef inline buffer_at(const Arguments& arguments, int position, Py_ssize_t member):
    value = (<tuple>arguments.values)[position]
    is_listed = arguments.group != NO_INDEX and value is not None
    return value[arguments.first + member] if is_listed else value


cdef inline Py_ssize_t index_of(const Arguments& arguments, Py_ssize_t member) noexcept:
    return NO_INDEX if arguments.group == NO_INDEX else arguments.first + member


cdef list read_group_sizes(Signature signature, tuple values):
    """Also checks that each sequence has the entries which they call for."""
    cdef int position
    given = values[signature.group_size]
    if PyIndex_Check(given) and not is_sequence(given):
        raise TypeError(f"group_size={given!r} must be a sequence: {LEAVE_OUT_COUNT}")
    groups = count_entries(given, "group_size")
    # Before reading any size: a sequence such as a range may have no end in sight.
    require_entries(values[1], signature.names[1], groups, "group")
    sizes = [read_integer(given[group], "group_size", 0, group) for group in range(groups)]
    matrices = sum(sizes)
    for position in range(2, signature.group_size):
        name, value = signature.names[position], values[position]
        if name not in ("a", "b", "c", "ab"):
            require_entries(value, name, groups, "group")
        elif value is not None or position == signature.out.buffer:
            require_entries(value, name, matrices, "matrix")
    return sizes


cdef bint is_sequence(value) except -1:
    if isinstance(value, (list, tuple)):
        return True
    is_indexed = hasattr(value, "__len__") and hasattr(value, "__getitem__")
    return is_indexed and getattr(value, "ndim", 1) != 0


cdef Py_ssize_t count_entries(value, str name) except -1:
    if not is_sequence(value):
        raise TypeError(f"{name}={value!r} must be a sequence")
    return len(value)


cdef int require_entries(value, str name, count, str unit) except -1:
    if (given := count_entries(value, name)) != count:
        raise ValueError(
            f"{name} has {given} entries, but group_size needs {count}: one for each {unit}"
        )
    return 0
