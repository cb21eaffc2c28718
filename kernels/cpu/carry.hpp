// Only whole cache lines can be streamed, and a run begins and ends anywhere. So its tail waits in
// the carry, for the run that goes on from there in the next band (walk.hpp):
//
//     lines      |       |       |       |       |       |
//     first run  ===================>                         its tail is kept in a slot,
//     second run                     <===================     and streamed with this one's head
//
// Each band's runs take the slots in order. A tail and a head that do not meet are stored through
// the cache, so any slot gives the right result.
#pragma once

#include "cpu/tiling.hpp"
#include "cpu/vectors.hpp"

namespace bx::BX_TARGET {

using Line = char[kLineBytes];

class alignas(kLineBytes) Carry {
 public:
  BX_INLINE void start() { slot_ = 0, used_ = 1, tail_ends_[0] = nullptr; }
  BX_INLINE void start_band() { slot_ = 0; }

  // Takes each run's first and last 64 bytes. The 64 before `heads` may be read.
  [[gnu::noinline]] void add(char* run, i64 pitch, i64 runs, i64 bytes, const Line* heads,
                             const Line* tails) {
    for (const u64 end = min<u64>(slot_ + runs + 1, kCarrySlots); used_ < end;)
      tail_ends_[used_++] = nullptr;
    u64 slot = slot_;
    for (i64 i = 0; i < runs; ++i, run += pitch) {
      // A run that continues the last one keeps its slot.
      if (tail_ends_[slot] != run) slot = (slot + 1) % kCarrySlots;
      const i64 head_bytes = bytes_to_boundary(run, kLineBytes);
      if (tail_ends_[slot] != run) [[unlikely]] {
        // A store that misses the cache holds up all others, so later runs' lines are asked for
        // now.
        if (head_bytes > 0) prefetch(run + kLeadRuns * pitch);
        copy_bytes(run, heads[i], head_bytes);
        store_tail(slot);
      } else if (head_bytes > 0) {
#pragma GCC unroll 4
        for (int part = 0; part < kLineBytes; part += kVectorBytes) {
          const i64 at = head_bytes + part;
          const Words is_tail = first_bytes(kLineBytes - at);
          const auto part_of = [&](const Line* line) {
            return load<Words>(reinterpret_cast<const char*>(line) + at);
          };
          stream(run + at - kLineBytes,
                 (part_of(tails_ + slot) & is_tail) | (part_of(heads + i - 1) & ~is_tail));
        }
      }
      tail_ends_[slot] = run + bytes;
      copy_bytes(tails_[slot], tails[i], kLineBytes);
    }
    slot_ = slot;
  }

  [[gnu::noinline]] void finish() const {
    for (u64 slot = 0; slot < used_; ++slot) store_tail(slot);
    fence_streams();
  }

 private:
  static constexpr u64 kLeadRuns = 16;

  BX_INLINE void store_tail(u64 slot) const {
    const i64 bytes = i64(reinterpret_cast<u64>(tail_ends_[slot]) % kLineBytes);
    if (bytes > 0 && slot + kLeadRuns < used_) prefetch(tail_ends_[slot + kLeadRuns]);
    copy_bytes(tail_ends_[slot] - bytes, tails_[slot] + kLineBytes - bytes, bytes);
  }

  Line tails_[kCarrySlots + 1];   // a blend loads past a tail, and masks that off
  char* tail_ends_[kCarrySlots];  // of the tails, in the output
  u64 slot_;                      // the last run's
  u64 used_;
};

}  // namespace bx::BX_TARGET
