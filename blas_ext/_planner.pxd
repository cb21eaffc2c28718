# kernels/plan/plan.hpp, as far as the bindings use it.

ctypedef long long i64
ctypedef unsigned long long u64


cdef extern from "plan/plan.hpp" namespace "bx" nogil:
    enum:
        kMaxRank

    enum class Type(int):
        bits, f16, bf16, f32, f64, c64, c128, e4m3, e5m2, u8, i8, u16, i16, i32, boolean

    enum class Reduction(int):
        none, squares, largest, row_sums, column_sums

    enum class Kernel(int):
        none, boxes, swap, panels

    struct Axis:
        i64 extent, out, x, y

    struct Element:
        Type type
        int size, swapped

    struct NativeTerm "bx::Term":
        u64 address
        Element element
        bint conjugate, known_disjoint
        double real, imag
        u64 scalar_address
        Type scalar_type
        i64 scalar_stride, scalar_axis

    struct Problem:
        Type type
        Element element
        int word
        u64 out
        NativeTerm x, y
        int rank
        Axis axes[kMaxRank]
        Reduction reduction
        i64 table_length
        u64 table_offset_bits
        i64 in_place_bytes

    struct KernelArgs:
        u64 table
        int terms, size, converts
        Type type
        Reduction reduction

    struct NativePlan "bx::Plan":
        Kernel kernel
        KernelArgs args
        bint copy_x_first, copy_y_first, out_may_repeat, grid_reduction
        int rank
        Axis axes[kMaxRank]

    void make_plan(Problem& problem, NativePlan& plan)
    i64 output_bytes(const NativePlan& plan)


cdef extern from "cpu/tiling.hpp" namespace "bx":
    struct MemorySystem:
        i64 streaming_bytes
        bint is_distant
