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

std::string describe_sides(const Plan& plan, const Sides& sides) {
  const i64 size = plan.args.size;
  const std::string text =
      batch_of(output_bytes(plan) / (sides.rows.length * sides.cols.length * sides.cell),
               describe_side(plan, sides.rows), describe_side(plan, sides.cols));
  return sides.cell == size ? text : text + " runs of " + std::to_string(sides.cell / size);
}

}  // namespace

std::string describe_shape(const Plan& plan) {
  const Plan scaled = with_one_size(plan);
  const std::string kind = classify_traffic(plan).kind;
  if (plan.args.reduction == Reduction::none && kind != "linear" && kind != "strided") {
    for (const Stride term : {&Axis::x, &Axis::y}) {
      const Sides sides = sides_of(scaled, term);
      if (sides.rows.rank > 0 && sides.cols.rank > 0) return describe_sides(plan, sides);
    }
  }
  const auto extent = [&](int i) {
    return std::to_string(i < plan.rank ? plan.axes[i].extent : 1);
  };
  return batch_of(count_from(plan, 2), extent(1), extent(0));
}

}  // namespace bx
