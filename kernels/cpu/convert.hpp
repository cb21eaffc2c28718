// out = alpha*x + beta*y, where the operands' elements differ or a scalar varies. Blocks are walked
// and staged by bits, as in combine.hpp. Then each run passes through small buffers:
//
//     stage --(swap bytes)--> widen, scale, add --> narrow --(swap bytes)--> out, or a run to
//     stream
//
// Steps that would change nothing are left out. Only the compute type is known at compile time.
#pragma once

#include "cpu/factors.hpp"
#include "cpu/route.hpp"

namespace bx::BX_TARGET {

template <class Real, int Cell = kAnyCell>
class Converter {
 public:
  BX_INLINE Converter(const KernelArgs& args, const Tiling& tiling, char* memory)
      : args_(args),
        tiling_(tiling),
        workspace_(*reinterpret_cast<Workspace<Cell>*>(memory)),
        buffers_(*reinterpret_cast<Buffers*>(workspace_.buffers)),
        is_complex_(args.type == Type::c64 || args.type == Type::c128),
        starts_with_y_(!is_read(0)),
        count_(int(is_read(0)) + int(is_read(1))),
        route_(args, tiling, Sources(args, tiling, count_, starts_with_y_, workspace_),
               workspace_) {}

  BX_INLINE void run(i64 task) {
    for (int i = 0; i < count_; ++i)
      buffers_.factors[i].set(is_y(i) ? args_.beta : args_.alpha, is_complex_);
    store(buffers_.one, Vector<Real>{} + Real(1));
    store(buffers_.negative_zero, -Vector<Real>{});
    Writer& writer = workspace_.writer;
    route_.start(task);
    while (route_.load_next()) {
      const Run first = route_.start_writing();
      for (int i = 0; i < count_; ++i) buffers_.factors[i].start_block(tiling_, route_.block());
      element_ = 0;
      if (tiling_.output == Output::streamed) {
        char* converted = route_.spare_stage();
        writer.stream_block(Move{}, first, route_.block(), [&](Run run) {
          convert_run({converted, run.x, run.y});
          return Run{run.out, converted, converted};
        });
      } else {
        writer.for_each_run(first, [&](Run run) { convert_run(run); });
      }
      route_.finish_writing();
    }
    if (tiling_.output == Output::streamed) fence_streams();
  }

 private:
  static constexpr Type kRealType = sizeof(Real) == 8 ? Type::f64 : Type::f32;
  // Enough copies of a broadcast element to fill any vector.
  static constexpr i64 kCopies = kVectorBytes / sizeof(float);

  struct Buffers {
    Factors<Real> factors[2];
    alignas(kLineBytes) Real terms[2][2 * kChunk];
    float singles[2 * kChunk];
    char raw[16 * kChunk];
    char one[kVectorBytes];
    char negative_zero[kVectorBytes];
    char single_identity[2][kVectorBytes];
  };
  static_assert(sizeof(Buffers) <= kBufferBytes);

  BX_INLINE bool is_read(int term) const {
    const Scalar& scalar = term == 0 ? args_.alpha : args_.beta;
    return term < args_.terms &&
           (args_.type == Type::bits || scalar.stride != 0 || !read_factor<Real>(scalar).is_zero());
  }

  BX_INLINE bool is_y(int i) const { return i == 1 || starts_with_y_; }
  BX_INLINE const Operand& operand(int i) const { return is_y(i) ? args_.y : args_.x; }
  BX_INLINE bool is_constant(int i) const { return tiling_.is_constant[is_y(i)]; }

  BX_INLINE static int parts(const Element& element) {
    return element.type == Type::c64 || element.type == Type::c128 ? 2 : 1;
  }
  BX_INLINE static Type part_type(const Element& element) {
    return element.type == Type::c64    ? Type::f32
           : element.type == Type::c128 ? Type::f64
                                        : element.type;
  }

  // Whether a float64 computation reaches the type by way of float32.
  BX_INLINE static bool is_small(Type type) {
    return type != Type::f32 && type != Type::f64 && type != Type::i32;
  }

  [[gnu::noinline]] void convert_run(Run run) {
    const i64 length = workspace_.writer.run_bytes() >> __builtin_ctz(args_.size);
    const i64 x_step = is_constant(0) ? 0 : operand(0).element.size;
    const i64 y_step = count_ < 2 || is_constant(1) ? 0 : operand(1).element.size;
    for (i64 at = 0, count = 0; at < length; at += count, element_ += count) {
      count = min(length - at, kChunk);
      for (int i = 0; i < count_; ++i) count = buffers_.factors[i].limit(element_, count);
      for (int i = 0; i < count_; ++i) buffers_.factors[i].seek(element_, count);
      workspace_.writer.aheads.advance(count * args_.size);
      convert_chunk(run.moved(at * args_.size, at * x_step, at * y_step), count);
    }
  }

  BX_INLINE void convert_chunk(Run run, i64 count) {
    const Element& result = args_.out.element;
    const int part_size = result.size / parts(result);
    const i64 reals = count * parts(result);
    if (args_.type == Type::bits && count_ == 1) {
      const Numbers bytes = read(0, run.x, count, false);
      if (bytes.is_constant) {
        swap_bytes(bytes.first, buffers_.raw, parts(result), part_size);
        for (i64 i = 0; i < count; ++i)
          copy_bytes(run.out + i * result.size, buffers_.raw, result.size);
      } else {
        swap_bytes(bytes.first, run.out, reals, part_size);
      }
      return;
    }

    const bool needs_no_narrowing = part_type(result) == kRealType && !is_complex_;
    const Real* sum = is_complex_ ? sum_complex(run, count)
                                  : sum_real(run, count,
                                             needs_no_narrowing ? reinterpret_cast<Real*>(run.out)
                                                                : buffers_.terms[0]);
    if (reinterpret_cast<const char*>(sum) != run.out)
      narrow(part_type(result), sum, run.out, reals);
    if (result.swapped != 0) swap_bytes(run.out, run.out, reals, part_size);
  }

  // A term's elements, as its operand has them or in the host's order of bytes.
  BX_INLINE Numbers read(int i, const char* from, i64 count, bool in_host_order = true) {
    const Element& element = operand(i).element;
    if (is_constant(i)) {
      for (int copy = 0; copy < kCopies; ++copy)
        copy_bytes<16>(buffers_.raw + copy * element.size, from, element.size);
      from = buffers_.raw;
      count = kCopies;
    }
    if (in_host_order && element.swapped != 0) {
      swap_bytes(from, buffers_.raw, count * parts(element), element.size / parts(element));
      from = buffers_.raw;
    }
    return {from, is_constant(i)};
  }

  BX_INLINE Numbers one() const { return {buffers_.one, true}; }
  BX_INLINE Numbers no_addend() const { return {buffers_.negative_zero, true}; }

  BX_INLINE void widen(Type type, Numbers values, Numbers factors, Numbers addends, Real* to,
                       i64 count) {
    if constexpr (sizeof(Real) == 8) {
      if (is_small(type)) {
        auto& [factor, addend] = buffers_.single_identity;
        store(factor, Floats{} + 1);
        store(addend, -Floats{});
        widen_run(type, values, {factor, true}, {addend, true}, buffers_.singles, count);
        values = {reinterpret_cast<const char*>(buffers_.singles), false};
        type = Type::f32;
      }
    }
    widen_run(type, values, factors, addends, to, count);
  }

  BX_INLINE void narrow(Type type, const Real* from, char* to, i64 count) {
    if (sizeof(Real) == 4 || !is_small(type)) return narrow_run(type, from, to, count);
    narrow_run(type, from, reinterpret_cast<char*>(buffers_.singles), count);
    narrow_run(type, buffers_.singles, to, count);
  }

  // Returns where the sum is: in `to`, unless a term is the sum already.
  BX_INLINE const Real* sum_real(Run run, i64 count, Real* to) {
    Numbers addends = no_addend();
    if (count_ == 0) {
      for (i64 i = 0; i < count; ++i) to[i] = 0;
      return to;
    }
    if (count_ == 2) {
      const Factors<Real>& factors = buffers_.factors[1];
      addends = {reinterpret_cast<const char*>(buffers_.terms[1]),
                 is_constant(1) && factors.numbers().is_constant};
      // A shift for each channel is widened only when the channel changes.
      if (!addends.is_constant || factors.varies() || std::exchange(widened_, run.y) != run.y) {
        widen(operand(1).element.type, read(1, run.y, count), factors.numbers(), no_addend(),
              buffers_.terms[1], addends.is_constant ? kCopies : count);
      }
    }
    const Type type = operand(0).element.type;
    const Numbers values = read(0, run.x, count);
    if (count_ == 1 && type == kRealType && !values.is_constant && buffers_.factors[0].is_one()) {
      return reinterpret_cast<const Real*>(values.first);
    }
    widen(type, values, buffers_.factors[0].numbers(), addends, to, count);
    return to;
  }

  BX_INLINE const Real* sum_complex(Run run, i64 count) {
    Real* sum = buffers_.terms[0];
    for (i64 i = 0; count_ == 0 && i < 2 * count; ++i) sum[i] = 0;
    for (int i = 0; i < count_; ++i) scale_complex(i, i == 0 ? run.x : run.y, count);
    for (i64 i = 0; count_ == 2 && i < 2 * count; ++i) sum[i] += buffers_.terms[1][i];
    return sum;
  }

  // As Scale does it, an element at a time. From the back, a real term can spread out in place.
  [[gnu::noinline]] void scale_complex(int i, const char* from, i64 count) {
    const Element& element = operand(i).element;
    const Factors<Real>& factors = buffers_.factors[i];
    const i64 step = is_constant(i) ? 0 : parts(element);
    const bool conjugates = operand(i).conjugate != 0;
    Real* term = buffers_.terms[i];
    const char* values = read(i, from, count).first;
    const i64 reals = step == 0 ? parts(element) : count * step;
    // A move keeps even a signalling NaN.
    if (part_type(element) == kRealType) {
      copy_bytes(reinterpret_cast<char*>(term), values, reals * sizeof(Real));
    } else {
      widen(part_type(element), {values, false}, one(), no_addend(), term, reals);
    }
    for (i64 k = count - 1; k >= 0 && (step != 2 || conjugates); --k) {
      const Real im = parts(element) == 2 ? term[k * step + 1] : 0;
      term[2 * k] = term[k * step];
      term[2 * k + 1] = conjugates ? -im : im;
    }
    if (factors.is_one()) return;
    // In one loop, GCC 12 would fuse a product with the alternating sum, whatever it was told.
    Real* crossed = reinterpret_cast<Real*>(buffers_.raw);
    for (i64 k = 0; k < count; ++k) {
      const Factor<Real> factor = factors[k];
      crossed[2 * k] = factor.is_real() ? -Real(0) : term[2 * k + 1] * -factor.imag;
      crossed[2 * k + 1] = factor.is_real() ? -Real(0) : term[2 * k] * factor.imag;
      term[2 * k] *= factor.real;
      term[2 * k + 1] *= factor.real;
    }
    for (i64 k = 0; k < 2 * count; ++k) term[k] += crossed[k];
  }

  const KernelArgs& args_;
  const Tiling& tiling_;
  Workspace<Cell>& workspace_;
  Buffers& buffers_;
  bool is_complex_;
  bool starts_with_y_;
  int count_;
  Route<Cell> route_;
  const char* widened_ = nullptr;  // the constant that terms[1] holds
  i64 element_ = 0;                // of the block, in a stage's order
};

}  // namespace bx::BX_TARGET
