// Software prefetch. A block is hundreds of short runs of memory, which is more than hardware
// prefetchers can follow. A core can wait for only a couple of dozen lines, and drops requests
// beyond that, so the art is to ask steadily: a line for each line that is used, eight at a time.
#pragma once

#include "cpu/loop_nest.hpp"
#include "cpu/vectors.hpp"
#include "cpu/walk.hpp"

namespace bx::BX_TARGET {

// What a reader uses between two prefetches: as many lines as are asked for at once.
constexpr i64 kBurstBytes = 512;

// Walks one operand's memory a little ahead of its reader, from block to block. It takes a few
// runs side by side, since memory serves several streams faster than one.
class Prefetcher {
 public:
  static constexpr int kAllRuns = 1 << 20;  // as a number of streams

  BX_INLINE void stay_idle() {
    credit_ = -(1LL << 62);
    tiling_ = nullptr;
  }

  // The reader reports each block's bytes `passes` times: once as it stages them, and perhaps again
  // as it writes them. The second report pays for the start of the next block.
  BX_INLINE void follow(const Tiling& tiling, const Walk& walk, int operand, int size, int passes) {
    tiling_ = &tiling;
    walk_ = walk;
    operand_ = operand;
    size_ = size;
    passes_ = passes;
    credit_ = reader_end_ = block_end_ = group_end_ = at_ = span_ = 0;
    block_bytes_ = 0;
    has_runs_ = false;
  }

  // The reader starts a block, which it takes from `streams` runs at a time. The distance between
  // the two is set afresh here, so rounding errors in `advance` do not add up.
  BX_INLINE void start_block(const Block& block, int streams) {
    if (tiling_) find_place(block, streams);
  }

  // The reader is about to use this many bytes.
  BX_INLINE void advance(i64 bytes) {
    credit_ += bytes;
    if (credit_ <= 0) return;
    // The reader's loop has no registers to spare for anything but the usual case.
    if (at_ >= span_ || credit_ > 2 * step_bytes_) [[unlikely]] {
      return catch_up();
    }
    step();
  }

 private:
  static constexpr int kCursors = 8;
  static constexpr int kBestStreams = 4;
  // What arrives in the time that memory takes to answer, with some to spare.
  static constexpr i64 kLeadBytes = 3072;

  [[gnu::noinline]] void find_place(const Block& block, int streams) {
    i64 bytes = size_;
    for (int i = 0; i < tiling_->block_rank; ++i)
      bytes *= tiling_->side(tiling_->block_axes[i], block.edges);
    streams_ = streams;
    if (block_bytes_ == 0 && !take_runs()) return;
    // Unless both take the same runs side by side, the reader needs whole runs at once.
    const i64 strip_bytes =
        streams_ == width_ ? 0 : min(max(streams_, width_) * run_bytes_, block_bytes_);
    const i64 lead = kLeadBytes + strip_bytes;
    const i64 fetched = group_end_ - ((span_ - at_) >> __builtin_ctzll(step_)) * step_bytes_;
    // Both blocks of a mirrored pair are read before either is written.
    const i64 written_bytes = (passes_ - 1) * bytes * (block.has_mirror ? 2 : 1);
    if (passes_ == 1 || !block.is_second)
      credit_ = reader_end_ + passes_ * lead + written_bytes - fetched;
    reader_end_ += passes_ * bytes;
  }

  BX_INLINE void step() {
    // The last step ends at a run's last byte, wherever its lines begin.
    const i64 at = min(at_, last_at_);
#pragma GCC unroll 8
    for (const char* cursor : cursors_) prefetch(cursor + at);
    at_ += step_;
    credit_ -= step_bytes_;
  }

  [[gnu::noinline]] void catch_up() {
    while (credit_ > 0 && (at_ < span_ || take_runs())) step();
  }

  // With fewer runs than cursors, the cursors share a run's lines.
  [[gnu::noinline]] bool take_runs() {
    if (!has_runs_ && !take_block()) {
      stay_idle();
      return false;
    }
    int runs = 0;
    while (runs < width_ && has_runs_) {
      const char* run = first_ + nest_.offset[0] + row_ * rows_.stride[0];
      const int end = runs + int(min<i64>(width_ - runs, rows_.extent - row_));
      row_ += end - runs;
      for (; runs < end; run += rows_.stride[0]) cursors_[runs++] = run;
      if (row_ < rows_.extent) break;
      row_ = 0;
      has_runs_ = nest_.advance();
    }
    for (int i = runs; i < kCursors; ++i)
      cursors_[i] = i < width_ ? cursors_[0] : cursors_[i - width_] + kLineBytes;
    step_bytes_ = runs * run_step_bytes_;
    group_end_ += runs * run_bytes_ * passes_;
    at_ = 0;
    return true;
  }

  BX_INLINE bool take_block() {
    const Block block = walk_.next();
    if (!block.exists()) return false;
    if (block_bytes_ == 0 || block.edges != edges_) find_runs(block);
    first_ = block.at[operand_] + lowest_;
    group_end_ = block_end_;
    block_end_ += block_bytes_ * passes_;
    return has_runs_ = true;
  }

  BX_INLINE void find_runs(const Block& block) {
    Shape<1> shape;
    for (int i = 0; i < tiling_->block_rank; ++i) {
      const int axis = tiling_->block_axes[i];
      shape.add({tiling_->side(axis, block.edges), {tiling_->axes[axis].stride[operand_]}});
    }
    edges_ = block.edges;
    block_bytes_ = shape.volume() * size_;

    // A run takes in gaps of less than a line.
    u8 order[kBlockRank];
    shape.order_by(0, order);
    i64 last_byte = size_ - 1;
    lowest_ = 0;
    run_bytes_ = size_;
    for (int i = 0; i < shape.rank; ++i) {
      AxisOf<1>& axis = shape.axes[order[i]];
      if (magnitude(axis.stride[0]) > last_byte + kLineBytes) continue;
      lowest_ += min<i64>(axis.stride[0], 0) * (axis.extent - 1);
      last_byte += magnitude(axis.stride[0]) * (axis.extent - 1);
      run_bytes_ *= std::exchange(axis.extent, 1);
    }
    int inner = 0;
    while (inner < shape.rank && shape.axes[inner].extent == 1) ++inner;
    rows_ = inner < shape.rank ? shape.axes[inner] : AxisOf<1>{1, {}};
    row_ = 0;
    nest_.cover_from(shape, inner + 1);

    // Cursors that shared a short run would overshoot its end.
    width_ = 1;
    const int wanted = last_byte < 8 * kLineBytes         ? kCursors
                       : streams_ > 1 || last_byte < 2048 ? kBestStreams
                                                          : 1;
    while (width_ < wanted && width_ < shape.volume()) width_ *= 2;
    step_ = kCursors / width_ * kLineBytes;
    last_at_ = max<i64>(last_byte - (step_ - kLineBytes), 0);
    span_ = round_up(last_at_ + step_, step_);
    run_step_bytes_ = max<i64>(run_bytes_ * passes_ * step_ / span_, 1);
  }

  // Positions count the elements' own bytes, without gaps, as the reader does.
  i64 credit_;      // how far it is behind its lead
  i64 step_bytes_;  // what one step is worth
  i64 at_;          // in the runs
  i64 step_;
  i64 last_at_;
  i64 span_;
  const char* cursors_[kCursors];

  i64 reader_end_;  // the position at the end of the reader's block,
  i64 block_end_;   // of its own,
  i64 group_end_;   // and of the runs that it is in
  i64 block_bytes_;
  i64 run_bytes_;
  i64 run_step_bytes_;
  i64 lowest_;
  Edges edges_;
  const char* first_;
  const Tiling* tiling_;
  int operand_;
  int size_;
  int passes_;
  int streams_;
  int width_;
  bool has_runs_;
  AxisOf<1> rows_;  // the innermost loop over runs; nest_ has the others
  i64 row_;
  Walk walk_;
  LoopNest<1> nest_;
};

// The two that follow a copy. The one on a stage's side is idle.
struct CopyPrefetchers {
  Prefetcher& from;
  Prefetcher& to;

  BX_INLINE void advance(i64 bytes) const {
    from.advance(bytes);
    to.advance(bytes);
  }
};

// Those that follow the output as it is written.
class Prefetchers {
 public:
  BX_INLINE void clear(int out_size) {
    count_ = 0;
    out_size_ = out_size;
  }

  BX_INLINE void add(Prefetcher& prefetcher, int size) {
    sixteenths_[count_] = 16 * size / out_size_;
    prefetchers_[count_++] = &prefetcher;
  }

  BX_INLINE const Prefetchers* or_none() const { return count_ > 0 ? this : nullptr; }

  // A call costs streamed stores a few percent. On a queue, a copy in every loop compiles slowly.
#ifdef __SYCL_DEVICE_ONLY__
  [[gnu::noinline]]
#else
  BX_INLINE
#endif
  void advance(i64 out_bytes) const {
    for (int i = 0; i < count_; ++i) prefetchers_[i]->advance(out_bytes * sixteenths_[i] >> 4);
  }

 private:
  int count_;
  int out_size_;
  Prefetcher* prefetchers_[3];
  i64 sixteenths_[3];  // of its own bytes, for each of the output's
};

}  // namespace bx::BX_TARGET
