// Compiles the copy of a small box, the unit, into byte shuffles. Each 16 bytes of the target are
// picked from as few 16-byte windows of the source as hold them:
//
//     source   r g b r g b r g | b r g b r g b r | g b r g b r g b
//     picks    r r r . . . . .   . . . r r r . .   . . . . . . r r      ->  r r r r r r r r
#pragma once

#include "cpu/copy_plan.hpp"

namespace bx {

constexpr int kMostPicks = 1024;
constexpr int kUnitsAtOnce = 4;
constexpr char kNoByte = char(0x80);

struct Pick {
  char mask[kLaneBytes];  // for each byte, its place in the window, or kNoByte
  i64 from;               // the window
  i64 to;                 // where the bytes picked so far go, if it stores them
  bool stores;
};

class PickCompiler {
 public:
  // `sides` are the unit's. It has whole windows of the source and whole lanes of the target, so no
  // byte outside an operand is touched.
  BX_INLINE PickCompiler(const CopyShape& shape, const u16* sides, int size) {
    u8 order[kBlockRank];
    shape.order_by(kTo, order);
    unit_.add({size, {1, 1, 0}});
    for (int i = 0; i < shape.rank; ++i) {
      const CopyAxis& axis = shape.axes[order[i]];
      unit_.add({sides[order[i]], {axis.stride[kTo], axis.stride[kFrom], 0}});
    }
    unit_.order_by(kFrom, order);
    for (int i = 0; i < unit_.rank; ++i) {
      AxisOf<3>& axis = unit_.axes[order[i]];
      const i64 step = axis.stride[kFrom];
      if (magnitude(step) > span_ + kLaneBytes) continue;
      axis.stride[kInPiece] = step;
      lowest_ += min<i64>(step, 0) * (axis.extent - 1);
      span_ += magnitude(step) * (axis.extent - 1);
    }
  }

  BX_INLINE i64 unit_bytes() const { return unit_.volume(); }

  // Calls emit(pick) for each, in order, until that returns false.
  BX_INLINE void compile(auto emit) const {
    i64 run = 1;
    for (int i = 0; i < unit_.rank && unit_.axes[i].stride[kTo] == run; ++i) {
      run *= unit_.axes[i].extent;
    }
    LoopNest<3> bytes;
    bytes.cover_from(unit_, 0);
    // The last 16 bytes of the target's run wait here, each at its offset modulo 16.
    i64 sources[kLaneBytes];
    i64 last_windows[kLaneBytes];
    i64 count = 0;
    do {
      const i64 piece = bytes.offset[kFrom] - bytes.offset[kInPiece];
      sources[count % kLaneBytes] = bytes.offset[kFrom];
      last_windows[count % kLaneBytes] = piece + lowest_ + span_ - kLaneBytes;
      ++count;
      if (count % kLaneBytes != 0 && count != run) continue;
      for (u32 left = (1U << kLaneBytes) - 1; left != 0;) {
        Pick pick = take_window(sources, last_windows, int(count % kLaneBytes), left);
        pick.to = bytes.offset[kTo] + 1 - kLaneBytes;
        if (!emit(pick)) return;
      }
      if (count == run) count = 0;
    } while (bytes.advance());
  }

 private:
  static constexpr int kInPiece = 2;  // beside kTo and kFrom

  // Picks the lowest of the bytes that are `left`, and all others in its window.
  BX_INLINE static Pick take_window(const i64* sources, const i64* last_windows, int first,
                                    u32& left) {
    int lowest = __builtin_ctz(left);
#pragma GCC unroll 1
    for (int i = lowest + 1; i < kLaneBytes; ++i) {
      if ((left >> i & 1) != 0 && sources[i] < sources[lowest]) lowest = i;
    }
    Pick pick;
    pick.from = min(sources[lowest], last_windows[lowest]);
#pragma GCC unroll 1
    for (int i = 0; i < kLaneBytes; ++i) {
      const u64 place = sources[i] - pick.from;
      const bool is_inside = (left >> i & 1) != 0 && place < kLaneBytes;
      pick.mask[(i - first) & (kLaneBytes - 1)] = is_inside ? char(place) : kNoByte;
      left &= ~(u32(is_inside) << i);
    }
    pick.stores = left == 0;
    return pick;
  }

  Shape<3> unit_;  // its axes count bytes
  i64 lowest_ = 0;
  i64 span_ = 1;  // of a piece
};

}  // namespace bx
