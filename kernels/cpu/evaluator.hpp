// Computes runs of results from their inputs, by a chain of the fewest loops (loops.hpp). A real
// term that is converted from or to float32 takes one, from the stage straight to the output. A
// longer chain passes batches through buffers that stay in the first-level cache:
//
//     input --(swap bytes)--(widen)--> scale and add --(narrow)--(swap bytes)--> out
#pragma once

#include "cpu/loop_choice.hpp"
#include "plan/scalars.hpp"

namespace bx::BX_TARGET {

constexpr int kMostLinks = 14;  // five for each term, the sum, and three for the result
constexpr i64 kBatchReals = 2048;

using LinkBuffers = char[kMostLinks][kBatchReals * sizeof(double)];

// A plain copy of x.
class Move {
 public:
  BX_INLINE Move(const KernelArgs& args, const Tiling& /*tiling*/, const Element& /*result*/,
                 LinkBuffers& /*buffers*/)
      : size_(args.size) {}

  BX_INLINE static u32 inputs() { return 1U << kX; }

  BX_INLINE void operator()(const Pointers& first, const Axis& runs, i64 count,
                            const Destination& to) const {
    const Numbers x{first.at[kX], size_, runs.stride[kX]};
    run_loop(move_loop, {&x}, to, count, size_);
  }

 private:
  i64 size_;
};

// Inputs that change nothing, as real or complex numbers.
template <class Real>
struct Constants {
  const Real values[5]{1, 0, 0, -Real(0), -Real(0)};
  const Numbers one{reinterpret_cast<const char*>(values)};
  const Numbers zero{one.first + sizeof(Real)};
  const Numbers negative_zero{one.first + 3 * sizeof(Real)};

  // The addend is -0, which changes no sum. For complex data b is +0, which is a real factor.
  BX_INLINE Inputs times(const Numbers* x, const Numbers* a, int parts) const {
    return {x, a, &negative_zero, parts == 1 ? &one : &zero};
  }
};

template <class Real, Converts Dtypes = Converts::all>
class Evaluator {
 public:
  BX_INLINE Evaluator(const KernelArgs& args, const Tiling& tiling, const Element& result,
                      LinkBuffers& buffers)
      : args_(args), buffers_(buffers), parts_(parts_of(args.type)) {
    formula_ = args.type == Type::bits
                   ? Formula<Real>{.reads_x = args.terms > 0, .is_move = true}
                   : read_formula<Real>(args.terms, args.scalar(0), args.scalar(1));
    inputs_ = u32(formula_.reads_x) << kX | u32(formula_.reads_y) << kY |
              u32(args.varies[0]) << kAlpha | u32(args.varies[1]) << kBeta;
    for (int o = kX; o < kOperands; ++o) {
      const Operand& operand = args.operands[o];
      const bool varies = (inputs_ >> o & 1) != 0 && tiling.supply[o] != Supply::constant;
      operands_[o] = numbers_of(operand.element, o == kAlpha ? &formula_.alpha : &formula_.beta);
      operands_[o].step *= int(varies);
      operands_[o].conjugates = operand.conjugate != 0;
    }
    chain_loops(result);
  }
  Evaluator(const Evaluator&) = delete;  // its links point into it

  BX_INLINE const Formula<Real>& formula() const { return formula_; }

  // A bit for each operand that is read.
  BX_INLINE u32 inputs() const { return inputs_; }

  // `runs` has each input's pitch, and `count` is of each run's elements. A batch is a few short
  // runs, or a part of a long one.
  [[gnu::noinline]] void operator()(const Pointers& first, const Axis& runs, i64 count,
                                    const Destination& to) {
    if (length_ == 1) return run_chain(first, runs, 0, 0, count, to);
    assert(args_.type != Type::bits);  // whose elements may be too wide for the buffers
    const i64 most = kBatchReals >> (parts_ - 1);
    const i64 pitch =
        (min(count, most) * parts_ * i64(sizeof(Real)) + kLineBytes - 1) & -kLineBytes;
    for (int i = 0; i < length_; ++i) links_[i].result.pitch = pitch;
    Destination batch = to;
    for (i64 run = 0; run < to.runs; run += batch.runs) {
      batch.runs = min(quotient(kBatchReals * sizeof(Real), pitch), to.runs - run);
      for (i64 done = 0; done < count; done += most) {
        batch.first = to.first + run * to.pitch + done * links_[length_ - 1].result.step;
        run_chain(first, runs, run, done, min(most, count - done), batch);
      }
    }
  }

 private:
  static constexpr Type kReal = kTypeOf<Real>;
  using Value = const Numbers*;

  struct Link {
    Loop loop;
    Inputs in;
    Numbers result;  // in its buffer, unless it is the last
  };

  BX_INLINE static Numbers numbers_of(const Element& element, const void* first) {
    const Type type = element.type == Type::c64    ? Type::f32
                      : element.type == Type::c128 ? Type::f64
                                                   : element.type;
    return {static_cast<const char*>(first), element.size, 0, type, parts_of(element.type)};
  }

  // On `count` elements, from the `done`-th of that run on.
  BX_INLINE void run_chain(const Pointers& first, const Axis& runs, i64 run, i64 done, i64 count,
                           const Destination& to) {
    for (int o = kX; o < kOperands; ++o) {
      if ((inputs_ >> o & 1) == 0) continue;
      operands_[o].first = first.at[o] + run * runs.stride[o] + done * operands_[o].step;
      operands_[o].pitch = runs.stride[o];
    }
    for (int i = 0; i < length_; ++i) {
      const Link& link = links_[i];
      const Destination buffer{buffers_[i], link.result.pitch, to.runs};
      run_loop(link.loop, link.in, i + 1 < length_ ? buffer : to, count, link.result.step);
    }
  }

  BX_INLINE void chain_loops(const Element& result) {
    const int term = formula_.reads_x ? kX : kY;
    const Element& own = args_.operands[term].element;
    Value value = &operands_[term];
    bool swaps = result.swapped != 0;
    if (inputs_ == 0) {
      append(zero_loop, {}, numbers_of(result, nullptr));
      return;
    }
    if (!formula_.is_move || own.type != result.type || own.size != result.size) {
      value = sum(term, numbers_of(result, nullptr).type);
    } else if (value->conjugates) {
      value = append(conjugate_loop, {in_native_order(term)}, *value);
    } else {
      swaps = own.swapped != result.swapped;
      if (!swaps) append(move_loop, {value}, *value);
    }
    if (swaps) append(swap_loop, {value}, *value);
  }

  // The loop that scales and adds takes on as much of the conversions as it can.
  BX_INLINE Value sum(int term, Type result) {
    const bool is_sum = formula_.reads_x && formula_.reads_y;
    Inputs in = own_.times(in_native_order(term), &operands_[term - kX + kAlpha], parts_);
    if (is_sum) in.y = in_native_order(kY), in.b = &operands_[kBeta];
    if constexpr (sizeof(Real) == 8 && Dtypes == Converts::all) {
      if (formula_.is_move && result != kReal) in.x = ready_to_round_once(in.x, result);
      if (formula_.is_move && is_among(kLongIntegers, in.x->type) && in.x->type == result)
        return in.x;
    }
    const bool adds = in.y->step != 0;
    const Second second = adds ? Second::y : in.a->step != 0 ? Second::a : Second::none;
    const bool are_alike =
        !adds || (in.y->type == in.x->type && in.a->step == 0 && in.b->step == 0);
    const auto exists = [&](Type from, Type to) {
      return parts_ == 1 && find_loop(from, to, second) != nullptr;
    };
    if (!are_alike || !(exists(in.x->type, result) || exists(in.x->type, kReal))) {
      in.x = widened(in.x);
      if (adds) in.y = widened(in.y);
      // In a sum of two terms that vary, each is first multiplied by any scale that does too.
      if (adds && in.a->step != 0) in.x = product(in.x, std::exchange(in.a, &own_.one));
      if (adds && in.b->step != 0) in.y = product(in.y, std::exchange(in.b, &own_.one));
    }
    const Type nearest = sizeof(Real) == 8 && size_of(result) < 4 ? Type::f32_odd : result;
    const Type to = exists(in.x->type, nearest) ? nearest : kReal;
    return converted(append(find_loop(in.x->type, to, second), in, to, parts_), result);
  }

  // In a plain conversion, a 64-bit integer must not lose digits to float64 first.
  BX_INLINE Value ready_to_round_once(Value x, Type result) {
    with_type<kLongIntegers>(x->type, [&]<Type From>(TypeTag<From>) {
      constexpr Type kOther = From == Type::i64 ? Type::u64 : Type::i64;
      x = result == kOther ? append(saturate_long_loop<kOther>, {x}, kOther, 1)
                           : append(widen_to_odd_loop<From>, {x}, kReal, 1);
    });
    return x;
  }

  [[gnu::noinline]] Loop find_loop(Type from, Type to, Second second) const {
    Loop loop = nullptr;
    with_value<Second::none, Second::a, Second::y>(second, [&]<Second Varies> {
      loop =
          parts_ == 2 ? complex_loop<Real, Varies> : find_real_loop<Real, Dtypes, Varies>(from, to);
    });
    return loop;
  }

  BX_INLINE Value product(Value x, Value a) {
    return append(find_loop(kReal, kReal, Second::a), own_.times(x, a, parts_), kReal, parts_);
  }

  BX_INLINE Value in_native_order(int term) {
    const Value value = &operands_[term];
    return args_.operands[term].element.swapped == 0 ? value : append(swap_loop, {value}, *value);
  }

  BX_INLINE Value widened(Value value) {
    value = converted(value, kReal);
    return value->parts == parts_ ? value : append(pair_loop<Real>, {value}, kReal, parts_);
  }

  // From or to the compute type. Float64 reaches the smaller types by way of float32.
  [[gnu::noinline]] Value converted(Value value, Type to) {
    if constexpr (sizeof(Real) == 8 && Dtypes == Converts::all) {
      if (size_of(to) < 4 && value->type == kReal) value = convert(value, Type::f32_odd, own_);
      if (size_of(to) < 4) return convert(value, to, singles_);
      if (size_of(value->type) < 4) value = convert(value, Type::f32, singles_);
    }
    return value->type == to ? value : convert(value, to, own_);
  }

  template <class Compute>
  BX_INLINE Value convert(Value value, Type to, const Constants<Compute>& constants) {
    return append(find_real_loop<Compute, Dtypes>(value->type, to),
                  constants.times(value, &constants.one, 1), to, value->parts, value->conjugates);
  }

  BX_INLINE Value append(Loop loop, const Inputs& in, Type to, int parts, bool conjugates = false) {
    const Type type = to == Type::f32_odd ? Type::f32 : to;
    return append(loop, in, {nullptr, i64(parts) * size_of(type), 0, type, parts, conjugates});
  }

  [[gnu::noinline]] Value append(Loop loop, const Inputs& in, Numbers result) {
    assert(loop != nullptr && length_ < kMostLinks);
    result.first = buffers_[length_];
    return &(links_[length_++] = {loop, in, result}).result;
  }

  const KernelArgs& args_;
  LinkBuffers& buffers_;
  int parts_;
  Formula<Real> formula_;
  u32 inputs_;
  Numbers operands_[kOperands];
  Constants<Real> own_;
  Constants<float> singles_;
  int length_ = 0;
  Link links_[kMostLinks];
};

}  // namespace bx::BX_TARGET
