// The loops that compute. Each makes one pass over a stretch of numbers:
//
//     to = narrow(widen(x) * a + y * b)
//
// One side of a loop is the compute type, so each dtype adds a loop in and a loop out. Each product
// is rounded, then the sum: the build forbids contraction.
#pragma once

#include "cpu/conversions.hpp"
#include "cpu/shuffles.hpp"

namespace bx::BX_TARGET {

// Numbers side by side, or if `step` is 0, a vector's worth that stands for them all.
struct Numbers {
  const char* first;
  i64 step;  // bytes from one to the next

  BX_INLINE const char* at(i64 index) const { return first + index * step; }
};

// All but x are in the compute type. Without a second term, y is -0 and b is 1, which change no
// sum.
struct Stretch {
  Numbers x;
  Numbers a;
  Numbers y;
  Numbers b;
  char* to;
  i64 count;  // of real numbers: at least one group
  bool streams = false;
};

// Stores group(i) for every group of the stretch. The last one overlaps the one before.
template <int Size>
BX_INLINE void for_each_group(const Stretch& stretch, auto group) {
  constexpr int kLength = sizeof(decltype(group(0))) / Size;
  assert(stretch.count >= kLength);
  char* const to = stretch.to;
  const i64 last = stretch.count - kLength;
  const bool streams = stretch.streams;
  for (i64 i = 0;; i = min(i + kLength, last)) {
    const auto results = group(i);
    streams ? stream(to + i * Size, results) : store(to + i * Size, results);
    if (i == last) return;
  }
}

template <Type From, Type To, class Real>
[[gnu::noinline]] void real_loop(const Stretch& stretch) {
  using Reals = Vector<Real>;
  constexpr int kLength = kVectorBytes / sizeof(Real);
  const auto [x, a, y, b, to, count, streams] = stretch;
  const auto run = [&](auto sum) __attribute__((always_inline)) {
    for_each_group<To == kRoundedToOdd ? 4 : size_of(To)>(
        stretch, [&](i64 first) __attribute__((always_inline)) {
          return narrow<To, Real>(
              [&](int i) __attribute__((always_inline)) { return sum(first + i * kLength); });
        });
  };
  if (x.step != 0 && (a.step | y.step | b.step) == 0) {
    const Reals factor = load<Reals>(a.first);
    const Reals addend = load<Reals>(y.first) * load<Reals>(b.first);
    run([=, x = x.first](i64 i) __attribute__((always_inline)) {
      return widen<From, Real>(x + i * size_of(From)) * factor + addend;
    });
  } else {
    run([x = x, a = a, y = y, b = b](i64 i) __attribute__((always_inline)) {
      return widen<From, Real>(x.at(i)) * load<Reals>(a.at(i)) +
             load<Reals>(y.at(i)) * load<Reals>(b.at(i));
    });
  }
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
      return __builtin_shufflevector(values, values, ((I & Kept) ^ Flipped)...);
    }(IndicesOf<Reals>{});
  }

  BX_INLINE static Reals alternate(Reals even, Reals odd) {
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return __builtin_shufflevector(even, odd, (I + I % 2 * int(sizeof...(I)))...);
    }(IndicesOf<Reals>{});
  }

  Reals direct_;
  Reals crossed_;
};

// Here x and the result are in the compute type too.
template <class Real>
[[gnu::noinline]] void complex_loop(const Stretch& stretch, bool conjugates_x, bool conjugates_y) {
  using Reals = Vector<Real>;
  const Numbers x = stretch.x, a = stretch.a, y = stretch.y, b = stretch.b;
  const auto factors = [](Numbers of, i64 i, bool conjugates) {
    return ComplexFactors<Real>(load<Reals>(of.at(i)), conjugates);
  };
  if ((a.step | b.step) != 0) {
    return for_each_group<sizeof(Real)>(stretch, [&](i64 i) {
      return factors(a, i, conjugates_x) * load<Reals>(x.at(i)) +
             factors(b, i, conjugates_y) * load<Reals>(y.at(i));
    });
  }
  const ComplexFactors<Real> alpha = factors(a, 0, conjugates_x);
  const ComplexFactors<Real> beta = factors(b, 0, conjugates_y);
  if (y.step == 0) {
    const Reals addend = beta * load<Reals>(y.first);
    return for_each_group<sizeof(Real)>(
        stretch, [&](i64 i) { return alpha * load<Reals>(x.at(i)) + addend; });
  }
  for_each_group<sizeof(Real)>(
      stretch, [&](i64 i) { return alpha * load<Reals>(x.at(i)) + beta * load<Reals>(y.at(i)); });
}

// Moves x's bytes, which are the stretch's numbers here. It reverses each `word` of them, and then
// flips the bits that are set in `a`.
[[gnu::noinline]] inline void bits_loop(const Stretch& stretch, int word) {
  const Numbers x = stretch.x;
  if (word == 1) {
    const auto flipped = load<Words>(stretch.a.first);
    return for_each_group<1>(stretch, [&](i64 i) { return load<Words>(x.at(i)) ^ flipped; });
  }
  using Lanes = Vector<u32, kLanes<1> * kLaneBytes>;
  const auto flipped = load<Lanes>(stretch.a.first);
  const Lane order =
      Lane{0x03020100, 0x07060504, 0x0b0a0908, 0x0f0e0d0c} ^ 0x01010101U * (word - 1);
  for_each_group<1>(stretch,
                    [&](i64 i) { return pick_bytes(load<Lanes>(x.at(i)), order) ^ flipped; });
}

}  // namespace bx::BX_TARGET
