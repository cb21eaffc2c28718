// Compiled once for each instruction set, which BX_TARGET names.
#include "cpu/quantizer.hpp"
#include "host/kernels.hpp"

namespace bx::BX_TARGET {

void run_quantizer(const KernelArgs& args, const QuantizedTiling& tiling, i64 task, char* memory) {
  args.scaling == Scaling::restores ? Quantizer<true>(args, tiling, memory).run(task)
                                    : Quantizer<false>(args, tiling, memory).run(task);
}

}  // namespace bx::BX_TARGET
