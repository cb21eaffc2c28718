// What a kernel is told. Every kernel computes
//
//     out = alpha * x + beta * y        (zero to two terms, each maybe conjugated)
//
// over the axes of a plan (plan.hpp), or reduces that sum to a norm. Layouts, transposition and
// leading dimensions are only strides by now. NVRTC compiles this file.
#pragma once

#include "plan/dtypes.hpp"

namespace bx {

// What an operand holds.
struct Element {
  Type type;
  int size;
  int swapped;  // the bytes of each real number are in the other order

  bool operator==(const Element&) const = default;
};

enum class Reduction : int {
  none,
  squares,      // the root of the sum of squared magnitudes
  largest,      // the largest magnitude
  row_sums,     // the largest of the rows' sums of magnitudes
  column_sums,  // the largest of the columns' sums of magnitudes
};

// What a kernel does with alpha. All but the first are `quantize` and `dequantize`: x is alone, and
// alpha is a scale for each block of elements.
enum class Scaling : int {
  multiplies,
  restores,  // values become numbers again
  divides,   // numbers become values
  // It first writes alpha, from the largest magnitude among the elements that share each value.
  derives,
};

// How a scale follows from that magnitude, m.
enum class ScaleRule : int {
  quotient,    // m over the largest value
  half_range,  // m over half the distance from the least value to the largest
  ceil,        // the power of two that is at least the quotient
  floor,       // the power of two that gives m the largest value's exponent
  even,        // the same, once m is rounded to the values' precision, halves up
  // The quotient over the whole matrix's scale, g, which is the first of `numbers`. A value is then
  // x * ((1 / g) / scale), and not x / scale.
  relative,
};

// The operands of the formula. alpha and beta are operands only if they lie in memory.
enum : int { kOut, kX, kY, kAlpha, kBeta, kOperands };

constexpr int kArrays = kAlpha;  // the output and the terms

// Addresses and strides are multiples of the size of a real number: a complex one may sit at half
// its own size.
struct Operand {
  u64 address;
  Element element;  // its size is 0 if there is no such operand
  int conjugate;    // set only on complex data, where it flips the element's top bit
};

// In the compute type. Held as bits, so that a float32 kernel never meets a float64.
struct Number {
  u64 real;
  u64 imag;
};

struct Scalar {
  u64 address;    // of a value of `type` in memory, or 0
  Number number;  // otherwise the value
  Type type;
  int varies;  // it is a scale: its values are of the compute type, and 0 and 1 are ordinary
};

struct KernelArgs {
  Operand operands[kOperands];  // in a reduction, the output is one real number a matrix
  Number numbers[2];            // alpha and beta, unless they are operands
  u64 table;                    // 0, or an outermost axis as byte offsets: i64[][kArrays]
  int terms;                    // 0 fills with +0.0, 1 reads x, 2 reads x and y
  int size;                     // of an element of the output, in bytes
  Type type;
  // The operands' elements differ or are swapped, or a scalar varies. `type` is then the compute
  // type, f32, f64, c64 or c128, or `bits` if only the order of bytes changes.
  int converts;
  Reduction reduction;
  Scaling scaling;
  ScaleRule rule;
  u8 varies[2];  // see Scalar

  BX_INLINE bool derives_scales() const { return scaling == Scaling::derives; }

  // The operands that hold a quantization's wide and narrow elements.
  BX_INLINE int numbers_operand() const { return scaling == Scaling::restores ? kOut : kX; }
  BX_INLINE int values_operand() const { return scaling == Scaling::restores ? kX : kOut; }
  BX_INLINE Type type_of(int operand) const { return operands[operand].element.type; }

  // Of term 0 or 1.
  BX_INLINE Scalar scalar(int term) const {
    const Operand& operand = operands[kAlpha + term];
    return {operand.address, numbers[term], operand.element.type, varies[term]};
  }
};

BX_INLINE constexpr Number one_in(Type type) {
  return {real_bytes(type) == 8 ? 0x3ffULL << 52 : 0x7fULL << 23, 0};
}

}  // namespace bx
