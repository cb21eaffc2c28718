#include "schedule/describe.hpp"

#include "cpu/copy_plan.hpp"
#include "plan/axes.hpp"

namespace bx {
namespace {

using std::string;
using std::to_string;

constexpr const char* kNames[] = {"out", "x", "y", "alpha", "beta"};

// Slowest axis first, as a shape is written.
string sides_text(int rank, auto side) {
  string text;
  for (int i = rank - 1; i >= 0; --i) text += to_string(side(i)) + (i > 0 ? " x " : "");
  return rank > 0 ? text : "1";
}

struct Traffic {
  const char* kernel;
  const char* reason;
};

constexpr Traffic kLinear{"linear", "every operand is contiguous along the same axis"};
constexpr Traffic kTile{"tile", "a term is transposed"};
constexpr Traffic kRuns{
    "tile", "a term is transposed, and the short fastest axis that all share moves whole"};
constexpr Traffic kNarrow{"narrow",
                          "a term is transposed, and one side is only a few elements long"};

// For the methods that serve any layout.
Traffic traffic_by_layout(const Plan& plan, int term) {
  constexpr i64 kLongRunBytes = 2048;
  const int size = plan.args.operands[term].element.size;
  const bool reduces = plan.args.reduction != Reduction::none;
  const Axis& first = plan.axes[0];
  if (first.stride[term] == size || first.extent == 1) {
    const bool moves_runs = !reduces && plan.rank > 2 && first.extent * size < kLongRunBytes &&
                            plan.axes[1].stride[term] != 0 &&
                            fastest_axis(plan.axes + 1, plan.rank - 1, term) > 0;
    return moves_runs ? kRuns : kLinear;
  }
  const int fastest = fastest_axis(plan.axes, reduces ? 2 : plan.rank, term);
  if (fastest > 0 && magnitude(plan.axes[fastest].stride[term]) == size) {
    return min(first.extent, plan.axes[fastest].extent) <= kNarrowSide ? kNarrow : kTile;
  }
  if (first.stride[term] == 0) return {"strided", "a term is broadcast along the fastest axis"};
  if (first.stride[term] == -size)
    return {"strided", "a term runs backwards along the fastest axis"};
  return {"strided", "a term has gaps along its fastest axis"};
}

// A register tile's sides may fuse several short axes.
Traffic traffic_of(const DevicePlan& device_plan, int term) {
  const Traffic by_layout = traffic_by_layout(device_plan.plan, term);
  if (device_plan.target.family == Family::gpu || device_plan.uses_line_tiles) return by_layout;
  const Tiling& tiling = device_plan.cpu.tilings[term == kY ? device_plan.cpu.passes - 1 : 0];
  const CopyPlan& copy = tiling.copies[term];
  if (!tiling.is_staged(term)) return by_layout;
  if (copy.method == CopyMethod::interleaved) return kNarrow;
  if (copy.method != CopyMethod::tiles || copy.gap > 1) return by_layout;
  if (copy.cell_rank == 1) return kRuns;
  if (string(by_layout.kernel) == kTile.kernel) return kTile;  // however thin its blocks are
  const CopyShape shape = copy_shape(tiling, term, 0);
  const i64 rows = shape.volume(copy.col_rank, copy.col_rank + copy.row_rank);
  return min(rows, shape.volume(0, copy.col_rank)) <= kNarrowSide ? kNarrow : kTile;
}

Traffic triangle_traffic(const Plan& plan) {
  const Triangle& work = plan.triangle;
  if (plan.args.terms == 0) return {"triangle", "one triangle is cleared"};
  if (work.writes_mirror == 0) return {"triangle", "one triangle is copied"};
  return {"triangle", work.writes_own != 0 ? "one triangle is copied, and mirrored"
                                           : "one triangle is mirrored"};
}

Traffic quantized_traffic(const Plan& plan) {
  const int first = int(has_pairs(plan));
  const auto fastest = [&](int o) { return fastest_axis(plan.axes + first, plan.rank - first, o); };
  return fastest(kOut) == fastest(kX) ? kLinear : kTile;
}

Traffic traffic_of(const DevicePlan& device_plan) {
  const Plan& plan = device_plan.plan;
  if (plan.kernel == Kernel::none) return {"none", "the output is its own input, unchanged"};
  if (plan.kernel == Kernel::swap) return {"swap", "a term is the square output's own transpose"};
  if (plan.kernel == Kernel::panels) return {"panels", "a dense matrix is transposed onto itself"};
  if (plan.kernel == Kernel::quantize) return quantized_traffic(plan);
  if (plan.kernel == Kernel::triangle) return triangle_traffic(plan);
  if (plan.rank == 0) return kLinear;
  if (plan.args.reduction == Reduction::none && plan.axes[0].stride[kOut] != plan.args.size) {
    return {"strided", "the output has gaps along its fastest axis"};
  }
  const Traffic x = plan.args.terms > 0 ? traffic_of(device_plan, kX) : kLinear;
  const Traffic y = plan.args.terms > 1 ? traffic_of(device_plan, kY) : kLinear;
  const auto is = [](const Traffic& traffic, const char* word) {
    return string(traffic.kernel) == word;
  };
  if (is(x, "strided") || is(y, "linear")) return x;
  if (is(y, "strided") || is(x, "linear")) return y;
  if (fastest_axis(plan.axes, plan.rank, kX) == fastest_axis(plan.axes, plan.rank, kY)) return x;
  return {"tile", "the output and the two terms each have another fastest axis"};
}

string copy_text(const DevicePlan& device_plan, const Tiling& tiling, int operand) {
  const CopyPlan& copy = tiling.copies[operand];
  const int size = device_plan.plan.args.operands[operand].element.size;
  const i64 cell = size * copy_shape(tiling, operand, 0).volume(0, copy.cell_rank);
  const string name = string("; ") + kNames[operand];
  if (copy.method == CopyMethod::interleaved) return name + " by interleaving";
  if (copy.method == CopyMethod::broadcast) return name + " by broadcasting";
  if (copy.method == CopyMethod::windows) return name + " by windows";
  if (copy.method == CopyMethod::shuffled) return name + " by byte shuffles";
  if (copy.method == CopyMethod::cells) return name + " by cells of " + to_string(cell) + " bytes";
  const TileShape tile = tile_shape(device_plan.target.processor.registers, int(cell), copy.tile);
  return name + " by register tiles of " + to_string(tile.rows) + " x " + to_string(tile.cols) +
         (copy.spreads_columns ? ", spread" : "");
}

string tiling_text(const DevicePlan& device_plan, const Tiling& tiling) {
  constexpr const char* kOutputs[] = {"stored", "streamed", "copied directly", "scattered",
                                      "reduced"};
  string text = "blocks of " +
                sides_text(device_plan.plan.rank, [&](int i) { return tiling.axes[i].side; }) +
                ", " + kOutputs[int(tiling.output)];
  if (tiling.shift != 0) text += " from a line's start";
  if (tiling.band_blocks > 1) text += ", in bands of " + to_string(tiling.band_blocks);
  if (tiling.prefetched != 0) text += ", prefetched";
  for (int o = kX; o < kOperands; ++o) {
    if (tiling.supply[o] == Supply::constant)
      text += string("; ") + kNames[o] + " constant in a run";
    if (tiling.is_staged(o)) text += copy_text(device_plan, tiling, o);
  }
  return tiling.output == Output::scattered ? text + copy_text(device_plan, tiling, kOut) : text;
}

string line_tiles_text(const LineTiling& tiling) {
  const auto side = [](const LineAxis& axis) {
    return to_string(ceil_div(axis.extent, axis.blocks));
  };
  return "blocks of " + side(tiling.rows) + " x " + side(tiling.cols) + ", by whole lines" +
         (tiling.is_direct ? ", copied directly" : "");
}

string quantized_text(const QuantizedTiling& tiling) {
  return "blocks of " + to_string(tiling.rows.side) + " x " + to_string(tiling.cols.side) +
         ", in strips of " + to_string(min(tiling.strip_rows, tiling.rows.side)) + " rows, " +
         (tiling.streams ? "streamed" : "stored");
}

string triangle_text(const TriangleTiling& tiling) {
  const string stores = tiling.streams ? ", streamed" : ", stored";
  if (tiling.method == TriangleMethod::listed) return "whole matrices, by a list of moves" + stores;
  const string side = to_string(min(tiling.block_rows, tiling.n));
  return (tiling.method == TriangleMethod::rows ? "row by row"
                                                : "blocks of " + side + " x " + side) +
         stores;
}

string method_text(const DevicePlan& device_plan) {
  if (device_plan.plan.kernel == Kernel::none) return "";
  if (device_plan.plan.kernel == Kernel::panels) return "parts go through the workspace";
  if (device_plan.target.family == Family::gpu) {
    const gpu::Launch& launch = device_plan.gpu.launches[0];
    return "blocks through " + to_string(launch.local_bytes) + " bytes of local memory, " +
           to_string(launch.groups) + " groups of " + to_string(launch.group_size);
  }
  if (device_plan.plan.kernel == Kernel::quantize) return quantized_text(device_plan.quantized);
  if (device_plan.plan.kernel == Kernel::triangle) return triangle_text(device_plan.triangles);
  if (device_plan.uses_line_tiles) return line_tiles_text(device_plan.lines);
  const string first = tiling_text(device_plan, device_plan.cpu.tilings[0]);
  return device_plan.cpu.passes == 1
             ? first
             : first + "; then " + tiling_text(device_plan, device_plan.cpu.tilings[1]);
}

}  // namespace

#define BX_NAME(kind, name) \
  case int(kind::name):     \
    return #name

const char* isa_name(int number) {
  switch (number) {
    BX_NAME(Isa, baseline);
    BX_NAME(Isa, avx2);
    BX_NAME(Isa, avx512);
    default:
      return nullptr;
  }
}

const char* mechanism_name(int bit) {
  switch (bit) {
    BX_NAME(TileKind, line);
    BX_NAME(TileKind, wide);
    BX_NAME(TileKind, square);
    BX_NAME(TileKind, half);
    BX_NAME(TileKind, pixel);
    BX_NAME(Mechanism, interleaved);
    BX_NAME(Mechanism, shuffled);
    BX_NAME(Mechanism, windows);
    BX_NAME(Mechanism, spread_columns);
    BX_NAME(Mechanism, direct);
    BX_NAME(Mechanism, shift);
    BX_NAME(Mechanism, bands);
    BX_NAME(Mechanism, constants);
    BX_NAME(Mechanism, two_passes);
    BX_NAME(Mechanism, line_tiles);
    BX_NAME(Mechanism, broadcast);
    default:
      return nullptr;
  }
}

Description describe(const DevicePlan& device_plan) {
  const Plan& plan = device_plan.plan;
  const Traffic traffic = traffic_of(device_plan);
  const string members = plan.table_length > 0 ? to_string(plan.table_length) + " of " : "";
  return {traffic.kernel, traffic.reason,
          members + sides_text(plan.rank, [&](int i) { return plan.axes[i].extent; }),
          (plan.args.derives_scales() ? "finds the scales; " : "") + method_text(device_plan)};
}

Description describe(const JoinPlan& plan) {
  const JoinProblem& join = plan.problem;
  const string shape = sides_text(join.rank, [&](int i) { return join.axes[i].extent; }) +
                       " from " + to_string(join.count) + " pieces";
  const string chunks = "chunks of " + sides_text(join.rank, [&](int i) { return plan.sides[i]; });
  if (plan.method == JoinMethod::planes) {
    return {"narrow", "a few planes are joined into records", shape,
            plan.streams ? "by interleaving, streamed if aligned" : "by interleaving"};
  }
  if (plan.method == JoinMethod::staged_chunks) {
    return {"narrow", "thin pieces are laid side by side, and transposed", shape,
            chunks + "; " + method_text(plan.turn)};
  }
  return {"linear", "each row of the output has a run from each piece", shape,
          chunks + (plan.streams ? ", with long runs streamed" : "")};
}

}  // namespace bx
