// Which instance of a kernel of the cpu family a launch takes. The same rules list those to build.
#pragma once

#include <utility>

#include "cpu/tiling.hpp"

namespace bx {

// The sizes of cell that there are register tiles for.
using Cells = std::integer_sequence<int, 1, 2, 3, 4, 8, 16>;

// For operands that all have one type, of that size.
constexpr Converts least_conversions(int size, int cell) {
  return size > 2 ? Converts::nothing : cell == 2 ? Converts::halves : Converts::all;
}

constexpr int is_double(Type type) { return int(real_bytes(type) == 8); }

}  // namespace bx
