// Copies a block that has no room for a register tile: pixels and planes, tiny matrices, reversed,
// strided and broadcast axes. A small box of it, the unit, is compiled into byte shuffles. Each 16
// bytes of the target are picked from as few 16-byte windows of the source as hold them:
//
//     source   r g b r g b r g | b r g b r g b r | g b r g b r g b
//     picks    r r r . . . . .   . . . r r r . .   . . . . . . r r      ->  r r r r r r r r
//
// The same picks then serve every unit, four at a time.
#pragma once

#include "cpu/lookahead.hpp"
#include "cpu/shuffles.hpp"

namespace bx::BX_TARGET {

class GatherCopy {
 public:
  static constexpr i64 kLeastTaskBytes = 4096;

  BX_INLINE void forget() { unit_.rank = -1; }

  // Compiling is dear, so it takes `task_bytes` of work to be worth it.
  i64 estimate(const Shape& shape, int size, i64 task_bytes) {
    if (!choose_unit(shape, size)) return kImpossible;
    Shape unit;
    unit.rank = 0;
    unit.add({size, 1, 1, 0});
    i64 units = 1;
    for (int i = 0; i < shape.rank; ++i) {
      unit.add({sides_[i], shape.axes[i].out, shape.axes[i].x, 0});
      units *= ceil_div(shape.axes[i].extent, sides_[i]);
    }
    unit_bytes_ = unit.volume();
    if (unit_bytes_ > kMostUnitBytes || unit_bytes_ * kLeastUses > task_bytes) return kImpossible;
    if (!is_compiled(unit)) compile(unit);
    if (length_ > kMostPicks) return kImpossible;
    return ceil_div(units, kUnits) * (40 + 4 * length_ + 3 * stores_);
  }

  BX_INLINE void prepare(const Shape& shape) {
    u8 order[kBlockRank];
    shape.order_by_x(order);
    units_.clear();
    for (int i = 0; i < shape.rank; ++i) units_.add(shape.axes[order[i]], sides_[order[i]]);
  }

  BX_INLINE int streams() const { return int(pieces_); }

  [[gnu::noinline]] void copy(const char* from, char* to, CopyAheads ahead) {
    for (bool more = true; more;) {
      const char* sources[kUnits];
      char* targets[kUnits];
#pragma GCC unroll 4
      for (int i = 0; i < kUnits; ++i) {
        // After the last unit, the first is copied again.
        sources[i] = from + units_.x;
        targets[i] = to + units_.out;
        more = more && units_.advance();
      }
      ahead.advance(kUnits * unit_bytes_);
      copy_units(sources, targets);
    }
  }

 private:
  static constexpr int kUnits = 4;
  static constexpr i64 kMostUnitBytes = 4096;
  static constexpr i64 kLeastUnitBytes = 192;  // less would spend its time in finding the next
  static constexpr i64 kLeastUses = 32;
  static constexpr int kMostPicks = 1024;
  static constexpr i64 kNoStore = kImpossible;

  struct Pick {
    Lane mask;  // for pick_bytes
    i64 from;
    i64 to;  // where the bytes picked so far go, or kNoStore
  };

  template <int PerRegister = kLanes<1>>
  BX_INLINE void copy_units(const char* const (&sources)[kUnits],
                            char* const (&targets)[kUnits]) const {
    using Register = Vector<u32, PerRegister * kLaneBytes>;
    for (const Pick *pick = picks_, *end = pick + length_; pick < end; ++pick) {
      Register picked[kUnits / PerRegister]{};
      for (;; ++pick) {
#pragma GCC unroll 4
        for (int i = 0; i < kUnits; i += PerRegister) {
          if constexpr (PerRegister == 1) {
            picked[i] |= pick_bytes(load<Register>(sources[i] + pick->from), pick->mask);
          } else {
            picked[i / 2] |= pick_bytes(
                Register(load_lanes(sources[i] + pick->from, sources[i + 1] + pick->from)),
                pick->mask);
          }
        }
        if (pick->to != kNoStore) break;
      }
      const i64 to = pick->to;
#pragma GCC unroll 4
      for (int i = 0; i < kUnits; i += PerRegister) {
        if constexpr (PerRegister == 1) {
          store(targets[i] + to, picked[i]);
        } else {
          store_lanes(targets[i] + to, targets[i + 1] + to, picked[i / 2]);
        }
      }
    }
  }

  // The unit has whole windows of the source and whole lanes of the target, so that no byte outside
  // an operand is ever touched. A window may take in small gaps.
  BX_INLINE bool choose_unit(const Shape& shape, int size) {
    for (int i = 0; i < shape.rank; ++i) sides_[i] = 1;
    const auto lengthen = [&](int i, i64 side) {
      // Much of a second unit would only repeat the first.
      const i64 extent = shape.axes[i].extent;
      sides_[i] = max(sides_[i], 2 * side > extent ? extent : side);
    };

    u8 order[kBlockRank];
    shape.order_by_x(order);
    i64 span = size;
    for (int i = 0; span < kLaneBytes; ++i) {
      const i64 step = i < shape.rank ? magnitude(shape.axes[order[i]].x) : 0;
      if (step == 0 || step > span + kLaneBytes) return false;
      i64 side = 2;
      while (span + (side - 1) * step < kLaneBytes) side *= 2;
      lengthen(order[i], side);
      span += (sides_[order[i]] - 1) * step;
    }

    i64 run = size;
    int last = 0;
    for (int i = 0; i < shape.rank && shape.axes[i].out == run; last = i++) {
      const i64 lanes_apart = kLaneBytes / min<i64>(run & -run, kLaneBytes);
      lengthen(i, round_up(sides_[i], lanes_apart));
      run *= sides_[i];
      if (run % kLaneBytes == 0 || run >= 4 * kLaneBytes) {
        last = i;
        break;
      }
    }
    if (run < kLaneBytes) return false;

    i64 bytes = size;
    for (int i = 0; i < shape.rank; ++i) bytes *= sides_[i];
    for (int i = last; i < shape.rank && bytes < kLeastUnitBytes; ++i) {
      const i64 side = sides_[i];
      lengthen(i, side * ceil_div(kLeastUnitBytes, bytes));
      bytes = bytes / side * sides_[i];
    }
    return true;
  }

  BX_INLINE bool is_compiled(const Shape& unit) const {
    bool is_same = unit.rank == unit_.rank;
    for (int i = 0; is_same && i < unit.rank; ++i) {
      const Axis& a = unit.axes[i];
      const Axis& b = unit_.axes[i];
      is_same = a.extent == b.extent && a.out == b.out && a.x == b.x;
    }
    return is_same;
  }

  // The unit's axes count bytes here.
  void compile(Shape unit) {
    unit_ = unit;
    // The source is pieces without large gaps, and y becomes the offset within one.
    u8 order[kBlockRank];
    unit.order_by_x(order);
    i64 lowest = 0;
    i64 span = 1;
    pieces_ = 1;
    for (int i = 0; i < unit.rank; ++i) {
      Axis& axis = unit.axes[order[i]];
      if (magnitude(axis.x) > span + kLaneBytes) {
        pieces_ *= axis.extent;
        continue;
      }
      axis.y = axis.x;
      lowest += min<i64>(axis.x, 0) * (axis.extent - 1);
      span += magnitude(axis.x) * (axis.extent - 1);
    }
    i64 run = 1;
    Nest bytes;
    bytes.clear();
    for (int i = 0; i < unit.rank; ++i) {
      if (unit.axes[i].out == run) run *= unit.axes[i].extent;
      bytes.add(unit.axes[i]);
    }

    // The last 16 bytes of the target's run wait here, each at its offset modulo 16.
    i64 sources[kLaneBytes];
    i64 last_windows[kLaneBytes];
    length_ = stores_ = 0;
    for (i64 count = 1, more = 1; more && length_ <= kMostPicks; count = count % run + 1) {
      sources[(count - 1) % kLaneBytes] = bytes.x;
      last_windows[(count - 1) % kLaneBytes] = bytes.x - bytes.y + lowest + span - kLaneBytes;
      if (count % kLaneBytes == 0 || count == run) {
        compile_lane(sources, last_windows, int(count % kLaneBytes));
        picks_[length_ - 1].to = bytes.out + 1 - kLaneBytes;
        ++stores_;
      }
      more = i64(bytes.advance());
    }
  }

  BX_INLINE void compile_lane(const i64* sources, const i64* last_windows, int first) {
    for (u32 left = (1U << kLaneBytes) - 1; left != 0;) {
      int lowest = __builtin_ctz(left);
      for (int i = lowest + 1; i < kLaneBytes; ++i) {
        if ((left >> i & 1) != 0 && sources[i] < sources[lowest]) lowest = i;
      }
      const i64 window = min(sources[lowest], last_windows[lowest]);
      char mask[kLaneBytes];
      for (int i = 0; i < kLaneBytes; ++i) {
        const bool is_inside = (left >> i & 1) != 0 && u64(sources[i] - window) < kLaneBytes;
        mask[(i - first) & (kLaneBytes - 1)] = is_inside ? char(sources[i] - window) : kNoByte;
        left &= ~(u32(is_inside) << i);
      }
      picks_[length_++] = {load<Lane>(mask), window, kNoStore};
    }
  }

  i64 unit_bytes_;
  i64 pieces_;
  int length_;
  int stores_;
  Nest units_;
  i64 sides_[kBlockRank];
  Shape unit_;
  Pick picks_[kMostPicks + kLaneBytes];
};

}  // namespace bx::BX_TARGET
