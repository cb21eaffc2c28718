#include "gpu/task.hpp"

#include <algorithm>
#include <utility>

namespace bx::gpu {
namespace {

void list_axes(const Plan& plan, Task& task) {
  task.rank = 0;
  const auto add = [&](const Axis& axis) { task.axes[task.rank++] = axis; };
  const auto is_paired = [&](int i) { return task.mirrors && plan.mirror[i] != i; };
  for (const bool paired : {true, false}) {
    for (int i = 0; i < plan.rank; ++i) {
      if (is_paired(i) == paired) add(plan.axes[i]);
    }
  }
  while (task.rank < 2) add({1, {}});

  task.member_axis = plan.table_length > 0 ? task.rank : -1;
  task.member_offset_bits = plan.table_offset_bits;
  if (plan.table_length > 0) add({plan.table_length, {}});
}

// A move of contiguous rows need not respect its elements: it takes the largest that the alignment
// allows. That makes one element of a pixel, or of a piece of an attention head.
void enlarge_elements(Task& task) {
  if (task.variant.type != Type::bits || task.arrays[kX].conjugate != 0 || task.mirrors) return;
  Axis& row = task.axes[0];
  u64 bits = kPackBytes | task.member_offset_bits | row.extent * task.variant.size;
  for (int o = 0; o <= task.terms; ++o) {
    if (row.stride[o] != task.variant.size) return;
    bits |= task.arrays[o].address;
    for (int a = 1; a < task.rank; ++a) bits |= task.axes[a].stride[o];
  }
  const int size = int(bits & -bits);
  if (size <= task.variant.size) return;
  row.extent /= size / task.variant.size;
  task.variant.size = size;
  for (int o = 0; o <= task.terms; ++o) row.stride[o] = task.arrays[o].size = size;
}

// Cuts an axis in two, of which the first is `inner` long.
void split_axis(Task& task, int axis, int inner) {
  std::copy_backward(task.axes + axis, task.axes + task.rank, task.axes + task.rank + 1);
  ++task.rank;
  if (task.member_axis >= 0) ++task.member_axis;
  task.axes[axis].extent = inner;
  task.axes[axis + 1].extent /= inner;
  for (i64& stride : task.axes[axis + 1].stride) stride *= inner;
}

// Small elements are transposed in square blocks, if all the blocks' rows are aligned words.
void find_blocks(Task& task) {
  const int size = task.variant.size;
  if (task.variant.type != Type::bits || size >= 4 || task.terms == 0 || task.mirrors) return;
  int x_axis = 0;
  u64 bits = task.member_offset_bits | task.arrays[kOut].address | task.arrays[kX].address;
  for (int a = 1; a < task.rank; ++a) {
    const Axis& axis = task.axes[a];
    const bool is_fastest = x_axis == 0 && axis.stride[kX] == size;
    if (is_fastest) x_axis = a;
    bits |= axis.stride[kOut] | (is_fastest ? axis.extent * size : axis.stride[kX]);
  }
  const Axis& row = task.axes[0];
  bits |= row.extent * size | row.stride[kX];
  if (x_axis == 0 || row.stride[kOut] != size || row.stride[kX] == 0 || bits % 4 != 0) return;
  split_axis(task, x_axis, 4 / size);
  split_axis(task, 0, 4 / size);
  task.block_axis = x_axis + 1;
}

void settle_reduction(Task& task) {
  if (task.reduction == Reduction::column_sums) {
    std::swap(task.axes[0], task.axes[1]);
    task.reduction = Reduction::row_sums;
  }
  task.axes[0].stride[kOut] = task.axes[1].stride[kOut] = 0;
  task.arrays[kOut].size = 0;
}

}  // namespace

Task make_task(const Plan& plan) {
  const KernelArgs& args = plan.args;
  const bool reduces = args.reduction != Reduction::none;
  Task task;
  task.variant = {reduces ? Body::norm : Body::combine, args.type, args.size};
  if (args.converts != 0 && args.type != Type::bits) {
    task.variant = {Body::convert, args.type, real_bytes(args.type) * parts_of(args.type)};
  }
  if (args.scaling != Scaling::multiplies) task.variant.body = Body::quantize;
  const auto array = [&](const Operand& operand) -> Task::Array {
    const Element element = args.converts != 0 ? operand.element : Element{args.type, args.size, 0};
    return {operand.address, element.size, operand.conjugate, element.type, element.swapped};
  };
  for (int o = 0; o < kArrays; ++o) task.arrays[o] = array(args.operands[o]);
  task.alpha = args.scalar(0);
  task.beta = args.scalar(1);
  task.scaling = args.scaling;
  task.rule = args.rule;
  task.terms = args.terms;
  task.mirrors = plan.kernel == Kernel::swap;
  task.reduction = args.reduction;
  task.block_axis = 0;
  list_axes(plan, task);
  if (reduces) settle_reduction(task);
  for (int o = task.terms + 1; o < kArrays; ++o) task.arrays[o] = {};
  if (args.converts == 0) {
    enlarge_elements(task);
    find_blocks(task);
  }
  const int out = task.arrays[kOut].size > 0 ? task.arrays[kOut].size : args.size;
  const int x = task.terms > 0 ? task.arrays[kX].size : out;
  task.narrowest = min(out, x);
  task.widest = max(out, x);
  return task;
}

AxisList memory_order(const Task& task, int operand) {
  AxisList order;
  if (task.arrays[operand].size == 0) return order;
  for (int a = 0; a < task.rank; ++a) {
    if (task.axes[a].extent > 1 && task.axes[a].stride[operand] != 0) order.add(a);
  }
  order.sort_by([&](int a) { return magnitude(task.axes[a].stride[operand]); });
  if (task.member_axis >= 0) order.add(task.member_axis);
  return order;
}

}  // namespace bx::gpu
