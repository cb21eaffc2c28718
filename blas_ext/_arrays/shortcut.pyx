"""The commonest calls, from arguments to kernel with next to no Python.

It takes plain NumPy or dpctl matrices and numbers, and declines whatever else it meets, bad
ones included, so the general route alone defines what operands mean and what is wrong with them.
"""

cimport numpy as np
from cpython.long cimport PyLong_AsLongLongAndOverflow

from blas_ext._core cimport Plan, run_native
from blas_ext._planner cimport (
    Axis,
    Kernel,
    NativePlan,
    Problem,
    Reduction,
    Term,
    Type,
    i64,
    make_plan,
    u64,
)

from blas_ext._flags import OPERATIONS
from blas_ext._operands.intake import dpctl_array

np.import_array()

cdef dict operations = OPERATIONS
cdef object run_on_queue = None  # imported on first use, with the rest of the SYCL back end

cdef enum:
    DECLINED = -1


cdef struct Matrix:
    u64 address
    int type_number, size
    i64 rows, cols, row_stride, col_stride


cdef Matrix read_matrix(object array, object own_queue, bint writes) except *:
    """`own_queue` is None for a NumPy array, else the queue that a dpctl array must have."""
    cdef np.ndarray plain
    cdef np.dtype dtype
    cdef Matrix matrix
    matrix.type_number = DECLINED
    if own_queue is None:
        if not np.PyArray_CheckExact(array):
            return matrix
        plain = <np.ndarray>array
        if np.PyArray_NDIM(plain) != 2 or not np.PyArray_ISBEHAVED_RO(plain):
            return matrix
        if writes and not np.PyArray_ISWRITEABLE(plain):
            return matrix
        return Matrix(
            <u64>np.PyArray_DATA(plain),
            np.PyArray_TYPE(plain),
            np.PyArray_ITEMSIZE(plain),
            np.PyArray_DIM(plain, 0),
            np.PyArray_DIM(plain, 1),
            np.PyArray_STRIDE(plain, 0),
            np.PyArray_STRIDE(plain, 1),
        )
    array = dpctl_array(array)
    if array is None or array.ndim != 2 or array.sycl_queue != own_queue:
        return matrix
    if writes and not array.flags.writable:
        return matrix
    dtype = array.dtype
    matrix.address, matrix.type_number, matrix.size = array._pointer, dtype.type_num, dtype.itemsize
    matrix.rows, matrix.cols = array.shape
    matrix.row_stride, matrix.col_stride = array.strides
    matrix.row_stride *= matrix.size
    matrix.col_stride *= matrix.size
    return matrix


cdef bint read_type(Problem* problem, int type_number) noexcept:
    if type_number == np.NPY_FLOAT32:
        problem.type = Type.f32
    elif type_number == np.NPY_FLOAT64:
        problem.type = Type.f64
    elif type_number == np.NPY_COMPLEX64:
        problem.type = Type.c64
    elif type_number == np.NPY_COMPLEX128:
        problem.type = Type.c128
    elif type_number == np.NPY_FLOAT16:
        problem.type = Type.f16
    else:
        problem.type = Type.bits
        return np.NPY_BOOL <= type_number <= np.NPY_ULONGLONG
    return True


cdef bint read_scalar(Term* term, object scalar, Type data) except -1:
    cdef int overflows = 0
    if isinstance(scalar, float):
        term.real = scalar
    elif type(scalar) is int:
        term.real = PyLong_AsLongLongAndOverflow(scalar, &overflows)
    elif type(scalar) is complex and (data == Type.c64 or data == Type.c128):
        term.real = scalar.real
        term.imag = scalar.imag
    else:
        return False
    return not overflows and (data != Type.bits or term.real == 1)


cdef bint read_term(Term* term, Matrix* matrix, Type data, trans, scalar) except -1:
    """Also applies a transposition to `matrix`."""
    operation = operations.get(trans) if isinstance(trans, str) else None
    if operation is None:
        return False
    transposes, conjugates = <tuple>operation
    if transposes:
        matrix.rows, matrix.cols = matrix.cols, matrix.rows
        matrix.row_stride, matrix.col_stride = matrix.col_stride, matrix.row_stride
    term.address = matrix.address
    term.conjugate = conjugates
    return read_scalar(term, scalar, data)


cdef bint is_alike(const Matrix& a, const Matrix& b) noexcept:
    return a.type_number == b.type_number and a.rows == b.rows and a.cols == b.cols


cdef bint needs_one_launch(const NativePlan& plan) noexcept:
    return not (
        plan.copy_x_first
        or plan.copy_y_first
        or plan.out_may_repeat
        or plan.kernel == Kernel.panels
        or plan.kernel == Kernel.none
    )


cdef bint run(const NativePlan& native, queue, own_queue) except -1:
    global run_on_queue
    names_host = isinstance(queue, str) and queue == "host"
    if own_queue is None and (queue is None or names_host):
        run_native(native, 0)
        return True
    if run_on_queue is None:
        from blas_ext._sycl.backend import run_directly

        run_on_queue = run_directly
    cdef Plan plan = Plan.__new__(Plan)
    plan.native = native
    return not names_host and run_on_queue(plan, queue, own_queue)


def combine(int terms, a, transa, alpha, b, transb, beta, out, order, queue):
    """Return ``alpha*op(a) + beta*op(b)``, or None to decline."""
    cdef Problem problem
    cdef Matrix x, y, target
    cdef np.npy_intp[2] shape
    own_queue = None
    if not np.PyArray_CheckExact(a):
        if out is None or dpctl_array(a) is None:
            return None
        own_queue = a.sycl_queue
    if type(order) is not str or order != "C":
        return None

    x = read_matrix(a, own_queue, False)
    if not read_type(&problem, x.type_number):
        return None
    problem.x = problem.y = Term(0, False, False, 0, 0, 0, Type.bits)
    if not read_term(&problem.x, &x, problem.type, transa, alpha):
        return None
    y = x
    if terms == 2:
        y = read_matrix(b, own_queue, False)
        if problem.type == Type.bits or y.type_number == DECLINED:
            return None
        if not (read_term(&problem.y, &y, problem.type, transb, beta) and is_alike(x, y)):
            return None
    if out is None:
        shape[0], shape[1] = x.rows, x.cols
        out = np.PyArray_EMPTY(2, shape, x.type_number, False)
    target = read_matrix(out, own_queue, True)
    if not is_alike(x, target):
        return None

    problem.size = x.size
    problem.out = target.address
    problem.rank = 2
    problem.axes[0] = Axis(x.rows, target.row_stride, x.row_stride, y.row_stride)
    problem.axes[1] = Axis(x.cols, target.col_stride, x.col_stride, y.col_stride)
    problem.reduction = Reduction.none
    problem.table_length = problem.table_offset_bits = problem.in_place_bytes = 0
    cdef NativePlan plan
    make_plan(problem, plan)
    return out if needs_one_launch(plan) and run(plan, queue, own_queue) else None
