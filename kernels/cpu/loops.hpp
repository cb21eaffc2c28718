// The loops that compute. Each makes one pass over some runs of real numbers:
//
//     to = narrow(widen(x) * a + y * b)
//
// Most have the compute type on one side, so each dtype adds a loop in and a loop out. Each product
// is rounded, then the sum: the build forbids contraction. Along a run x varies, and at most one
// other input, which leaves a loop registers enough; the evaluator composes the rest.
#pragma once

#include "cpu/conversions.hpp"
#include "cpu/lines.hpp"
#include "cpu/shuffles.hpp"

namespace bx::BX_TARGET {

// The input that varies along a run, besides x.
enum class Second : int { none, a, y };

template <class Real, int Parts = 1>
BX_INLINE Vector<Real> constant_of(const Numbers* input, i64 run) {
  return bit_cast<Vector<Real>>(repeated(input->of_run(run), Parts * sizeof(Real)));
}

template <Type From, Type To, class Real, Second Varies = Second::none>
[[gnu::noinline]] void real_loop(const Inputs& in, const Lines& lines) {
  using Reals = Vector<Real>;
  write_lines<size_of(To)>(lines, [&](i64 run) BX_INLINED {
    const char* const x = in.x->of_run(run);
    const char* const second = (Varies == Second::a ? in.a : in.y)->of_run(run);
    const Reals a = constant_of<Real>(in.a, run);
    const Reals b = constant_of<Real>(in.b, run);
    const Reals addend = Varies == Second::y ? Reals{} : constant_of<Real>(in.y, run) * b;
    return [=](i64 first) BX_INLINED {
      return narrow<To, Real>([&](int vector) BX_INLINED {
        const i64 i = first + vector * kLengthOf<Reals>;
        const Reals values = widen<From, Real>(x + i * size_of(From));
        if constexpr (Varies == Second::y) {
          return values * a + widen<From, Real>(second + i * size_of(From)) * b;
        } else {
          return values * (Varies == Second::a ? load<Reals>(second + i * sizeof(Real)) : a) +
                 addend;
        }
      });
    };
  });
}

// Complex factors times complex numbers, both as (re, im) pairs:
//
//     (a + bi)(re + im i) = (re, im) * (a, a) + (im, re) * (-b, b)
//
// Conjugation negates the coefficients of im. A real factor has no second product, so an infinite
// part does not turn its neighbour into NaN.
template <class Real>
class ComplexFactors {
 public:
  using Reals = Vector<Real>;

  BX_INLINE ComplexFactors(Reals factors, bool conjugates) {
    const Reals reals = shuffle(factors, factors, [](int i) { return i & ~1; });
    const Reals imags = shuffle(factors, factors, [](int i) { return i | 1; });
    const auto alternate = [](int i) { return i + i % 2 * kLengthOf<Reals>; };
    direct_ = conjugates ? shuffle(reals, -reals, alternate) : reals;
    crossed_ = conjugates ? imags : shuffle(-imags, imags, alternate);
  }

  BX_INLINE Reals operator*(Reals values) const {
    const Reals direct = values * direct_;
    const Reals exchanged = shuffle(values, values, [](int i) { return i ^ 1; });
    return crossed_ == 0 ? direct : direct + exchanged * crossed_;
  }

 private:
  Reals direct_;
  Reals crossed_;
};

// Here the terms and the result are in the compute type too.
template <class Real, Second Varies>
[[gnu::noinline]] void complex_loop(const Inputs& in, const Lines& lines) {
  const bool conjugates_x = in.x->conjugates;
  using Reals = Vector<Real>;
  using Factors = ComplexFactors<Real>;
  write_lines<sizeof(Real)>(lines, [&](i64 run) BX_INLINED {
    const char* const x = in.x->of_run(run);
    const char* const second = (Varies == Second::a ? in.a : in.y)->of_run(run);
    const Factors a(constant_of<Real, 2>(in.a, run), conjugates_x);
    const Factors b(constant_of<Real, 2>(in.b, run), in.y->conjugates);
    const Reals addend = b * constant_of<Real, 2>(in.y, run);
    return [=](i64 i) BX_INLINED {
      const auto at = [&](const char* input) { return load<Reals>(input + i * sizeof(Real)); };
      if constexpr (Varies == Second::y) {
        return a * at(x) + b * at(second);
      } else {
        return (Varies == Second::a ? Factors(at(second), conjugates_x) : a) * at(x) + addend;
      }
    };
  });
}

// `map(x)` is a vector of results, each `Growth` times as wide as x's elements.
template <int Growth = 1>
BX_INLINE void map_loop(const Inputs& in, const Lines& lines, auto map) {
  write_lines<Growth>(lines, [&](i64 run) BX_INLINED {
    return [=, x = in.x->of_run(run)](i64 i) BX_INLINED { return map(x + i); };
  });
}

// Real numbers become complex.
template <class Real>
[[gnu::noinline]] void pair_loop(const Inputs& in, const Lines& lines) {
  map_loop<2>(in, lines, [](const char* x) {
    using Half = Vector<u32, kVectorBytes / 2>;
    constexpr int kWords = sizeof(Real) / 4;
    return shuffle<2>(load<Half>(x), Half{}, [](int i) {
      return i / kWords % 2 == 0 ? i / (2 * kWords) * kWords + i % kWords : kLengthOf<Half>;
    });
  });
}

// 64-bit integers become float64 on their way to a narrower type.
template <Type From>
[[gnu::noinline]] void widen_to_odd_loop(const Inputs& in, const Lines& lines) {
  map_loop(in, lines, [](const char* x) {
    return widen_long<From, Vector<double>>(round_long_to_odd<From>(load<Vector<u64>>(x)));
  });
}

template <Type To>
[[gnu::noinline]] void saturate_long_loop(const Inputs& in, const Lines& lines) {
  map_loop(in, lines, [](const char* x) { return saturate_long<To>(load<Vector<u64>>(x)); });
}

// The other loops alter no bit by arithmetic.
[[gnu::noinline]] inline void move_loop(const Inputs& in, const Lines& lines) {
  map_loop(in, lines, [](const char* x) { return load<Words>(x); });
}

[[gnu::noinline]] inline void conjugate_loop(const Inputs& in, const Lines& lines) {
  const u64 signs[] = {in.x->step == 8 ? 1ULL << 63 : 0, 1ULL << 63};
  const Words flipped = repeated(reinterpret_cast<const char*>(signs), sizeof signs);
  map_loop(in, lines, [=](const char* x) { return load<Words>(x) ^ flipped; });
}

// Reverses the bytes of each part.
[[gnu::noinline]] inline void swap_loop(const Inputs& in, const Lines& lines) {
  const u32 last = u32(in.x->step >> (in.x->parts - 1)) - 1;
  const Lane order = Lane{0x03020100, 0x07060504, 0x0b0a0908, 0x0f0e0d0c} ^ 0x01010101U * last;
  map_loop(in, lines, [=](const char* x) {
    return pick_bytes(load<Vector<u32, kLanes<1> * kLaneBytes>>(x), order);
  });
}

[[gnu::noinline]] inline void zero_loop(const Inputs& /*in*/, const Lines& lines) {
  write_lines<1>(lines, [](i64 /*run*/) { return [](i64 /*at*/) { return Words{}; }; });
}

}  // namespace bx::BX_TARGET
