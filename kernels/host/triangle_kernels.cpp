// Compiled once for each instruction set, which BX_TARGET names.
#include "cpu/triangles.hpp"
#include "host/kernels.hpp"

namespace bx::BX_TARGET {

void run_triangles(const KernelArgs& args, const TriangleTiling& tiling, i64 task, char* memory) {
  with_value<1, 2, 4, 8, 16>(args.size,
                             [&]<int Size> { Triangles<Size>(args, tiling, memory).run(task); });
}

}  // namespace bx::BX_TARGET
