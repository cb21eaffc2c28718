// Compiled once for each instruction set, which BX_TARGET names.
#include "host/kernels.hpp"

#include "cpu/combine.hpp"
#include "cpu/convert.hpp"
#include "cpu/dispatch.hpp"
#include "cpu/norm.hpp"
#include "host/untiled.hpp"

namespace bx::BX_TARGET {
namespace {

void combine(const KernelArgs& args, const Tiling& tiling, i64 task, char* memory) {
  if (args.converts != 0) {
    return computes_in_double(args) ? Converter<double>(args, tiling, memory).run(task)
                                    : Converter<float>(args, tiling, memory).run(task);
  }
  with_element(args, [&]<Type T, int Size> { Combiner<T>(args, tiling, memory).run(task); });
}

void combine_untiled(const Plan& plan, char* memory) {
  with_element(plan.args, [&]<Type T, int Size> { Untiled<T, Size>(plan, memory).run(); });
}

void reduce(const KernelArgs& args, const Tiling& tiling, const NormWorkspace& layout,
            u64 workspace, i64 task, char* memory) {
  with_element(args, [&]<Type T, int Size> {
    if constexpr (T != Type::bits)
      Reducer<T, Size>(args, tiling, layout, memory).run(task, workspace);
  });
}

void fold(const KernelArgs& args, const Tiling& tiling, const NormWorkspace& layout, u64 workspace,
          i64 matrix) {
  with_element(args, [&]<Type T, int Size> {
    fold_partials(args, tiling, layout, layout.partials<RealOf<T>>(workspace, matrix), matrix);
  });
}

}  // namespace

const HostKernels kKernels{combine, combine_untiled, reduce, fold};

}  // namespace bx::BX_TARGET
