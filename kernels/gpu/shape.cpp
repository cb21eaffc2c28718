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
constexpr int kLeastVolume = 16;   // a block of bytes
constexpr int kLeastSubGroup = 1;  // a CPU device may not vectorise

// Writes one tile into a launch.
class Describer {
 public:
  Describer(const Task& task, const Tile& tile, bool avoids_conflicts, Launch& launch)
      : task_(task),
        tile_(tile),
        launch_(launch),
        p_(launch.params),
        layouts_{lay_out(task, tile, kOut, avoids_conflicts),
                 lay_out(task, tile, kX, avoids_conflicts),
                 lay_out(task, tile, kY, avoids_conflicts)} {}

  // Whether the kernel's arguments can hold it.
  bool describe() {
    p_ = {};
    p_.alpha = task_.alpha;
    p_.beta = task_.beta;
    p_.terms = task_.terms;
    p_.scaling = task_.scaling;
    p_.rule = task_.rule;
    if (!assign_fields() || !describe_grid()) return false;
    describe_lines(kOut, p_.out);
    describe_lines(kX, p_.x);
    describe_lines(kY, p_.y);
    if (task_.variant.body == Body::norm) {
      describe_reduction();
    } else {
      describe_thread_layout();
      if (task_.alpha.varies != 0) p_.alphas = describe_scales(kAlpha);
      if (task_.beta.varies != 0) p_.betas = describe_scales(kBeta);
      if (task_.variant.body == Body::quantize) describe_scale_groups();
    }
    share_local_memory();
    return p_.digit_count <= kMaxDigits;
  }

 private:
  i64 tiles(int axis) const { return tiles_[axis]; }
  u32 overhang(int axis) const {
    return u32(tiles(axis) * tile_.box[axis] - task_.axes[axis].extent);
  }

  Offsets strides(int axis) const {
    return {layouts_[kOut].strides[axis], layouts_[kX].strides[axis], layouts_[kY].strides[axis],
            scale_stride(kAlpha, axis), scale_stride(kBeta, axis)};
  }

  // A scale's stage is dense, along the axes on which the scale varies.
  int scale_stride(int scale, int axis) const {
    if (task_.axes[axis].stride[scale] == 0) return 0;
    int stride = task_.variant.size;
    for (int a = 0; a < axis; ++a) stride *= task_.axes[a].stride[scale] != 0 ? tile_.box[a] : 1;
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
    for (int axis = 0; axis < task_.rank; ++axis) {
      tiles_[axis] = ceil_div(task_.axes[axis].extent, tile_.box[axis]);
      fields_[axis] = {};
      if (overhang(axis) == 0 && axis != task_.member_axis) continue;
      const int bits = int(std::bit_width(unsigned(tile_.box[axis] - 1)));
      if (shift + bits >= std::numeric_limits<Coordinates>::digits) return false;
      fields_[axis] = {shift, (1U << bits) - 1};
      p_.bias |= ((1U << bits) - tile_.box[axis]) << shift;
      p_.spare_bits |= 1U << (shift + bits);
      shift += bits + 1;
    }
    return true;
  }

  bool describe_grid() {
    p_.jobs = 1;
    for (int axis = 0; axis < task_.rank; ++axis) {
      if (tiles(axis) == 1 && axis != task_.member_axis) continue;
      if (tiles(axis) > std::numeric_limits<int>::max()) return false;
      Digit digit{u32(tiles(axis)), overhang(axis) << fields_[axis].shift, {}};
      for (int o = 0; o < kArrays; ++o) {
        digit.weight[o] = task_.axes[axis].stride[o] * tile_.box[axis];
      }
      add(digit);
      p_.jobs *= tiles(axis);
    }
    p_.grid = {0, p_.digit_count};
    if (task_.mirrors && tiles(0) > 1) {
      p_.mirrors = 1;
      p_.side_tiles = tiles(0);
      p_.jobs = p_.jobs / tiles(0) * (tiles(0) + 1) / 2;
    }
    if (task_.member_axis >= 0) {
      p_.member_shift = fields_[task_.member_axis].shift;
      p_.members_a_tile = tile_.box[task_.member_axis];
      p_.last_member = u32(task_.axes[task_.member_axis].extent - 1);
    }
    return true;
  }

  void describe_lines(int operand, Stage& stage) {
    const Layout& layout = layouts_[operand];
    stage = layout.stage;
    if (layout.end_axis >= 0) stage.cut = fields_[layout.end_axis];
    stage.radix.first = p_.digit_count;
    for (const int axis : layout.outer) {
      add({u32(tile_.box[axis]),
           0,
           {task_.axes[axis].stride[operand], layout.strides[axis], coordinate_step(axis)}});
    }
    stage.radix.end = p_.digit_count;
  }

  void describe_thread_layout() {
    ThreadLayout& threads = p_.threads;
    threads.items = tile_.items;
    threads.rounds = 1;
    if (task_.block_axis > 0)
      threads.block = {strides(task_.block_axis).out, strides(0).x, 0, 0, 0};
    threads.radix.first = p_.digit_count;
    for (int i = 0; i < tile_.spreads; ++i)
      add(tile_.spread[i].count, strides(tile_.spread[i].axis));
    for (int i = 0; i < tile_.jumps; ++i) {
      const Offsets jump = strides(tile_.jump[i].axis) * tile_.jump[i].distance;
      if (i < tile_.fragment_jumps) {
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
    u64 passed = 1;  // tiles along faster axes, which leave the scale where it is
    for (int axis = 0; axis < task_.rank; ++axis) {
      if (tiles(axis) == 1 || !varies_from(scale, axis)) continue;
      const i64 step = task_.axes[axis].stride[scale] * tile_.box[axis];
      if (passed > 1 && (step != 0 || passed * tiles(axis) >> 32 != 0)) {
        add({u32(std::exchange(passed, 1)), 0, {}});
      }
      if (step == 0) passed *= tiles(axis);
      if (step != 0) add({u32(tiles(axis)), 0, {step}});
    }
    scales.grid.end = scales.radix.first = p_.digit_count;
    for (int axis = 0; axis < task_.rank; ++axis) {
      const i64 step = task_.axes[axis].stride[scale];
      if (step == 0 || tile_.box[axis] == 1) continue;
      add({u32(tile_.box[axis]), 0, {step, coordinate_step(axis), layouts_[kX].strides[axis]}});
      scales.count *= tile_.box[axis];
    }
    scales.radix.end = p_.digit_count;
    return scales;
  }

  // As many work-items share a group as leaves none idle. The side that is faster in x comes first.
  void describe_scale_groups() {
    ScaleGroups groups{{1, 1}, {}, {}, 0};
    AxisList axes;
    for (int axis = 0; axis < task_.rank; ++axis) {
      if (task_.is_in_scale_group(axis)) axes.add(axis);
    }
    axes.sort_by([&](int axis) { return magnitude(task_.axes[axis].stride[kX]); });
    unsigned team = std::bit_floor(unsigned(max(launch_.group_size / p_.alphas.count, 1)));
    for (int i = 0; i < 2; ++i) {
      if (i < axes.count) {
        groups.sides[i] = tile_.box[axes.axis[i]];
        groups.strides[i] = layouts_[kX].strides[axes.axis[i]];
      }
      groups.items[i] = int(min(team, std::bit_ceil(unsigned(groups.sides[i]))));
      team /= groups.items[i];
    }
    p_.scale_groups = groups;
  }

  bool varies_from(int scale, int first_axis) const {
    return std::any_of(task_.axes + first_axis, task_.axes + task_.rank,
                       [&](const Axis& axis) { return axis.stride[scale] != 0; });
  }

  void describe_reduction() {
    const auto side = [&](int axis) -> Side {
      if (axis >= task_.rank) return {1, 1, {}, {}};
      return {tile_.box[axis], tile_.spread[axis].count, fields_[axis], strides(axis)};
    };
    ReductionParams reduction{};
    reduction.along = side(0);
    reduction.across = side(1);
    reduction.deep = side(2);
    reduction.reduction = task_.reduction;
    reduction.strip_tiles = tiles(0);
    reduction.strips = tiles(1);
    reduction.lines = task_.axes[1].extent;
    reduction.out_stride = task_.rank > 2 ? task_.axes[2].stride[kOut] : 0;
    p_.reduction = reduction;
  }

  void share_local_memory() {
    int bytes = p_.digit_count * kEntryBytes<Digit>;
    const auto reserve = [&](int more) { return (bytes += more) - more; };
    if (task_.variant.body == Body::norm) {
      p_.places = reserve(2 * kPlaceEntries * kPackBytes);
      p_.reduction.scratch =
          reserve(launch_.group_size / kLeastSubGroup * real_bytes(task_.variant.type));
    } else {
      p_.places = reserve(kSlots * kPlaceEntries * kPackBytes);
      p_.threads.table = reserve(p_.threads.rounds * kEntryBytes<Offsets>);
    }
    Stage* const stages[] = {&p_.out, &p_.x, &p_.y};
    for (int o = 0; o < kArrays; ++o) {
      stages[o]->table = reserve(stages[o]->lines * kEntryBytes<Line>);
      stages[o]->offset += reserve(layouts_[o].bytes);
    }
    const auto reserve_numbers = [&](i64 count) {
      return reserve(int(round_up(count * task_.variant.size, kPackBytes)));
    };
    p_.alphas.offset = reserve_numbers(p_.alphas.count);
    if (task_.variant.body == Body::quantize) {
      p_.scale_groups.scratch =
          reserve_numbers(std::bit_ceil(unsigned(launch_.group_size)) / kLeastSubGroup);
    } else {
      p_.betas.offset = reserve_numbers(p_.betas.count);
    }
    launch_.local_bytes = bytes;
  }

  const Task& task_;
  const Tile& tile_;
  Launch& launch_;
  Params& p_;
  Layout layouts_[kArrays];
  i64 tiles_[kMaxAxes];
  Field fields_[kMaxAxes];
};

// About how many thread-instructions a launch takes, by counts from its sm_90 code. A sector that a
// line only partly uses costs as many as a GPU could issue while moving it. Every turn is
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
      cost += i64(stage->lines) * (kEnds + kWastedSector);
  }
  return double(cost) * double(p.jobs << p.mirrors);
}

class Fitter {
 public:
  Fitter(const Task& task, const Limits& limits, const Tuning& tuning, Launch& launch)
      : task_(task),
        launch_(launch),
        most_items_(
            power_of_two(min(min(tuning.group_size, kMaxGroupSize), limits.max_group_size))),
        most_local_bytes_(min<i64>(limits.local_memory_bytes, kMaxLocalBytes)) {}

  // Shapes the launch, and says whether the device can run it. A smaller tile has fewer work-items,
  // each with as much in flight.
  bool fits(int volume, bool avoids_conflicts) {
    const int busy = volume * (task_.narrowest + task_.widest) / (2 * kLoadsInFlight * kPackBytes);
    const int items = min(most_items_, power_of_two(max(kWarp, busy + busy / 2)));
    const Tile tile = choose_tile(task_, volume, items);
    launch_.group_size = min(int(round_up(tile.items, kWarp)), most_items_);
    return Describer(task_, tile, avoids_conflicts, launch_).describe() &&
           launch_.local_bytes <= most_local_bytes_;
  }

  // Odd extents suit some volumes far better than others. The given one suits the device, so it
  // stands if it is cheap enough. Returns 0 if none fits.
  int cheapest_near(int volume, i64 elements) {
    const double enough = kCheapEnough * double(elements) * (task_.narrowest + task_.widest) / 2;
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

  const Task& task_;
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

// Of a tile that has whole groups, and whole sectors of x and of the output. 0 without groups.
i64 least_volume(const Task& task) {
  if (task.variant.body != Body::quantize) return 0;  // others may have no x, or no output
  i64 volume = 1;
  bool has_groups = false;
  for (int axis = 0; axis < task.rank; ++axis) {
    has_groups |= task.is_in_scale_group(axis);
    const Axis& along = task.axes[axis];
    i64 side = 1;
    for (const int o : {kOut, kX}) {
      if (magnitude(along.stride[o]) == task.arrays[o].size)
        side = max<i64>(side, kSectorBytes / task.arrays[o].size);
    }
    volume *= task.is_in_scale_group(axis) ? along.extent : min(side, along.extent);
  }
  return has_groups ? volume : 0;
}

// An array that would leave compute units idle takes smaller tiles. One that keeps them busy for
// several turns is worth some microseconds of searching.
bool fit(const Task& task, const Limits& limits, const Tuning& tuning, Launch& launch) {
  i64 elements = 1;
  for (int axis = 0; axis < task.rank; ++axis) elements *= task.axes[axis].extent;
  const int full_volume = 2 * tuning.tile_bytes / (task.narrowest + task.widest);
  const i64 turns = elements / max(limits.compute_units, 1) / max(full_volume, 1);
  const bool is_large = turns >= kResidentGroups;
  const i64 least = max<i64>(least_volume(task), kLeastVolume);
  if (least * (task.narrowest + task.widest) > kMaxLocalBytes) return false;
  int volume = max(turns > 0 ? full_volume : full_volume / 4, int(least));

  Fitter fitter(task, limits, tuning, launch);
  if (is_large && task.variant.body != Body::norm && least == kLeastVolume) {
    if (const int cheapest = fitter.cheapest_near(volume, elements)) volume = cheapest;
  }
  for (; volume >= least; volume /= 2) {
    if ((is_large && fitter.fits(volume, true)) || fitter.fits(volume, false)) return true;
  }
  if (least_volume(task) > 0) return false;
  throw std::runtime_error("no tile of this array fits the device");
}

}  // namespace

bool shape_launch(const Task& task, const Limits& limits, const Tuning& tuning, Launch& launch) {
  launch.variant = task.variant;
  if (!fit(task, limits, tuning, launch)) return false;
  launch.choices = choices_of(launch);
  return true;
}

}  // namespace bx::gpu
