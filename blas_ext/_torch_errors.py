"""Exceptions that PyTorch's users catch by its classes. Only calls on tensors import this."""

import torch


class OutOfMemoryError(MemoryError, torch.cuda.OutOfMemoryError):  # type: ignore[misc]
    pass


def out_of_memory(cause: Exception) -> Exception:
    """Tools that shrink a batch, such as Accelerate, look for these words."""
    is_worded = isinstance(cause, OutOfMemoryError)
    return OutOfMemoryError(str(cause) if is_worded else f"blas_ext is out of memory. {cause}")
