#include "plan/axes.hpp"

#include <algorithm>

namespace bx {

Axis take_axis(Problem& problem, int index) {
  const Axis axis = problem.axes[index];
  std::copy(problem.axes + index + 1, problem.axes + problem.rank, problem.axes + index);
  --problem.rank;
  return axis;
}

void drop_unit_axes(Problem& problem) {
  const Axis* end = std::remove_if(problem.axes, problem.axes + problem.rank,
                                   [](const Axis& axis) { return axis.extent == 1; });
  problem.rank = int(end - problem.axes);
}

void reverse_axis(Problem& problem, Axis& axis) {
  const i64 last = axis.extent - 1;
  problem.out += last * axis.out;
  problem.x.address += last * axis.x;
  problem.y.address += last * axis.y;
  for (Term* term : {&problem.x, &problem.y}) {
    if (!term->scales_along(axis)) continue;
    term->scalar_address += last * term->scalar_stride;
    term->scalar_stride = -term->scalar_stride;
  }
  axis = {axis.extent, -axis.out, -axis.x, -axis.y};
}

void sort_axes(Problem& problem) {
  std::sort(problem.axes, problem.axes + problem.rank,
            [](const Axis& a, const Axis& b) { return magnitude(a.out) < magnitude(b.out); });
}

void merge_axes(Problem& problem) {
  const auto is_scaled = [&](const Axis& axis) {
    return problem.x.scales_along(axis) || problem.y.scales_along(axis);
  };
  for (int i = problem.rank - 1; i > 0; --i) {
    Axis& inner = problem.axes[i - 1];
    if (continues(inner, problem.axes[i]) && !is_scaled(inner) && !is_scaled(problem.axes[i])) {
      inner.extent *= take_axis(problem, i).extent;
    }
  }
}

int fastest_axis(const Axis* axes, int rank, Stride stride) {
  int fastest = -1;
  for (int i = 0; i < rank; ++i) {
    const i64 step = magnitude(axes[i].*stride);
    if (step != 0 && (fastest < 0 || step < magnitude(axes[fastest].*stride))) fastest = i;
  }
  return fastest;
}

}  // namespace bx
