// Data on its way through a work-item, as plain bits.
#pragma once

#include "plan/args.hpp"

namespace bx::gpu {

// What one access moves. Fewer than four bytes lie in the low bits of a word, with zeros above.
// Every index into a pack must be constant once loops are unrolled, or it leaves the registers.
template <int Bytes>
struct alignas(Bytes < 4 ? 4 : Bytes) Pack {
  static constexpr int kWords = (Bytes + 3) / 4;
  u32 word[kWords];

  // Piece `index`, when the pack is cut into pieces of Size bytes.
  template <int Size>
  BX_INLINE Pack<Size> get(int index) const {
    Pack<Size> piece;
#pragma unroll
    for (int w = 0; w < Pack<Size>::kWords; ++w) piece.word[w] = word[index * Size / 4 + w];
    if constexpr (Size < 4) {
      piece.word[0] = piece.word[0] >> (index * Size % 4 * 8) & ((1U << 8 * Size) - 1);
    }
    return piece;
  }

  // The piece must have been zero.
  template <int Size>
  BX_INLINE void put(int index, Pack<Size> piece) {
#pragma unroll
    for (int w = 0; w < Pack<Size>::kWords; ++w) {
      word[index * Size / 4 + w] |= piece.word[w] << (index * Size % 4 * 8);
    }
  }

  // push and pop treat the pack as a stack with piece 0 on top: a loop of unknown length can then
  // fill or empty it with no variable index.
  template <int Size>
  BX_INLINE void push(Pack<Size> piece) {
    constexpr int kMoved = Pack<Size>::kWords;
#pragma unroll
    for (int w = kWords - 1; w >= 0; --w) {
      if constexpr (Size < 4) {
        word[w] = word[w] << 8 * Size | (w > 0 ? word[w - 1] >> (32 - 8 * Size) : piece.word[0]);
      } else {
        word[w] = w >= kMoved ? word[w - kMoved] : piece.word[w];
      }
    }
  }

  template <int Size>
  BX_INLINE Pack<Size> pop() {
    constexpr int kMoved = Pack<Size>::kWords;
    const Pack<Size> top = get<Size>(0);
#pragma unroll
    for (int w = 0; w < kWords; ++w) {
      const u32 next = w + kMoved < kWords ? word[w + kMoved] : 0;
      if constexpr (Size < 4) {
        word[w] = word[w] >> 8 * Size | next << (32 - 8 * Size);
      } else {
        word[w] = next;
      }
    }
    return top;
  }
};

}  // namespace bx::gpu
