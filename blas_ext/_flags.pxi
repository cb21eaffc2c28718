# The small arguments: transposition flags, memory orders and integers.
#
# Throughout the front end, an argument is blamed by its `name` and, for an entry of a sequence, its
# `index`. The two are only joined when there is an error to word.

from cpython.long cimport PyLong_AsLongLongAndOverflow

import enum
import operator


cdef struct Operation:
    bint transposes, conjugates


cdef enum Order:
    C_ORDER, F_ORDER


cdef enum:
    NO_INDEX = -1


class Transpose(enum.StrEnum):
    """What is done to an operand. Each member equals its letter."""

    __module__ = "blas_ext"

    nontrans = "N"
    trans = "T"
    conjtrans = "C"
    conj = "R"


cdef str indexed_name(str name, Py_ssize_t index):
    return name if index == NO_INDEX else f"{name}[{index}]"


cdef inline Py_UCS4 letter_of(flag) noexcept:
    is_letter = isinstance(flag, str) and PyUnicode_GET_LENGTH(flag) == 1
    return PyUnicode_READ_CHAR(flag, 0) if is_letter else 0


cpdef Operation read_trans(trans, str name, Py_ssize_t index=NO_INDEX) except *:
    cdef Py_UCS4 letter = letter_of(trans)
    if letter not in "NTCRntcr":
        raise ValueError(
            f"{indexed_name(name, index)}={trans!r} must be 'N', 'T', 'C', 'R' or a member of"
            " Transpose"
        )
    return Operation(letter in "TCtc", letter in "CRcr")


cdef Order read_order(order) except? F_ORDER:
    cdef Py_UCS4 letter = letter_of(order)
    if letter not in "CFcf":
        raise ValueError(f"order={order!r} must be 'C' or 'F'")
    return C_ORDER if letter in "Cc" else F_ORDER


cpdef i64 read_integer(
    value, str name, i128 least=0, Py_ssize_t index=NO_INDEX
) except? -1:
    cdef int overflow = 0
    try:
        number = PyLong_AsLongLongAndOverflow(value, &overflow)
    except TypeError:
        raise TypeError(f"{indexed_name(name, index)}={value!r} must be an integer") from None
    if overflow or number < least:
        bound = "fit in 64 bits" if overflow > 0 else f"be at least {<object>least}"
        raise ValueError(f"{indexed_name(name, index)}={operator.index(value)} must {bound}")
    return number
