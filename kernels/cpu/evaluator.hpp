// Computes stretches of a run from its inputs, by the fewest loops (loops.hpp). A real term that is
// converted from or to the compute type takes one loop, from the stage straight to the output. What
// needs more passes through buffers that stay in the first-level cache:
//
//     input --(swap bytes)--(widen)--> scale and add --(narrow)--(swap bytes)--> out
#pragma once

#include "cpu/loops.hpp"
#include "cpu/writer.hpp"
#include "plan/scalars.hpp"

namespace bx::BX_TARGET {

// The real numbers that pass through the buffers at once.
constexpr i64 kChunk = 512;

struct EvaluatorBuffers {
  using Buffer = char[(kChunk + kVectorBytes) * sizeof(double)];
  using Constant = char[kVectorBytes];

  Constant constants[kOperands];  // an input's, for this run
  Constant one;
  Constant negative_zero;
  Constant zero;
  Constant flipped;
  char remainders[5][kVectorBytes * sizeof(double)];
  Buffer inputs[kOperands];  // in the compute type; the output's is for the sum
  Buffer unswapped[kArrays];
  Buffer singles;  // between float64 and a smaller type
  Buffer reals;    // on their way to being complex
};

// Fills a vector with copies of an element.
BX_INLINE void repeat_element(char* to, const char* from, int size) {
  u64 low = size == 1   ? load<u8>(from) * 0x0101010101010101ULL
            : size == 2 ? load<u16>(from) * 0x0001000100010001ULL
            : size == 4 ? load<u32>(from) * 0x0000000100000001ULL
                        : load<u64>(from);
  const u64 high = size == 16 ? load<u64>(from + 8) : low;
  [&]<int... I>(std::integer_sequence<int, I...>) {
    store(to, Vector<u64>{(I % 2 == 0 ? low : high)...});
  }(IndicesOf<Vector<u64>>{});
}

// A plain copy of x.
class Move {
 public:
  BX_INLINE Move(const KernelArgs& args, const Tiling& /*tiling*/, const Element& /*result*/,
                 EvaluatorBuffers& /*buffers*/)
      : size_(args.size) {}

  BX_INLINE static u32 inputs() { return 1U << kX; }

  BX_INLINE void start_run(const Pointers& run) { x_ = run.at[kX]; }

  BX_INLINE void operator()(i64 first, i64 count, char* to, Store store) const {
    const char* from = x_ + first * size_;
    const i64 bytes = count * size_;
    if (store != Store::streamed) return copy_bytes(to, from, bytes);
    for (i64 line = 0; line < bytes; line += kLineBytes) {
      // A line's stores go out back to back, so that the core never holds half of one.
      Words vectors[kLineBytes / kVectorBytes];
      for (int i = 0; i < kLineBytes; i += kVectorBytes)
        vectors[i / kVectorBytes] = load<Words>(from + line + i);
      for (int i = 0; i < kLineBytes; i += kVectorBytes)
        stream(to + line + i, vectors[i / kVectorBytes]);
    }
  }

 private:
  i64 size_;
  const char* x_;
};

// The element of a sum that is not yet rounded.
template <class Real>
BX_INLINE Element unrounded(int parts) {
  constexpr bool kIsDouble = sizeof(Real) == 8;
  const Type complex = kIsDouble ? Type::c128 : Type::c64;
  return {parts == 2 ? complex : kIsDouble ? Type::f64 : Type::f32, parts * int(sizeof(Real)), 0};
}

// A SYCL device compiles a kernel as the program runs, so one that converts nothing has fewer
// loops.
enum class Types : int { floats, all };

template <class Real, Types Kinds>
class Evaluator {
 public:
  BX_INLINE Evaluator(const KernelArgs& args, const Tiling& tiling, const Element& result,
                      EvaluatorBuffers& buffers)
      : args_(args), buffers_(buffers), result_(result), parts_(parts_of(args.type)) {
    const bool is_bits = args.type == Type::bits;
    formula_ = is_bits ? Formula<Real>{{}, {}, args.terms > 0, false, true}
                       : read_formula<Real>(args.terms, args.scalar(0), args.scalar(1));
    x_ = formula_.reads_x ? kX : kY;
    for (int term = kX; term < kArrays; ++term) {
      if (!(term == kX ? formula_.reads_x : formula_.reads_y)) continue;
      const Factor<Real> factor = term == kX ? formula_.alpha : formula_.beta;
      const Real value[] = {factor.real, factor.imag};
      repeat_element(buffers.constants[scale_of(term)], reinterpret_cast<const char*>(value),
                     parts_ * int(sizeof(Real)));
      inputs_ |= 1U << term | u32(args.varies[term - kX]) << scale_of(term);
    }
    for (int o = kX; o < kOperands; ++o) {
      const bool is_read = (inputs_ >> o & 1) != 0;
      const bool is_constant = !is_read || tiling.supply[o] == Supply::constant;
      constants_ |= u32(is_read && is_constant) << o;
      run_[o] = {buffers.constants[o],
                 is_constant ? 0 : element(o).size / parts_of(element(o).type)};
    }
    store(buffers.one, Vector<Real>{} + Real(1));
    store(buffers.negative_zero, -Vector<Real>{});
    store(buffers.zero, Words{});
    choose_mode();
  }

  BX_INLINE const Formula<Real>& formula() const { return formula_; }

  // A bit for each operand that is read.
  BX_INLINE u32 inputs() const { return inputs_; }

  BX_INLINE void start_run(const Pointers& run) {
    for (int o = kX; o < kOperands; ++o) {
      if (run_[o].step != 0) run_[o].first = run.at[o];
    }
    if (constants_ != 0) repeat_constants(run);
  }

  BX_INLINE void operator()(i64 first, i64 count, char* to, Store store) {
    if (mode_ == Mode::one_loop) {
      const Numbers y = is_sum() ? from(kY, first) : Numbers{buffers_.negative_zero, 0};
      const Numbers b = is_sum() ? from(kBeta, first) : Numbers{buffers_.one, 0};
      return apply(loop_, {from(x_, first), from(scale_of(x_), first), y, b, to, count}, store);
    }
    evaluate_in_chunks(first, count, to, store);
  }

 private:
  static constexpr Type kReal = sizeof(Real) == 8 ? Type::f64 : Type::f32;

  enum class Mode : int { bits, one_loop, buffered };

  enum class Kind : int { bits, real, single, complex };  // `single` computes in float32

  struct Loop {
    Kind kind;
    Type from;
    Type to;
    int group;  // numbers
    int size;   // of each number of the result
    int word;   // see bits_loop
  };

  BX_INLINE static int scale_of(int term) { return term - kX + kAlpha; }
  BX_INLINE const Element& element(int operand) const { return args_.operands[operand].element; }
  BX_INLINE bool is_sum() const { return formula_.reads_x && formula_.reads_y; }

  BX_INLINE static Type part_type(Type type) {
    return type == Type::c64 ? Type::f32 : type == Type::c128 ? Type::f64 : type;
  }

  // Whether a float64 computation reaches the type by way of float32.
  BX_INLINE static bool needs_singles(Type type) { return sizeof(Real) == 8 && size_of(type) < 4; }

  BX_INLINE static Loop real_loop_for(Type from, Type to, Kind kind = Kind::real) {
    const int size = to == kRoundedToOdd ? 4 : size_of(to);
    return {kind, from, to, group_length(size), size, 0};
  }
  BX_INLINE static Loop bits_loop_for(int word) {
    return {Kind::bits, {}, {}, kVectorBytes, 1, word};
  }

  // From an element of the run on. Its step is that of a real number.
  BX_INLINE Numbers from(int operand, i64 first) const {
    const Numbers numbers = run_[operand];
    return {numbers.at(first * parts_of(element(operand).type)), numbers.step};
  }

  BX_INLINE void choose_mode() {
    const Element& x = element(x_);
    const bool is_same = x.type == result_.type && x.size == result_.size;
    if (inputs_ == 0 || (formula_.is_move && is_same)) {
      mode_ = Mode::bits;
      const int word = result_.size / parts_of(result_.type);
      loop_ = bits_loop_for(inputs_ != 0 && x.swapped != result_.swapped ? word : 1);
      u8 flipped[16]{};
      if (inputs_ != 0 && args_.operands[x_].conjugate != 0) {
        flipped[result_.swapped != 0 ? word : result_.size - 1] = 0x80;
      }
      repeat_element(buffers_.flipped, reinterpret_cast<const char*>(flipped), result_.size);
      return;
    }
    const bool has_loop = x.type == kReal || result_.type == kReal ||
                          (is_same && (x.type == Type::f16 || x.type == Type::bf16));
    const bool y_is_ready = !is_sum() || (element(kY).type == kReal && element(kY).swapped == 0);
    const bool takes_one_loop = parts_ == 1 && has_loop && y_is_ready &&
                                (x.swapped | result_.swapped) == 0 && !needs_singles(x.type) &&
                                !needs_singles(result_.type);
    mode_ = takes_one_loop ? Mode::one_loop : Mode::buffered;
    loop_ = real_loop_for(x.type, result_.type);
  }

  [[gnu::noinline]] void repeat_constants(const Pointers& run) const {
    for (u32 left = constants_; left != 0; left &= left - 1) {
      const int o = __builtin_ctz(left);
      repeat_element(buffers_.constants[o], run.at[o], element(o).size);
    }
  }

  [[gnu::noinline]] void evaluate_in_chunks(i64 first, i64 count, char* to, Store store) {
    if (mode_ == Mode::bits) {
      const bool is_constant = inputs_ == 0 || run_[x_].step == 0;
      const char* x =
          inputs_ == 0 ? buffers_.zero : run_[x_].first + (is_constant ? 0 : first * result_.size);
      return apply(
          loop_,
          {{x, is_constant ? 0 : 1}, {buffers_.flipped, 0}, {}, {}, to, count * result_.size},
          store);
    }
    for (i64 done = 0, length = 0; done < count; done += length) {
      length = min(count - done, kChunk >> (parts_ - 1));
      evaluate_chunk(first + done, length * parts_, to + done * result_.size, store);
    }
  }

  // `count` is of real numbers.
  BX_INLINE void evaluate_chunk(i64 first, i64 count, char* to, Store store) {
    const Numbers one{buffers_.one, 0};
    const Numbers no_addend{buffers_.negative_zero, 0};
    const Type result = part_type(result_.type);
    char* const unswapped = result_.swapped != 0 ? buffers_.unswapped[kOut] : to;
    const Store last_store = result_.swapped != 0 ? Store::cached : store;

    Type type = part_type(element(x_).type);
    const bool widens_in_loop = parts_ == 1 && !needs_singles(type);
    Stretch sum{widens_in_loop ? unswapped_term(x_, first, count) : widened_term(x_, first, count),
                from(scale_of(x_), first),
                is_sum() ? widened_term(kY, first, count) : no_addend,
                is_sum() ? from(kBeta, first) : one,
                unswapped,
                count};
    if (!widens_in_loop) type = kReal;
    const bool narrows_in_loop =
        result == kReal ||
        (parts_ == 1 && !needs_singles(result) &&
         (type == kReal || (type == result && (type == Type::f16 || type == Type::bf16))));
    if (!narrows_in_loop) sum.to = buffers_.inputs[kOut];
    Loop loop = real_loop_for(type, narrows_in_loop ? result : kReal);
    if (parts_ == 2) {
      loop.kind = Kind::complex;
      if (!is_sum()) sum.b = {buffers_.zero, 0};  // +0 times -0, and a real factor
    }
    apply(loop, sum, narrows_in_loop ? last_store : Store::cached);

    if (!narrows_in_loop) {
      const Numbers sums{sum.to, sizeof(Real)};
      if (needs_singles(result)) {
        convert(real_loop_for(kReal, kRoundedToOdd), sums, buffers_.singles, count, Store::cached);
        convert(real_loop_for(Type::f32, result, Kind::single), {buffers_.singles, 4}, unswapped,
                count, last_store);
      } else {
        convert(real_loop_for(kReal, result), sums, unswapped, count, last_store);
      }
    }
    if (result_.swapped != 0)
      swap_bytes({unswapped, size_of(result)}, size_of(result), to, count, store);
  }

  BX_INLINE void swap_bytes(Numbers from, int size, char* to, i64 count, Store store) {
    const Numbers bytes{from.first, from.step != 0};
    apply(bits_loop_for(size), {bytes, {buffers_.zero, 0}, {}, {}, to, count * size}, store);
  }

  // A loop with no arithmetic.
  [[gnu::noinline]] void convert(const Loop& loop, Numbers from, char* to, i64 count, Store store) {
    const Floats singles[] = {Floats{} + 1, -Floats{}};
    const bool is_single = loop.kind == Kind::single;
    const Numbers one{is_single ? reinterpret_cast<const char*>(singles) : buffers_.one, 0};
    const Numbers no_addend{is_single ? one.first + kVectorBytes : buffers_.negative_zero, 0};
    apply(loop, {from, one, no_addend, one, to, count}, store);
  }

  [[gnu::noinline]] Numbers unswapped_term(int term, i64 first, i64 count) {
    const Numbers numbers = from(term, first);
    if (element(term).swapped == 0) return numbers;
    const int size = size_of(part_type(element(term).type));
    swap_bytes(numbers, size, buffers_.unswapped[term],
               numbers.step == 0 ? kVectorBytes / size : count, Store::cached);
    return {buffers_.unswapped[term], numbers.step};
  }

  // In the compute type. A constant stays one.
  [[gnu::noinline]] Numbers widened_term(int term, i64 first, i64 count) {
    const bool becomes_complex = parts_of(element(term).type) < parts_;
    const i64 step = run_[term].step == 0 ? 0 : sizeof(Real);
    if (step == 0) count = kVectorBytes / sizeof(Real);
    if (becomes_complex) count /= 2;
    Numbers numbers = unswapped_term(term, first, count);
    Type type = part_type(element(term).type);
    if (needs_singles(type)) {
      convert(real_loop_for(type, Type::f32, Kind::single), numbers, buffers_.singles, count,
              Store::cached);
      numbers = {buffers_.singles, 4};
      type = Type::f32;
    }
    if (type != kReal) {
      char* widened = becomes_complex ? buffers_.reals : buffers_.inputs[term];
      convert(real_loop_for(type, kReal), numbers, widened, count, Store::cached);
      numbers = {widened, step};
    }
    if (!becomes_complex) return numbers;
    add_imaginary_zeros(numbers, buffers_.inputs[term], count);
    return {buffers_.inputs[term], step};
  }

  BX_INLINE static void add_imaginary_zeros(Numbers reals, char* to, i64 count) {
    constexpr int kLength = kVectorBytes / sizeof(Real) / 2;
    i64 i = 0;
    if constexpr (kLength > 1) {
      for (; i + kLength <= count; i += kLength) {
        const auto half = load<Vector<Real, kVectorBytes / 2>>(reals.at(i));
        [&]<int... I>(std::integer_sequence<int, I...>) {
          store(to + 2 * i * sizeof(Real),
                Vector<Real>{
                    __builtin_shufflevector(half, decltype(half){}, (I / 2 + I % 2 * kLength)...)});
        }(IndicesOf<Vector<Real>>{});
      }
    }
    for (; i < count; ++i) {
      store(to + 2 * i * sizeof(Real), load<Real>(reals.at(i)));
      store(to + (2 * i + 1) * sizeof(Real), Real(0));
    }
  }

  // A loop takes whole groups, or repeats some numbers in its last one. That will not do for fewer
  // than a group, or for a stretch that is computed in place.
  BX_INLINE void apply(const Loop& loop, Stretch stretch, Store store) {
    stretch.streams = store == Store::streamed;
    const i64 remainder = stretch.count & (loop.group - 1);
    const bool is_in_place = stretch.to == stretch.x.first || stretch.to == stretch.y.first;
    if (remainder == 0 || (stretch.count > remainder && !is_in_place)) [[likely]] {
      return run_loop(loop, stretch);
    }
    apply_with_remainder(loop, stretch, remainder);
  }

  // The remainder is copied to where a whole group can be read and written.
  [[gnu::noinline]] void apply_with_remainder(const Loop& loop, Stretch stretch, i64 remainder) {
    stretch.count -= remainder;
    if (stretch.count > 0) run_loop(loop, stretch);
    char* const to = stretch.to + stretch.count * loop.size;
    Numbers* const inputs[] = {&stretch.x, &stretch.a, &stretch.y, &stretch.b};
#pragma GCC unroll 1
    for (int i = 0; i < 4; ++i) {
      if (inputs[i]->step == 0) continue;
      copy_bytes(buffers_.remainders[i], inputs[i]->at(stretch.count), remainder * inputs[i]->step);
      inputs[i]->first = buffers_.remainders[i];
    }
    stretch.to = buffers_.remainders[4];
    stretch.count = loop.group;
    run_loop(loop, stretch);
    copy_bytes(to, stretch.to, remainder * loop.size);
  }

  [[gnu::noinline]] void run_loop(const Loop& loop, const Stretch& stretch) const {
    if (loop.kind == Kind::bits) return bits_loop(stretch, loop.word);
    if (loop.kind == Kind::complex) {
      return complex_loop<Real>(stretch, args_.operands[x_].conjugate != 0,
                                is_sum() && args_.operands[kY].conjugate != 0);
    }
    if constexpr (sizeof(Real) == 8) {
      if (loop.kind == Kind::real) return double_loop(loop.from, loop.to, stretch);
    }
    if constexpr (sizeof(Real) == 4 || Kinds == Types::all)
      single_loop(loop.from, loop.to, stretch);
  }

  BX_INLINE static void double_loop(Type from, Type to, const Stretch& stretch) {
    constexpr Type f32 = Type::f32, f64 = Type::f64, i32 = Type::i32;
    if constexpr (Kinds == Types::all) {
      if (from == f32) return real_loop<f32, f64, Real>(stretch);
      if (from == i32) return real_loop<i32, f64, Real>(stretch);
      if (to == f32) return real_loop<f64, f32, Real>(stretch);
      if (to == i32) return real_loop<f64, i32, Real>(stretch);
      if (to == kRoundedToOdd) return real_loop<f64, kRoundedToOdd, Real>(stretch);
    }
    real_loop<f64, f64, Real>(stretch);
  }

  BX_INLINE static void single_loop(Type from, Type to, const Stretch& stretch) {
    const auto with = [&]<Type T> {
      constexpr bool kIsHalf = T == Type::f16 || T == Type::bf16;
      if constexpr (kIsHalf && sizeof(Real) == 4) {
        if (from == to) return real_loop<T, T, float>(stretch);
      }
      if constexpr (kIsHalf || T == Type::f32 || Kinds == Types::all) {
        if (from == T) return real_loop<T, Type::f32, float>(stretch);
      }
      if constexpr (T != Type::boolean && Kinds == Types::all)
        real_loop<Type::f32, T, float>(stretch);
    };
    // clang-format off
    switch (from == Type::f32 ? to : from) {
      case Type::f16: return with.template operator()<Type::f16>();
      case Type::bf16: return with.template operator()<Type::bf16>();
      case Type::e4m3: return with.template operator()<Type::e4m3>();
      case Type::e5m2: return with.template operator()<Type::e5m2>();
      case Type::u8: return with.template operator()<Type::u8>();
      case Type::i8: return with.template operator()<Type::i8>();
      case Type::u16: return with.template operator()<Type::u16>();
      case Type::i16: return with.template operator()<Type::i16>();
      case Type::boolean: return with.template operator()<Type::boolean>();
      default: return with.template operator()<Type::f32>();
    }
    // clang-format on
  }

  const KernelArgs& args_;
  EvaluatorBuffers& buffers_;
  Element result_;
  int parts_;
  Formula<Real> formula_;
  int x_;  // the first term that is read
  u32 inputs_ = 0;
  u32 constants_ = 0;
  Mode mode_;
  Loop loop_;
  Numbers run_[kOperands];
};

}  // namespace bx::BX_TARGET
