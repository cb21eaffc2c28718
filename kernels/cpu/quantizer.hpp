// `quantize` and `dequantize`: see quantized_tiling.hpp. All arithmetic follows the numbers' rows,
// and only values and scales are transposed, since they are the smaller:
//
//     numbers --largest magnitudes--> scales --+---------------------+
//        |                                     v                     v
//        +------------------------> divide and narrow --> pack --> buffers --copy_matrix--> out
//                  (a strip at a time)                                       (a block at a time)
//
// `dequantize` goes the other way.
#pragma once

#include "cpu/copy_matrix.hpp"
#include "cpu/largest_magnitudes.hpp"
#include "cpu/quantized_tiling.hpp"
#include "cpu/strip_loops.hpp"

namespace bx::BX_TARGET {

// A thread's private memory. Loops may go a little beyond what they need.
struct QuantizerMemory {
  static constexpr i64 kSlack = 5 * kLineBytes;
  static constexpr i64 kPadding = kMostBlockRows * 2 * kLineBytes + kSlack;

  alignas(kLineBytes) u32 largest[kStripElements + kSlack];
  float factors[kStripElements + kSlack];  // one for each scale
  float spread[kStripElements + kSlack];   // see spread_factors
  char column_tops[kMostStripElements * 2 + kSlack];
  char scales[kMostBlockScales * sizeof(float) + kSlack];
  char codes[kMostStripElements + kPadding];
  char bytes[kMostBlockElements + kPadding];
  char near[kTurnedRows * (kMostBlockRows + kLineBytes)];
  char numbers[kMostStripElements * sizeof(float) + kSlack];
};

static_assert(sizeof(QuantizerMemory) <= kThreadMemoryBytes);

// A SYCL device compiles a kernel as the program runs, so each has one type of values.
template <bool Restores, u32 ValueTypes = kTypesWith<kQuantized>>
class Quantizer {
 public:
  BX_INLINE Quantizer(const KernelArgs& args, const QuantizedTiling& tiling, char* memory)
      : args_(args),
        tiling_(tiling),
        memory_(*reinterpret_cast<QuantizerMemory*>(memory)),
        numbers_(args.operands[args.numbers_operand()]),
        values_(args.operands[args.values_operand()]),
        scales_(args.operands[kAlpha]),
        tensor_scale_(bit_cast<float>(u32(args.numbers[0].real))),
        multiplies_(Restores || args.rule == ScaleRule::relative ||
                    scales_.element.type == Type::e8m0) {
    const QuantizedAxis& cols = tiling.cols;
    shift_ = cols.shared >= cols.side     ? 32
             : cols.shared % kFloats == 0 ? __builtin_ctzll(cols.shared)
                                          : 0;
    with_type<kTypesWith<kUnquantized>>(numbers_.element.type, [&]<Type Number>(TypeTag<Number>) {
      with_type<ValueTypes>(values_.element.type, [&]<Type Value>(TypeTag<Value>) {
        with_value<false, true>(shift_ > 0, [&]<bool Shares> {
          if constexpr (Restores) {
            loop_ = scale_strip<Value, Number, false, Shares>;
          } else {
            loop_ = multiplies_ ? scale_strip<Number, Value, false, Shares>
                                : scale_strip<Number, Value, true, Shares>;
          }
        });
      });
    });
  }

  [[gnu::noinline]] void run(i64 task) {
    const i64 end = quotient(tiling_.blocks * (task + 1), tiling_.tasks);
    i64 number = quotient(tiling_.blocks * task, tiling_.tasks);
    for (next_ = find_block(number); number < end;) {
      block_ = next_;
      if (++number < end) next_ = find_block(number);
      run_block();
    }
    if (tiling_.streams) fence_streams();
  }

 private:
  struct Block {
    Matrix of[kQuantizedOperands];
    i64 rows;
    i64 cols;
  };

  [[gnu::noinline]] Block find_block(i64 number) const {
    const auto take_digit = [&](i64 count) {
      const i64 rest = number < count ? 0 : quotient(number, count);
      return std::exchange(number, rest) - rest * count;
    };
    const QuantizedAxis &rows = tiling_.rows, &cols = tiling_.cols;
    Block block;
    const u64 addresses[] = {numbers_.address, values_.address, scales_.address};
    for (int o = 0; o < kQuantizedOperands; ++o)
      block.of[o] = {reinterpret_cast<char*>(addresses[o]), rows.stride[o], cols.stride[o]};
    const auto move_along = [&](const QuantizedAxis& axis) {
      const i64 first = take_digit(axis.blocks) * axis.side;
      const i64 steps[] = {first, first >> axis.packs, quotient(first, axis.shared)};
      for (int o = 0; o < kQuantizedOperands; ++o) block.of[o].first += steps[o] * axis.stride[o];
      return min(axis.side, axis.extent - first);
    };
    if (tiling_.turns) block.rows = move_along(rows);
    block.cols = move_along(cols);
    if (!tiling_.turns) block.rows = move_along(rows);
    for (int b = 0; b < tiling_.batch_rank; ++b) {
      const i64 index = take_digit(tiling_.batch[b].extent);
      for (int o = 0; o < kQuantizedOperands; ++o)
        block.of[o].first += index * tiling_.batch[b].stride[o];
    }
    return block;
  }

  BX_INLINE void run_block() {
    const QuantizedAxis &rows = tiling_.rows, &cols = tiling_.cols;
    const int scale_size = scales_.element.size;
    across_ = ceil_div(block_.cols, cols.shared);
    const i64 down = ceil_div(block_.rows, rows.shared);
    const i64 byte_rows = block_.rows >> rows.packs, byte_cols = block_.cols >> cols.packs;
    const Matrix bytes{memory_.bytes, buffer_pitch(byte_cols), 1};
    const Matrix scales{memory_.scales, across_ * scale_size, scale_size};
    if (!args_.derives_scales()) copy_matrix(scales, block_.of[kScales], down, across_, scale_size);
    if (Restores) copy_matrix(bytes, block_.of[kValues], byte_rows, byte_cols, 1);
    for (i64 row = 0; row < block_.rows; row += tiling_.strip_rows) {
      run_strip(row, min(tiling_.strip_rows, block_.rows - row),
                bytes.from_row(row >> rows.packs).rows(),
                scales.from_row(quotient(row, rows.shared)).first);
    }
    if (Restores) return;
    copy_matrix(block_.of[kValues], bytes, byte_rows, byte_cols, 1, memory_.near, tiling_.streams);
    if (args_.derives_scales()) copy_matrix(block_.of[kScales], scales, down, across_, scale_size);
  }

  // Numbers with gaps, or in rows too short for the loop, pass through a buffer.
  [[gnu::noinline]] void run_strip(i64 first, i64 rows, Runs<char> bytes, char* scales) {
    const int size = numbers_.element.size;
    const i64 length = block_.cols, count = ceil_div(rows, tiling_.rows.shared) * across_;
    const Matrix own = block_.of[kNumbers].from_row(first);
    const bool is_staged = own.col != size || length < kVectorBytes;
    const Matrix numbers = is_staged ? Matrix{memory_.numbers, length * size, size} : own;
    const bool has_pairs = is_packed(values_.element.type), pairs_in_rows = tiling_.cols.packs != 0;
    const Runs<char> codes = has_pairs ? Runs<char>{memory_.codes, buffer_pitch(length)} : bytes;
    if constexpr (Restores) {
      if (has_pairs) unpack_pairs(codes, bytes, rows, length, pairs_in_rows);
      find_factors(scales, count);
      const Matrix ahead = tiling_.turns ? next_.of[kValues].transposed() : next_.of[kValues];
      const bool streams = tiling_.streams && !is_staged &&
                           (reinterpret_cast<i64>(own.first) | own.row) % kLaneBytes == 0;
      loop_({{codes.first, codes.pitch},
             numbers.rows(),
             ahead.from_row(first).const_rows(),
             rows,
             length,
             spread_factors(count),
             streams});
      if (is_staged) copy_matrix(own, numbers, rows, length, size);
    } else {
      if (is_staged) copy_matrix(numbers, own, rows, length, size);
      size == 2 ? find_largest<short>(numbers.const_rows(), rows, count)
                : find_largest<int>(numbers.const_rows(), rows, count);
      const bool may_overflow = is_near_top(find_scales(scales, count));
      find_factors(scales, count);
      const Matrix ahead = first + rows < block_.rows ? own.from_row(rows) : next_.of[kNumbers];
      loop_({numbers.const_rows(), codes, ahead.const_rows(), rows, length, spread_factors(count)});
      if (may_overflow) keep_finite(codes, rows, scales);
      if (has_pairs) pack_pairs(codes, bytes, rows, length, pairs_in_rows);
    }
  }

  // Each row of scale blocks becomes one row, and those lie end to end.
  template <class Integer>
  BX_INLINE void find_largest(Runs<const char> x, i64 rows, i64 count) {
    const i64 bytes = block_.cols * sizeof(Integer), shared = tiling_.rows.shared;
    const i64 block_bytes = min(tiling_.cols.shared, block_.cols) * sizeof(Integer);
    const char* tops = x.first;
    if (rows > 1) {
      tops = memory_.column_tops;
      for (i64 row = 0, at = 0; row < rows; row += shared, at += bytes) {
        largest_of_columns<Integer>({x(row), x.pitch}, min(shared, rows - row), bytes,
                                    memory_.column_tops + at);
      }
    }
    largest_of_blocks<Integer>(tops, block_bytes, count, memory_.largest);
    store(reinterpret_cast<char*>(memory_.largest + count), Words{});
  }

  // Derives the scales, unless they are given. Returns the largest magnitude of all.
  [[gnu::noinline]] u32 find_scales(char* scales, i64 count) const {
    const Element type = scales_.element;
    const Type numbers = numbers_.element.type;
    const ScaleLimits limits = tiling_.limits;
    const ScaleRule rule = args_.rule;
    const float tensor_scale = tensor_scale_;
    const bool derives = args_.derives_scales();
    Vector<int> top{};
    for (i64 i = 0; i < count; i += kFloats) {
      const auto own = load<Words>(reinterpret_cast<const char*>(memory_.largest + i));
      top = larger(top, bit_cast<Vector<int>>(own));
      if (!derives) continue;
      const Words bits = derive_scale<Floats, Vector<int>>(
          bit_cast<Words>(widen_scale<Floats>(numbers, own)), rule, type.type, limits, tensor_scale,
          [](Floats a, Floats b) { return a / b; });
      const auto words = [&](int /*vector*/) BX_INLINED { return bits; };
      store(scales + i * type.size, type.size == 4   ? bits
                                    : type.size == 2 ? pack<u16>(words)
                                                     : pack<u8>(words));
    }
    return fold_lanes(top, [](auto a, auto b) { return larger(a, b); });
  }

  [[gnu::noinline]] void find_factors(const char* scales, i64 count) const {
    const float tensor_scale = tensor_scale_, reciprocal = 1 / tensor_scale;
    const bool multiplies = multiplies_;
    with_type<kTypesWith<kScale>>(scales_.element.type, [&]<Type T>(TypeTag<T>) {
      for (i64 i = 0; i < count; i += kFloats) {
        const Floats scale = widen<T, float>(scales + i * size_of(T));
        const Floats factor = Restores     ? tensor_scale * scale
                              : multiplies ? reciprocal / scale
                                           : scale;
        store(reinterpret_cast<char*>(memory_.factors + i),
              factor == factor ? factor : bit_cast<Floats>(Words{} + 0x7fc00000U));
      }
    });
  }

  // Where a scale block's length is no power of two, its factor is repeated.
  [[gnu::noinline]] Factors spread_factors(i64 count) const {
    const i64 copies = max<i64>(tiling_.cols.shared >> shift_, 1);
    if (copies == 1) return {memory_.factors, across_, tiling_.rows.shared, shift_};
    assert(count * copies <= kStripElements);
    for (i64 i = 0; i < count; ++i) {
      const Words factor = repeated(reinterpret_cast<const char*>(memory_.factors + i), 4);
#pragma GCC unroll 1
      for (i64 at = 0; at < copies; at += kFloats)
        store(reinterpret_cast<char*>(memory_.spread + i * copies + at), factor);
    }
    return {memory_.spread, across_ * copies, tiling_.rows.shared, shift_};
  }

  // Whether a number with those bits may round to one that overflows. Rounding grows a magnitude by
  // less than a factor of two.
  BX_INLINE bool is_near_top(u32 magnitude) const {
    return !(4 * widen_scale<float>(numbers_.element.type, magnitude) < tiling_.limits.overflow);
  }

  // Few numbers come here, so it takes one value at a time.
  [[gnu::noinline]] void keep_finite(Runs<char> codes, i64 rows, const char* scales) const {
    const Element type = scales_.element;
    const i64 shared = tiling_.cols.shared;
    with_type<ValueTypes>(values_.element.type, [&]<Type Value>(TypeTag<Value>) {
      const float farthest = tiling_.limits.largest + float(is_integer(Value));
      for (i64 row = 0; row < rows; ++row) {
        i64 i = quotient(row, tiling_.rows.shared) * across_;
        for (i64 first = 0; first < block_.cols; first += shared, ++i) {
          const u32 bits = load<u32>(scales + i * type.size) & ~0U >> (32 - 8 * type.size);
          const float factor = tensor_scale_ * widen_scale<float>(type.type, bits);
          if (!is_near_top(memory_.largest[i]) || !overflows(farthest, factor, tiling_.limits))
            continue;
          for (i64 col = first; col < min(first + shared, block_.cols); ++col) {
            char* const code = codes(row) + col;
            const float value = widen<Value, float>(code)[0];
            if (overflows(value, factor, tiling_.limits))
              *code = char(towards_zero(Value, u8(*code), value));
          }
        }
      }
    });
  }

  const KernelArgs& args_;
  const QuantizedTiling& tiling_;
  QuantizerMemory& memory_;
  const Operand& numbers_;
  const Operand& values_;
  const Operand& scales_;
  float tensor_scale_;
  // By a reciprocal. For a power of two that is exact, and dividing by E8M0's least, which is
  // subnormal, can be slow.
  bool multiplies_;
  int shift_;  // see Factors
  StripLoop loop_ = nullptr;
  Block block_;
  Block next_;
  i64 across_;  // scales in a row of the block
};

}  // namespace bx::BX_TARGET
