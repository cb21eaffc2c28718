# A call and its parts. They are plain structs: whatever they point to, the call's memory owns.


cdef enum:
    MOST_AXES = 64  # NumPy's limit


cdef struct Member:
    u64 address
    bint swapped


# Strided memory on any device. A view's axes are not changed once it is in use, so views share
# them.
cdef struct View:
    u64 address
    PyObject* dtype
    bint swapped  # its bytes are in the other order
    int rank
    i64* extent
    i64* stride  # in bytes
    # Null, or a group: this shape and these strides, at each of `count` members. `address` is then
    # 0, and `swapped` is the first one's.
    Member* members
    i64 count
    bint is_aliased  # an output may have the same bytes at other addresses: see aliases.pxi


cdef enum class Space:
    host, usm, cuda


# An argument, as the caller gave it.
cdef struct Array:
    View view
    PyObject* argument
    Py_ssize_t index
    PyObject* source  # the object whose library is asked for results
    PyObject* owner  # keeps the memory alive; of a tensor, its storage
    # USM, and host views of it: its queue, or else the interface's `syclobj`. CUDA: the stream that
    # it names. Otherwise None.
    PyObject* place
    u64 storage_address  # of a tensor
    Space space
    bint is_tensor, is_cupy, is_output

ctypedef Array* ArrayPointer


cdef struct Scalar:
    PyObject* argument
    Py_ssize_t index
    double real, imag
    Array* array  # null for a number. Otherwise only the kernel learns the value.
    bint varies
    # Once the compute type is known.
    Number number
    bint is_zero, is_one
    View values  # where the kernel reads `array`


cdef struct Term:
    View view
    Scalar* scalar
    bint conjugate
    bint known_disjoint  # it shares no memory with any output
    bint meets_other_outputs  # so it must be copied before any is written


# out = alpha * x + beta * y. All have one shape. In a reduction `out` is the norms, broadcast over
# the last two axes.
cdef struct Assignment:
    View out
    PyObject* dtype  # whose arithmetic is used; each view has its own too
    Reduction reduction
    Scaling scaling
    ScaleRule rule
    Triangle triangle
    int join_parts  # see Problem in kernels/plan/plan.hpp
    int count  # of the terms that are read
    Term terms[2]

ctypedef Assignment* AssignmentPointer


cdef struct Step:
    const DevicePlan* plan
    Bindings bindings
    bint is_snapshot  # it copies an input aside, before any output is written
    PyObject* prepared  # by the back end


cdef struct JoinStep:
    const JoinPlan* plan
    Join operands
    i64 nbytes  # that it writes


cdef struct Call:
    CallMemory memory
    DefaultArithmetic arithmetic  # scalars and lists are rounded before any kernel runs
    List[ArrayPointer] arrays
    List[ArrayPointer] scalar_arrays  # those that kernels read
    List[Step] steps
    List[AssignmentPointer] small  # which the back end plans as it runs them
    JoinStep* join  # if not null, it is all that the call does
    PyObject* backend
    PyObject* dtype  # whose arithmetic is used
    PyObject* dependencies  # a sequence of events
    PyObject* staging  # null until it is needed
    i64 scratch_bytes, workspace_bytes
    bint dry_run, takes_dtype, takes_scales, has_tensors
    bint is_in_dual_level  # of PyTorch, once it has tensors
    bint has_run_user_code  # after some address was read, perhaps


cdef inline void begin_call(Call* call, bint dry_run) noexcept:
    call.backend = call.dtype = call.staging = NULL
    call.join = NULL
    call.dependencies = <PyObject*>NO_EVENTS
    call.scratch_bytes = call.workspace_bytes = 0
    call.dry_run = dry_run
    call.takes_dtype = call.takes_scales = False
    call.has_tensors = call.has_run_user_code = False


cdef tuple NO_EVENTS = ()


cdef inline DType dtype_in(const View& view):
    return <DType>view.dtype


cdef inline int size_in(const View& view) noexcept nogil:
    """Of an element."""
    return (<DType>view.dtype).size


cdef str name_of(const Array* array):
    return indexed_name(<str>array.argument, array.index)


cdef str memory_of(const Array* array):
    return ("host memory", "SYCL memory", "CUDA memory")[<int>array.space]
