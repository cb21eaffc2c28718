// The largest magnitude in each scale block of a strip. Magnitudes are compared as integers, which
// puts NaN on top.
#pragma once

#include <limits>

#include "cpu/runs.hpp"

namespace bx::BX_TARGET {

BX_INLINE auto larger(auto a, auto b) { return a > b ? a : b; }

template <class Integer, class T = Integer>
BX_INLINE T load_magnitudes(const char* from) {
  return load<T>(from) & std::numeric_limits<Integer>::max();
}

// Of each column of some rows, into one row. Rows shorter than a vector are read, and written, a
// vector long.
template <class Integer>
[[gnu::noinline]] void largest_of_columns(Runs<const char> x, i64 rows, i64 bytes, char* to) {
  using Integers = Vector<Integer>;
  constexpr i64 kRowsAtOnce = 8;  // as many as the cache has ways
  const i64 last = max<i64>(bytes - kVectorBytes, 0);
  for (i64 first = 0; first < rows; first += kRowsAtOnce) {
    const i64 count = min(kRowsAtOnce, rows - first);
    for (i64 next = 0; next < bytes; next += kVectorBytes) {
      const i64 at = min(next, last);
      Integers largest = first == 0 ? Integers{} : load<Integers>(to + at);
      const auto take = [&](i64 row) BX_INLINED {
        largest = larger(largest, load_magnitudes<Integer, Integers>(x(first + row) + at));
      };
      if (count == kRowsAtOnce) {
#pragma GCC unroll 8
        for (i64 row = 0; row < kRowsAtOnce; ++row) take(row);
      } else {
#pragma GCC unroll 1
        for (i64 row = 0; row < count; ++row) take(row);
      }
      store(to + at, largest);
    }
  }
}

// Folds a vector for each of `Count` blocks into one, which has a word for each if `Count` is as
// many as it has. The first two steps stay within lanes.
template <class Integers, int Count>
BX_INLINE Integers fold_vectors(auto vector_of, int first) {
  if constexpr (Count == 1) {
    return vector_of(first);
  } else {
    using Cells = Vector<float, sizeof(Integers)>;
    const auto a = bit_cast<Cells>(fold_vectors<Integers, Count / 2>(vector_of, first));
    const auto b = bit_cast<Cells>(fold_vectors<Integers, Count / 2>(vector_of, first + Count / 2));
    const auto half = [&]<int Odd>(std::integral_constant<int, Odd>) BX_INLINED {
      return bit_cast<Integers>(shuffle(a, b, [](int i) {
        return Count <= 4 ? i / 4 * 4 + i % 2 * 2 + Odd + i % 4 / 2 * kLengthOf<Cells>
                          : (i / 4 * 2 + Odd) * 4 + i % 4;
      }));
    };
    return larger(half(std::integral_constant<int, 0>()), half(std::integral_constant<int, 1>()));
  }
}

// For blocks of at least `Bytes`, as many at a time as such a vector has words.
template <class Integer, int Bytes>
[[gnu::noinline]] void largest_by_vectors(const char* x, i64 bytes, i64 count, u32* largest) {
  using Integers = Vector<Integer, Bytes>;
  for (i64 first = 0; first < count; first += Bytes / 4) {
    const auto vector_of = [&](int i) BX_INLINED {
      if (first + i >= count) return Integers{};
      const char* const block = x + (first + i) * bytes;
      Integers most = larger(load_magnitudes<Integer, Integers>(block),
                             load_magnitudes<Integer, Integers>(block + bytes - Bytes));
#pragma GCC unroll 1
      for (i64 at = Bytes; at < bytes - Bytes; at += Bytes)
        most = larger(most, load_magnitudes<Integer, Integers>(block + at));
      return most;
    };
    auto words = bit_cast<Vector<int, Bytes>>(fold_vectors<Integers, Bytes / 4>(vector_of, 0));
    if constexpr (sizeof(Integer) == 2) words = larger(words >> 16, words & 0xffff);
    store(reinterpret_cast<char*>(largest + first), words);
  }
}

// Of `count` blocks that lie end to end. It may write a vector beyond them.
template <class Integer>
BX_INLINE void largest_of_blocks(const char* x, i64 bytes, i64 count, u32* largest) {
  const i64 widest = min<i64>(kVectorBytes, i64(1) << (63 - __builtin_clzll(bytes)));
  const bool has_vectors = with_value<16, 32, 64>(widest, [&]<int Bytes> {
    if constexpr (Bytes <= kVectorBytes)
      largest_by_vectors<Integer, Bytes>(x, bytes, count, largest);
  });
  i64 i = has_vectors ? count : 0;
  for (constexpr int kWords = kLengthOf<Words>; bytes == sizeof(Integer) && i + kWords <= count;
       i += kWords) {
    const auto own =
        load_magnitudes<Integer, Vector<Integer, kWords * sizeof(Integer)>>(x + i * bytes);
    store(reinterpret_cast<char*>(largest + i), extend<int>(own));
  }
  for (; i < count; ++i) {
    Integer most = 0;
#pragma GCC unroll 1
    for (i64 at = 0; at < bytes; at += sizeof(Integer))
      most = larger(most, load_magnitudes<Integer>(x + i * bytes + at));
    largest[i] = most;
  }
}

}  // namespace bx::BX_TARGET
