"""The number of host threads."""

import os

from blas_ext import _core, _cpu_quota

_MOST_THREADS = 4096

if not os.environ.get("OMP_NUM_THREADS"):
    _core.limit_default_threads(_cpu_quota.of_process() or _MOST_THREADS)


def get_num_threads() -> int:
    """Return the most threads that a host call from this thread would use.

    Examples
    --------
    >>> import blas_ext as bx
    >>> bx.get_num_threads() >= 1
    True
    """
    return _core.get_num_threads()


def set_num_threads(n: int) -> None:
    """Set the most threads for host calls, from any Python thread.

    In a build with OpenMP this is its setting, so libraries that share its runtime see it too.

    Parameters
    ----------
    n : int
        From 1 to 4096.

    Examples
    --------
    >>> import blas_ext as bx
    >>> before = bx.get_num_threads()
    >>> bx.set_num_threads(1)
    >>> bx.get_num_threads()
    1
    >>> bx.set_num_threads(before)
    """
    if (count := _core.read_integer(n, "n", 1)) > _MOST_THREADS:
        raise ValueError(f"n={count} must be at most {_MOST_THREADS}")
    _core.set_num_threads(count)
