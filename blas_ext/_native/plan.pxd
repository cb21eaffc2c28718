# kernels/plan/

from blas_ext._native.integers cimport i64, u64


cdef extern from "plan/plan.hpp" namespace "bx" nogil:
    enum:
        kOut, kX, kY, kAlpha, kBeta, kOperands, kArrays, kMaxProblemRank

    enum class Type(int):
        bits

    enum class Kind(int):
        opaque, boolean, natural, integer, real, complex

    enum Role:
        kSource, kResult, kComputes, kQuantized, kUnquantized, kScale

    struct TypeRow:
        const char* id
        const char* name
        int bits
        Kind kind
        unsigned roles
        int dlpack_code

    const TypeRow* kTypeRows
    const int kTypeCount
    const unsigned kLongIntegers
    bint is_among(unsigned types, Type type)

    enum class Reduction(int):
        none, squares, largest, row_sums, column_sums

    enum class Scaling(int):
        multiplies, restores, divides, derives

    enum class ScaleRule(int):
        quotient, half_range, ceil, floor, even, relative

    enum class Kernel(int):
        none, boxes, swap, panels, quantize, triangle

    enum class Alias(int):
        apart, same_start, crosses

    struct Element:
        Type type
        int size, swapped

    struct Number:
        u64 real, imag

    struct Axis:
        i64 extent
        i64 stride[5]

    struct OperandFacts:
        Element element
        int conjugate, misalignment, varies
        Alias alias

    enum class Packing(unsigned char):
        none, by_rows, by_columns

    struct Triangle:
        unsigned char writes_own, writes_mirror, is_strict
        Packing out, x

    struct Problem:
        OperandFacts operands[5]
        Type type
        Reduction reduction
        Scaling scaling
        ScaleRule rule
        int word, terms, alpha_is_one, terms_share_start, table_offset_bits, rank
        int join_parts
        Triangle triangle
        i64 table_length
        Axis axes[40]

    struct Bindings:
        u64 addresses[5]
        Number numbers[2]
        u64 table, workspace

    struct KernelArgs:
        Type type
        Reduction reduction

    struct Plan:
        Kernel kernel
        KernelArgs args
        bint must_copy[2]
        bint grid_reduction

    u64 alignment_mask(int operand)
    int real_bytes(Type type)
    Type compute_type(Type a, Type b)
    i64 output_bytes(const Plan& plan)
    KernelArgs bind "bx::bind"(const Plan& plan, const Bindings& bindings)
    u64 bits_of_double "bx::bit_cast<bx::u64, double>"(double number)
    unsigned bits_of_float "bx::bit_cast<bx::u32, float>"(float number)
