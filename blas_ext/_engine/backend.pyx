"""What a device must offer. The engine calls these methods in the order that they have here."""

cimport cython
cimport numpy as np

np.import_array()


@cython.final
@cython.no_gc
cdef class Memory:
    def __cinit__(self, u64 address, owner):
        self.address, self.owner = address, owner


cpdef Memory allocate_on_host(i64 nbytes):
    cdef np.npy_intp length = nbytes
    cdef np.ndarray array = np.PyArray_EMPTY(1, &length, np.NPY_UINT8, False)
    return Memory.__new__(Memory, <u64>np.PyArray_DATA(array), array)


cdef class Backend:
    cpdef bint takes_tables(self) except -1:
        """If not, each matrix of a group gets a launch of its own, and nothing is uploaded."""
        return True

    cpdef i64 prepare(self, Plan plan) except -1:
        """Return the bytes of workspace that `plan` needs. Raises if the device can't run it."""
        raise NotImplementedError

    cpdef Memory allocate(self, i64 nbytes):
        """Memory that kernels can use, aligned for any element. Raises `MemoryError`."""
        raise NotImplementedError

    cpdef begin(self, job):
        """Order what follows after the job's dependencies and the pending work on its arrays."""
        raise NotImplementedError

    cpdef upload(self, Memory memory, array):
        """Copy a contiguous array, which stays alive and unchanged until the work is done."""
        raise NotImplementedError

    cpdef launch(self, Plan plan, u64 workspace):
        raise NotImplementedError

    cdef launch_small(self, list assignments):
        """Plan and run assignments that need no scratch, in any order."""
        raise NotImplementedError

    cpdef download(self, array, Memory memory):
        """The reverse of `upload`, if `must_stage`."""
        raise NotImplementedError

    cpdef synchronize(self):
        """Return when the host may see the results of everything so far."""
        raise NotImplementedError

    cpdef finish(self, job, bint as_event):
        """End the call, even a failed one, holding `job` while the device needs its memory.

        Without `as_event`, the result must be ready for the operands' library on return.
        """
        raise NotImplementedError
