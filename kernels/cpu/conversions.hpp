// Widens runs of any element to the compute type, and narrows them to any other. There is a
// function for each source and one for each result, so pairs never multiply. Widening is exact, and
// narrowing rounds once, to nearest even.
#pragma once

#include <concepts>

#include "cpu/arithmetic.hpp"
#include "cpu/shuffles.hpp"

namespace bx::BX_TARGET {

// Numbers side by side, or a vector's worth of one that stands for them all.
struct Numbers {
  const char* first;
  bool is_constant;
};

// to[i] = function(from[i]), a vector at a time, touching no byte beyond either run.
template <class Real, class From, class To>
BX_INLINE void map_run(Numbers from, char* to, i64 count, auto function) {
  constexpr int kLength = kVectorBytes / sizeof(Real);
  using In = Vector<From, kLength * sizeof(From)>;
  using Out = Vector<To, kLength * sizeof(To)>;
  const char* source = from.first;
  const i64 step = from.is_constant ? 0 : sizeof(In);
#pragma GCC unroll 2
  for (; count >= kLength; count -= kLength, source += step, to += sizeof(Out)) {
    store(to, Out{function(load<In>(source))});
  }
  if (count == 0) return;
  char last[2 * kVectorBytes]{};
  copy_bytes(last, source, count * sizeof(From));
  store(last, Out{function(load<In>(last))});
  copy_bytes(to, last, count * sizeof(To));
}

// Reverses the bytes of each real number, which has `size` of them.
[[gnu::noinline]] inline void swap_bytes(const char* from, char* to, i64 count, int size) {
  const i64 bytes = count * size;
  i64 at = 0;
  if constexpr (kPicksBytes) {
    using Lanes = Vector<u32, kLanes<1> * kLaneBytes>;
    const Lane mask =
        Lane{0x03020100, 0x07060504, 0x0b0a0908, 0x0f0e0d0c} ^ 0x01010101U * (size - 1);
    for (; at + i64(sizeof(Lanes)) <= bytes; at += sizeof(Lanes))
      store(to + at, pick_bytes(load<Lanes>(from + at), mask));
  }
  for (; at < bytes; at += size) {
    for (int low = 0, high = size - 1; low <= high; ++low, --high) {
      const char byte = from[at + low];
      to[at + low] = from[at + high];
      to[at + high] = byte;
    }
  }
}

// to = widen(values) * factors + addends. A factor of 1 and an addend of -0 change nothing.
template <class Real, class From>
[[gnu::noinline]] void widen_with(Numbers values, Numbers factors, Numbers addends, char* to,
                                  i64 count, auto widen) {
  using Reals = Vector<Real>;
  if (factors.is_constant && addends.is_constant) {
    const auto factor = load<Reals>(factors.first);
    const auto addend = load<Reals>(addends.first);
    return map_run<Real, From, Real>(values, to, count,
                                     [=](auto in) { return widen(in) * factor + addend; });
  }
  const auto take = [](Numbers& numbers) {
    return load<Reals>(
        std::exchange(numbers.first, numbers.first + (numbers.is_constant ? 0 : kVectorBytes)));
  };
  map_run<Real, From, Real>(values, to, count,
                            [&](auto in) { return widen(in) * take(factors) + take(addends); });
}

BX_INLINE Floats widen_e4m3(Words bits) {
  const Words magnitude = bits & 0x7fU;
  const Words half = (magnitude == 0x7fU ? Words{} + 0x7e00U : magnitude << 7) | (bits & 0x80U)
                                                                                     << 8;
  return widen<Type::f16>(low_halves(half)) * 256.0F;
}

// From any type that float32 holds exactly.
inline void widen_run(Type type, Numbers values, Numbers factors, Numbers addends, float* to,
                      i64 count) {
  const auto with = [&]<class From>(From /*type*/, auto widen) {
    widen_with<float, From>(values, factors, addends, reinterpret_cast<char*>(to), count, widen);
  };
  const auto integer = [](auto in) {
    return __builtin_convertvector(bit_cast<Vector<int>>(extend(in)), Floats);
  };
  switch (type) {
    case Type::f16:
      return with(u16{}, [](Halves in) { return widen<Type::f16>(in); });
    case Type::bf16:
      return with(u16{}, [](Halves in) { return widen<Type::bf16>(in); });
    case Type::e4m3:
      return with(u8{}, [](auto in) { return widen_e4m3(extend(in)); });
    case Type::e5m2:
      return with(u8{}, [](auto in) { return widen<Type::f16>(low_halves(extend(in) << 8)); });
    case Type::u8:
      return with(u8{}, integer);
    case Type::i8:
      return with(static_cast<signed char>(0), integer);
    case Type::u16:
      return with(u16{}, integer);
    case Type::i16:
      return with(short{}, integer);
    case Type::boolean:
      return with(u8{}, [](auto in) { return extend(in) != 0 ? Floats{} + 1 : Floats{}; });
    default:
      return with(float{}, [](Floats in) { return in; });
  }
}

// From float32, float64 or int32.
template <std::same_as<double> Real>
void widen_run(Type type, Numbers values, Numbers factors, Numbers addends, Real* to, i64 count) {
  const auto with = [&]<class From>(From /*type*/) {
    widen_with<Real, From>(values, factors, addends, reinterpret_cast<char*>(to), count,
                           [](auto in) { return __builtin_convertvector(in, Vector<Real>); });
  };
  type == Type::f32 ? with(float{}) : type == Type::i32 ? with(int{}) : with(Real{});
}

// Saturates, infinities too.
template <int Fraction, int Bias, int Largest>
BX_INLINE Words narrow_to_float8(Floats values) {
  constexpr int kDropped = 23 - Fraction;
  const Words bits = bit_cast<Words>(values);
  const Words largest = bit_cast<Words>(Floats{} + float(Largest));
  const Words magnitude = (bits & 0x7fffffffU) < largest ? bits & 0x7fffffffU : largest;
  // Adding this leaves the last place at the least subnormal, so the hardware rounds.
  const Words pivot = Words{} + ((128U + kDropped - Bias) << 23);
  const Words subnormal =
      bit_cast<Words>(bit_cast<Floats>(magnitude) + bit_cast<Floats>(pivot)) - pivot;
  const Words to_even = (1U << (kDropped - 1)) - 1 + (magnitude >> kDropped & 1U);
  const Words normal = (magnitude - ((127U - Bias) << 23) + to_even) >> kDropped;
  const Words finite = magnitude < ((128U - Bias) << 23) ? subnormal : normal;
  return (values == values ? finite : Words{} + 0x7fU) | (bits >> 24 & 0x80U);
}

// Saturates, and NaN gives 0. The integer is in the low bits of what is returned.
template <class Reals, class Real>
BX_INLINE Reals round_to_integer(Reals values, Real least, Real most) {
  values = values == values ? values : Reals{};
  values = values < least ? Reals{} + least : values;
  values = values > most ? Reals{} + most : values;
  return values + Real(sizeof(Real) == 4 ? 0x1.8p23F : 0x1.8p52F);
}

// To any type that float32 holds exactly.
[[gnu::noinline]] inline void narrow_run(Type type, const float* from, char* to, i64 count) {
  using Bytes = Vector<u8, kVectorBytes / 4>;
  const Numbers values{reinterpret_cast<const char*>(from), false};
  const auto to_halves = [&](auto narrow) {
    map_run<float, float, u16>(values, to, count, narrow);
  };
  const auto to_bytes = [&](auto narrow) {
    map_run<float, float, u8>(values, to, count, [=](Floats in) {
      return __builtin_convertvector(low_halves(narrow(in)), Bytes);
    });
  };
  const float range = type == Type::u8 || type == Type::i8 ? 256 : 65536;
  const float least = type == Type::i8 || type == Type::i16 ? -range / 2 : 0;
  const auto integer = [=](Floats in) {
    return bit_cast<Words>(round_to_integer(in, least, least + range - 1));
  };
  switch (type) {
    case Type::f16:
      return to_halves([](Floats in) { return narrow<Type::f16>(in); });
    case Type::bf16:
      return to_halves([](Floats in) { return narrow<Type::bf16>(in); });
    case Type::e4m3:
      return to_bytes([](Floats in) { return narrow_to_float8<3, 7, 448>(in); });
    case Type::e5m2:
      return to_bytes([](Floats in) { return narrow_to_float8<2, 15, 57344>(in); });
    case Type::u8:
    case Type::i8:
      return to_bytes(integer);
    case Type::u16:
    case Type::i16:
      return to_halves([=](Floats in) { return low_halves(integer(in)); });
    default:
      return copy_bytes(to, values.first, count * i64(sizeof(float)));
  }
}

// To float32, float64 or int32. For any other type it gives a float32 that is rounded to odd: its
// last bit tells whether anything was lost, so that narrowing it again is like rounding once.
template <std::same_as<double> Real>
[[gnu::noinline]] void narrow_run(Type type, const Real* from, char* to, i64 count) {
  using Reals = Vector<Real>;
  using Singles = Vector<float, kVectorBytes / 2>;
  using Bits = Vector<int, kVectorBytes / 2>;
  const Numbers values{reinterpret_cast<const char*>(from), false};
  if (type == Type::f64) return copy_bytes(to, values.first, count * sizeof(Real));
  const auto with = [&](auto narrow) { map_run<Real, Real, int>(values, to, count, narrow); };
  if (type == Type::f32)
    return with([](Reals in) { return bit_cast<Bits>(__builtin_convertvector(in, Singles)); });
  if (type == Type::i32) {
    return with([](Reals in) {
      return __builtin_convertvector(
          bit_cast<Vector<i64>>(round_to_integer(in, Real(-0x1p31), Real(0x1p31 - 1))), Bits);
    });
  }
  with([](Reals in) {
    const auto nearest = __builtin_convertvector(in, Singles);
    const auto back = __builtin_convertvector(nearest, Reals);
    const auto went_away = __builtin_convertvector(in < 0 ? back < in : back > in, Bits);
    const auto is_inexact = __builtin_convertvector(back != in, Bits);
    return (bit_cast<Bits>(nearest) + went_away) | (is_inexact & 1);
  });
}

}  // namespace bx::BX_TARGET
