// The innermost loops of all that is written run by run: they store, or stream, a line's worth of
// results at a time.
#pragma once

#include "cpu/carry.hpp"
#include "cpu/prefetcher.hpp"

namespace bx::BX_TARGET {

// Where some runs of equal length go.
struct Destination {
  char* first;
  i64 pitch = 0;  // bytes from one run to the next
  i64 runs = 1;
  // Minus the element size, to begin whole-line stores at a run's first line boundary; or 0, to
  // begin where the run does.
  int head_mask = 0;
  Carry* carry = nullptr;  // if set, whole lines are streamed
  u64 slot = 0;            // the first run's, in the carry
  Prefetcher* prefetcher = nullptr;

  // Runs of so many bytes share a slot if they lie end to end.
  BX_INLINE u64 slot_of(i64 run, i64 bytes) const { return slot + (pitch == bytes ? 0 : run); }
};

// `results_of(run)` is a function from an index to a vector of results, of `Size` bytes each. A run
// has at least a line's worth. The partial lines at its ends move inwards, and overlap their
// neighbours. Those of a streamed run go to the carry.
template <int Size>
BX_INLINE void write_lines(const Destination destination, i64 bytes, auto results_of) {
  constexpr int kWidth = sizeof(results_of(0)(0));
  constexpr int kVectors = kLineBytes / kWidth;
  constexpr i64 kLength = kLineBytes / Size;
  const i64 count = u64(bytes) / Size;
  const i64 last = count - kLength;
  const i64 burst = destination.prefetcher ? kBurstBytes / Size : count;
  assert(last >= 0);

  for (i64 run = 0; run < destination.runs; ++run) {
    const auto results = results_of(run);
    char* const to = destination.first + run * destination.pitch;
    i64 next = u64(bytes_to_boundary(to, kLineBytes) & destination.head_mask) / Size;
    if (next > 0) next -= kLength;
    for (i64 done = 0; done < count;) {
      const i64 length = count - done < burst + burst / 2 ? count - done : burst;
      if (destination.prefetcher) destination.prefetcher->advance(length * Size);
      done += length;
#pragma GCC unroll 1
      for (; next < done; next += kLength) {
        const i64 at = min(max<i64>(next, 0), last);
        Vector<u32, kWidth> line[kVectors];
#pragma GCC unroll 4
        for (int i = 0; i < kVectors; ++i)
          line[i] = bit_cast<Vector<u32, kWidth>>(results(at + i * (kWidth / Size)));
        // A line's stores go out back to back, so that the core never holds half of a streamed one.
        if (destination.carry && at == next) {
          for (int i = 0; i < kVectors; ++i) stream(to + at * Size + i * kWidth, line[i]);
        } else {
          char* const place = !destination.carry ? to + at * Size
                              : next < 0         ? destination.carry->head()
                                                 : destination.carry->tail();
          for (int i = 0; i < kVectors; ++i) store(place + i * kWidth, line[i]);
        }
      }
    }
    if (destination.carry && (reinterpret_cast<u64>(to) | bytes) % kLineBytes != 0)
      destination.carry->add(destination.slot_of(run, bytes), to, bytes, destination.pitch);
  }
}

}  // namespace bx::BX_TARGET
