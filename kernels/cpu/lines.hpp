// What all loops (loops.hpp) share: they store, or stream, a line's worth of results at a time.
#pragma once

#include "cpu/carry.hpp"
#include "cpu/prefetcher.hpp"

namespace bx::BX_TARGET {

// An input of a loop.
struct Numbers {
  const char* first;
  i64 step;   // bytes from one element to the next; 0 if one stands for a whole run
  i64 pitch;  // from one run to the next
  Type type;  // of each part
  int parts;
  bool conjugates;

  BX_INLINE const char* of_run(i64 run) const { return first + run * pitch; }
};

// Without a second term, y * b is -0, which changes no sum.
struct Inputs {
  const Numbers* x;
  const Numbers* a;  // in the compute type, as b is
  const Numbers* y;  // in x's type if it varies, and else in the compute type
  const Numbers* b;
};

// Where some runs of equal length go.
struct Destination {
  char* first;
  i64 pitch = 0;
  i64 runs = 1;
  Prefetcher* prefetcher = nullptr;
  Carry* carry = nullptr;  // if set, whole lines are streamed
};

// What a loop writes: each run's whole lines. Of a ragged run it also computes the last 64 bytes,
// the tail, and if it is streamed the first 64, the head.
struct Lines : Destination {
  i64 bytes;              // of a run
  i64 first_run = 0;      // of the inputs
  int ends = 0;           // 1: the tail, 2: the tail and the head
  char* end_places[2]{};  // of the first run's tail and head
  i64 end_pitch = 0;
};

using Loop = void (*)(const Inputs& in, const Lines& lines);

// `results_of(run)` is a function from an index to a vector of results, of `Size` bytes each.
template <int Size>
BX_INLINE void write_lines(const Lines& lines, auto results_of) {
  constexpr int kWidth = sizeof(results_of(0)(0));
  constexpr int kVectors = kLineBytes / kWidth;
  const bool streams = lines.carry != nullptr;
  Prefetcher* const prefetcher = lines.prefetcher;
  const i64 bytes = lines.bytes;
  assert(bytes >= kLineBytes);
  const i64 burst = prefetcher ? kBurstBytes : bytes;
  for (i64 run = 0; run < lines.runs; ++run) {
    const auto results = results_of(lines.first_run + run);
    // A line's stores go out back to back, so that the core never holds half of a streamed one.
    const auto write_line = [&](u64 at, char* to, bool streams) BX_INLINED {
      Vector<u32, kWidth> line[kVectors];
#pragma GCC unroll 4
      for (int i = 0; i < kVectors; ++i)
        line[i] = bit_cast<Vector<u32, kWidth>>(results(at + i * (kWidth / Size)));
      if (streams) {
        for (int i = 0; i < kVectors; ++i) stream(to + i * kWidth, line[i]);
      } else {
        for (int i = 0; i < kVectors; ++i) store(to + i * kWidth, line[i]);
      }
    };
#pragma GCC unroll 1
    for (int end = lines.ends - 1; end >= 0; --end)  // the head, then the tail
      write_line(end == 0 ? u64(bytes - kLineBytes) / Size : 0,
                 lines.end_places[end] + run * lines.end_pitch, false);
    char* const to = lines.first + run * lines.pitch;
    for (i64 at = streams ? bytes_to_boundary(to, kLineBytes) : 0; at + kLineBytes <= bytes;) {
      const i64 end = bytes - at < burst + burst / 2 ? bytes : at + burst;
      if (prefetcher) prefetcher->advance_writing(end - at);
#pragma GCC unroll 1
      for (u64 i = u64(at) / Size; at + kLineBytes <= end; at += kLineBytes, i += kLineBytes / Size)
        write_line(i, to + at, streams);
    }
  }
}

// Runs that are shorter than a line are copied to where a line's worth can be read and written.
[[gnu::noinline]] inline void run_padded(Loop loop, const Inputs& in, const Destination& to,
                                         i64 count, i64 size) {
  char padded[5][kLineBytes * sizeof(double)];
  Numbers copies[4];
  const Numbers* const inputs[] = {in.x, in.a, in.y, in.b};
  for (i64 run = 0; run < to.runs; ++run) {
    for (int i = 0; i < 4 && inputs[i]; ++i) {
      const Numbers& copy = copies[i] = *inputs[i];
      copies[i].first = copy.step == 0 ? copy.of_run(run) : padded[i];
      copy_bytes(padded[i], inputs[i]->of_run(run), count * copy.step);
    }
    loop({copies, copies + 1, copies + 2, copies + 3}, {{padded[4]}, kLineBytes});
    copy_bytes(to.first + run * to.pitch, padded[4], count * size);
  }
}

// Each run has `count` results of that size. A stored tail overlaps the whole lines, so in place it
// is held back until they have been read.
[[gnu::noinline]] inline void run_loop(Loop loop, const Inputs& in, const Destination& to,
                                       i64 count, i64 size) {
  constexpr i64 kMostRuns = 16;
  const i64 bytes = count * size;
  if (bytes < kLineBytes) return run_padded(loop, in, to, count, size);
  const u64 offsets = to.carry ? reinterpret_cast<u64>(to.first) | to.pitch : 0;
  const int ends = (offsets | bytes) % kLineBytes == 0 ? 0 : to.carry ? 2 : 1;
  const bool is_in_place = (in.x && in.x->first == to.first) || (in.y && in.y->first == to.first);
  if (ends == 0 || (ends == 1 && !is_in_place))
    return loop(in, {to, bytes, 0, ends, {to.first + bytes - kLineBytes}, to.pitch});
  // Heads follow tails, since the carry reads a little before them.
  alignas(kLineBytes) Line tails[2 * kMostRuns];
  Line* const heads = tails + kMostRuns;
  Lines body{to, bytes, 0, ends, {*tails, *heads}, kLineBytes};
  for (i64& run = body.first_run; run < to.runs; run += kMostRuns) {
    body.first = to.first + run * to.pitch;
    body.runs = min(kMostRuns, to.runs - run);
    loop(in, body);
    if (to.carry) to.carry->add(body.first, to.pitch, body.runs, bytes, heads, tails);
    for (i64 i = 0; i < body.runs && !to.carry; ++i)
      copy_bytes(body.first + i * to.pitch + bytes - kLineBytes, tails[i], kLineBytes);
  }
}

}  // namespace bx::BX_TARGET
