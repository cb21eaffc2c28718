"""The rules that the operands of any call obey together, at both levels."""

cimport cython

from blas_ext._engine.dtypes cimport are_equal
from blas_ext._engine.view cimport Space
from blas_ext._host cimport host
from blas_ext._operands.scalars cimport read_scalar

import functools
import importlib
import sys

# A device's back end is imported with its first call.
cdef object imported = functools.cache(importlib.import_module)


@cython.no_gc
cdef class Call(Execution):
    """A routine fills in `arrays`, has the back end chosen, adds its assignments, and runs it."""

    cdef Scalar take_scalar(self, value, str name, Py_ssize_t index):
        cdef Scalar scalar = read_scalar(value, name, index, self.dependencies, self.takes_scales)
        if scalar.array is not None and scalar.array.space != Space.host:
            if self.device_scalars is None:
                self.device_scalars = []
            self.device_scalars.append(scalar.array)
        return scalar

    cdef int check_dtype(self, Array array) except -1:
        cdef Array first = self.arrays[0]
        if not are_equal(array.dtype, first.dtype):
            hint = "; to convert, pass dtype=" if self.takes_dtype else ""
            raise TypeError(
                f"{array.name} has dtype {array.dtype.name} and {first.name} has"
                f" {first.dtype.name}, but operands must share one dtype{hint}"
            )
        self.dtype = first.dtype
        return 0

    cdef int choose_backend(self, queue) except -1:
        """Once all operands are known. `arrays` then has the scalars on the device too."""
        if self.device_scalars is not None:
            self.arrays = self.arrays + self.device_scalars
        cdef Array array, first = self.arrays[0] if self.arrays else None
        cdef Space space = Space.host if first is None else first.space
        for array in self.arrays:
            if array.space != space:
                raise TypeError(
                    f"{array.name} is in {array.memory} and {first.name} is in {first.memory},"
                    " but operands must be in one place: copy one of them there"
                )
        cdef bint names_host = isinstance(queue, str) and queue == "host"
        if space == Space.host and (queue is None or names_host):
            self.backend = host
        elif space == Space.cuda:
            if queue is not None:
                raise ValueError(
                    f"queue={queue!r} must be None: CUDA arrays run on their own stream"
                )
            self.backend = imported("blas_ext._cuda").CudaBackend(self.arrays)
        elif names_host:
            raise ValueError(f"queue='host' can't reach {first.name}, which is in {first.memory}")
        else:
            usm_arrays = self.arrays if space == Space.usm else ()
            self.backend = imported("blas_ext._sycl.queue_backend").SyclBackend(queue, usm_arrays)
        return 0

    cdef run(self, bint as_event):
        """Returns the event, if asked to. A dry run returns the call itself."""
        if self.dry_run:
            return self
        cdef Array array
        for array in self.arrays:
            if array.is_output and array.is_tensor:
                # Autograd must notice the change, as with PyTorch's own in-place operations.
                sys.modules["torch"].autograd.graph.increment_version(array.source)
        return Execution.run(self, as_event)
