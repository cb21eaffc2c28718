// Transposes inside vector registers, all built from one move: the riffle of a deck of cards.
//
//     a0 a1 a2 a3 | b0 b1 b2 b3    ->    a0 b0 a1 b1 | a2 b2 a3 b3
//
// A riffle of n cards sends position p to 2p mod (n - 1). Transposing an R x C matrix sends p to
// R*p mod (n - 1), so log2(R) riffles transpose it, whatever C is. Shuffles are cheap only inside
// 16-byte lanes, so each lane of a wider register holds a deck of its own.
#pragma once

#include <type_traits>
#include <utility>

#include "cpu/vectors.hpp"

namespace bx::BX_TARGET {

constexpr int kLaneBytes = 16;

// Elements in a lane: the side of a square register tile.
template <int Size>
constexpr int kSide = kLaneBytes / Size;

// Two lanes already outrun memory, and more would touch more rows at once than a cache set holds.
template <int Size>
constexpr int kLanes = min(min(kVectorBytes, kMaxVectorLength* Size) / kLaneBytes, 2);

// x86 has more shuffles for floats than for 32-bit integers, and they alter no bit.
template <int Size>
using Card = std::conditional_t<
    Size == 1, u8, std::conditional_t<Size == 2, u16, std::conditional_t<Size == 4, float, u64>>>;

using Lane = Vector<u32, kLaneBytes>;
using LanePair = Vector<u32, 2 * kLaneBytes>;

// Given the portable forms, GCC spends a shuffle on what a load or a store can do by itself.
#if defined(BX_X86) && defined(__AVX2__)
BX_INLINE LanePair load_lanes(const char* low, const char* high) {
  return bit_cast<LanePair>(_mm256_loadu2_m128(reinterpret_cast<const float*>(high),
                                               reinterpret_cast<const float*>(low)));
}

BX_INLINE void store_lanes(char* low, char* high, LanePair pair) {
  _mm256_storeu2_m128(reinterpret_cast<float*>(high), reinterpret_cast<float*>(low),
                      bit_cast<__m256>(pair));
}
#else
template <class Pair = LanePair>
BX_INLINE Pair load_lanes(const char* low, const char* high) {
  return __builtin_shufflevector(load<Lane>(low), load<Lane>(high), 0, 1, 2, 3, 4, 5, 6, 7);
}

template <class Pair>
BX_INLINE void store_lanes(char* low, char* high, Pair pair) {
  store(low, Lane{__builtin_shufflevector(pair, pair, 0, 1, 2, 3)});
  store(high, Lane{__builtin_shufflevector(pair, pair, 4, 5, 6, 7)});
}
#endif

template <int Size, int Lanes, int Count>
class Deck {
 public:
  // The lanes of a register are `lane_step` bytes apart in memory.
  BX_INLINE void load_register(int i, const char* from, i64 lane_step) {
    if constexpr (Lanes == 1) {
      registers_[i] = load<Register>(from);
    } else if (__builtin_constant_p(lane_step) && lane_step == kLaneBytes) {
      registers_[i] = load<Register>(from);
    } else {
      registers_[i] = bit_cast<Register>(load_lanes(from, from + lane_step));
    }
  }

  BX_INLINE void store_register(int i, char* to, i64 lane_step) const {
    if constexpr (Lanes == 1) {
      store(to, registers_[i]);
    } else if (__builtin_constant_p(lane_step) && lane_step == kLaneBytes) {
      store(to, registers_[i]);
    } else {
      store_lanes(to, to + lane_step, bit_cast<LanePair>(registers_[i]));
    }
  }

  template <class Real>
  BX_INLINE void multiply(Real factor) {
#pragma GCC unroll 16
    for (Register& cards : registers_) {
      cards = bit_cast<Register>(bit_cast<Vector<Real, sizeof(Register)>>(cards) * factor);
    }
  }

  // From `Rows` rows, a power of two, to as many columns.
  template <int Rows>
  BX_INLINE void transpose_from_rows() {
    if constexpr (Rows > 1) {
      const Deck old = *this;
#pragma GCC unroll 16
      for (int i = 0; i < Count / 2; ++i) {
        registers_[2 * i] = zip<0>(old.registers_[i], old.registers_[i + Count / 2], Indices{});
        registers_[2 * i + 1] = zip<1>(old.registers_[i], old.registers_[i + Count / 2], Indices{});
      }
      transpose_from_rows<Rows / 2>();
    }
  }

  // The inverse: from `Cols` columns, a power of two, to as many rows.
  template <int Cols>
  BX_INLINE void transpose_from_cols() {
    if constexpr (Cols > 1) {
      const Deck old = *this;
#pragma GCC unroll 16
      for (int i = 0; i < Count / 2; ++i) {
        const Register a = old.registers_[2 * i];
        const Register b = old.registers_[2 * i + 1];
        registers_[i] = unzip<0>(a, b, Indices{});
        registers_[i + Count / 2] = unzip<1>(a, b, Indices{});
      }
      transpose_from_cols<Cols / 2>();
    }
  }

 private:
  using Register = Vector<Card<Size>, Lanes * kLaneBytes>;
  static constexpr int kN = kLaneBytes / sizeof(Card<Size>);
  using Indices = std::make_integer_sequence<int, Lanes * kN>;

  template <int Half, int... I>
  BX_INLINE static Register zip(Register a, Register b, std::integer_sequence<int, I...>) {
    return __builtin_shufflevector(
        a, b, (I / kN * kN + Half * kN / 2 + I % kN / 2 + I % 2 * Lanes * kN)...);
  }

  template <int Parity, int... I>
  BX_INLINE static Register unzip(Register a, Register b, std::integer_sequence<int, I...>) {
    return __builtin_shufflevector(
        a, b, (I / kN * kN + (2 * I + Parity) % kN + 2 * (I % kN) / kN * Lanes * kN)...);
  }

  Register registers_[Count];
};

// A register tile. The squares in a register's lanes are neighbours in the source's lines if
// WideLoads, else in the destination's, where `Decks` of them lie side by side.
template <int Size, int Lanes, bool WideLoads, int Decks = 1>
struct Tile {
  static constexpr int kSize = Size;
  static constexpr int kN = kSide<Size>;
  static constexpr int kDeckCols = kN * (WideLoads ? 1 : Lanes);
  static constexpr int kRows = kN * (WideLoads ? Lanes : 1);
  static constexpr int kCols = kDeckCols * Decks;

  // Multiplies by `factor`, if one is given.
  BX_INLINE static void copy(const char* from, i64 from_pitch, char* to, i64 to_pitch,
                             auto... factor) {
    Deck<Size, Lanes, kN> decks[Decks];
#pragma GCC unroll 4
    for (int d = 0; d < Decks; ++d) {
#pragma GCC unroll 16
      for (int i = 0; i < kN; ++i) {
        decks[d].load_register(i, from + (d * kDeckCols + i) * from_pitch,
                               WideLoads ? kLaneBytes : kN * from_pitch);
      }
      decks[d].template transpose_from_rows<kN>();
      (decks[d].multiply(factor), ...);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kN; ++i) {
#pragma GCC unroll 4
      for (int d = 0; d < Decks; ++d) {
        decks[d].store_register(i, to + i * to_pitch + d * kDeckCols * Size,
                                WideLoads ? kN * to_pitch : kLaneBytes);
      }
    }
  }
};

// Completes whole lines of the destination. With smaller elements it would not fit the registers.
template <int Size>
  requires(Size >= 4)
using LineTile = Tile<Size, kLanes<Size>, false, 64 / kLaneBytes / kLanes<Size>>;

// Records that split_records and join_records move at once: two registers a plane.
template <int Size>
constexpr int kRecords = 2 * kSide<Size> * kLanes<Size>;

// r g b r g b ...  ->  r r ... / g g ... / b b ...
template <int Size, int Planes>
BX_INLINE void split_records(const char* records, char* planes, i64 pitch) {
  Deck<Size, kLanes<Size>, 2 * Planes> deck;
#pragma GCC unroll 32
  for (int i = 0; i < 2 * Planes; ++i) {
    deck.load_register(i, records + i * kLaneBytes, 2 * Planes * kLaneBytes);
  }
  deck.template transpose_from_rows<2 * kSide<Size>>();
#pragma GCC unroll 32
  for (int i = 0; i < 2 * Planes; ++i) {
    deck.store_register(i, planes + i / 2 * pitch + i % 2 * kLaneBytes, 2 * kLaneBytes);
  }
}

// The inverse.
template <int Size, int Planes>
BX_INLINE void join_records(const char* planes, i64 pitch, char* records) {
  Deck<Size, kLanes<Size>, 2 * Planes> deck;
#pragma GCC unroll 32
  for (int i = 0; i < 2 * Planes; ++i) {
    deck.load_register(i, planes + i / 2 * pitch + i % 2 * kLaneBytes, 2 * kLaneBytes);
  }
  if constexpr ((Planes & (Planes - 1)) == 0) {
    deck.template transpose_from_rows<Planes>();
  } else {
    deck.template transpose_from_cols<2 * kSide<Size>>();
  }
#pragma GCC unroll 32
  for (int i = 0; i < 2 * Planes; ++i) {
    deck.store_register(i, records + i * kLaneBytes, 2 * Planes * kLaneBytes);
  }
}

}  // namespace bx::BX_TARGET
