"""The commonest calls, from arguments to kernel without running any Python.

It takes plain NumPy matrices and numbers, and declines whatever else it meets, errors included,
so the general route alone defines what a call means and what is wrong with it.
"""

cimport numpy as np

from blas_ext._core cimport Plan, run_native
from blas_ext._planner cimport Kernel, NativePlan, Problem, Reduction, Term, Type, i64, make_plan, u64

from blas_ext._flags import OPERATIONS

np.import_array()

cdef dict operations = OPERATIONS


cdef struct Matrix:
    u64 address
    i64 rows, cols, row_stride, col_stride


cdef bint read_matrix(Matrix* matrix, object array, int type_number, bint transposed) noexcept:
    if not np.PyArray_CheckExact(array):
        return False
    cdef np.ndarray plain = <np.ndarray>array
    if not (
        np.PyArray_NDIM(plain) == 2
        and np.PyArray_TYPE(plain) == type_number
        and np.PyArray_ISBEHAVED_RO(plain)
    ):
        return False
    matrix.address = <u64>np.PyArray_DATA(plain)
    matrix.rows = np.PyArray_DIM(plain, transposed)
    matrix.cols = np.PyArray_DIM(plain, not transposed)
    matrix.row_stride = np.PyArray_STRIDE(plain, transposed)
    matrix.col_stride = np.PyArray_STRIDE(plain, not transposed)
    return True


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
        return type_number <= np.NPY_ULONGLONG
    return True


cdef bint read_scalar(Term* term, object scalar, Type data) except -1:
    if isinstance(scalar, float) or (type(scalar) is int and -(2**53) < scalar < 2**53):
        term.real = scalar
    elif type(scalar) is complex and (data == Type.c64 or data == Type.c128):
        term.real = scalar.real
        term.imag = scalar.imag
    else:
        return False
    return data != Type.bits or term.real == 1


cdef bint read_term(
    Term* term, Matrix* matrix, Type data, int type_number, array, trans, scalar
) except -1:
    operation = operations.get(trans) if isinstance(trans, str) else None
    if operation is None:
        return False
    transposed, conjugate = <tuple>operation
    if not read_matrix(matrix, array, type_number, transposed):
        return False
    term.address = matrix.address
    term.conjugate = conjugate
    return read_scalar(term, scalar, data)


def combine(int terms, a, transa, alpha, b, transb, beta, out, order, run):
    """Return ``alpha*op(a) + beta*op(b)``, or None to decline.

    `run` is None for the host. Otherwise it takes the plan, and returns False to decline.
    """
    cdef Problem problem
    cdef Matrix x, y, target
    cdef np.npy_intp[2] shape
    if not np.PyArray_CheckExact(a) or type(order) is not str or order != "C":
        return None
    cdef int type_number = np.PyArray_TYPE(<np.ndarray>a)
    if not read_type(&problem, type_number) or (terms == 2 and problem.type == Type.bits):
        return None
    problem.x = problem.y = Term(0, False, False, 0, 0, 0, Type.bits)
    if not read_term(&problem.x, &x, problem.type, type_number, a, transa, alpha):
        return None
    y = x
    if terms == 2 and not read_term(&problem.y, &y, problem.type, type_number, b, transb, beta):
        return None
    if y.rows != x.rows or y.cols != x.cols:
        return None
    if out is None:
        shape[0], shape[1] = x.rows, x.cols
        out = np.PyArray_EMPTY(2, shape, type_number, False)
    if not (
        read_matrix(&target, out, type_number, False)
        and np.PyArray_ISWRITEABLE(<np.ndarray>out)
        and target.rows == x.rows
        and target.cols == x.cols
    ):
        return None

    problem.size = np.PyArray_ITEMSIZE(<np.ndarray>a)
    problem.out = target.address
    problem.rank = 2
    problem.axes[0].extent, problem.axes[1].extent = x.rows, x.cols
    problem.axes[0].out, problem.axes[1].out = target.row_stride, target.col_stride
    problem.axes[0].x, problem.axes[1].x = x.row_stride, x.col_stride
    problem.axes[0].y, problem.axes[1].y = y.row_stride, y.col_stride
    problem.reduction = Reduction.none
    problem.table_length = problem.table_offset_bits = problem.in_place_bytes = 0
    cdef Plan plan = Plan.__new__(Plan)
    make_plan(problem, plan.native)
    if not needs_one_launch(plan.native):
        return None
    if run is None:
        run_native(plan.native, 0)
    elif not run(plan):
        return None
    return out


cdef bint needs_one_launch(const NativePlan& plan) noexcept:
    return not (
        plan.copy_x_first
        or plan.copy_y_first
        or plan.out_may_repeat
        or plan.kernel == Kernel.panels
        or plan.kernel == Kernel.none
    )
