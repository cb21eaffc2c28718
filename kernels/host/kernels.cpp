// Compiled once for each instruction set, which BX_TARGET names.
#include "host/kernels.hpp"

#include "cpu/combine.hpp"
#include "cpu/norm.hpp"

namespace bx::BX_TARGET {
namespace {

template <class Real>
[[gnu::noinline]] void evaluate(const KernelArgs& args, const Tiling& tiling, i64 task,
                                char* memory) {
  combine<Evaluator<Real, Types::all>>(args, tiling, task, memory);
}

void combine_task(const KernelArgs& args, const Tiling& tiling, i64 task, char* memory) {
  if (is_plain_move(args)) return combine<Move>(args, tiling, task, memory);
  (real_bytes(args.type) == 8 ? evaluate<double> : evaluate<float>)(args, tiling, task, memory);
}

void reduce_task(const KernelArgs& args, const Tiling& tiling, const NormWorkspace& layout,
                 u64 workspace, i64 task, char* memory) {
  real_bytes(args.type) == 8 ? Reducer<double>(args, tiling, layout, memory).run(task, workspace)
                             : Reducer<float>(args, tiling, layout, memory).run(task, workspace);
}

void fold_task(const KernelArgs& args, const Tiling& tiling, const NormWorkspace& layout,
               u64 workspace, i64 matrix) {
  real_bytes(args.type) == 8
      ? fold_partials(args, tiling, layout, layout.partials<double>(workspace, matrix), matrix)
      : fold_partials(args, tiling, layout, layout.partials<float>(workspace, matrix), matrix);
}

}  // namespace

const HostKernels kKernels{kRegisters, combine_task, reduce_task, fold_task};

}  // namespace bx::BX_TARGET
