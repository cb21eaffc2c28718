# Keeps the process as the program set it up: see kernels/host/process.hpp.

from libcpp.optional cimport optional


def use_cores(cores):
    set_process_cores(cores)


@cython.final
cdef class RuntimeScope:
    """It is compiled, so that no interrupt can land while it is entered or left."""

    cdef optional[NativeRuntimeScope] scope

    def __enter__(self):
        self.scope.emplace()

    def __exit__(self, *error):
        self.scope.reset()
