#include <bit>
#include <stdexcept>

#include "gpu/shape.hpp"

namespace bx::gpu {
namespace {

constexpr int kMostSideBits = 5;  // a row of a block for each warp

struct Cells {
  int side_bits;
  int depth;

  int table_bytes() const { return depth * kPackBytes; }
  int bytes(int size) const {
    return table_bytes() + (depth << side_bits) * ((1 << side_bits) + 1) * size;
  }
};

// As many as a block of the greatest side has, or as local memory holds.
Cells choose_cells(i64 n, int size, i64 room) {
  for (int bits = kMostSideBits;; --bits) {
    const int side_bits = min(max(int(std::bit_width(u64(n - 1))), 1), bits);
    const Cells cells{side_bits, 1 << 2 * (bits - side_bits)};
    if (cells.bytes(size) <= room || bits == 1) return cells;
  }
}

// A digit has 32 bits, so a longer axis is several, of which only the slowest may be ragged.
void describe_batch(const Plan& plan, Params& p) {
  for (int a = 2; a < plan.rank; ++a) {
    const Axis& axis = plan.axes[a];
    const bool is_last = a + 1 == plan.rank;
    if (p.digit_count + 2 > kMaxDigits || (axis.extent >> 31 != 0 && !is_last))
      throw std::runtime_error("no block of this array fits the device");
    const i64 count = min<i64>(axis.extent, i64(1) << 31);
    p.digits[p.digit_count++] = {u32(count), 0, {axis.stride[kOut], axis.stride[kX]}};
    if (count == axis.extent) continue;
    p.digits[p.digit_count++] = {
        u32(ceil_div(axis.extent, count)), 0, {count * axis.stride[kOut], count * axis.stride[kX]}};
  }
  p.grid = {0, p.digit_count};
}

}  // namespace

void shape_triangle_launch(const Plan& plan, const Limits& limits, const Tuning& tuning,
                           Launch& launch) {
  const int size = plan.args.size;
  const i64 n = plan.axes[0].extent;
  u64 offsets = plan.args.operands[kOut].address | plan.args.operands[kX].address;
  for (int a = 0; a < plan.rank; ++a)
    offsets |= plan.axes[a].stride[kOut] | plan.axes[a].stride[kX];

  Params& p = launch.params = {};
  p.terms = plan.args.terms;
  describe_batch(plan, p);
  p.places = p.digit_count * kEntryBytes<Digit>;
  const Cells cells = choose_cells(n, size, limits.local_memory_bytes - p.places);
  p.triangle = {.work = plan.triangle,
                .source = triangle_layout(plan, kX),
                .target = triangle_layout(plan, kOut),
                .n = n,
                .matrices = count_from(plan, 2),
                .side_bits = cells.side_bits,
                .depth = cells.depth,
                .cells = p.places + cells.table_bytes(),
                .has_halves = int(offsets % size != 0)};
  p.side_blocks = ceil_div(n, i64(1) << cells.side_bits);
  p.jobs = p.side_blocks * (p.side_blocks + 1) / 2 * ceil_div(p.triangle.matrices, cells.depth);

  launch.variant = {Body::triangle, Type::bits, size};
  launch.choices = 0;
  launch.group_size = int(
      std::bit_floor(unsigned(min(min(tuning.group_size, kMaxGroupSize), limits.max_group_size))));
  launch.local_bytes = p.places + cells.bytes(size);
}

}  // namespace bx::gpu
