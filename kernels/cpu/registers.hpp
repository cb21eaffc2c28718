// The register tiles that an instruction set has: what the planner and the kernels must agree on.
#pragma once

#include "plan/args.hpp"

namespace bx {

// Shuffles are cheap only inside lanes of this size.
constexpr int kLaneBytes = 16;

struct Registers {
  int bytes;
  int most_elements;  // in a vector
  int picks_bytes;    // it can shuffle a lane's bytes by a run-time mask

  constexpr int lanes(int size) const { return min(bytes, most_elements * size) / kLaneBytes; }

  // What suits short sides. Only tiles of whole lines use more.
  constexpr int few_lanes(int size) const { return min(lanes(size), 2); }

  // The records that one step of an interleaved copy moves: two registers for each plane.
  constexpr int records(int size) const { return 2 * kLaneBytes / size * few_lanes(size); }
};

// Of an interleaved copy. With more, its registers spill, and a tile is faster.
constexpr i64 most_planes(i64 cell) { return min<i64>(kLaneBytes / cell - 1, 10); }

constexpr Registers kSyclRegisters{32, 16, 1};  // SPIR-V's vectors have at most 16 elements

// The first four are in order of size.
enum class TileKind : u8 {
  line,    // completes whole lines of the target
  wide,    // two squares side by side in the target
  square,  // a lane on each side
  half,    // half a lane on each side, for small elements with short sides
  pixel,   // cells of three bytes
};

constexpr int kTileKinds = 5;

// Rows are contiguous in the source, and columns in the target. There is no such tile if `rows` is
// 0.
struct TileShape {
  int rows;
  int cols;
  int cycles;
  int lanes;
  int squares;  // of registers, side by side in the target
};

constexpr TileShape tile_shape(Registers registers, int cell, TileKind kind) {
  if (cell == 3) {
    const int lanes = registers.few_lanes(1);
    const bool exists = kind == TileKind::pixel && registers.picks_bytes != 0;
    return exists ? TileShape{8 * lanes, 8, 2 + 18 * lanes, lanes, 1} : TileShape{};
  }
  const int shift = __builtin_ctz(cell);
  const int side = kLaneBytes >> shift;
  const int lanes = registers.lanes(cell);
  // A cycle has room for two loads, two shuffles and one store.
  const auto tile = [&](bool exists, int across, int squares) {
    const int cycles = 2 + squares * max(side, side * (4 - shift) / 2);
    return exists ? TileShape{side, side * across * squares, cycles, across, squares} : TileShape{};
  };
  switch (kind) {
    case TileKind::line:
      return tile(cell >= 4 || lanes == 4, lanes, 4 >> lanes / 2);
    case TileKind::wide:
      return tile(lanes > 1, 2, 1);
    case TileKind::square:
      return tile(cell < 16, 1, 1);
    case TileKind::half:
      return cell <= 2 ? TileShape{side / 2, side / 2, 3 + side / 2, 1, 1} : TileShape{};
    default:
      return {};
  }
}

}  // namespace bx
