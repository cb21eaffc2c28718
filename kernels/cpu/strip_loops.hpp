// The loops over a strip of `quantize` or `dequantize`. Between them a value has a byte of its own.
#pragma once

#include "cpu/conversions.hpp"
#include "cpu/runs.hpp"

namespace bx::BX_TARGET {

constexpr int kFloats = kLengthOf<Floats>;

// The factors of a strip's rows. That of column i is at i >> shift, and serves a whole vector
// unless the shift is 0.
struct Factors {
  const float* first;
  i64 pitch;   // from one row of scales to the next
  i64 shared;  // rows that have one row of scales
  int shift;
};

// Rows shorter than a vector of bytes are read, and written, that long.
struct Strip {
  Runs<const char> from;
  Runs<char> to;
  Runs<const char> ahead;  // what is prefetched meanwhile
  i64 rows;
  i64 length;
  Factors factors;
  bool streams;  // if so, all rows of `to` begin a lane
};

using StripLoop = void (*)(const Strip& strip);

// to = narrow(widen(from) * factor), or divided by the factor. A step has a vector of values, and
// begins where a scale block does, or lies within one. A factor that is NaN must have a short
// payload.
template <Type From, Type To, bool Divides, bool Shares>
[[gnu::noinline]] void scale_strip(const Strip& given) {
  constexpr int kStep = kVectorBytes, kParts = size_of(To);
  const Strip strip = given;
  const auto place_of = [&](i64 i) BX_INLINED { return Shares ? i >> strip.factors.shift : i; };
  const i64 places[] = {0, place_of(kFloats), place_of(2 * kFloats), place_of(3 * kFloats)};
  const i64 last = max<i64>(strip.length - kStep, 0);
  const float* factors = strip.factors.first;
  for (i64 row = 0, left = strip.factors.shared; row < strip.rows; ++row) {
    const char* const from = strip.from(row);
    const char* const ahead = strip.ahead(row);
    char* const to = strip.to(row);
#pragma GCC unroll 1
    for (i64 next = 0; next < strip.length; next += kStep) {
      const i64 first = min(next, last);
      for (int at = 0; at < kStep * size_of(From); at += kLineBytes)
        prefetch(ahead + (first * size_of(From) >> int(is_packed(From))) + at);
      const float* const own = factors + place_of(first);
      Words results[kParts];
#pragma GCC unroll 4
      for (int part = 0; part < kParts; ++part) {
        results[part] =
            bit_cast<Words>(narrow<To, float, Payloads::short_ones>([&](int vector) BX_INLINED {
              const int i = part * 4 / kParts + vector;
              const Floats x = widen<From, float>(from + (first + i * kFloats) * size_of(From));
              const char* const at = reinterpret_cast<const char*>(own + places[i]);
              const auto factor = Shares ? bit_cast<Floats>(repeated(at, 4)) : load<Floats>(at);
              return Divides ? x / factor : x * factor;
            }));
      }
      char* const place = to + first * size_of(To);
      if (kParts > 1 && strip.streams && next <= last) {
#pragma GCC unroll 4
        for (int i = 0; i < kParts; ++i) stream_lanes(place + i * kVectorBytes, results[i]);
      } else {
#pragma GCC unroll 4
        for (int i = 0; i < kParts; ++i) store(place + i * kVectorBytes, results[i]);
      }
    }
    if (--left > 0) continue;
    left = strip.factors.shared;
    factors += strip.factors.pitch;
  }
}

// These work on buffers that have room for a vector or two more. Two values share a byte, the first
// in its low half. They are neighbours in a row, or else in a column.
[[gnu::noinline]] inline void pack_pairs(Runs<char> codes, Runs<char> bytes, i64 rows, i64 length,
                                         bool are_in_rows) {
  for (i64 row = 0; row < rows; row += are_in_rows ? 1 : 2) {
    const char* const from = codes(row);
    char* const to = bytes(are_in_rows ? row : row / 2);
    for (i64 i = 0; i < length && are_in_rows; i += 2 * kVectorBytes) {
      store(to + i / 2, pack<u16>([&](int vector) BX_INLINED {
              const auto four = load<Words>(from + i + vector * kVectorBytes);
              const Words two = (four | four >> 4) & 0x00ff00ffU;
              return (two | two >> 8) & 0xffffU;
            }));
    }
    for (i64 i = 0; i < length && !are_in_rows; i += kVectorBytes)
      store(to + i, load<Words>(from + i) | load<Words>(from + codes.pitch + i) << 4);
  }
}

[[gnu::noinline]] inline void unpack_pairs(Runs<char> codes, Runs<char> bytes, i64 rows, i64 length,
                                           bool are_in_rows) {
  for (i64 row = 0; row < rows; row += are_in_rows ? 1 : 2) {
    const char* const from = bytes(are_in_rows ? row : row / 2);
    char* const to = codes(row);
    for (i64 i = 0; i < length && are_in_rows; i += kVectorBytes) {
      const Words pairs = extend(load<Halves>(from + i / 2));
      const Words two = (pairs | pairs << 8) & 0x00ff00ffU;
      store(to + i, (two | two << 4) & 0x0f0f0f0fU);
    }
    for (i64 i = 0; i < length && !are_in_rows; i += kVectorBytes) {
      const auto pairs = load<Words>(from + i);
      store(to + i, pairs & 0x0f0f0f0fU);
      store(to + codes.pitch + i, pairs >> 4 & 0x0f0f0f0fU);
    }
  }
}

}  // namespace bx::BX_TARGET
