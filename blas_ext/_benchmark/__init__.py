"""Times calls on data that lives on a device, for ``python -m blas_ext benchmark``.

``calls`` lists what is timed, ``clock`` times it, and ``measuring`` checks it first.
"""

from .calls import CALLS, Call
from .clock import Clock, Time
from .measuring import Bench, Result

__all__ = ["CALLS", "Bench", "Call", "Clock", "Result", "Time"]
