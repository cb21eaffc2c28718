#include "gpu/shape.hpp"

#include <bit>
#include <cstdlib>
#include <optional>
#include <stdexcept>

namespace bx::gpu {
namespace {

constexpr int kLineBytes = 128;  // a cache line, and one pass over the banks of local memory
constexpr int kWarp = 32;        // a multiple of every sub-group size in use

int volume(Point box) { return box.matrix * box.row * box.col; }

bool is_reduction(Body body) { return body == Body::reduce || body == Body::line_sums; }

bool runs_down_columns(const KernelArgs& args, const Operand& term) {
  if (term.access != Access::strided) return term.access == Access::across;
  return args.rows > 1 && term.row_stride != 0 &&
         std::abs(term.row_stride) < std::abs(term.col_stride);
}

// Whether every line of the operand is contiguous and starts on a 16-byte boundary.
bool has_aligned_lines(const KernelArgs& args, const Operand& operand, bool transposed) {
  i64 strides = 0;
  if (transposed ? args.cols > 1 : args.rows > 1) {
    strides = transposed ? operand.col_stride : operand.row_stride;
  }
  for (int axis = 0; axis < args.batch_rank; ++axis) strides |= operand.batch_stride[axis];
  return args.alignment >= kWideBytes && strides % kWideBytes == 0 &&
         (transposed ? operand.row_stride : operand.col_stride) == args.size;
}

// A box of at most `max_items` work-items that covers the tile in 2^bits slots of `elements`.
// Slots go to the slower axes where they can, which leaves the items the longest contiguous runs.
std::optional<Walk> cover(Point tile, bool transposed, int elements, int bits, int max_items) {
  const int fast = (transposed ? tile.row : tile.col) / elements;
  const int slow = transposed ? tile.col : tile.row;
  const auto oriented = [&](int matrix, int along_slow, int along_fast) {
    return transposed ? Point{matrix, along_fast, along_slow}
                      : Point{matrix, along_slow, along_fast};
  };
  const auto shrunk = [](int extent, int by_bits) { return ((extent - 1) >> by_bits) + 1; };

  for (int fast_bits = 0; fast_bits <= bits; ++fast_bits) {
    for (int slow_bits = 0; fast_bits + slow_bits <= bits; ++slow_bits) {
      const int deep_bits = bits - fast_bits - slow_bits;
      const int fast_items = shrunk(fast, fast_bits);
      const int slow_items = shrunk(slow, slow_bits);
      const int deep_items = shrunk(tile.matrix, deep_bits);
      const bool wastes_slots = slow_items > 1 && (tile.matrix << 1) <= (1 << deep_bits);
      if (wastes_slots || fast_items * slow_items * deep_items > max_items) continue;

      Walk walk{};
      walk.items = oriented(deep_items, slow_items, fast_items);
      walk.row_gap = 1;
      walk.col_gap = elements;
      walk.transposed = transposed;
      Jump* step = walk.jump;
      for (int b = 0; b < fast_bits; ++b) (step++)->by = oriented(0, 0, fast_items * elements << b);
      for (int b = 0; b < slow_bits; ++b) (step++)->by = oriented(0, slow_items << b, 0);
      for (int b = 0; b < deep_bits; ++b) (step++)->by = oriented(deep_items << b, 0, 0);
      return walk;
    }
  }
  return std::nullopt;
}

// The walk that Tiles::turn_wide expects: an item takes one pack from each of four columns.
Walk column_blocks(Point tile, int elements) {
  constexpr int kColumns = 1 << kWideSlotBits;
  Walk walk{};
  walk.items = {1, tile.row / elements, tile.col / kColumns};
  walk.row_gap = elements;
  walk.col_gap = kColumns;
  walk.transposed = 1;
  for (int b = 0; b < kWideSlotBits; ++b) walk.jump[b].by = {0, 0, 1 << b};
  return walk;
}

// The shorter side goes first, padded to an odd length.
Point cell_strides(Point tile) {
  if (tile.row < tile.col) return {(tile.row | 1) * tile.col, 1, tile.row | 1};
  return {(tile.col | 1) * tile.row, tile.col | 1, 1};
}

struct Shape {
  Point tile;
  Walk plain;
  Walk transposed;
  int group_size;
  int local_bytes;
};

// Finds the largest tile of one kind that fits, by doubling its sides.
class Fitter {
 public:
  Fitter(Variant variant, const KernelArgs& args, bool turns, const Limits& limits,
         const Tuning& tuning)
      : variant_(variant),
        args_(args),
        turns_(turns),
        tuning_(tuning),
        elements_(variant.wide ? kWideBytes / args.size : 1),
        max_items_(int(std::bit_floor(
            unsigned(min(min(tuning.group_size, kMaxGroupSize), limits.max_group_size))))),
        max_local_bytes_(limits.local_memory_bytes) {}

  std::optional<Shape> fit() const {
    const bool blocks = turns_ && variant_.wide;
    const int line = kLineBytes / args_.size;
    if (blocks && min(args_.rows, args_.cols) < line) return std::nullopt;
    std::optional<Shape> best = attempt(blocks ? Point{1, line, line} : Point{1, 1, elements_});
    if (!best) return best;

    const auto grow = [&](Point tile) {
      if (volume(tile) == volume(best->tile)) return false;
      const std::optional<Shape> larger = attempt(tile);
      if (larger) best = larger;
      return larger.has_value();
    };
    const auto wider = [&](int most) {
      return doubled(best->tile.col, min<i64>(most, ceil_div(args_.cols, elements_) * elements_));
    };
    const auto taller = [&](int most) {
      return doubled(best->tile.row, min<i64>(most, args_.rows));
    };
    const auto widen = [&](int most) { return grow({1, best->tile.row, wider(most)}); };
    const auto heighten = [&](int most) { return grow({1, taller(most), best->tile.col}); };

    if (variant_.body == Body::swap) {
      const int side = min(tuning_.tile_rows, tuning_.tile_cols);
      while (grow({1, taller(side), taller(side)})) continue;
    } else {
      // Line sums need a tile that is short across the lines too, to have many strips.
      for (bool grew = turns_ || variant_.body == Body::line_sums; grew;) {
        grew = widen(tuning_.tile_cols);
        grew = heighten(tuning_.tile_rows) || grew;
      }
      while (!blocks && widen(kUnbounded)) continue;
      while (!blocks && heighten(kUnbounded)) continue;
    }
    if (!blocks && !is_reduction(variant_.body) && args_.batch_rank > 0) {
      const Point flat = best->tile;
      while (grow({doubled(best->tile.matrix, args_.batch_extent[0]), flat.row, flat.col}))
        continue;
    }
    return best;
  }

 private:
  static constexpr int kUnbounded = 1 << 20;

  // A side that is turned in wide blocks stays a power of two. Others stop at the matrix's edge.
  int doubled(int side, i64 extent) const {
    if (side >= extent) return side;
    return turns_ && variant_.wide ? 2 * side : int(min<i64>(2 * side, extent));
  }

  std::optional<Shape> attempt(Point tile) const {
    const int bits = slot_bits(variant_);
    const std::optional<Walk> plain = cover(tile, false, elements_, bits, max_items_);
    std::optional<Walk> transposed = plain;
    if (turns_) {
      transposed =
          variant_.wide ? column_blocks(tile, elements_) : cover(tile, true, 1, bits, max_items_);
    }
    if (!plain || !transposed) return std::nullopt;

    const int items = max(volume(plain->items), volume(transposed->items));
    const int group_size = min(int(ceil_div(items, kWarp)) * kWarp, max_items_);
    const int bytes = local_bytes(tile, group_size);
    if (items > max_items_ || bytes > max_local_bytes_) return std::nullopt;
    return Shape{tile, *plain, *transposed, group_size, bytes};
  }

  // The uses of local memory follow one another, so the largest decides.
  int local_bytes(Point tile, int group_size) const {
    int bytes = 0;
    if (turns_) {
      bytes = variant_.wide ? volume(tile) * args_.size
                            : tile.matrix * cell_strides(tile).matrix * max(args_.size, 4);
    }
    if (is_reduction(variant_.body)) bytes = max(bytes, group_size * real_bytes(args_.type));
    if (variant_.body == Body::line_sums) {
      const int cells = args_.reduction == Reduction::row_sums ? (tile.row | 1) * tile.col
                                                               : (tile.col | 1) * tile.row;
      bytes = max(bytes, cells * real_bytes(args_.type));
    }
    return int(ceil_div(bytes, kWideBytes)) * kWideBytes;
  }

  Variant variant_;
  const KernelArgs& args_;
  bool turns_;  // whether a term is transposed
  const Tuning& tuning_;
  int elements_;
  int max_items_;
  i64 max_local_bytes_;
};

// So far a jump is what its bit adds to a slot's position. It must also undo the lower bits.
Walk bind(Walk walk, const Operand& operand, Point cell) {
  Point lower{};
  for (Jump& jump : walk.jump) {
    const Point by = jump.by - lower;
    lower = lower + jump.by;
    jump = {i64(u64(by.matrix) * operand.batch_stride[0] + u64(by.row) * operand.row_stride +
                u64(by.col) * operand.col_stride),
            by.dot(cell), by};
  }
  return walk;
}

}  // namespace

Launch shape_launch(Body body, const KernelArgs& args, const Limits& limits, const Tuning& tuning) {
  const bool reduces = is_reduction(body);
  const bool turns_x = args.terms > 0 && !reduces && runs_down_columns(args, args.x);
  const bool turns_y = args.terms > 1 && runs_down_columns(args, args.y);

  // Short rows that end inside a pack would spend their time in the loop for cut slots.
  const i64 row_bytes = args.cols * args.size;
  const bool may_be_wide = (row_bytes % kWideBytes == 0 || row_bytes > kLineBytes) &&
                           (reduces || has_aligned_lines(args, args.out, false)) &&
                           (args.terms < 1 || has_aligned_lines(args, args.x, turns_x)) &&
                           (args.terms < 2 || has_aligned_lines(args, args.y, turns_y)) &&
                           (body != Body::swap || turns_x || turns_y);

  Variant variant{body, args.type, args.size, may_be_wide};
  std::optional<Shape> shape = Fitter(variant, args, turns_x || turns_y, limits, tuning).fit();
  if (!shape && variant.wide) {
    variant.wide = false;
    shape = Fitter(variant, args, turns_x || turns_y, limits, tuning).fit();
  }
  if (!shape) throw std::runtime_error("the device has too little local memory for any tile");

  Params p{};
  p.args = args;
  p.tile = shape->tile;
  p.cell = cell_strides(p.tile);
  p.out = bind(shape->plain, args.out, p.cell);
  p.x = bind(turns_x ? shape->transposed : shape->plain, args.x, p.cell);
  p.y = bind(turns_y ? shape->transposed : shape->plain, args.y, p.cell);
  p.depth = args.batch_rank > 0 ? args.batch_extent[0] : 1;
  p.tiles_down = ceil_div(args.rows, p.tile.row);
  p.tiles_across = ceil_div(args.cols, p.tile.col);
  p.tiles_deep = ceil_div(p.depth, p.tile.matrix);
  return {variant, 0, shape->group_size, shape->local_bytes, p};
}

}  // namespace bx::gpu
