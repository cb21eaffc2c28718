"""Checks an installation against an oracle that shares no code with the product.

    for space in open_spaces("cpu"):
        for case in cases_for(space):
            check(case, space)      # raises Mismatch

``case`` describes one call, ``suites`` lists the calls, ``oracle`` says what they must do,
and ``spaces`` puts their operands on a device.
"""

from .case import Case, Scalar, Scale, View
from .checking import Mismatch, check, failure, reproducer
from .spaces import Space, open_space, open_spaces
from .suites import SUITES, cases_for

__all__ = [
    "SUITES",
    "Case",
    "Mismatch",
    "Scalar",
    "Scale",
    "Space",
    "View",
    "cases_for",
    "check",
    "failure",
    "open_space",
    "open_spaces",
    "reproducer",
]
