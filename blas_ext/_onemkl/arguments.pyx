"""Sorts the flat argument lists of the oneMKL level into an output and its inputs."""

cimport cython
from cpython.number cimport PyIndex_Check

from blas_ext._flags cimport NO_INDEX, label, read_integer

LEAVE_OUT_COUNT = "there is no group_count here, so leave it out"


@cython.final
cdef class Signature:
    """Where each argument of a routine stands, from the names, which say what they describe."""

    def __init__(self, names):
        self.names = tuple(names)
        self.m, self.n = find(names, "m"), find(names, "n")
        self.batch_size, self.group_size = find(names, "batch_size"), find(names, "group_size")
        if "c" in names:
            self.terms, self.out = 2, find_operand(names, "c", None, None)
            self.inputs[0] = find_operand(names, "a", "transa", "alpha")
            self.inputs[1] = find_operand(names, "b", "transb", "beta")
        else:
            self.terms, self.out = 1, find_operand(names, "b", None, None)
            self.inputs[0] = find_operand(names, "a", "trans", "alpha")


cdef int find(names, name) except? -1:
    return names.index(name) if name in names else ABSENT


cdef Operand find_operand(names, letter, trans, scalar) except *:
    in_place = "ab" in names
    return Operand(
        find(names, "ab" if in_place else letter),
        find(names, f"ld{letter}"),
        find(names, f"stride{letter}"),
        find(names, "stride" if in_place else f"stride_{letter}"),
        find(names, trans),
        find(names, scalar),
    )


@cython.final
@cython.no_gc
@cython.freelist(1)
cdef class Arguments:
    """Those of one call, or of one group of a group call."""

    cdef value(self, int position):
        value = self.values[position]
        return value if self.group == NO_INDEX else value[self.group]

    cdef str name(self, int position):
        return <str>self.signature.names[position]

    cdef str blame(self, int position):
        return label(self.name(position), self.group)

    cdef i64 integer(self, int position, i128 least=0, rule="") except? -1:
        return read_integer(self.value(position), self.name(position), least, self.group, rule)

    cdef buffer(self, int position, Py_ssize_t member):
        value = self.values[position]
        return value if self.group == NO_INDEX or value is None else value[self.first + member]

    cdef Py_ssize_t index_of(self, Py_ssize_t member) noexcept:
        return NO_INDEX if self.group == NO_INDEX else self.first + member

    cdef list read_group_sizes(self):
        """Also checks that each sequence has the entries which they call for."""
        cdef Signature signature = self.signature
        cdef int position
        given = self.values[signature.group_size]
        if PyIndex_Check(given) and not is_sequence(given):
            raise TypeError(f"group_size={given!r} must be a sequence: {LEAVE_OUT_COUNT}")
        groups = count_entries(given, "group_size")
        # Before reading any size: a sequence such as a range may have no end in sight.
        require_entries(self.values[1], self.name(1), groups, "group")
        sizes = [read_integer(given[group], "group_size", 0, group) for group in range(groups)]
        matrices = sum(sizes)
        for position in range(2, signature.group_size):
            name, value = self.name(position), self.values[position]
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
