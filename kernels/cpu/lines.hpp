// The innermost loops of all that is written run by run: they store, or stream, a line's worth of
// results at a time.
//
// Only whole cache lines can be streamed, and a run begins and ends anywhere. Two runs that share a
// line both compute it, each reading a little beyond its own end. The first leaves its version in
// the carry, and the second blends the two:
//
//     lines      |       |       |       |       |       |
//     first run  ===================>....                     the last line goes to the carry
//     second run                 ....<===================     and is blended with this first one
#pragma once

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
  bool streams = false;
  // Whether the partial lines at each end are written: a stored one overlaps its neighbour, and a
  // streamed one passes through the carry.
  bool writes_head = true;
  bool writes_tail = true;
  char* carry = nullptr;  // a line for each run
  const Prefetchers* prefetchers = nullptr;
};

// Sixty-four bytes that are set, and as many that are clear.
constexpr u64 kBlendMasks[16] = {~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL};

// `results_of(run)` is a function from an index to a vector of results, of `Size` bytes each. A run
// has `count` of them, and at least a line's worth unless it is streamed.
template <int Size>
BX_INLINE void write_lines(const Destination destination, i64 count, auto results_of) {
  constexpr int kWidth = sizeof(results_of(0)(0));
  constexpr int kVectors = kLineBytes / kWidth;
  constexpr i64 kLength = kLineBytes / Size;
  using Bits = Vector<u32, kWidth>;
  const i64 last = count - kLength;
  const i64 burst = destination.prefetchers ? kBurstBytes / Size : count;
  assert(destination.streams || last >= 0);

  for (i64 run = 0; run < destination.runs; ++run) {
    const auto results = results_of(run);
    char* const to = destination.first + run * destination.pitch;
    Bits line[kVectors];
    const auto compute = [&](i64 at) BX_INLINED {
#pragma GCC unroll 4
      for (int i = 0; i < kVectors; ++i)
        line[i] = bit_cast<Bits>(results(at + i * (kWidth / Size)));
    };
    // A line's stores go out back to back, so that the core never holds half of a streamed one.
    const auto put = [&](char* place, bool streams) BX_INLINED {
      if (streams) {
        for (int i = 0; i < kVectors; ++i) stream(place + i * kWidth, line[i]);
      } else {
        for (int i = 0; i < kVectors; ++i) store(place + i * kWidth, line[i]);
      }
    };

    i64 at = u64(bytes_to_boundary(to, kLineBytes) & destination.head_mask) / Size;
    if (at > 0 && destination.writes_head) {
      const i64 head = destination.streams ? at - kLength : 0;
      compute(head);
      for (int i = 0; i < kVectors && destination.streams; ++i) {
        const char* mask = reinterpret_cast<const char*>(kBlendMasks) + at * Size + i * kWidth;
        const auto carried = load<Bits>(destination.carry + run * kLineBytes + i * kWidth);
        line[i] ^= (line[i] ^ carried) & load<Bits>(mask);
      }
      put(to + head * Size, destination.streams);
    }
    for (i64 done = 0; done < count;) {
      const i64 length = count - done < burst + burst / 2 ? count - done : burst;
      if (destination.prefetchers) destination.prefetchers->advance(length * Size);
      done += length;
#pragma GCC unroll 1
      for (const i64 stop = min(done, last + 1); at < stop; at += kLength) {
        compute(at);
        put(to + at * Size, destination.streams);
      }
    }
    if (at < count && destination.writes_tail) {
      compute(destination.streams ? at : last);
      put(destination.streams ? destination.carry + run * kLineBytes : to + last * Size, false);
    }
  }
}

}  // namespace bx::BX_TARGET
