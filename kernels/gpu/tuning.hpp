// The GPU family's constants. They come from reasoning about the hardware, not yet from measuring
// it: `python -m bench.cuda` sweeps those that are run-time values.
#pragma once

#include "gpu/params.hpp"

namespace bx::gpu {

// A launch takes less where the array or the device is smaller. A block may be somewhat larger.
struct Tuning {
  int group_size;
  int block_bytes;      // the mean of the output's and the first term's
  int groups_per_unit;  // caps the grid
};

// A 16 KB block gives a work-item 64 bytes a term in flight, gives even single bytes runs of 128,
// and lets three to six groups share a compute unit's local memory. The cap is several times what a
// unit holds at once, so that the last wave of groups is a small part of the work.
constexpr Tuning kTuning{256, 16384, 32};

constexpr int kSectorBytes = 32;          // the least that a GPU's memory moves
constexpr int kMaxGroupSize = 256;        // which every GPU offers
constexpr int kMaxLocalBytes = 48 << 10;  // more would leave too few groups resident
constexpr int kResidentGroups = 4;        // that a compute unit is to hold at once
constexpr int kLoadsInFlight = 4;         // a work-item's share of a block, in packs
constexpr int kPlaces = 8;  // blocks that share a group's set-up, and are located at a time
constexpr int kSlots = kPlaces + 1;  // so that the last of those outlives the next being located

// Intel's GPUs have 4 or 8 KB of registers for a sub-group. Left to choose, their compiler takes
// 32 lanes on some, and spills.
constexpr int kIntelSubGroup = 16;

// On Arc A, a conversion has no registers for the last load.
constexpr int loads_in_flight(Variant variant) {
  return kLoadsInFlight - int(has_mixed_sizes(variant));
}

// A work-item takes 2^bits elements a round: enough to hide the loop's own instructions, and few
// enough to stay in registers.
constexpr int fragment_bits(Variant variant) {
  if (variant.size == 16 || (variant.body == Body::convert && variant.type == Type::c64)) return 1;
  if (variant.size == 8 || has_scale_blocks(variant)) return 2;
  return variant.size == 1 ? kMaxFragmentBits : 3;
}

// The same for tiles of small elements: eight words.
constexpr int tile_fragment_bits(int size) { return size; }

}  // namespace bx::gpu
