"""Plans for views of memory that need not exist."""

import enum

from blas_ext import _core
from blas_ext._engine.job import Assignment

Reduction = enum.IntEnum("Reduction", "NONE SQUARES LARGEST ROW_SUMS COLUMN_SUMS", start=0)


def plan_of(out, terms=(), reduction=Reduction.NONE, in_place_bytes=0):
    return Assignment(out, *terms, reduction=reduction).plan(_core.Plan(), in_place_bytes)
