// What fits a small buffer is copied there, and transposed back while it is still in the cache. A
// batch is cut into such parts, which threads take in lanes, each with a buffer of its own. Only a
// matrix that is too large a share of the whole needs panels.hpp, which makes a third pass.
#include "host/in_place.hpp"

#include <algorithm>
#include <limits>
#include <thread>
#include <vector>

#include "cpu/tiling.hpp"
#include "host/panels.hpp"
#include "host/threads.hpp"

namespace bx {
namespace {

constexpr i64 kPartBytes = 128 << 10;  // it and its copy share a second-level cache
constexpr i64 kLeastShares = 9;        // the workspace is at most this fraction of the data

class Parts {
 public:
  explicit Parts(const Plan& plan)
      : args_(plan.args),
        batch_(plan),
        is_small_(output_bytes(plan) < plan.in_place_bytes),
        budget_(output_bytes(plan) / (is_small_ ? 1 : kLeastShares)),
        fits_(batch_.matrix_bytes() <= min(budget_, plan.in_place_bytes)) {
    if (batch_.first_batch_axis < plan.rank) row_ = plan.axes[batch_.first_batch_axis];
    const i64 slices = kPartBytes / (batch_.matrix_bytes() / batch_.cell);
    width_ = fits_ ? batch_.cell : std::clamp<i64>(slices, 1, batch_.cell);
    depth_ = fits_ ? std::clamp<i64>(kPartBytes / batch_.matrix_bytes(), 1, row_.extent) : 1;
    static const i64 processors = max<i64>(std::thread::hardware_concurrency(), 1);
    lanes_ = std::clamp<i64>(budget_ / part_bytes(), 1, min(count(), processors));
  }

  // A matrix of a few long cells makes too few panels, but can be cut across its cells.
  bool are_worthwhile() const {
    return fits_ || (batch_.has_cell_axis && max(batch_.rows, batch_.cols) < kLeastPanels);
  }

  i64 workspace_bytes() const { return is_small_ ? 0 : lanes_ * part_bytes(); }

  void run(HostOptions options, char* workspace) const {
    options.memory = {std::numeric_limits<i64>::max(), false};
    char* const buffers = is_small_ ? kept_buffer(lanes_ * part_bytes()) : workspace;
    const int threads = threads_for(output_bytes(batch_.plan), options.thread_bytes);
    const i64 lanes = min<i64>(lanes_, threads);
    if (threads_for(part_bytes(), options.thread_bytes) > lanes) {
      claim_thread_memory();
      for (i64 part = 0; part < count(); ++part) {
        move(part, buffers, [&](const Plan& plan) { run_on_host(plan, options, 0); });
      }
      return;
    }
    for_each_task(lanes, int(lanes), [&](i64 lane, char* memory) {
      for (i64 part = count() * lane / lanes; part < count() * (lane + 1) / lanes; ++part) {
        move(part, buffers + lane * part_bytes(),
             [&](const Plan& plan) { run_on_this_thread(plan, options, memory); });
      }
    });
  }

 private:
  static char* kept_buffer(i64 bytes) {
    thread_local std::vector<char> buffer;
    if (i64(buffer.size()) < bytes + kLineBytes) buffer = std::vector<char>(bytes + kLineBytes);
    return buffer.data() + -reinterpret_cast<u64>(buffer.data()) % kLineBytes;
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
    bits.converts = bits.x.conjugate = 0;
    run(plan_part(
        bits, buffer, data,
        {{width, size, size, 0}, {cells, slice, cell, 0}, {depth, cells * slice, row_.out, 0}}));
    run(plan_part(args_, data, buffer,
                  {{width, size, size, 0},
                   {batch_.cols, cell, batch_.rows * slice, 0},
                   {batch_.rows, batch_.cols * cell, slice, 0},
                   {depth, row_.out, cells * slice, 0}}));
  }

  const KernelArgs& args_;
  DenseBatch batch_;
  bool is_small_;
  i64 budget_;
  bool fits_;             // a buffer can hold a whole matrix
  Axis row_{1, 0, 0, 0};  // the fastest axis from matrix to matrix
  i64 width_;             // a part has this many elements of each cell,
  i64 depth_;             // in this many matrices along row_
  i64 lanes_;
};

}  // namespace

i64 in_place_workspace_bytes(const Plan& plan) {
  const Parts parts(plan);
  return parts.are_worthwhile() ? parts.workspace_bytes()
                                : panels_workspace_bytes(DenseBatch(plan));
}

void transpose_in_place(const Plan& plan, const HostOptions& options, u64 workspace) {
  char* const memory = reinterpret_cast<char*>(workspace);
  const Parts parts(plan);
  if (parts.are_worthwhile()) return parts.run(options, memory);
  transpose_by_panels(DenseBatch(plan), options, memory);
}

}  // namespace bx
