#include <bit>
#include <stdexcept>

#include "gpu/shape.hpp"

namespace bx::gpu {
namespace {

constexpr int kMostSideBits = 5;  // a row of a block for each warp
constexpr int kCells = 1 << 2 * kMostSideBits;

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
  const int side_bits = min(max(int(std::bit_width(u64(n - 1))), 1), kMostSideBits);
  const int side = 1 << side_bits, depth = kCells >> 2 * side_bits;
  p.places = p.digit_count * kEntryBytes<Digit>;
  p.triangle = {plan.triangle,
                triangle_layout(plan, kX),
                triangle_layout(plan, kOut),
                n,
                count_from(plan, 2),
                side_bits,
                depth,
                p.places + depth * kPackBytes,
                int(offsets % size != 0)};
  p.side_blocks = ceil_div(n, side);
  p.jobs = p.side_blocks * (p.side_blocks + 1) / 2 * ceil_div(p.triangle.matrices, depth);

  launch.variant = {Body::triangle, Type::bits, size};
  launch.choices = 0;
  launch.group_size = int(
      std::bit_floor(unsigned(min(min(tuning.group_size, kMaxGroupSize), limits.max_group_size))));
  launch.local_bytes = p.triangle.cells + depth * side * (side + 1) * size;
}

}  // namespace bx::gpu
