"""What a routine asks for, once its arguments are checked."""

import enum
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from blas_ext._engine.view import View

if TYPE_CHECKING:
    from blas_ext._engine.backend import Backend


class Reduction(enum.IntEnum):
    """bx::Reduction."""

    NONE = 0
    SQUARES = 1
    LARGEST = 2
    ROW_SUMS = 3
    COLUMN_SUMS = 4


class Term(NamedTuple):
    view: View
    scalar: complex | View = 1 + 0j  # a number other than zero, or one element in device memory
    conjugate: bool = False
    known_disjoint: bool = False  # it shares no memory with any output


class Assignment(NamedTuple):
    """``out = sum(terms)``, all of one shape.

    In a reduction `out` has the terms' shape and dtype too, with the strides of the array of norms
    and then two zeros.
    """

    out: View
    terms: tuple[Term, ...]
    reduction: Reduction = Reduction.NONE


class Job(NamedTuple):
    """Assignments that act as if all inputs were read before any output is written."""

    backend: "Backend"
    assignments: Sequence[Assignment]
    result: object = None
    # Terms that overlap the output of another assignment, as (assignment, term) indices.
    copy_first: frozenset[tuple[int, int]] = frozenset()
