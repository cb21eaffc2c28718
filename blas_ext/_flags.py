"""The small arguments: transposition flags, memory orders and integers."""

import enum
import operator
from typing import Any, Literal, NamedTuple

Order = Literal["C", "F"]

INT64_MAX = 2**63 - 1


class Transpose(enum.StrEnum):
    """What is done to an operand. Each member equals its letter."""

    __module__ = "blas_ext"

    nontrans = "N"
    trans = "T"
    conjtrans = "C"
    conj = "R"


class Operation(NamedTuple):
    transposes: bool
    conjugates: bool


OPERATIONS = {
    spelling: (letter in "TC", letter in "CR")
    for letter in "NTCR"
    for spelling in (letter, letter.lower())
}


def read_trans(trans: object, name: str) -> Operation:
    if not isinstance(trans, str) or trans not in OPERATIONS:
        raise ValueError(f"{name}={trans!r} must be 'N', 'T', 'C', 'R' or a member of Transpose")
    return Operation(*OPERATIONS[trans])


def read_order(order: object) -> Order:
    if not isinstance(order, str) or order not in ("C", "F", "c", "f"):
        raise ValueError(f"order={order!r} must be 'C' or 'F'")
    return "C" if order in "Cc" else "F"


def read_integer(value: Any, name: str, least: int = 0, rule: str = "") -> int:
    """`rule` says where `least` comes from."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name}={value!r} must be an integer") from None
    if number < least:
        raise ValueError(f"{name}={number} must be at least {least}{rule}")
    if number > INT64_MAX:
        raise ValueError(f"{name}={number} must fit in 64 bits")
    return number
