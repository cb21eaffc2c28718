// What a kernel is told. Every kernel computes
//
//     out = alpha * x + beta * y        (zero to two terms, each maybe conjugated)
//
// over a batch of rows x cols matrices, or reduces that sum to a norm. Layouts, transposition and
// leading dimensions are only strides by now. NVRTC compiles this file, so it includes nothing.
#pragma once

#ifdef __CUDACC_RTC__
#define BX_INLINE __device__ __forceinline__
#else
#define BX_INLINE [[gnu::always_inline]] inline
#endif

namespace bx {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

// `bits` is data that is only moved, whatever it means: such kernels depend on its size alone.
// Those after c128 are only converted from or to.
enum class Type : int {
  bits,
  f16,
  bf16,
  f32,
  f64,
  c64,
  c128,
  e4m3,
  e5m2,
  u8,
  i8,
  u16,
  i16,
  i32,
  boolean
};

// What an operand holds.
struct Element {
  Type type;
  int size;
  int swapped;  // the bytes of each real number are in the other order
};

// Which neighbours in a matrix are neighbours in memory.
enum class Access : int {
  along,    // those in a row: col_stride is the element size
  across,   // those in a column: row_stride is the element size
  strided,  // neither
};

enum class Reduction : int {
  none,
  squares,      // the root of the sum of squared magnitudes
  largest,      // the largest magnitude
  row_sums,     // the largest of the rows' sums of magnitudes
  column_sums,  // the largest of the columns' sums of magnitudes
};

// Further axes go through KernelArgs::table, which keeps the block small.
constexpr int kBatchAxes = 6;

// Strides count bytes, and may be zero or negative. Addresses and strides are multiples of the
// size of a real number: a complex one may sit at half its own size.
struct Operand {
  u64 address;
  i64 row_stride;
  i64 col_stride;
  i64 batch_stride[kBatchAxes];
  Access access;
  int conjugate;  // set only on complex data, where it flips the element's top bit
  Element element;
};

// Held as bits, so that a float32 kernel never meets a float64.
struct Scalar {
  u64 address;  // of a value of `type` in device memory, or 0
  u64 real;     // otherwise the value, in the compute type
  u64 imag;
  i64 stride;  // if not 0, there is a value for each index of Plan::axes[axis], so many bytes apart
  Type type;
  int axis;
};

struct KernelArgs {
  Operand out;  // in a reduction, one real number a matrix: only its batch strides count
  Operand x;
  Operand y;
  Scalar alpha;
  Scalar beta;
  i64 rows;
  i64 cols;                      // the output's fastest axis; in a reduction, that of x
  i64 matrices;                  // the product of the batch extents and the table's length
  i64 batch_extent[kBatchAxes];  // fastest first
  u64 table;  // 0, or an outermost batch axis as byte offsets: i64[][3] for out, x and y
  int batch_rank;
  int terms;  // 0 fills with +0.0, 1 reads x, 2 reads x and y
  int size;   // of an element of the output, in bytes
  Type type;
  // The operands' elements differ or are swapped, or a scalar varies. `type` is then the compute
  // type, f32, f64, c64 or c128, or `bits` if only the order of bytes changes.
  int converts;
  Reduction reduction;
  int alignment;  // a power of two up to 64 that divides every address and stride but unit ones
};

// The first elements of one matrix.
struct Origins {
  u64 out;
  u64 x;
  u64 y;
};

// Constant indices keep the argument block out of a GPU's private memory, hence the recursion.
template <int Axis = 0>
BX_INLINE void step_batch_axes(const KernelArgs& args, u64& matrix, Origins& at) {
  if constexpr (Axis < kBatchAxes) {
    if (Axis >= args.batch_rank) return;
    const u64 extent = args.batch_extent[Axis];
    const u64 outer = matrix < extent ? 0 : matrix / extent;
    const u64 index = matrix - outer * extent;
    at = {at.out + index * args.out.batch_stride[Axis], at.x + index * args.x.batch_stride[Axis],
          at.y + index * args.y.batch_stride[Axis]};
    matrix = outer;
    step_batch_axes<Axis + 1>(args, matrix, at);
  }
}

BX_INLINE Origins locate(const KernelArgs& args, u64 matrix) {
  Origins at{args.out.address, args.x.address, args.y.address};
  step_batch_axes(args, matrix, at);
  if (args.table == 0) return at;
  const u64* offsets = reinterpret_cast<const u64*>(args.table) + 3 * matrix;
  return {at.out + offsets[0], at.x + offsets[1], at.y + offsets[2]};
}

template <class T>
BX_INLINE constexpr T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
BX_INLINE constexpr T max(T a, T b) {
  return a < b ? b : a;
}

BX_INLINE constexpr i64 ceil_div(i64 a, i64 b) { return (a + b - 1) / b; }

BX_INLINE constexpr i64 round_up(i64 value, i64 step) { return ceil_div(value, step) * step; }

BX_INLINE constexpr i64 magnitude(i64 stride) { return stride < 0 ? -stride : stride; }

template <class To, class From>
BX_INLINE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
#ifdef __CUDACC_RTC__
  memcpy(&to, &from, sizeof to);
#else
  __builtin_memcpy(&to, &from, sizeof to);
#endif
  return to;
}

}  // namespace bx
