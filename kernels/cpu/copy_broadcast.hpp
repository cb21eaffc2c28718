// Copies a block whose source has one cell for each run of the target: a scale for each group of
// weights, or a grey image as several channels.
#pragma once

#include "cpu/copy_plan.hpp"
#include "cpu/prefetcher.hpp"

namespace bx::BX_TARGET {

class BroadcastCopy {
 public:
  BX_INLINE bool prepare(const CopyPlan& plan, const CopyShape& shape, int size) {
    cell_ = int(size * shape.volume(0, plan.cell_rank));
    run_bytes_ = cell_ * shape.axes[plan.cell_rank].extent;
    runs_ = plan.cell_rank + 1 < shape.rank ? shape.axes[plan.cell_rank + 1] : CopyAxis{1, {}};
    outer_.cover_from(shape, plan.cell_rank + 2);
    return run_bytes_ >= kVectorBytes;
  }

  BX_INLINE static int streams() { return 1; }

  [[gnu::noinline]] void copy(const char* from, char* to, CopyPrefetchers prefetchers) {
    const CopyAxis runs = runs_;
    const i64 last = run_bytes_ - kVectorBytes;
    const i64 burst = ceil_div(kBurstBytes, run_bytes_);
    const int cell = cell_;
    do {
      const char* source = from + outer_.offset[kFrom];
      char* target = to + outer_.offset[kTo];
      for (i64 left = runs.extent; left > 0; left -= burst) {
        const i64 count = min(burst, left);
        prefetchers.advance(count * run_bytes_);
        for (i64 i = 0; i < count; ++i, source += runs.stride[kFrom], target += runs.stride[kTo]) {
          const Words copies = repeated(source, cell);
          for (i64 at = 0; at < last; at += kVectorBytes) store(target + at, copies);
          store(target + last, copies);
        }
      }
    } while (outer_.advance());
  }

 private:
  int cell_;
  i64 run_bytes_;
  CopyAxis runs_;
  LoopNest<2> outer_;
};

}  // namespace bx::BX_TARGET
