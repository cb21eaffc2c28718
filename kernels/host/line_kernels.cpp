// Compiled once for each instruction set, which BX_TARGET names.
#include "cpu/line_tiles.hpp"
#include "host/kernels.hpp"

namespace bx::BX_TARGET {

void run_line_tiles(const KernelArgs& args, const LineTiling& tiling, i64 task, char* memory) {
  [&]<int... Index>(std::integer_sequence<int, Index...>) {
    with_value<Index...>(tiling.loop,
                         [&]<int Loop> { LineTiles<Loop>(args, tiling, memory).run(task); });
  }(std::make_integer_sequence<int, kLineLoopCount>());
}

}  // namespace bx::BX_TARGET
