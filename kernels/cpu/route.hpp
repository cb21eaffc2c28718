// How a block's data travels: which inputs are staged, how results are stored, what is prefetched,
// and how long runs should be. It follows from where the data lives, by the table in route.cpp.
#pragma once

#include "cpu/tiling.hpp"

namespace bx {

// What a block aims for, in bytes.
struct RunGoals {
  i64 out;
  i64 term;
};

// Each sets the tiling's `output`, `supply` and `prefetched`.
RunGoals route_assignment(const Plan& plan, const Processor& processor, int threads,
                          Tiling& tiling);
void route_reduction(const Plan& plan, const Processor& processor, Tiling& tiling);

// Whether a transpose may take line_tiling.hpp, which neither streams nor prefetches.
bool suits_whole_lines(const Plan& plan, const Processor& processor);

// Whether so many elements, of that size in all operands together, take five eighths of the
// last-level cache, of which streaming_bytes is a quarter.
inline bool fills_cache(i64 elements, i64 size, const Processor& processor) {
  return elements >= processor.streaming_bytes / (2 * size) * 5;
}

}  // namespace bx
