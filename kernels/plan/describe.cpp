#include "plan/describe.hpp"

#include "plan/classify.hpp"

namespace bx {
namespace {

std::string batch_of(i64 matrices, const std::string& rows, const std::string& cols) {
  return (matrices == 1 ? "" : std::to_string(matrices) + " of ") + rows + " x " + cols;
}

std::string describe_side(const Plan& plan, const Side& side) {
  if (side.rank <= 1) return std::to_string(side.length);
  std::string text = "(";
  for (int i = side.rank - 1; i >= 0; --i) {
    text += std::to_string(plan.axes[side.axes[i]].extent) + (i > 0 ? " x " : ")");
  }
  return text;
}

}  // namespace

std::string describe_shape(const Plan& plan) {
  const KernelArgs& args = plan.args;
  const bool is_tiled = plan.kernel == Kernel::tile || plan.kernel == Kernel::narrow;
  if (!is_tiled || args.reduction != Reduction::none) {
    return batch_of(args.matrices, std::to_string(args.rows), std::to_string(args.cols));
  }
  const Plan scaled = with_one_size(plan);
  const Sides x = sides_of(scaled, &Axis::x);
  const Sides sides = x.rows.rank > 0 ? x : sides_of(scaled, &Axis::y);
  const std::string text =
      batch_of(output_bytes(args) / (sides.rows.length * sides.cols.length * sides.cell),
               describe_side(plan, sides.rows), describe_side(plan, sides.cols));
  return sides.cell == args.size ? text
                                 : text + " runs of " + std::to_string(sides.cell / args.size);
}

}  // namespace bx
