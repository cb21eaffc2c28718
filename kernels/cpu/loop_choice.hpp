// Names a loop of loops.hpp by a value, and runs it on runs of any length.
#pragma once

#include "cpu/loops.hpp"

namespace bx::BX_TARGET {

// A SYCL device compiles a kernel as the program runs, so one that converts nothing has fewer
// loops.
enum class Types : int { floats, all, quantized };

BX_INLINE constexpr bool is_half(Type type) { return type == Type::f16 || type == Type::bf16; }

BX_INLINE constexpr bool is_quantized(Type type) {
  return type == Type::e4m3 || type == Type::e5m2 || type == Type::i8;
}

struct Loop {
  enum class Kind : int { bits, real, single, complex };  // `single` computes in float32

  Kind kind;
  int size;  // of each number of the result
  Type from;
  Type to;
  Second varies;
  int element_size;  // see bits_loop
  int word;
  bool conjugates_x;
  bool conjugates_y;

  BX_INLINE static Loop real(Type from, Type to, Kind kind = Kind::real) {
    return {kind, size_of(to), from, to, Second::none, 0, 0, false, false};
  }
  BX_INLINE static Loop bits(int element_size, int word) {
    return {Kind::bits, 1, {}, {}, Second::none, element_size, word, false, false};
  }

  // Whether there is such a real loop, where `own` is the compute type. A loop with a second input
  // that varies is for the commonest work only: sums of one type, and scales of weights. float8
  // weights and uint8 images reach bfloat16 in one loop, which saves a pass through a buffer.
  BX_INLINE static constexpr bool exists(Type from, Type to, Second varies, Type own) {
    if (own == Type::f64 && min(size_of(from), size_of(to)) < 4) return false;
    if (from == to) return from == own || (is_half(from) && varies != Second::a);
    if (varies == Second::y) return false;
    if (to == Type::bf16 && from == Type::e4m3) return true;
    if (varies == Second::a)
      return (from == own && is_half(to)) || (to == own && is_quantized(from));
    return from == own || to == own || (to == Type::bf16 && from == Type::u8);
  }
};

template <class Real, Types Kinds>
class LoopRunner {
 public:
  // A stored run's last line overlaps the one before. That will not do for a run that is shorter
  // than a line, or computed in place.
  BX_INLINE void run(const Loop& loop, const Inputs& in, const Destination& to, i64 count) {
    const i64 bytes = count * loop.size;
    const bool is_in_place = to.first == in.x.first || to.first == in.y.first;
    assert(!is_in_place || to.head_mask == 0);
    if (to.streams || bytes % kLineBytes == 0 || (bytes > kLineBytes && !is_in_place)) [[likely]] {
      return run_lines(loop, in, to, count);
    }
    run_with_remainders(loop, in, to, count);
  }

 private:
  // Each remainder is copied to where a line's worth can be read and written.
  [[gnu::noinline]] void run_with_remainders(const Loop& loop, const Inputs& in,
                                             const Destination& to, i64 count) {
    const i64 line = kLineBytes >> __builtin_ctz(loop.size);
    const i64 whole = count & -line;
    if (whole > 0) run_lines(loop, in, to, whole);
    for (i64 run = 0; run < to.runs; ++run) {
      const auto copied = [&](const Numbers& input, char* copy) -> Numbers {
        if (input.step == 0) return {input.of_run(run)};
        copy_remainder(copy, input.of_run(run) + whole * input.step, (count - whole) * input.step);
        return {copy, input.step};
      };
      run_lines(loop,
                {copied(in.x, remainders_[0]), copied(in.a, remainders_[1]),
                 copied(in.y, remainders_[2]), copied(in.b, remainders_[3])},
                {remainders_[4]}, line);
      copy_remainder(to.first + run * to.pitch + whole * loop.size, remainders_[4],
                     (count - whole) * loop.size);
    }
  }

  [[gnu::noinline]] static void copy_remainder(char* to, const char* from, i64 bytes) {
    copy_bytes(to, from, bytes);
  }

  [[gnu::noinline]] static void run_lines(const Loop& loop, const Inputs& in,
                                          const Destination& out, i64 count) {
    if constexpr (Kinds == Types::quantized) {
      if (loop.from == Type::f16) return quantizing_loop<Type::f16>(loop.to, in, out, count);
      if (loop.from == Type::bf16) return quantizing_loop<Type::bf16>(loop.to, in, out, count);
      quantizing_loop<Type::f32>(loop.to, in, out, count);
    } else {
      if (loop.kind == Loop::Kind::bits)
        return bits_loop(in, out, count, loop.element_size, loop.word);
      if (loop.varies == Second::a) return arithmetic_loop<Second::a>(loop, in, out, count);
      if (loop.varies == Second::y) return arithmetic_loop<Second::y>(loop, in, out, count);
      arithmetic_loop<Second::none>(loop, in, out, count);
    }
  }

  template <Type From>
  BX_INLINE static void quantizing_loop(Type to, const Inputs& in, const Destination& out,
                                        i64 count) {
    if (to == Type::e4m3) return divide_loop<From, Type::e4m3>(in, out, count);
    if (to == Type::e5m2) return divide_loop<From, Type::e5m2>(in, out, count);
    divide_loop<From, Type::i8>(in, out, count);
  }

  template <Second Varies>
  BX_INLINE static void arithmetic_loop(const Loop& loop, const Inputs& in, const Destination& out,
                                        i64 count) {
    if (loop.kind == Loop::Kind::complex) {
      return complex_loop<Real, Varies>(in, out, count, loop.conjugates_x, loop.conjugates_y);
    }
    const auto offer = [&]<Type From, Type To, class Compute>() BX_INLINED {
      constexpr Type kOwn = sizeof(Compute) == 8 ? Type::f64 : Type::f32;
      constexpr bool kIsWanted =
          Kinds == Types::all || (To == kOwn && (From == To || is_half(From)));
      // Float64 uses float32's loops only to convert.
      constexpr bool kIsUsed =
          sizeof(Compute) == sizeof(Real) ||
          (Kinds == Types::all && Varies == Second::none && (From == kOwn) != (To == kOwn));
      if constexpr (kIsWanted && kIsUsed && To < Type::boolean &&
                    Loop::exists(From, To, Varies, kOwn)) {
        if (loop.from == From && loop.to == To)
          real_loop<From, To, Compute, Varies>(in, out, count);
      }
    };
    const auto offer_all = [&]<class Compute, Type Own, Type... Others>() BX_INLINED {
      offer.template operator()<Own, Own, Compute>();
      if (loop.from != Own) (offer.template operator()<Others, Own, Compute>(), ...);
      if (loop.to != Own) (offer.template operator()<Own, Others, Compute>(), ...);
      if (loop.to != Own) (offer.template operator()<Others, Others, Compute>(), ...);
    };
    if constexpr (sizeof(Real) == 8) {
      if (loop.kind == Loop::Kind::real) {
        offer.template operator()<Type::f64, kRoundedToOdd, Real>();
        return offer_all.template operator()<Real, Type::f64, Type::f32, Type::i32, Type::u32>();
      }
    }
    offer.template operator()<Type::e4m3, Type::bf16, float>();
    offer.template operator()<Type::u8, Type::bf16, float>();
    offer_all
        .template operator()<float, Type::f32, Type::f16, Type::bf16, Type::e4m3, Type::e5m2,
                             Type::u8, Type::i8, Type::u16, Type::i16, Type::boolean, Type::e8m0>();
  }

  char remainders_[5][kLineBytes * sizeof(double)];
};

}  // namespace bx::BX_TARGET
