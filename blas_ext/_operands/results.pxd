from blas_ext._engine.dtypes cimport DType
from blas_ext._engine.view cimport Array, View
from blas_ext._flags cimport Order


cdef Array allocate_like(
    Array like, View shape, DType dtype, bint swapped, Order order, bint dry_run
)
cdef reshape_in_place(Array array, View view, Order order)
cdef host_array_of(Array array)
cdef in_library_of(Array like, result)
