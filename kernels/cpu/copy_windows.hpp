// Copies short records that are reversed, reordered or cut, as the pixels of a flipped image or of
// one that loses a channel. A window of the source holds a few records, and one shuffle takes it
// from the load to the store. The next store covers what this one has beyond its records:
//
//     source   r g b a r g b a r g b a r g b a | r g b a ...
//     target   b g r b g r b g r b g r . . . .
//                                      b g r b g r ...
#pragma once

#include "cpu/byte_picks.hpp"
#include "cpu/prefetcher.hpp"
#include "cpu/shuffles.hpp"

namespace bx::BX_TARGET {

class WindowCopy {
 public:
  // A block at an edge may be too thin for a window.
  [[gnu::noinline]] bool prepare(const CopyPlan& plan, const CopyShape& shape, int size) {
    const CopyAxis fields = plan.col_rank == 1 ? shape.axes[0] : CopyAxis{1, {}};
    const CopyAxis& run = shape.axes[plan.col_rank];
    const Windows windows(fields, run, size);
    if (windows.records == 0) return false;
    rows_ = shape.axis(plan.col_rank + 1);
    outer_.cover_from(shape, plan.col_rank + 2);
    last_lane_ = run.extent * run.stride[kTo] - kLaneBytes;
    to_step_ = windows.records * run.stride[kTo];
    from_step_ = windows.records * run.stride[kFrom];
    steps_ = windows.steps;

    // Has a window pick a record's bytes, as far as they go to the lane at `lane`.
    const auto pick = [&](Window& window, i64 record, i64 lane) {
      i64 to = record * run.stride[kTo] - lane;
#pragma GCC unroll 1
      for (i64 field = 0; field < fields.extent; ++field) {
        const i64 at = record * run.stride[kFrom] + field * fields.stride[kFrom] - window.from;
#pragma GCC unroll 1
        for (int i = 0; i < size; ++i, ++to) {
          if (to >= 0) window.mask[to] = char(at + i);
        }
      }
    };
    first_.open(from_step_ > 0 ? windows.lowest : windows.highest);
    for (i64 record = 0; record < windows.records; ++record) pick(first_, record, 0);
    ends_ = 0;
    for (i64 done = 0; done * run.stride[kTo] < kLaneBytes; ++done) {
      if (done == ends_ * windows.records) {
        const i64 from = (from_step_ > 0 ? windows.highest : windows.lowest) - ends_ * from_step_;
        end_[ends_++].open(max(windows.lowest, min(from, windows.highest)));
      }
      pick(end_[ends_ - 1], run.extent - 1 - done, last_lane_);
    }
    return true;
  }

  BX_INLINE void copy(const char* from, char* to, Prefetcher& prefetcher) {
    to_step_ == kLaneBytes ? copy_rows<kLanes<1>>(from, to, prefetcher)
                           : copy_rows<1>(from, to, prefetcher);
  }

 private:
  // Windows that fill their lanes share a store, `Lanes` of them.
  template <int Lanes>
  [[gnu::noinline]] void copy_rows(const char* from, char* to, Prefetcher& prefetcher) {
    const i64 from_step = from_step_, to_step = to_step_, steps = steps_, last_lane = last_lane_;
    const i64 first = first_.from, burst = burst_of(to_step);
    const CopyAxis rows = rows_;
    const auto mask = load<Lane>(first_.mask);
    do {
      for (i64 row = 0; row < rows.extent; ++row) {
        const char* const source = from + outer_.offset[kFrom] + row * rows.stride[kFrom];
        char* const target = to + outer_.offset[kTo] + row * rows.stride[kTo];
        i64 window = first, at = 0;
        for (i64 left = steps; left > 0; left -= burst) {
          i64 count = min(left, burst);
          prefetcher.advance(count * to_step);
#pragma GCC unroll 1
          for (; count > 1; count -= 2, window += 2 * from_step, at += 2 * to_step) {
            RegisterArray<1, Lanes, 1> held;
            for (int i = 0; i < 2; i += Lanes) {
              held.load_apart(0,
                              [&](int lane) { return source + window + (i + lane) * from_step; });
              store(target + at + i * to_step, pick_bytes(held[0], mask));
            }
          }
          if (count == 0) continue;
          store(target + at, pick_bytes(load<Lane>(source + window), mask));
          window += from_step, at += to_step;
        }
        Lane end{};
#pragma GCC unroll 1
        for (int i = 0; i < ends_; ++i)
          end |= pick_bytes(load<Lane>(source + end_[i].from), load<Lane>(end_[i].mask));
        store(target + last_lane, end);
      }
    } while (outer_.advance());
  }

  struct Window {
    char mask[kLaneBytes];
    i64 from;

    BX_INLINE void open(i64 at) {
      store(mask, Lane{} + 0x01010101U * u8(kNoByte));
      from = at;
    }
  };

  Window first_;
  i64 steps_;
  i64 to_step_;
  i64 from_step_;
  // The target's last lane has what those leave, from as many windows as it takes.
  i64 last_lane_;
  int ends_;
  Window end_[kLaneBytes];
  CopyAxis rows_;
  LoopNest<2> outer_;
};

}  // namespace bx::BX_TARGET
