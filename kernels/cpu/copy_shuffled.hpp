// Copies a block that has no room for a register tile: tiny matrices, and reversed, strided and
// broadcast axes of small elements. The picks of one unit (byte_picks.hpp) serve every unit, four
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
    streams_ = int(compiler.pieces());
    compiler.compile([&](const Pick& pick) {
      assert(length_ < kMostPicks);
      picks_[length_++] = pick;
      return true;
    });
    return true;
  }

  BX_INLINE int streams() const { return streams_; }

  [[gnu::noinline]] void copy(const char* from, char* to, CopyPrefetchers prefetchers) {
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
      prefetchers.advance(kUnitsAtOnce * unit_bytes_);
      copy_units(sources, targets);
    }
  }

 private:
  template <int PerRegister = kLanes<1>>
  BX_INLINE void copy_units(const char* const (&sources)[kUnitsAtOnce],
                            char* const (&targets)[kUnitsAtOnce]) const {
    using Register = Vector<u32, PerRegister * kLaneBytes>;
    for (const Pick *pick = picks_, *end = pick + length_; pick < end; ++pick) {
      Register picked[kUnitsAtOnce / PerRegister]{};
      for (;; ++pick) {
        const auto mask = load<Lane>(pick->mask);
#pragma GCC unroll 4
        for (int i = 0; i < kUnitsAtOnce; i += PerRegister) {
          if constexpr (PerRegister == 1) {
            picked[i] |= pick_bytes(load<Register>(sources[i] + pick->from), mask);
          } else {
            picked[i / 2] |= pick_bytes(
                Register(load_lanes(sources[i] + pick->from, sources[i + 1] + pick->from)), mask);
          }
        }
        if (pick->stores) break;
      }
      const i64 to = pick->to;
#pragma GCC unroll 4
      for (int i = 0; i < kUnitsAtOnce; i += PerRegister) {
        if constexpr (PerRegister == 1) {
          store(targets[i] + to, picked[i]);
        } else {
          store_lanes(targets[i] + to, targets[i + 1] + to, picked[i / 2]);
        }
      }
    }
  }

  i64 unit_bytes_;
  int streams_;
  int length_;
  LoopNest<2> units_;
  Pick picks_[kMostPicks];
};

}  // namespace bx::BX_TARGET
