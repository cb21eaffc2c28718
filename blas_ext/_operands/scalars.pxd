from blas_ext._engine.dtypes cimport DType
from blas_ext._engine.job cimport Scalar, Term
from blas_ext._engine.view cimport View


cdef Scalar read_scalar(value, str name, Py_ssize_t index, dependencies, bint may_vary=*)
cdef bint is_zero(Scalar scalar, DType dtype) noexcept
cdef bint is_pure_move(Scalar alpha, Scalar beta) noexcept
cdef int check_scalars(Scalar alpha, Scalar beta, DType dtype) except -1
cdef int check_channels(Scalar scalar, View out) except -1
cdef Term term_unless_zero(View view, Scalar scalar, bint conjugate, DType dtype)
