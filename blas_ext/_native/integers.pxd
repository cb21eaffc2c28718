# The kernels' integer types, and wider ones.

ctypedef long long i64
ctypedef unsigned long long u64


cdef extern from *:
    # These hold a product of the caller's integers, and a sum of such.
    ctypedef long long i128 "__int128"
    ctypedef unsigned long long u128 "unsigned __int128"
    bint multiply_overflows "__builtin_mul_overflow"(i64 a, i64 b, i64* product) nogil
