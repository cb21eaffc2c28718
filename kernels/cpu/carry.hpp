// Only whole cache lines can be streamed, and a run begins and ends anywhere. So its tail waits in
// the carry, for the run that goes on from there in the next band (walk.hpp):
//
//     lines      |       |       |       |       |       |
//     first run  ===================>                         its tail is kept in a slot,
//     second run                     <===================     and streamed with this one's head
//
// Any slot will do: a tail and a head that do not meet are stored through the cache.
#pragma once

#include "cpu/tiling.hpp"
#include "cpu/vectors.hpp"

namespace bx::BX_TARGET {

class alignas(kLineBytes) Carry {
 public:
  // Where the first and the last line's worth of a run go, before it is added.
  BX_INLINE char* head() { return run_ends_ + kLineBytes; }
  BX_INLINE char* tail() { return run_ends_; }

  BX_INLINE void start() { used_ = 0; }

  // Takes the ends of a run. Its neighbours are `pitch` apart, and have the next slots.
  [[gnu::noinline]] void add(u64 slot, char* run, i64 bytes, i64 pitch) {
    slot %= kCarrySlots;
    while (used_ <= slot) ends_[used_++] = nullptr;
    const i64 head_bytes = bytes_to_boundary(run, kLineBytes);
    if (ends_[slot] != run) {
      // A store that misses the cache holds up all others, so later runs' lines are asked for now.
      if (head_bytes > 0) prefetch(run + kLeadRuns * pitch);
      copy_bytes(run, head(), head_bytes);
      store_tail(slot);
    } else if (head_bytes > 0) {
#pragma GCC unroll 4
      for (i64 at = head_bytes; at < head_bytes + kLineBytes; at += kVectorBytes) {
        const auto is_tail = load<Words>(reinterpret_cast<const char*>(kMasks) + at);
        stream(run + at - kLineBytes, (load<Words>(tails_ + slot * kLineBytes + at) & is_tail) |
                                          (load<Words>(head() - kLineBytes + at) & ~is_tail));
      }
    }
    ends_[slot] = run + bytes;
    copy_bytes(tails_ + slot * kLineBytes, tail(), kLineBytes);
  }

  [[gnu::noinline]] void finish() const {
    for (u64 slot = 0; slot < used_; ++slot) store_tail(slot);
    fence_streams();
  }

 private:
  static constexpr u64 kLeadRuns = 8;
  // Sixty-four bytes that are set, and as many that are clear.
  static constexpr u64 kMasks[16] = {~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL};

  BX_INLINE void store_tail(u64 slot) const {
    const i64 bytes = i64(reinterpret_cast<u64>(ends_[slot]) % kLineBytes);
    if (bytes > 0 && slot + kLeadRuns < used_) prefetch(ends_[slot + kLeadRuns]);
    copy_bytes(ends_[slot] - bytes, tails_ + (slot + 1) * kLineBytes - bytes, bytes);
  }

  // A blend loads from before the head and from after a tail, and masks that off.
  char run_ends_[2 * kLineBytes];
  char tails_[(kCarrySlots + 1) * kLineBytes];
  char* ends_[kCarrySlots];  // of the tails, in the output
  u64 used_;
};

}  // namespace bx::BX_TARGET
