// The loops that compute. Each makes one pass over some runs of real numbers:
//
//     to = narrow(widen(x) * a + y * b)
//
// One side of a loop is the compute type, so each dtype adds a loop in and a loop out. Each product
// is rounded, then the sum: the build forbids contraction. Along a run x varies, and at most one
// other input, which leaves a loop registers enough; the evaluator composes the rest.
#pragma once

#include "cpu/conversions.hpp"
#include "cpu/lines.hpp"
#include "cpu/shuffles.hpp"

namespace bx::BX_TARGET {

// An input of a loop.
struct Numbers {
  const char* first;
  i64 step = 0;   // bytes from one to the next; 0 if one element stands for a whole run
  i64 pitch = 0;  // from one run to the next

  BX_INLINE const char* of_run(i64 run) const { return first + run * pitch; }
};

// Without a second term, y is -0 and b is 1, which change no sum.
struct Inputs {
  Numbers x;
  Numbers a;  // in the compute type, as b is
  Numbers y;  // in x's type if it varies, and else in the compute type
  Numbers b;
};

// The input that varies along a run, besides x.
enum class Second : int { none, a, y };

template <class Real, int Parts = 1>
BX_INLINE Vector<Real> constant_of(const Numbers& input, i64 run) {
  return bit_cast<Vector<Real>>(repeated(input.of_run(run), Parts * sizeof(Real)));
}

template <Type From, Type To, class Real, Second Varies = Second::none>
[[gnu::noinline]] void real_loop(const Inputs& in, const Destination& to, i64 count) {
  using Reals = Vector<Real>;
  constexpr int kLength = kVectorBytes / sizeof(Real);
  write_lines<size_of(To)>(to, count, [&](i64 run) BX_INLINED {
    const char* const x = in.x.of_run(run);
    const char* const second = (Varies == Second::a ? in.a : in.y).of_run(run);
    const Reals a = constant_of<Real>(in.a, run);
    const Reals b = constant_of<Real>(in.b, run);
    const Reals addend = Varies == Second::y ? b : constant_of<Real>(in.y, run) * b;
    return [=](i64 first) BX_INLINED {
      return narrow<To, Real>([&](int vector) BX_INLINED {
        const i64 i = first + vector * kLength;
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

// to = narrow(widen(x) / a)
template <Type From, Type To>
[[gnu::noinline]] void divide_loop(const Inputs& in, const Destination& to, i64 count) {
  Floats copies;
  const i64 mask = -i64(in.a.step != 0);
  write_lines<1>(to, count, [&](i64 run) BX_INLINED {
    const char* const x = in.x.of_run(run);
    const char* a = in.a.of_run(run);
    if (mask == 0) a = reinterpret_cast<const char*>(&(copies = constant_of<float>(in.a, run)));
    return [=](i64 first) BX_INLINED {
      return narrow<To, float>([&](int vector) BX_INLINED {
        const i64 i = first + vector * i64(kVectorBytes / sizeof(float));
        return widen<From, float>(x + i * size_of(From)) /
               load<Floats>(a + (i & mask) * sizeof(float));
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
    const Reals reals = shuffled<~1, 0>(factors);
    const Reals imags = shuffled<~1, 1>(factors);
    direct_ = conjugates ? alternate(reals, -reals) : reals;
    crossed_ = conjugates ? imags : alternate(-imags, imags);
  }

  BX_INLINE Reals operator*(Reals values) const {
    const Reals direct = values * direct_;
    return crossed_ == 0 ? direct : direct + shuffled<~0, 1>(values) * crossed_;
  }

 private:
  template <int Kept, int Flipped>
  BX_INLINE static Reals shuffled(Reals values) {
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return BX_SHUFFLE(values, values, ((I & Kept) ^ Flipped)...);
    }(IndicesOf<Reals>{});
  }

  BX_INLINE static Reals alternate(Reals even, Reals odd) {
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return BX_SHUFFLE(even, odd, (I + I % 2 * int(sizeof...(I)))...);
    }(IndicesOf<Reals>{});
  }

  Reals direct_;
  Reals crossed_;
};

// Here the terms and the result are in the compute type too.
template <class Real, Second Varies>
[[gnu::noinline]] void complex_loop(const Inputs& in, const Destination& to, i64 count,
                                    bool conjugates_x, bool conjugates_y) {
  using Reals = Vector<Real>;
  using Factors = ComplexFactors<Real>;
  write_lines<sizeof(Real)>(to, count, [&](i64 run) BX_INLINED {
    const char* const x = in.x.of_run(run);
    const char* const second = (Varies == Second::a ? in.a : in.y).of_run(run);
    const Factors a(constant_of<Real, 2>(in.a, run), conjugates_x);
    const Factors b(constant_of<Real, 2>(in.b, run), conjugates_y);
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

// The last two loops take bytes for numbers.
[[gnu::noinline]] inline void move_loop(const Numbers& x, const Destination& to, i64 count) {
  write_lines<1>(to, count, [&](i64 run) BX_INLINED {
    return [from = x.of_run(run)](i64 i) BX_INLINED { return load<Words>(from + i); };
  });
}

// Reverses each `word` of x's elements, and then flips the bits that are set in `a`. Here x may be
// a constant.
[[gnu::noinline]] inline void bits_loop(const Inputs& in, const Destination& to, i64 count,
                                        int size, int word) {
  const auto write = [&](auto rearranged) BX_INLINED {
    Words copies;
    const i64 mask = -i64(in.x.step != 0);
    write_lines<1>(to, count, [&](i64 run) BX_INLINED {
      const char* x = in.x.of_run(run);
      if (mask == 0) x = reinterpret_cast<const char*>(&(copies = repeated(x, size)));
      return [=](i64 i) BX_INLINED { return rearranged(x + (i & mask)); };
    });
  };
  const Words flipped = repeated(in.a.first, size);
  if (word == 1) return write([=](const char* x) BX_INLINED { return load<Words>(x) ^ flipped; });
  using Lanes = Vector<u32, kLanes<1> * kLaneBytes>;
  const auto lanes = load<Lanes>(reinterpret_cast<const char*>(&flipped));
  const Lane order =
      Lane{0x03020100, 0x07060504, 0x0b0a0908, 0x0f0e0d0c} ^ 0x01010101U * (word - 1);
  write([=](const char* x) BX_INLINED { return pick_bytes(load<Lanes>(x), order) ^ lanes; });
}

}  // namespace bx::BX_TARGET
