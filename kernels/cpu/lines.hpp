// How a loop (loops.hpp) is run. A loop only computes whole lines' worth of results. The partial
// lines at the ends of runs are dealt with here, once, which keeps each loop small.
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

// What a loop computes: the whole lines of each run, and perhaps its last and first 64 bytes.
struct Lines : Destination {
  i64 bytes;          // of a run
  i64 first_run = 0;  // of the inputs
  int ends = 0;       // 1 for the tail, and 2 for the head too
  char* end_places[2]{};
  i64 end_pitch = 0;
};

using Loop = void (*)(const Inputs& in, const Lines& lines);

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

// Each run has `count` results of that size. A ragged run's last 64 bytes overlap its whole lines,
// and are computed before those, since an input may be the output itself.
[[gnu::noinline]] inline void run_loop(Loop loop, const Inputs& in, const Destination& to,
                                       i64 count, i64 size) {
  constexpr i64 kMostRuns = 16;
  const i64 bytes = count * size;
  if (bytes < kLineBytes) return run_padded(loop, in, to, count, size);
  const u64 offsets = to.carry ? reinterpret_cast<u64>(to.first) | to.pitch : 0;
  const int ends = (offsets | bytes) % kLineBytes == 0 ? 0 : to.carry ? 2 : 1;
  const bool is_in_place = (in.x && in.x->first == to.first) || (in.y && in.y->first == to.first);
  if (ends < 2 - int(is_in_place))
    return loop(in, {to, bytes, 0, ends, {to.first + bytes - kLineBytes}, to.pitch});
  alignas(kLineBytes) Line tails[2 * kMostRuns];
  Line* const heads = tails + kMostRuns;
  Lines body{to, bytes, 0, ends, {*tails, *heads}, kLineBytes};
  for (; body.first_run < to.runs;
       body.first_run += kMostRuns, body.first += kMostRuns * to.pitch) {
    body.runs = min(kMostRuns, to.runs - body.first_run);
    loop(in, body);
    if (to.carry) to.carry->add(body.first, to.pitch, body.runs, bytes, heads, tails);
    for (i64 i = 0; i < body.runs && !to.carry; ++i)
      copy_bytes(body.first + i * to.pitch + bytes - kLineBytes, tails[i], kLineBytes);
  }
}

}  // namespace bx::BX_TARGET
