// Transposes inside vector registers, all built from one move: interleaving two halves.
//
//     a0 a1 a2 a3 | b0 b1 b2 b3    ->    a0 b0 a1 b1 | a2 b2 a3 b3
//
// Interleaving n elements sends position p to 2p mod (n - 1). Transposing an R x C matrix sends p
// to R*p mod (n - 1), so log2(R) interleaves transpose it, whatever C is. Shuffles are cheap only
// inside 16-byte lanes, so each lane of a wider register belongs to a matrix of its own.
#pragma once

#include "cpu/vectors.hpp"

namespace bx::BX_TARGET {

// A SYCL device compiles a kernel as the program runs, so each has the register tiles of only one
// size of cell. The host has them all.
constexpr int kAnyCell = 0;

// As with_value, for the sizes that `Cell` includes.
template <int Cell, int... Sizes>
BX_INLINE void with_cell(i64 cell, auto function) {
  assert(Cell == kAnyCell || Cell == cell);
  with_value<Sizes...>(cell, [&]<int Size> {
    if constexpr (Cell == kAnyCell || Cell == Size) function.template operator()<Size>();
  });
}

// Elements in a lane: the side of a square register tile.
template <int Size>
constexpr int kSide = kLaneBytes / Size;

template <int Size>
constexpr int kLanes = kRegisters.few_lanes(Size);

// x86 has more shuffles for floats than for 32-bit integers, and they alter no bit.
template <int Size>
using Bits = std::conditional_t<
    Size == 1, u8, std::conditional_t<Size == 2, u16, std::conditional_t<Size == 4, float, u64>>>;

using Lane = Vector<u32, kLaneBytes>;
using LanePair = Vector<u32, 2 * kLaneBytes>;

// Given the portable forms, GCC spends a shuffle on what a load or a store can do by itself.
#if defined(BX_X86) && defined(__AVX2__)
BX_INLINE __m256 load_two_lanes(auto place) {
  return _mm256_loadu2_m128(reinterpret_cast<const float*>(place(1)),
                            reinterpret_cast<const float*>(place(0)));
}

BX_INLINE void store_two_lanes(auto place, LanePair pair) {
  _mm256_storeu2_m128(reinterpret_cast<float*>(place(1)), reinterpret_cast<float*>(place(0)),
                      bit_cast<__m256>(pair));
}
#else
BX_INLINE auto load_two_lanes(auto place) {
  return join(load<Lane>(place(0)), load<Lane>(place(1)));
}

BX_INLINE void store_two_lanes(auto place, auto pair) {
  store(place(0), Lane{pair[0], pair[1], pair[2], pair[3]});
  store(place(1), Lane{pair[4], pair[5], pair[6], pair[7]});
}
#endif

#if defined(BX_X86) && defined(__AVX512F__)
// Inserts, since masked broadcasts are slower on Zen 5 when the lines come from memory.
BX_INLINE Words load_four_lanes(auto place) {
  const auto lane = [&](int i) { return _mm_loadu_ps(reinterpret_cast<const float*>(place(i))); };
  __m512 lanes = _mm512_castps128_ps512(lane(0));
  lanes = _mm512_insertf32x4(lanes, lane(1), 1);
  lanes = _mm512_insertf32x4(lanes, lane(2), 2);
  return bit_cast<Words>(_mm512_insertf32x4(lanes, lane(3), 3));
}
#endif

// Each byte of `mask` is an index into the same lane, or has its top bit set for a zero.
#if defined(BX_X86) && defined(__AVX2__)
template <class T>
BX_INLINE T pick_bytes(T lanes, Lane mask) {
  const auto indices = bit_cast<__m128i>(mask);
  if constexpr (sizeof lanes == kLaneBytes) {
    return bit_cast<T>(_mm_shuffle_epi8(bit_cast<__m128i>(lanes), indices));
  } else {
    return bit_cast<T>(
        _mm256_shuffle_epi8(bit_cast<__m256i>(lanes), _mm256_broadcastsi128_si256(indices)));
  }
}
#else
template <class T>
BX_INLINE T pick_bytes(T lane, Lane mask) {
#ifdef __clang__
  using Bytes __attribute__((ext_vector_type(kLaneBytes))) = u8;  // Clang 14 lacks [[...]] for it
#else
  using Bytes = Vector<u8, kLaneBytes>;
#endif
  const auto indices = bit_cast<Bytes>(mask);
#if defined(__SYCL_DEVICE_ONLY__)
  const Bytes picked = __spirv_ocl_shuffle(bit_cast<Bytes>(lane), indices);
#elif defined(__clang__)
  const Bytes picked = __builtin_shufflevector(bit_cast<Bytes>(lane), indices);
#else
  const Bytes picked = __builtin_shuffle(bit_cast<Bytes>(lane), indices);
#endif
  return bit_cast<T>(bit_cast<Lane>(picked) & bit_cast<Lane>(indices < u8(kLaneBytes)));
}
#endif

// Of two picks, whose zeros make room for each other.
template <class T>
BX_INLINE T merged(T a, T b) {
  return bit_cast<T>(bit_cast<Vector<u32, sizeof a>>(a) | bit_cast<Vector<u32, sizeof a>>(b));
}

template <int Size, int Lanes, int Count>
class RegisterArray {
 public:
  using Register = Vector<Bits<Size>, Lanes * kLaneBytes>;

  BX_INLINE Register& operator[](int i) { return registers_[i]; }

  // `place(lane)` is where each lane of the register lies in memory.
  BX_INLINE void load_apart(int i, auto place) {
    if constexpr (Lanes == 4) {
      registers_[i] = bit_cast<Register>(load_four_lanes(place));
    } else if constexpr (Lanes == 2) {
      registers_[i] = bit_cast<Register>(load_two_lanes(place));
    } else {
      registers_[i] = load<Register>(place(0));
    }
  }

  BX_INLINE void store_apart(int i, auto place) const {
    if constexpr (Lanes == 2) {
      store_two_lanes(place, bit_cast<LanePair>(registers_[i]));
    } else {
      store(place(0), registers_[i]);
    }
  }

  template <class Real>
  BX_INLINE void multiply(Real factor) {
#pragma GCC unroll 4
    for (Register& each : registers_)
      each = bit_cast<Register>(bit_cast<Vector<Real, sizeof each>>(each) * factor);
  }

  // From `Rows` rows, a power of two, to as many columns.
  template <int Rows>
  BX_INLINE void transpose_from_rows() {
    if constexpr (Rows > 1) {
      const RegisterArray old = *this;
#pragma GCC unroll 16
      for (int i = 0; i < Count / 2; ++i) {
        registers_[2 * i] = zip<0>(old.registers_[i], old.registers_[i + Count / 2]);
        registers_[2 * i + 1] = zip<1>(old.registers_[i], old.registers_[i + Count / 2]);
      }
      transpose_from_rows<Rows / 2>();
    }
  }

  // The inverse: from `Cols` columns, a power of two, to as many rows.
  template <int Cols>
  BX_INLINE void transpose_from_cols() {
    if constexpr (Cols > 1) {
      const RegisterArray old = *this;
#pragma GCC unroll 16
      for (int i = 0; i < Count / 2; ++i) {
        const Register a = old.registers_[2 * i];
        const Register b = old.registers_[2 * i + 1];
        registers_[i] = in_lanes(a, b, [](int p) { return 2 * p; });
        registers_[i + Count / 2] = in_lanes(a, b, [](int p) { return 2 * p + 1; });
      }
      transpose_from_cols<Cols / 2>();
    }
  }

  // Three planes to records. Since 3 and a lane's length are coprime, a plane has one element at
  // each position of the three lanes that result. One shuffle puts them there, and blends do the
  // rest.
  BX_INLINE void join_three(int first, Register red, Register green, Register blue) {
    red = placed<0>(red), green = placed<1>(green), blue = placed<2>(blue);
    registers_[first] = blended<0, 2>(blended<0, 1>(red, green), blue);
    registers_[first + 1] = blended<1, 2>(blended<1, 1>(red, green), blue);
    registers_[first + 2] = blended<2, 2>(blended<2, 1>(red, green), blue);
  }

 private:
  static constexpr int kN = kLaneBytes / sizeof(Bits<Size>);

  // Position p of each lane takes the index(p)-th element of that lane of a and b, end to end.
  template <class Index>
  BX_INLINE static Register in_lanes(Register a, Register b, Index /*index*/) {
    return shuffle(a, b, [](int i) {
      return i / kN * kN + Index{}(i % kN) % kN + Index{}(i % kN) / kN * Lanes * kN;
    });
  }

  template <int Half>
  BX_INLINE static Register zip(Register a, Register b) {
    return in_lanes(a, b, [](int p) { return Half * kN / 2 + p / 2 + p % 2 * kN; });
  }

  // Position p has this plane in lane (Plane - p) / kN modulo 3, where kN is its own inverse.
  template <int Plane>
  BX_INLINE static Register placed(Register a) {
    return in_lanes(a, a, [](int p) { return ((Plane + 2 * p) * kN % 3 * kN + p) / 3; });
  }

  template <int Part, int Plane>
  BX_INLINE static Register blended(Register a, Register b) {
    return in_lanes(a, b, [](int p) { return (Part * kN + p) % 3 == Plane ? kN + p : p; });
  }

  Register registers_[Count];
};

// A register tile: `from(col)` is where a column lies in the source, and `to(row)` where a row
// goes. The squares in a register's lanes are neighbours in the target.
template <int Size, TileKind Kind>
struct Tile {
  static constexpr TileShape kShape = tile_shape(kRegisters, Size, Kind);
  static constexpr int kSize = Size;
  static constexpr int kRows = kShape.rows;
  static constexpr int kCols = kShape.cols;

  // With a factor, the cells are numbers of its type, and are multiplied on the way.
  BX_INLINE static void copy(auto from, auto to, auto... factor)
    requires(Kind < TileKind::half)
  {
    constexpr int kSquares = kShape.squares;
    constexpr int kSquareCols = kCols / kSquares;
    RegisterArray<Size, kShape.lanes, kRows> squares[kSquares];
#pragma GCC unroll 4
    for (int b = 0; b < kSquares; ++b) {
#pragma GCC unroll 16
      for (int i = 0; i < kRows; ++i) {
        const int col = b * kSquareCols + i;
        squares[b].load_apart(i, [&](int lane) { return from(col + lane * kRows); });
      }
      squares[b].template transpose_from_rows<kRows>();
      (squares[b].multiply(factor), ...);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kRows; ++i) {
      char* row = to(i);
#pragma GCC unroll 4
      for (int b = 0; b < kSquares; ++b) store(row + b * kSquareCols * Size, squares[b][i]);
    }
  }

  BX_INLINE static void copy(auto from, auto to)
    requires(Kind == TileKind::half)
  {
    using Halves = Vector<u64, kLaneBytes>;
    using Register = Vector<Bits<Size>, kLaneBytes>;
    RegisterArray<Size, 1, kRows / 2> held;
#pragma GCC unroll 4
    for (int i = 0; i < kRows; i += 2)
      held[i / 2] = bit_cast<Register>(Halves{load<u64>(from(i)), load<u64>(from(i + 1))});
    held.template transpose_from_rows<kRows>();
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) store(to(i), u64{bit_cast<Halves>(held[i / 2])[i % 2]});
  }

  // Cells of three bytes are padded to four while they are in the registers. Eight of them are two
  // overlapping lanes in memory, so no byte beyond them is touched.
  BX_INLINE static void copy(auto from, auto to)
    requires(Kind == TileKind::pixel)
  {
    using Pixels = RegisterArray<4, kShape.lanes, 4>;
    constexpr u32 kNone = 0x80808080;
    constexpr Lane kPad{0x020100, 0x050403, 0x080706, 0x0b0a09};
    constexpr Lane kFirstFour{0x04020100, 0x09080605, 0x0e0d0c0a, kNone};
    constexpr Lane kTheirEnd{0x0e0d0c0a, kNone, kNone, kNone};
    constexpr Lane kLastFour{kNone, 0x04020100, 0x09080605, 0x0e0d0c0a};
#pragma GCC unroll 2
    for (int half = 0; half < 2; ++half) {
      Pixels squares[2];
#pragma GCC unroll 8
      for (int col = 0; col < kCols; ++col) {
        Pixels& held = squares[col / 4];
        held.load_apart(col % 4, [&](int lane) { return from(col) + 8 * half + 24 * lane; });
        held[col % 4] = pick_bytes(held[col % 4], kPad + 0x040404U * half);
      }
      for (Pixels& held : squares) held.template transpose_from_rows<4>();
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        Pixels row;
        row[0] = pick_bytes(squares[0][i], kFirstFour);
        row[1] = merged(pick_bytes(squares[0][i], kTheirEnd), pick_bytes(squares[1][i], kLastFour));
        for (const int part : {0, 1})
          row.store_apart(part, [&](int lane) { return to(4 * half + i + 8 * lane) + 8 * part; });
      }
    }
  }
};

// The tile for a side that is too short for the others, and dense. It splits records into planes,
// or joins them:  r g b r g b ...  <->  r r ... / g g ... / b b ...
template <int Size, int Planes, bool Splits>
struct RecordTile {
  static constexpr int kSize = Size;
  static constexpr int kRows = Splits ? Planes : kRegisters.records(Size);
  static constexpr int kCols = Splits ? kRegisters.records(Size) : Planes;

  BX_INLINE static void copy(auto from, auto to) {
    constexpr int kCount = 2 * Planes;
    // The lanes of the i-th register.
    const auto lanes = [](auto places, bool in_records, int i) {
      return [=](int lane) BX_INLINED {
        return in_records ? places(0) + (i + kCount * lane) * kLaneBytes
                          : places(i / 2) + (i % 2 + 2 * lane) * kLaneBytes;
      };
    };
    RegisterArray<Size, kLanes<Size>, kCount> held;
#pragma GCC unroll 32
    for (int i = 0; i < kCount; ++i) held.load_apart(i, lanes(from, Splits, i));
    if constexpr (Splits || (Planes & (Planes - 1)) == 0) {
      held.template transpose_from_rows<Splits ? 2 * kSide<Size> : Planes>();
    } else if constexpr (Planes == 3 && Size <= 2 && kPicksBytes) {
      // The general way below takes most rounds for the narrowest elements, such as 8-bit colours.
      auto planes = held;
      held.join_three(0, planes[0], planes[2], planes[4]);
      held.join_three(3, planes[1], planes[3], planes[5]);
    } else {
      held.template transpose_from_cols<2 * kSide<Size>>();
    }
#pragma GCC unroll 32
    for (int i = 0; i < kCount; ++i) held.store_apart(i, lanes(to, !Splits, i));
  }
};

}  // namespace bx::BX_TARGET
