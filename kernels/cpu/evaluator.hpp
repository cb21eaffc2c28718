// Computes runs of results from their inputs, by the fewest loops (loops.hpp). A real term that is
// converted from or to the compute type takes one loop, from the stage straight to the output. What
// needs more passes through buffers that stay in the first-level cache:
//
//     input --(swap bytes)--(widen)--> scale and add --(narrow)--(swap bytes)--> out
#pragma once

#include "cpu/loop_choice.hpp"
#include "plan/scalars.hpp"

namespace bx::BX_TARGET {

// The real numbers that pass through the buffers at once.
constexpr i64 kBufferedReals = 2048;

struct EvaluatorBuffers {
  // Streamed loops read up to a line's worth outside a buffer, so Workspace has members on both
  // sides of these.
  using Buffer = char[(kBufferedReals + 2 * kLineBytes) * sizeof(double)];

  Buffer reals;               // on their way to being complex
  Buffer constants[kArrays];  // repeated
  Buffer unswapped[kArrays];
  Buffer singles;         // between float64 and a smaller type
  Buffer terms[kArrays];  // in the compute type; the output's is for the sum
};

// A plain copy of x.
class Move {
 public:
  BX_INLINE Move(const KernelArgs& args, const Tiling& /*tiling*/, const Element& /*result*/,
                 EvaluatorBuffers& /*buffers*/)
      : size_(args.size) {}

  BX_INLINE static u32 inputs() { return 1U << kX; }

  BX_INLINE void operator()(const Pointers& first, const Axis& runs, i64 count,
                            const Destination& to) const {
    const Numbers x{first.at[kX], 1, runs.stride[kX]};
    const i64 bytes = count * size_;
    if (bytes >= kLineBytes || to.streams) return move_loop(x, to, bytes);
    for (i64 run = 0; run < to.runs; ++run)
      copy_bytes(to.first + run * to.pitch, x.of_run(run), bytes);
  }

 private:
  i64 size_;
};

// The element of a sum that is not yet rounded.
template <class Real>
BX_INLINE Element unrounded(int parts) {
  constexpr bool kIsDouble = sizeof(Real) == 8;
  const Type complex = kIsDouble ? Type::c128 : Type::c64;
  return {parts == 2 ? complex : kIsDouble ? Type::f64 : Type::f32, parts * int(sizeof(Real)), 0};
}

template <class Real, Types Kinds>
class Evaluator {
 public:
  BX_INLINE Evaluator(const KernelArgs& args, const Tiling& tiling, const Element& result,
                      EvaluatorBuffers& buffers)
      : args_(args), buffers_(buffers), result_(result), parts_(parts_of(args.type)) {
    const bool is_bits = args.type == Type::bits;
    formula_ = is_bits ? Formula<Real>{{}, {}, args.terms > 0, false, true}
                       : read_formula<Real>(args.terms, args.scalar(0), args.scalar(1));
    first_term_ = formula_.reads_x ? kX : kY;
    inputs_ = u32(formula_.reads_x) << kX | u32(formula_.reads_y) << kY |
              u32(args.varies[0]) << kAlpha | u32(args.varies[1]) << kBeta;
    for (int o = kX; o < kOperands; ++o) {
      const int size = element(o).size >> (parts_of(element(o).type) - 1);
      steps_[o] = tiling.supply[o] == Supply::constant ? 0 : size;
    }
    choose_loop();
  }

  BX_INLINE const Formula<Real>& formula() const { return formula_; }

  // Whether it is x times a number, all in the compute type.
  BX_INLINE bool only_multiplies() const {
    return args_.type == kReal && args_.converts == 0 && inputs_ == 1U << kX && !formula_.is_move;
  }

  // A bit for each operand that is read.
  BX_INLINE u32 inputs() const { return inputs_; }

  // `runs` has each input's pitch, and `count` is of each run's elements.
  [[gnu::noinline]] void operator()(const Pointers& first, const Axis& runs, i64 count,
                                    const Destination& to) {
    const auto input = [&](int o, const void* otherwise) -> Numbers {
      if ((inputs_ >> o & 1) == 0) return {static_cast<const char*>(otherwise)};
      return {first.at[o], steps_[o], runs.stride[o]};
    };
    const auto* factor = first_term_ == kX ? &formula_.alpha : &formula_.beta;
    Inputs in = with_no_addend(input(first_term_, zero_), input(scale_of(first_term_), factor));
    if (is_sum()) {
      in.y = input(kY, nullptr);
      in.b = input(kBeta, &formula_.beta);
    }
    if (loop_.kind == Loop::Kind::bits) {
      in.x.step = in.x.step != 0;
      in.a = bytes_of(flipped_);
      return loops_.run(loop_, in, to, count * result_.size);
    }
    takes_one_loop_ ? loops_.run(loop_, in, to, count * parts_)
                    : evaluate_in_batches(in, to, count);
  }

 private:
  static constexpr Type kReal = sizeof(Real) == 8 ? Type::f64 : Type::f32;

  BX_INLINE static Numbers bytes_of(const void* constant) {
    return {static_cast<const char*>(constant)};
  }
  BX_INLINE static int scale_of(int term) { return term - kX + kAlpha; }
  BX_INLINE const Element& element(int operand) const { return args_.operands[operand].element; }
  BX_INLINE bool is_sum() const { return formula_.reads_x && formula_.reads_y; }

  BX_INLINE static Type part_type(Type type) {
    return type == Type::c64 ? Type::f32 : type == Type::c128 ? Type::f64 : type;
  }

  // Whether a float64 computation reaches the type by way of float32.
  BX_INLINE static bool needs_singles(Type type) { return sizeof(Real) == 8 && size_of(type) < 4; }

  // The loop that scales and adds, with as much of the conversions as it can take on.
  BX_INLINE void choose_loop() {
    const Element& x = element(first_term_);
    const bool is_same = x.type == result_.type && x.size == result_.size;
    if (inputs_ == 0 || (formula_.is_move && is_same)) {
      const int word = result_.size >> (parts_of(result_.type) - 1);
      loop_ = Loop::bits(result_.size, inputs_ != 0 && x.swapped != result_.swapped ? word : 1);
      if (inputs_ != 0 && args_.operands[first_term_].conjugate != 0) {
        flipped_[result_.swapped != 0 ? word : result_.size - 1] = 0x80;
      }
      return;
    }
    const auto varies = [&](int o) { return (inputs_ >> o & 1) != 0 && steps_[o] != 0; };
    // A sum of two terms that vary first multiplies each by any scale that does too.
    const bool adds = is_sum() && (varies(kY) || varies(kBeta));
    const Second second = adds                            ? Second::y
                          : varies(scale_of(first_term_)) ? Second::a
                                                          : Second::none;
    const bool are_alike =
        !adds || (element(kY).type == x.type && varies(kY) && !varies(kAlpha) && !varies(kBeta));
    const auto exists = [&](Type from, Type to) {
      return parts_ == 1 && Loop::exists(from, to, second, kReal) &&
             (from == kReal || (are_alike && varies(first_term_)));
    };
    const Type to = result_.type;
    loop_ = exists(x.type, to)      ? Loop::real(x.type, to)
            : exists(x.type, kReal) ? Loop::real(x.type, kReal)
                                    : Loop::real(kReal, exists(kReal, to) ? to : kReal);
    loop_.varies = second;
    if (parts_ == 2) {
      loop_.kind = Loop::Kind::complex;
      loop_.conjugates_x = args_.operands[first_term_].conjugate != 0;
      loop_.conjugates_y = is_sum() && args_.operands[kY].conjugate != 0;
    }
    const auto is_ready = [&](const Element& element, Type type) {
      return part_type(element.type) == type && parts_of(element.type) == parts_ &&
             element.swapped == 0;
    };
    takes_one_loop_ = varies(first_term_) && are_alike && is_ready(x, loop_.from) &&
                      is_ready(result_, loop_.to) &&
                      (!is_sum() || is_ready(element(kY), adds ? loop_.from : kReal));
  }

  // A batch is a few short runs, or a part of a long one. A streamed one is cut where lines begin.
  [[gnu::noinline]] void evaluate_in_batches(const Inputs& in, const Destination& to, i64 count) {
    const i64 most = kBufferedReals >> (parts_ - 1);
    pitch_ = (min(count, most) * parts_ * i64(sizeof(Real)) + kLineBytes - 1) & -kLineBytes;
    const i64 runs_at_once = quotient(kBufferedReals * sizeof(Real), pitch_);
    for (i64 run = 0; run < to.runs; run += runs_at_once) {
      char* const out = to.first + run * to.pitch;
      runs_ = min(runs_at_once, to.runs - run);
      i64 head = (bytes_to_boundary(out, kLineBytes) & to.head_mask) >> __builtin_ctz(result_.size);
      for (i64 done = 0, length = 0; done < count; done += length) {
        length = std::exchange(head, 0) + most;
        if (count - done < length + (kLineBytes >> (parts_ - 1))) length = count - done;
        const auto part = [&](const Numbers& input, int parts) -> Numbers {
          return {input.of_run(run) + done * parts * input.step, input.step, input.pitch};
        };
        Destination batch = to;
        batch.first = out + done * result_.size;
        batch.runs = runs_;
        batch.carry = to.streams ? to.carry + run * kLineBytes : nullptr;
        evaluate_batch({part(in.x, parts_of(element(first_term_).type)), part(in.a, parts_),
                        part(in.y, parts_of(element(kY).type)), part(in.b, parts_)},
                       batch, length * parts_);
      }
    }
  }

  BX_INLINE Destination into(char* buffer) const { return {buffer, pitch_, runs_}; }
  BX_INLINE Numbers held_in(const char* buffer, i64 step) const { return {buffer, step, pitch_}; }

  // `count` is of real numbers.
  BX_INLINE void evaluate_batch(Inputs in, const Destination& to, i64 count) {
    const Type result = part_type(result_.type);
    const Destination unswapped = result_.swapped != 0 ? into(buffers_.unswapped[kOut]) : to;
    const bool adds = loop_.varies == Second::y;
    const auto prepared = [&](int term, Numbers numbers, bool must_vary) {
      if (must_vary && loop_.from != kReal) return in_native_order(term, numbers, count);
      numbers = widened(term, numbers, count);
      return must_vary && numbers.step == 0 ? expanded(term, numbers, count) : numbers;
    };
    Loop loop = loop_;
    in.x = prepared(first_term_, in.x, true);
    if (is_sum()) in.y = prepared(kY, in.y, adds);
    if (adds && in.a.step != 0) multiply(kX, in.x, in.a, loop.conjugates_x, count);
    if (adds && in.b.step != 0) multiply(kY, in.y, in.b, loop.conjugates_y, count);
    if (loop.to == result) {
      loops_.run(loop, in, unswapped, count);
    } else {
      Numbers sums = held_in(buffers_.terms[kOut], sizeof(Real));
      loops_.run(loop, in, into(buffers_.terms[kOut]), count);
      if (needs_singles(result)) {
        sums = convert(Loop::real(kReal, kRoundedToOdd), sums, into(buffers_.singles), count);
        convert(Loop::real(Type::f32, result, Loop::Kind::single), sums, unswapped, count);
      } else {
        convert(Loop::real(kReal, result), sums, unswapped, count);
      }
    }
    if (result_.swapped != 0) swap_bytes(held_in(unswapped.first, 1), size_of(result), to, count);
  }

  // Leaves the product in the term's place, and one in the scale's.
  [[gnu::noinline]] void multiply(int term, Numbers& numbers, Numbers& scale, bool& conjugates,
                                  i64 count) {
    Loop loop = Loop::real(kReal, kReal, loop_.kind);
    loop.varies = Second::a;
    loop.conjugates_x = std::exchange(conjugates, false);
    loops_.run(loop, with_no_addend(numbers, scale), into(buffers_.terms[term]), count);
    numbers = held_in(buffers_.terms[term], sizeof(Real));
    scale = bytes_of(one_);
  }

  // The addend is -0, which changes no sum. For complex data b is +0, which is a real factor.
  BX_INLINE Inputs with_no_addend(Numbers x, Numbers a) const {
    return {x, a, bytes_of(negative_zero_), bytes_of(parts_ == 1 ? one_ : zero_)};
  }

  [[gnu::noinline]] Numbers expanded(int term, Numbers constant, i64 count) {
    const Numbers zero = bytes_of(zero_);
    loops_.run(Loop::bits(parts_ * sizeof(Real), 1), {constant, zero, zero, zero},
               into(buffers_.constants[term]), count * sizeof(Real));
    return held_in(buffers_.constants[term], sizeof(Real));
  }

  [[gnu::noinline]] void swap_bytes(const Numbers& from, int size, const Destination& to,
                                    i64 count) {
    const Numbers zero = bytes_of(zero_);
    loops_.run(Loop::bits(size, size), {{from.first, 1, from.pitch}, zero, zero, zero}, to,
               count * size);
  }

  // Runs a loop with no arithmetic, and returns its results.
  [[gnu::noinline]] Numbers convert(const Loop& loop, Numbers from, const Destination& to,
                                    i64 count) {
    const float singles[] = {1, -0.0F};
    const bool is_single = loop.kind == Loop::Kind::single;
    const Numbers one = is_single ? bytes_of(singles) : bytes_of(one_);
    const Numbers no_addend = is_single ? bytes_of(singles + 1) : bytes_of(negative_zero_);
    loops_.run(loop, {from, one, no_addend, one}, to, count);
    return held_in(to.first, loop.size);
  }

  BX_INLINE Numbers in_native_order(int term, Numbers numbers, i64 count) {
    if (element(term).swapped == 0) return numbers;
    swap_bytes(numbers, size_of(part_type(element(term).type)), into(buffers_.unswapped[term]),
               numbers.step == 0 ? parts_of(element(term).type) : count);
    return held_in(buffers_.unswapped[term], numbers.step);
  }

  // In the compute type. A constant stays one.
  [[gnu::noinline]] Numbers widened(int term, Numbers numbers, i64 count) {
    const bool is_constant = numbers.step == 0;
    const bool becomes_complex = parts_of(element(term).type) < parts_;
    Type type = part_type(element(term).type);
    count = (is_constant ? parts_ : count) >> int(becomes_complex);
    numbers = in_native_order(term, {numbers.first, size_of(type), numbers.pitch}, count);
    if (needs_singles(type)) {
      const Loop loop = Loop::real(std::exchange(type, Type::f32), Type::f32, Loop::Kind::single);
      numbers = convert(loop, numbers, into(buffers_.singles), count);
    }
    if (type != kReal) {
      char* const to = becomes_complex ? buffers_.reals : buffers_.terms[term];
      numbers = convert(Loop::real(type, kReal), numbers, into(to), count);
    }
    if (becomes_complex) {
      for (i64 run = 0; run < runs_; ++run)
        add_imaginary_zeros(numbers.of_run(run), buffers_.terms[term] + run * pitch_, count);
      numbers = held_in(buffers_.terms[term], sizeof(Real));
    }
    return {numbers.first, is_constant ? 0 : numbers.step, numbers.pitch};
  }

  BX_INLINE static void add_imaginary_zeros(const char* reals, char* to, i64 count) {
    constexpr int kLength = kVectorBytes / sizeof(Real) / 2;
    i64 i = 0;
    if constexpr (kLength > 1) {
      for (; i + kLength <= count; i += kLength) {
        const auto half = load<Vector<Real, kVectorBytes / 2>>(reals + i * sizeof(Real));
        [&]<int... I>(std::integer_sequence<int, I...>) {
          store(to + 2 * i * sizeof(Real),
                Vector<Real>{BX_SHUFFLE(half, decltype(half){}, (I / 2 + I % 2 * kLength)...)});
        }(IndicesOf<Vector<Real>>{});
      }
    }
    for (; i < count; ++i) {
      store(to + 2 * i * sizeof(Real), load<Real>(reals + i * sizeof(Real)));
      store(to + (2 * i + 1) * sizeof(Real), Real(0));
    }
  }

  const KernelArgs& args_;
  EvaluatorBuffers& buffers_;
  Element result_;
  int parts_;
  Formula<Real> formula_;
  int first_term_;  // that is read
  u32 inputs_;
  int steps_[kOperands];
  Loop loop_;
  bool takes_one_loop_;
  i64 runs_;   // of the batch in the buffers,
  i64 pitch_;  // and their distance there
  Real zero_[16 / sizeof(Real)]{};
  Real negative_zero_[2]{-Real(0), -Real(0)};
  Real one_[2]{1, 0};
  u8 flipped_[16]{};
  LoopRunner<Real, Kinds> loops_;
};

}  // namespace bx::BX_TARGET
