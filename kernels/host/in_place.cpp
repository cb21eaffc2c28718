// What fits a small buffer is copied there, and transposed back while it is still in the cache. A
// batch is cut into such parts, and each thread has a buffer of its own. Only a
// matrix that is too large a share of the whole needs panels.hpp, which makes a third pass.
#include "host/in_place.hpp"

#include <algorithm>

#include "cpu/tiling.hpp"
#include "host/panels.hpp"
#include "host/threads.hpp"

namespace bx {
namespace {

constexpr i64 kPartBytes = 128 << 10;  // it and its copy share a second-level cache
constexpr i64 kLeastShares = 9;        // the workspace is at most this fraction of the data

// A part fits the cache, so it needs no prefetch.
Target for_cached_parts(Target target) {
  target.processor.streaming_bytes = 1LL << 62;
  target.processor.prefers_cached_stores = 0;
  return target;
}

class Parts {
 public:
  Parts(const DevicePlan& plan, const KernelArgs& args)
      : args_(args),
        batch_(plan.plan, args),
        target_(for_cached_parts(plan.target)),
        budget_(budget_for(output_bytes(plan.plan))),
        fits_(batch_.matrix_bytes() <= min(budget_, target_.in_place_bytes)) {
    if (batch_.first_batch_axis < plan.plan.rank) row_ = plan.plan.axes[batch_.first_batch_axis];
    const i64 slices = kPartBytes / (batch_.matrix_bytes() / batch_.cell);
    width_ = fits_ ? batch_.cell : std::clamp<i64>(slices, 1, batch_.cell);
    depth_ = fits_ ? std::clamp<i64>(kPartBytes / batch_.matrix_bytes(), 1, row_.extent) : 1;
    buffers_ = std::clamp<i64>(budget_ / part_bytes(), 1, min<i64>(count(), plan.threads));
  }

  // A matrix of a few long cells makes too few panels, but can be cut across its cells.
  bool are_worthwhile() const {
    return fits_ || (batch_.has_cell_axis && max(batch_.rows, batch_.cols) < kLeastPanels);
  }

  i64 workspace_bytes() const { return buffers_ * part_bytes(); }

  void run(char* workspace) const {
    if (const int threads = threads_for(part_bytes(), target_.thread_bytes); threads > buffers_) {
      claim_thread_memory();
      for (i64 part = 0; part < count(); ++part) {
        move(part, workspace, [&](const Plan& plan) { run_once(target_, plan, threads); });
      }
      return;
    }
    for_each_task(buffers_, int(buffers_), [&](i64 buffer, char* memory) {
      for (i64 part = count() * buffer / buffers_; part < count() * (buffer + 1) / buffers_;
           ++part) {
        move(part, workspace + buffer * part_bytes(),
             [&](const Plan& plan) { run_once(target_, plan, 1, memory); });
      }
    });
  }

 private:
  i64 budget_for(i64 bytes) const {
    return bytes < target_.in_place_bytes ? bytes : bytes / kLeastShares;
  }

  i64 part_bytes() const {
    return round_up(batch_.rows * batch_.cols * width_ * depth_ * args_.size, kLineBytes);
  }
  i64 parts_across() const { return ceil_div(batch_.cell, width_); }
  i64 parts_along() const { return ceil_div(row_.extent, depth_); }
  i64 count() const { return parts_across() * parts_along() * (batch_.count / row_.extent); }

  void move(i64 part, char* buffer, auto run) const {
    const i64 size = args_.size;
    const i64 across = part % parts_across() * width_;
    const i64 along = part / parts_across() % parts_along() * depth_;
    const i64 row = part / parts_across() / parts_along();
    char* const data = batch_.matrix(row * row_.extent + along) + across * size;
    const i64 width = min(width_, batch_.cell - across);
    const i64 depth = min(depth_, row_.extent - along);
    const i64 cells = batch_.rows * batch_.cols;
    const i64 cell = batch_.cell_bytes();
    const i64 slice = width * size;

    KernelArgs bits = args_;
    bits.type = Type::bits;
    bits.converts = bits.operands[kX].conjugate = 0;
    run(plan_part(bits, buffer, data,
                  {{width, {size, size}},
                   {cells, {slice, cell}},
                   {depth, {cells * slice, row_.stride[kOut]}}}));
    run(plan_part(args_, data, buffer,
                  {{width, {size, size}},
                   {batch_.cols, {cell, batch_.rows * slice}},
                   {batch_.rows, {batch_.cols * cell, slice}},
                   {depth, {row_.stride[kOut], cells * slice}}}));
  }

  const KernelArgs& args_;
  DenseBatch batch_;
  Target target_;
  i64 budget_;
  bool fits_;        // a buffer can hold a whole matrix
  Axis row_{1, {}};  // the fastest axis from matrix to matrix
  i64 width_;        // a part has this many elements of each cell,
  i64 depth_;        // in this many matrices along row_
  i64 buffers_;
};

}  // namespace

i64 in_place_workspace_bytes(const DevicePlan& plan) {
  const Parts parts(plan, plan.plan.args);
  return parts.are_worthwhile() ? parts.workspace_bytes()
                                : panels_workspace_bytes({plan.plan, plan.plan.args});
}

void transpose_in_place(const DevicePlan& plan, const KernelArgs& args, u64 workspace) {
  char* const memory = reinterpret_cast<char*>(workspace);
  const Parts parts(plan, args);
  if (parts.are_worthwhile()) return parts.run(memory);
  transpose_by_panels({plan.plan, args}, plan.target, memory);
}

}  // namespace bx
