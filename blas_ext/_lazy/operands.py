"""What all lazy routines ask of their arguments."""

import math
from typing import Any

import dask.array
import numpy as np

from blas_ext import _core


def check_placement(out: Any, queue: Any) -> None:
    if out is not None:
        raise ValueError("out must be None with Dask arrays, since the result is lazy")
    if not isinstance(queue, str | None):
        raise TypeError(f"queue={queue!r} must be a filter string, for each Dask worker to resolve")


def as_lazy(operand: Any, name: str) -> Any:
    """A NumPy array becomes one chunk, which Dask cuts to match the other operands' chunks."""
    if _core.is_dask(operand):
        # Dask takes an axis of length 1 for a broadcast one, even if it has several chunks, and
        # can't match the chunks of two empty axes.
        cut = {i: 1 for i, n in enumerate(operand.shape) if n == 1 and operand.numblocks[i] > 1}
        if 0 in operand.shape and not math.isnan(operand.size):
            return dask.array.from_array(np.zeros(operand.shape, operand.dtype), chunks=-1)
        return operand.rechunk(cut) if cut else operand
    if not isinstance(operand, np.ndarray | np.generic):
        raise TypeError(
            f"{name} is a {type(operand).__name__}, but beside a Dask array it must be one too, or"
            " a NumPy array"
        )
    _core.inspect_entry(operand, name)
    return dask.array.from_array(np.asarray(operand), chunks=-1)


def empty_like(array: Any) -> Any:
    """For a trial, which raises now what each chunk would raise later."""
    return np.zeros((0,) * array.ndim, array.dtype)


def meta_like(array: Any, trial: Any) -> Any:
    like = array.real if array.dtype.kind == "c" else array  # or NumPy would warn of a cast
    return dask.array.utils.meta_from_array(like, trial.ndim, trial.dtype)


def unknown_lengths(mismatch: str) -> ValueError:
    return ValueError(f"{mismatch}; to find unknown lengths, call their compute_chunk_sizes()")
