// Copies a block that has no room for a register tile: tiny matrices, and several short
// axes of small elements. The picks of one unit (byte_picks.hpp) serve every unit, four
// at a time.
#pragma once

#include "cpu/byte_picks.hpp"
#include "cpu/prefetcher.hpp"
#include "cpu/shuffles.hpp"

namespace bx::BX_TARGET {

class ShuffledCopy {
 public:
  BX_INLINE void forget() { length_ = 0; }

  [[gnu::noinline]] bool prepare(const CopyPlan& plan, const CopyShape& shape, int size) {
    units_.clear();
    for (int i = 0; i < shape.rank; ++i) {
      if (shape.axes[i].extent < plan.unit[i]) return false;
      units_.add(shape.axes[i], plan.unit[i]);
    }
    if (length_ > 0) return true;
    const PickCompiler compiler(shape, plan.unit, size);
    unit_bytes_ = compiler.unit_bytes();
    compiler.compile([&](const Pick& pick) {
      assert(length_ < kMostPicks);
      picks_[length_++] = pick;
      return true;
    });
    return true;
  }

  [[gnu::noinline]] void copy(const char* from, char* to, Prefetcher& prefetcher) {
    for (bool more = true; more;) {
      const char* sources[kUnitsAtOnce];
      char* targets[kUnitsAtOnce];
#pragma GCC unroll 4
      for (int i = 0; i < kUnitsAtOnce; ++i) {
        // After the last unit, the first is copied again.
        sources[i] = from + units_.offset[kFrom];
        targets[i] = to + units_.offset[kTo];
        more = more && units_.advance();
      }
      prefetcher.advance(kUnitsAtOnce * unit_bytes_);
      copy_units(sources, targets);
    }
  }

 private:
  // Each lane of a register belongs to another unit.
  BX_INLINE void copy_units(const char* const* sources, char* const* targets) const {
    constexpr int kCount = kUnitsAtOnce / kLanes<1>;
    for (const Pick *pick = picks_, *end = pick + length_; pick < end; ++pick) {
      RegisterArray<1, kLanes<1>, kCount> windows;
      RegisterArray<1, kLanes<1>, kCount> picked{};
      for (;; ++pick) {
#pragma GCC unroll 4
        for (int i = 0; i < kCount; ++i) {
          windows.load_apart(i, [&](int lane) { return sources[i + lane * kCount] + pick->from; });
          picked[i] |= pick_bytes(windows[i], load<Lane>(pick->mask));
        }
        if (pick->stores) break;
      }
#pragma GCC unroll 4
      for (int i = 0; i < kCount; ++i)
        picked.store_apart(
            i, [&, to = pick->to](int lane) { return targets[i + lane * kCount] + to; });
    }
  }

  i64 unit_bytes_;
  int length_;
  LoopNest<2> units_;
  Pick picks_[kMostPicks];
};

}  // namespace bx::BX_TARGET
