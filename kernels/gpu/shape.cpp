#include "gpu/shape.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <stdexcept>
#include <utility>

#include "gpu/layout.hpp"

namespace bx::gpu {
namespace {

constexpr int kWarp = 32;          // a multiple of every sub-group size in use
constexpr int kCheapEnough = 8;    // thread-instructions a byte: a third of what an H100 can issue
constexpr int kLeastVolume = 16;   // a tile of bytes
constexpr int kLeastSubGroup = 1;  // a CPU device may not vectorise

// Writes one block into a launch.
class Describer {
 public:
  Describer(const Pass& pass, const Block& block, bool avoids_conflicts, Launch& launch)
      : pass_(pass),
        block_(block),
        launch_(launch),
        p_(launch.params),
        layouts_{lay_out(pass, block, kOut, avoids_conflicts),
                 lay_out(pass, block, kX, avoids_conflicts),
                 lay_out(pass, block, kY, avoids_conflicts)} {}

  // Whether the kernel's arguments can hold it.
  bool describe() {
    p_ = {};
    p_.alpha = pass_.alpha;
    p_.beta = pass_.beta;
    p_.terms = pass_.terms;
    p_.scaling = pass_.scaling;
    p_.rule = pass_.rule;
    if (!assign_fields() || !describe_grid()) return false;
    describe_runs(kOut, p_.out);
    describe_runs(kX, p_.x);
    describe_runs(kY, p_.y);
    if (pass_.variant.body == Body::norm) {
      describe_reduction();
    } else {
      describe_thread_layout();
      if (pass_.alpha.varies != 0) p_.alphas = describe_scales(kAlpha);
      if (pass_.beta.varies != 0) p_.betas = describe_scales(kBeta);
      if (pass_.variant.body == Body::quantize) describe_scale_blocks();
    }
    share_local_memory();
    return p_.digit_count <= kMaxDigits;
  }

 private:
  i64 blocks(int axis) const { return blocks_[axis]; }
  u32 overhang(int axis) const {
    return u32(blocks(axis) * block_.box[axis] - pass_.axes[axis].extent);
  }

  Offsets strides(int axis) const {
    return {layouts_[kOut].strides[axis], layouts_[kX].strides[axis], layouts_[kY].strides[axis],
            scale_stride(kAlpha, axis), scale_stride(kBeta, axis)};
  }

  // A scale's stage is dense, along the axes on which the scale varies.
  int scale_stride(int scale, int axis) const {
    if (pass_.axes[axis].stride[scale] == 0) return 0;
    int stride = pass_.variant.size;
    for (int a = 0; a < axis; ++a) stride *= pass_.axes[a].stride[scale] != 0 ? block_.box[a] : 1;
    return stride;
  }

  i64 coordinate_step(int axis) const {
    return fields_[axis].mask != 0 ? i64(1) << fields_[axis].shift : 0;
  }

  void add(const Digit& digit) {
    if (p_.digit_count < kMaxDigits) p_.digits[p_.digit_count] = digit;
    ++p_.digit_count;
  }

  void add(int count, Offsets step) {
    add({u32(count),
         0,
         {step.out, step.x + (i64(step.alpha) << 32), step.y + (i64(step.beta) << 32)}});
  }

  bool assign_fields() {
    int shift = 0;
    for (int axis = 0; axis < pass_.rank; ++axis) {
      blocks_[axis] = ceil_div(pass_.axes[axis].extent, block_.box[axis]);
      fields_[axis] = {};
      if (overhang(axis) == 0 && axis != pass_.member_axis) continue;
      const int bits = int(std::bit_width(unsigned(block_.box[axis] - 1)));
      if (shift + bits >= std::numeric_limits<Coordinates>::digits) return false;
      fields_[axis] = {shift, (1U << bits) - 1};
      p_.bias |= ((1U << bits) - block_.box[axis]) << shift;
      p_.spare_bits |= 1U << (shift + bits);
      shift += bits + 1;
    }
    return true;
  }

  bool describe_grid() {
    p_.jobs = 1;
    for (int axis = 0; axis < pass_.rank; ++axis) {
      if (blocks(axis) == 1 && axis != pass_.member_axis) continue;
      if (blocks(axis) > std::numeric_limits<int>::max()) return false;
      Digit digit{u32(blocks(axis)), overhang(axis) << fields_[axis].shift, {}};
      for (int o = 0; o < kArrays; ++o) {
        digit.weight[o] = pass_.axes[axis].stride[o] * block_.box[axis];
      }
      add(digit);
      p_.jobs *= blocks(axis);
    }
    p_.grid = {0, p_.digit_count};
    if (pass_.mirrors && blocks(0) > 1) {
      p_.mirrors = 1;
      p_.side_blocks = blocks(0);
      p_.jobs = p_.jobs / blocks(0) * (blocks(0) + 1) / 2;
    }
    if (pass_.member_axis >= 0) {
      p_.member_shift = fields_[pass_.member_axis].shift;
      p_.members_a_block = block_.box[pass_.member_axis];
      p_.last_member = u32(pass_.axes[pass_.member_axis].extent - 1);
    }
    return true;
  }

  void describe_runs(int operand, Stage& stage) {
    const Layout& layout = layouts_[operand];
    stage = layout.stage;
    if (layout.end_axis >= 0) stage.cut = fields_[layout.end_axis];
    stage.radix.first = p_.digit_count;
    for (const int axis : layout.outer) {
      add({u32(block_.box[axis]),
           0,
           {pass_.axes[axis].stride[operand], layout.strides[axis], coordinate_step(axis)}});
    }
    stage.radix.end = p_.digit_count;
  }

  void describe_thread_layout() {
    ThreadLayout& threads = p_.threads;
    threads.items = block_.items;
    threads.rounds = 1;
    if (pass_.tile_axis > 0) threads.tile = {strides(pass_.tile_axis).out, strides(0).x, 0, 0, 0};
    if (pass_.has_pairs) threads.tile = strides(0);
    threads.radix.first = p_.digit_count;
    for (int i = 0; i < block_.spreads; ++i)
      add(block_.spread[i].count, strides(block_.spread[i].axis));
    for (int i = 0; i < block_.jumps; ++i) {
      const Offsets jump = strides(block_.jump[i].axis) * block_.jump[i].distance;
      if (i < block_.fragment_jumps) {
        threads.jump[i] = jump;
      } else {
        add(2, jump);
        threads.rounds *= 2;
      }
    }
    threads.radix.end = p_.digit_count;
  }

  Scales describe_scales(int scale) {
    Scales scales{1, 0, {p_.digit_count, 0}, {}};
    u64 passed = 1;  // blocks along faster axes, which leave the scale where it is
    for (int axis = 0; axis < pass_.rank; ++axis) {
      if (blocks(axis) == 1 || !varies_from(scale, axis)) continue;
      const i64 step = pass_.axes[axis].stride[scale] * block_.box[axis];
      if (passed > 1 && (step != 0 || passed * blocks(axis) >> 32 != 0)) {
        add({u32(std::exchange(passed, 1)), 0, {}});
      }
      if (step == 0) passed *= blocks(axis);
      if (step != 0) add({u32(blocks(axis)), 0, {step}});
    }
    scales.grid.end = scales.radix.first = p_.digit_count;
    for (int axis = 0; axis < pass_.rank; ++axis) {
      const i64 step = pass_.axes[axis].stride[scale];
      if (step == 0 || block_.box[axis] == 1) continue;
      add({u32(block_.box[axis]), 0, {step, coordinate_step(axis), layouts_[kX].strides[axis]}});
      scales.count *= block_.box[axis];
    }
    scales.radix.end = p_.digit_count;
    return scales;
  }

  // As many work-items share a group as leaves none idle. The side that is faster in x comes first.
  void describe_scale_blocks() {
    ScaleBlocks shared{{1, 1}, {}, {}, 0, pass_.limits};
    AxisList axes;
    for (int axis = 0; axis < pass_.rank; ++axis) {
      if (pass_.is_in_scale_block(axis)) axes.add(axis);
    }
    axes.sort_by([&](int axis) { return magnitude(pass_.axes[axis].stride[kX]); });
    unsigned team = std::bit_floor(unsigned(max(launch_.group_size / p_.alphas.count, 1)));
    for (int i = 0; i < 2; ++i) {
      if (i < axes.count) {
        shared.sides[i] = block_.box[axes.axis[i]];
        shared.strides[i] = layouts_[kX].strides[axes.axis[i]];
      }
      shared.items[i] = int(min(team, std::bit_ceil(unsigned(shared.sides[i]))));
      team /= shared.items[i];
    }
    p_.scale_blocks = shared;
  }

  bool varies_from(int scale, int first_axis) const {
    return std::any_of(pass_.axes + first_axis, pass_.axes + pass_.rank,
                       [&](const Axis& axis) { return axis.stride[scale] != 0; });
  }

  void describe_reduction() {
    const auto side = [&](int axis) -> Side {
      if (axis >= pass_.rank) return {1, 1, {}, {}};
      return {block_.box[axis], block_.spread[axis].count, fields_[axis], strides(axis)};
    };
    ReductionParams reduction{};
    reduction.along = side(0);
    reduction.across = side(1);
    reduction.deep = side(2);
    reduction.reduction = pass_.reduction;
    reduction.strip_blocks = blocks(0);
    reduction.strips = blocks(1);
    reduction.fibers = pass_.axes[1].extent;
    reduction.out_stride = pass_.rank > 2 ? pass_.axes[2].stride[kOut] : 0;
    p_.reduction = reduction;
  }

  void share_local_memory() {
    int bytes = p_.digit_count * kEntryBytes<Digit>;
    const auto reserve = [&](int more) { return (bytes += more) - more; };
    if (pass_.variant.body == Body::norm) {
      p_.places = reserve(2 * kPlaceEntries * kPackBytes);
      p_.reduction.scratch =
          reserve(launch_.group_size / kLeastSubGroup * real_bytes(pass_.variant.type));
    } else {
      p_.places = reserve(kSlots * kPlaceEntries * kPackBytes);
      p_.threads.table = reserve(p_.threads.rounds * kEntryBytes<Offsets>);
    }
    Stage* const stages[] = {&p_.out, &p_.x, &p_.y};
    for (int o = 0; o < kArrays; ++o) {
      stages[o]->table = reserve(stages[o]->runs * kEntryBytes<Run>);
      stages[o]->offset += reserve(layouts_[o].bytes);
    }
    const auto reserve_numbers = [&](i64 count) {
      return reserve(int(round_up(count * pass_.variant.size, kPackBytes)));
    };
    p_.alphas.offset = reserve_numbers(p_.alphas.count);
    if (pass_.variant.body == Body::quantize) {
      p_.scale_blocks.scratch =
          reserve_numbers(std::bit_ceil(unsigned(launch_.group_size)) / kLeastSubGroup);
    } else {
      p_.betas.offset = reserve_numbers(p_.betas.count);
    }
    launch_.local_bytes = bytes;
  }

  const Pass& pass_;
  const Block& block_;
  Launch& launch_;
  Params& p_;
  Layout layouts_[kArrays];
  i64 blocks_[kMaxAxes];
  Field fields_[kMaxAxes];
};

// About how many thread-instructions a launch takes, by counts from its sm_90 code. A sector that a
// run only partly uses costs as many as a GPU could issue while moving it. Every turn is
// charged for a full group, since a smaller one hides less latency.
double estimated_cost(const Launch& launch) {
  constexpr int kTurn = 150, kRound = 14, kElement = 2, kFill = 24, kDrain = 20, kEnds = 100;
  constexpr int kWastedSector = 350;
  const Params& p = launch.params;
  const i64 batch = i64(loads_in_flight(launch.variant)) * launch.group_size;
  const int round = kRound + (kElement << fragment_bits(launch.variant));
  i64 cost = i64(kMaxGroupSize) * kTurn + i64(launch.group_size) * p.threads.rounds * round;
  cost +=
      (round_up(p.x.total, batch) + round_up(p.y.total, batch)) * kFill + i64(p.out.total) * kDrain;
  for (const Stage* stage : {&p.out, &p.x, &p.y}) {
    if (stage->has_ends != 0 || stage->unit < kPackBytes)
      cost += i64(stage->runs) * (kEnds + kWastedSector);
  }
  return double(cost) * double(p.jobs << p.mirrors);
}

class Fitter {
 public:
  Fitter(const Pass& pass, const Limits& limits, const Tuning& tuning, Launch& launch)
      : pass_(pass),
        launch_(launch),
        most_items_(
            power_of_two(min(min(tuning.group_size, kMaxGroupSize), limits.max_group_size))),
        most_local_bytes_(min<i64>(limits.local_memory_bytes, kMaxLocalBytes)) {}

  // Shapes the launch, and says whether the device can run it. A smaller block has fewer
  // work-items, each with as much in flight.
  bool fits(int volume, bool avoids_conflicts) {
    const int busy = volume * (pass_.narrowest + pass_.widest) / (2 * kLoadsInFlight * kPackBytes);
    const int items = min(most_items_, power_of_two(max(kWarp, busy + busy / 2)));
    const Block block = choose_block(pass_, volume, items);
    launch_.group_size = min(int(round_up(block.items, kWarp)), most_items_);
    return Describer(pass_, block, avoids_conflicts, launch_).describe() &&
           launch_.local_bytes <= most_local_bytes_;
  }

  // Odd extents suit some volumes far better than others. The given one suits the device, so it
  // stands if it is cheap enough. Returns 0 if none fits.
  int cheapest_near(int volume, i64 elements) {
    const double enough = kCheapEnough * double(elements) * (pass_.narrowest + pass_.widest) / 2;
    int cheapest = 0;
    double least = std::numeric_limits<double>::infinity();
    for (const int eighths : {8, 9, 10, 11, 12, 14, 16, 7, 6}) {
      const int other = max(volume * eighths / 8, kLeastVolume);
      if (!fits(other, false) || estimated_cost(launch_) >= least) continue;
      least = estimated_cost(launch_);
      cheapest = other;
      if (least <= enough) break;
    }
    return cheapest;
  }

 private:
  static int power_of_two(int most) { return int(std::bit_floor(unsigned(most))); }

  const Pass& pass_;
  Launch& launch_;
  int most_items_;
  i64 most_local_bytes_;
};

u32 choices_of(const Launch& launch) {
  u32 choices = 0;
  int shift = 0;
  visit_choices(launch.params, [&](auto value, int bits) {
    choices |= u32(value) << shift;
    shift += bits;
  });
  return has_mixed_sizes(launch.variant) ? choices : 0;
}

// Of a block that has whole groups, and whole sectors of x and of the output. 0 without groups.
i64 least_volume(const Pass& pass) {
  if (pass.variant.body != Body::quantize) return 0;  // others may have no x, or no output
  i64 volume = 1;
  bool has_groups = false;
  for (int axis = 0; axis < pass.rank; ++axis) {
    has_groups |= pass.is_in_scale_block(axis);
    const Axis& along = pass.axes[axis];
    i64 side = 1;
    for (const int o : {kOut, kX}) {
      if (magnitude(along.stride[o]) == pass.arrays[o].size)
        side = max<i64>(side, kSectorBytes / pass.arrays[o].size);
    }
    volume *= pass.is_in_scale_block(axis) ? along.extent : min(side, along.extent);
  }
  return has_groups ? volume : 0;
}

// An array that would leave compute units idle takes smaller blocks. One that keeps them busy for
// several turns is worth some microseconds of searching.
bool fit(const Pass& pass, const Limits& limits, const Tuning& tuning, Launch& launch) {
  i64 elements = 1;
  for (int axis = 0; axis < pass.rank; ++axis) elements *= pass.axes[axis].extent;
  const int full_volume = 2 * tuning.block_bytes / (pass.narrowest + pass.widest);
  const i64 turns = elements / max(limits.compute_units, 1) / max(full_volume, 1);
  const bool is_large = turns >= kResidentGroups;
  const i64 least = max<i64>(least_volume(pass), kLeastVolume);
  if (least * (pass.narrowest + pass.widest) > kMaxLocalBytes) return false;
  int volume = max(turns > 0 ? full_volume : full_volume / 4, int(least));

  Fitter fitter(pass, limits, tuning, launch);
  if (is_large && pass.variant.body != Body::norm && least == kLeastVolume) {
    if (const int cheapest = fitter.cheapest_near(volume, elements)) volume = cheapest;
  }
  for (; volume >= least; volume /= 2) {
    if ((is_large && fitter.fits(volume, true)) || fitter.fits(volume, false)) return true;
  }
  if (least_volume(pass) > 0) return false;
  throw std::runtime_error("no block of this array fits the device");
}

}  // namespace

bool shape_launch(const Pass& pass, const Limits& limits, const Tuning& tuning, Launch& launch) {
  launch.variant = pass.variant;
  if (!fit(pass, limits, tuning, launch)) return false;
  launch.choices = choices_of(launch);
  return true;
}

}  // namespace bx::gpu
