#include "cpu/copy_plan.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "cpu/byte_picks.hpp"

namespace bx {
namespace {

// Cycles that the estimates charge.
constexpr i64 kStripCycles = 16;     // to start a loop
constexpr i64 kFastLineCycles = 10;  // no byte shuffles beat a method that takes this for a line

constexpr int kWidestGap = 4;    // beyond it, a tile moves mostly gaps
constexpr i64 kNearLines = 128;  // so many half-written lines stay in the first-level cache
constexpr i64 kMostUnitBytes = 4096;
constexpr i64 kLeastUnitBytes = 192;  // a smaller unit would spend its time in finding the next
constexpr i64 kLeastUnitUses = 32;    // in a task, to repay compiling its picks

// Some axes of a shape, fastest first.
struct Side {
  i64 length = 1;
  int rank = 0;
  u8 axes[kBlockRank];
};

class CopyPlanner {
 public:
  CopyPlanner(const Tiling& tiling, int operand, int size, const Processor& processor,
              CopyPlan& plan)
      : processor_(processor),
        size_(size),
        is_from_memory_(tiling.prefetched != 0 && operand != kOut &&
                        tiling.output != Output::direct),
        plan_(plan) {
    for (int i = 0; i < tiling.block_rank; ++i) {
      const TiledAxis& whole = tiling.axes[tiling.block_axes[i]];
      const CopyAxis axis = copy_axis(tiling, operand, i, 0);
      const int last = shape_.rank - 1;
      if (axis.extent == 1 ||
          (last >= 0 && !is_cut(last) && shape_.axes[last].continues_in(axis))) {
        shape_.axes[last].extent *= axis.extent;
      } else {
        shape_.axes[shape_.rank++] = axis;
      }
      merged_[i] = u8(shape_.rank - 1);
      cut_ |= u32(axis.extent > 1 && whole.side < whole.extent) << (shape_.rank - 1);
    }
    const CopyAxis& first = shape_.axes[0];
    cell_rank_ = int(shape_.rank > 0 && first.stride[kFrom] == size && first.stride[kTo] == size);
    cell_ = size * shape_.volume(0, cell_rank_);
  }

  // `tile_cell` is the only size of cell that the kernel has registers code for, or 0 for any.
  // Returns the size that the chosen method needs such code for, or 0.
  int choose(i64 task_bytes, int tile_cell) {
    offer_cells();
    if ((tile_cell == 0 || tile_cell == cell_) && cell_ <= kLaneBytes && find_sides()) {
      offer_tiles();
      if (processor_.allows(Mechanism::interleaved)) offer_interleaved();
    }
    if (processor_.registers.picks_bytes != 0 && processor_.allows(Mechanism::windows)) {
      offer_windows(0);
      offer_windows(1);
    }
    if (processor_.registers.picks_bytes != 0 && processor_.allows(Mechanism::shuffled) &&
        task_bytes >= kLeastUnitBytes * kLeastUnitUses &&
        least_cycles_ * kLineBytes > shape_.volume() * size_ * kFastLineCycles) {
      offer_shuffled(task_bytes);
    }
    return plan_.uses_tiles() ? int(cell_) : 0;
  }

 private:
  // A cut axis is shorter in some blocks, so no other can follow on from it.
  bool is_cut(int axis) const { return (cut_ >> axis & 1) != 0; }

  bool wins(CopyMethod method, i64 cycles) {
    if (cycles >= least_cycles_) return false;
    least_cycles_ = cycles;
    plan_.method = method;
    return true;
  }

  // Lists the cell's axis, the two sides, and then the other axes as they come in `rest`.
  void set_order(int cell_rank, const Side& cols, const Side& rows, const u8* rest = nullptr) {
    plan_.cell_rank = u8(cell_rank);
    plan_.col_rank = u8(cols.rank);
    plan_.row_rank = u8(rows.rank);
    u8 places[kBlockRank]{};
    u32 listed = 0;
    const auto list = [&](int axis) {
      if ((listed >> axis & 1) == 0) places[axis] = u8(std::popcount(listed));
      listed |= 1U << axis;
    };
    if (cell_rank == 1) list(0);
    std::for_each_n(cols.axes, cols.rank, list);
    std::for_each_n(rows.axes, rows.rank, list);
    for (int i = 0; i < shape_.rank; ++i) list(rest != nullptr ? rest[i] : i);
    for (int i = 0; i < kBlockRank; ++i) plan_.places[i] = places[merged_[i]];
  }

  // Its inner loop is the first that is not only a few cells long.
  void offer_cells() {
    const auto is_short = [&](i64 extent) { return extent < 8 && extent * cell_ < 4 * kLineBytes; };
    Side inner;
    for (int i = cell_rank_; i < shape_.rank; ++i) {
      const i64 extent = shape_.axes[i].extent;
      if (!is_short(inner.length) || extent <= inner.length) continue;
      inner.length = extent;
      inner.rank = 1;
      inner.axes[0] = u8(i);
    }
    const i64 cells = shape_.volume(cell_rank_, shape_.rank);
    const int vector = processor_.registers.bytes;
    CopyMethod method = CopyMethod::cells;
    i64 cycles = cells * (4 + (cell_ >> std::countr_zero(u32(vector))));
    if (cell_ <= kLaneBytes && std::has_single_bit(u64(cell_))) {
      const CopyAxis* axis = inner.rank == 1 ? &shape_.axes[inner.axes[0]] : nullptr;
      const bool repeats = axis != nullptr && axis->stride[kFrom] == 0 &&
                           axis->stride[kTo] == cell_ &&
                           inner.length >= max<i64>(8, vector / cell_);
      if (repeats && processor_.allows(Mechanism::broadcast)) method = CopyMethod::broadcast;
      cycles = method == CopyMethod::broadcast ? cells * cell_ / vector : 3 * cells / 2;
      // Where the source aliases cache sets, a line is loaded again for each of its cells.
      if (axis != nullptr && aliases_cache_sets(axis->stride[kFrom], inner.length)) cycles *= 4;
    }
    const i64 loop_cycles = method == CopyMethod::broadcast ? 4 : kStripCycles;
    wins(method, cycles + quotient(cells, inner.length) * loop_cycles);
    set_order(cell_rank_, inner, {});
  }

  // Returns false if the source needs no transposing.
  bool find_sides() {
    if (cell_rank_ == 1 && is_cut(0)) return false;
    u32 taken = cell_rank_;
    for (int i = cell_rank_; i < shape_.rank; ++i) {
      if (is_faster(shape_.axes[i].stride[kFrom], spacing_)) {
        spacing_ = magnitude(shape_.axes[i].stride[kFrom]);
      }
    }
    // Only the source's rows may run backwards.
    const auto extend = [&](Side& side, int operand, i64 step) {
      if (side.rank > 0 && is_cut(side.axes[side.rank - 1])) return false;
      for (int i = 0; i < shape_.rank; ++i) {
        const i64 stride = shape_.axes[i].stride[operand];
        const bool follows = (operand == kFrom ? magnitude(stride) : stride) == side.length * step;
        if ((taken >> i & 1) != 0 || !follows) continue;
        taken |= 1U << i;
        side.length *= shape_.axes[i].extent;
        side.axes[side.rank++] = u8(i);
        return true;
      }
      return false;
    };
    // The shorter side chooses first, so it gets an axis that both want.
    for (bool cols_grow = true, rows_grow = spacing_ != 0; cols_grow || rows_grow;) {
      if (cols_grow && (!rows_grow || cols_.length <= rows_.length)) {
        cols_grow = extend(cols_, kTo, cell_);
      } else {
        rows_grow = extend(rows_, kFrom, spacing_);
      }
    }
    return rows_.rank > 0 && cols_.rank > 0;
  }

  i64 count_outside(i64 rows, i64 cols) const {
    return quotient(shape_.volume(cell_rank_, shape_.rank), rows * cols);
  }

  void offer_tiles() {
    const int cell = int(cell_);
    const i64 gap = quotient(spacing_, cell);
    if ((cell != 3 && !std::has_single_bit(u32(cell))) || gap * cell != spacing_) return;
    const i64 rows = (rows_.length - 1) * gap + 1;
    const i64 cols = cols_.length;
    const bool is_listed = rows_.rank > 1 || cols_.rank > 1 || gap > 1;
    if (gap > kWidestGap || (is_listed && rows + cols > kTileTableLength)) return;

    // A line that a tile leaves half done may be gone from the first-level cache by the next one.
    const i64 pitch = magnitude(shape_.axes[rows_.axes[0]].stride[kTo]);
    const bool loses_rows = rows > kNearLines || aliases_cache_sets(pitch, rows);
    const i64 lost_bytes = loses_rows ? min(pitch, kLineBytes) : 0;  // for each row
    const i64 matrices = count_outside(rows_.length, cols);
    for (int number = 0; number < kTileKinds; ++number) {
      const auto kind = TileKind(number);
      const TileShape tile = tile_shape(processor_.registers, cell, kind);
      if (tile.rows == 0 || rows < tile.rows || cols < tile.cols || !processor_.allows(kind))
        continue;
      // A gap's row must be stored before the row that replaces it, which this tile does not.
      if (gap > 1 && kind == TileKind::pixel) continue;
      const bool overfills_sets =
          aliases_cache_sets(shape_.axes[cols_.axes[0]].stride[kFrom], tile.cols);
      const bool spreads = overfills_sets && is_from_memory_ &&
                           can_spread_columns(cell, tile.cols) &&
                           processor_.allows(Mechanism::spread_columns);
      const i64 line_fills =
          2 * lost_bytes * tile.rows / kLineBytes +
          (overfills_sets && !spreads ? tile.cols : i64(tile.cols) * tile.rows * cell / kLineBytes);
      const i64 strip = (is_listed ? tile.cols / 2 : 0) +
                        (rows * cell > kLineBytes ? kStripCycles : 0) +
                        ceil_div(rows, tile.rows) * (tile.cycles + line_fills);
      if (wins(CopyMethod::tiles,
               matrices * (ceil_div(cols, tile.cols) * strip + 2 * kStripCycles))) {
        plan_.tile = kind;
        plan_.gap = u8(gap);
        plan_.spreads_columns = spreads;
      }
    }
    if (plan_.method == CopyMethod::tiles) set_order(cell_rank_, cols_, rows_);
  }

  void offer_interleaved() {
    const CopyAxis& rows = shape_.axes[rows_.axes[0]];
    const CopyAxis& cols = shape_.axes[cols_.axes[0]];
    if (cell_ > 4 || cell_ == 3 || rows.stride[kFrom] != cell_) return;
    const bool splits = rows.extent < cols.extent;
    const CopyAxis& records = splits ? cols : rows;
    const i64 planes = (splits ? rows : cols).extent;
    const i64 record_bytes = planes * cell_;
    const int at_once = processor_.registers.records(1);
    if (planes < 2 || planes > most_planes(cell_) || records.extent < at_once ||
        records.stride[splits ? kFrom : kTo] != record_bytes ||
        is_cut((splits ? rows_ : cols_).axes[0])) {
      return;
    }
    const i64 cycles = 40 + (records.extent + at_once / 2) * record_bytes * 5 / kLineBytes;
    if (!wins(CopyMethod::interleaved, count_outside(rows.extent, cols.extent) * cycles)) return;
    rows_.rank = cols_.rank = 1;
    plan_.gap = 1, plan_.spreads_columns = false;
    set_order(cell_rank_, cols_, rows_);
  }

  // A record is an element, or else the first axis, which the plan lists as its columns.
  void offer_windows(int record_rank) {
    if (shape_.rank <= record_rank || (record_rank == 1 && is_cut(0))) return;
    const CopyAxis& run = shape_.axes[record_rank];
    const Windows windows(record_rank == 1 ? shape_.axes[0] : CopyAxis{1, {}}, run, size_);
    if (windows.records == 0) return;
    const i64 cycles = 2 * kStripCycles + ceil_div(run.extent, windows.records) * 3 / 2;
    if (wins(CopyMethod::windows, shape_.volume(record_rank + 1, shape_.rank) * cycles))
      set_order(0, {.rank = record_rank, .axes = {0}}, {});
  }

  void offer_shuffled(i64 task_bytes) {
    u8 order[kBlockRank];
    shape_.order_by(kFrom, order);
    u16 sides[kBlockRank];
    if (!choose_unit(order, sides)) return;
    const PickCompiler compiler(shape_, sides, size_);
    const i64 bytes = compiler.unit_bytes();
    if (bytes > kMostUnitBytes || bytes * kLeastUnitUses > task_bytes) return;
    i64 picks = 0;
    i64 stores = 0;
    compiler.compile([&](const Pick& pick) {
      stores += i64(pick.stores);
      return ++picks <= kMostPicks;
    });
    i64 units = 1;
    for (int i = 0; i < shape_.rank; ++i) units *= ceil_div(shape_.axes[i].extent, sides[i]);
    const i64 cycles = ceil_div(units, kUnitsAtOnce) * (40 + 4 * picks + 3 * stores);
    if (picks > kMostPicks || !wins(CopyMethod::shuffled, cycles)) return;
    set_order(0, {}, {}, order);
    for (int i = 0; i < shape_.rank; ++i) plan_.unit[i] = sides[order[i]];
  }

  // The least box with whole windows of the source, which may take in small gaps, and whole lanes
  // of the target.
  bool choose_unit(const u8* by_source, u16* sides) const {
    std::fill_n(sides, shape_.rank, 1);
    const auto lengthen = [&](int i, i64 side) {
      // Much of a second unit would only repeat the first.
      const i64 extent = shape_.axes[i].extent;
      sides[i] = u16(max<i64>(sides[i], 2 * side > extent ? extent : side));
    };

    i64 span = size_;
    for (int i = 0; span < kLaneBytes; ++i) {
      const i64 step = i < shape_.rank ? magnitude(shape_.axes[by_source[i]].stride[kFrom]) : 0;
      if (step == 0 || step > span + kLaneBytes) return false;
      i64 side = 2;
      while (span + (side - 1) * step < kLaneBytes) side *= 2;
      lengthen(by_source[i], side);
      span += (sides[by_source[i]] - 1) * step;
    }

    i64 run = size_;
    int last = 0;
    for (int i = 0; i < shape_.rank && shape_.axes[i].stride[kTo] == run; ++i) {
      lengthen(last = i, round_up(sides[i], kLaneBytes / min<i64>(run & -run, kLaneBytes)));
      run *= sides[i];
      if (run % kLaneBytes == 0 || run >= 4LL * kLaneBytes) break;
    }
    if (run < kLaneBytes) return false;

    i64 bytes = std::accumulate(sides, sides + shape_.rank, i64(size_), std::multiplies());
    for (int i = last; i < shape_.rank && bytes < kLeastUnitBytes; ++i) {
      const i64 side = sides[i];
      lengthen(i, side * ceil_div(kLeastUnitBytes, bytes));
      bytes = bytes / side * sides[i];
    }
    return true;
  }

  const Processor& processor_;
  int size_;
  bool is_from_memory_;
  CopyPlan& plan_;
  CopyShape shape_;
  u8 merged_[kBlockRank]{};  // for each axis of the block, that of the shape
  u32 cut_ = 0;
  int cell_rank_;
  i64 cell_;
  i64 spacing_ = 0;  // from row to row in the source, whichever way it runs
  Side rows_;
  Side cols_;
  i64 least_cycles_ = 1LL << 62;
};

}  // namespace

void plan_copies(const KernelArgs& args, const Processor& processor, i64 task_elements,
                 Tiling& tiling) {
  tiling.tile_cell = 0;
  for (const int o : {kX, kY, kOut, kAlpha, kBeta}) {
    if (!tiling.has_copy(o)) continue;
    const int size = args.operands[o].element.size;
    const int only_cell = processor.has_one_tile_size != 0 ? tiling.tile_cell : 0;
    const int cell = CopyPlanner(tiling, o, size, processor, tiling.copies[o])
                         .choose(task_elements * size, only_cell);
    if (tiling.tile_cell == 0) tiling.tile_cell = short(cell);
  }
}

}  // namespace bx
