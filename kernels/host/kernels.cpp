// Compiled once for each instruction set, which BX_TARGET names.
#include "host/kernels.hpp"

#include "cpu/combine.hpp"
#include "cpu/norm.hpp"
#include "host/join_kernels.hpp"

namespace bx::BX_TARGET {
namespace {

static_assert(sizeof(Workspace<kAnyCell>) + kJoinStageBytes <= kThreadMemoryBytes);

template <class Operation>
[[gnu::noinline]] void compute(const KernelArgs& args, const Tiling& tiling, i64 task,
                               char* memory) {
  combine<Operation>(args, tiling, task, memory);
}

void combine_task(const KernelArgs& args, const Tiling& tiling, i64 task, char* memory) {
  if (is_plain_move(args)) return combine<Move>(args, tiling, task, memory);
  real_bytes(args.type) == 8 ? compute<Evaluator<double>>(args, tiling, task, memory)
                             : compute<Evaluator<float>>(args, tiling, task, memory);
}

void reduce_task(const KernelArgs& args, const Tiling& tiling, const NormWorkspace& layout,
                 u64 workspace, i64 task, char* memory) {
  real_bytes(args.type) == 8 ? Reducer<double>(args, tiling, task, memory).run(layout, workspace)
                             : Reducer<float>(args, tiling, task, memory).run(layout, workspace);
}

void fold_task(const KernelArgs& args, const Tiling& tiling, const NormWorkspace& layout,
               u64 workspace, i64 matrix) {
  real_bytes(args.type) == 8 ? fold_partials<double>(args, tiling, layout, workspace, matrix)
                             : fold_partials<float>(args, tiling, layout, workspace, matrix);
}

}  // namespace

void run_line_tiles(const KernelArgs& args, const LineTiling& tiling, i64 task, char* memory);
void run_quantizer(const KernelArgs& args, const QuantizedTiling& tiling, i64 task, char* memory);
void run_triangles(const KernelArgs& args, const TriangleTiling& tiling, i64 task, char* memory);

const HostKernels kKernels{kRegisters,    combine_task, run_line_tiles, run_quantizer,
                           run_triangles, reduce_task,  fold_task,      join_planes,
                           copy_runs,     convert_runs, fence_streams};

}  // namespace bx::BX_TARGET
