#include "gpu/pass.hpp"

#include <algorithm>
#include <utility>

#include "plan/types.hpp"

namespace bx::gpu {
namespace {

void list_axes(const Plan& plan, Pass& pass) {
  pass.rank = 0;
  const auto add = [&](const Axis& axis) { pass.axes[pass.rank++] = axis; };
  const auto is_paired = [&](int i) { return pass.mirrors && plan.mirror[i] != i; };
  for (const bool paired : {true, false}) {
    for (int i = 0; i < plan.rank; ++i) {
      if (is_paired(i) == paired) add(plan.axes[i]);
    }
  }
  while (pass.rank < 2) add({1, {}});

  pass.member_axis = plan.table_length > 0 ? pass.rank : -1;
  pass.member_offset_bits = plan.table_offset_bits;
  if (plan.table_length > 0) add({plan.table_length, {}});
}

// A move of contiguous rows need not respect its elements: it takes the largest that the alignment
// allows. That makes one element of a pixel, or of a piece of an attention head.
void enlarge_elements(Pass& pass) {
  if (pass.variant.type != Type::bits || pass.arrays[kX].conjugate != 0 || pass.mirrors) return;
  Axis& row = pass.axes[0];
  u64 bits = kPackBytes | pass.member_offset_bits | row.extent * pass.variant.size;
  for (int o = 0; o <= pass.terms; ++o) {
    if (row.stride[o] != pass.variant.size) return;
    bits |= pass.arrays[o].address;
    for (int a = 1; a < pass.rank; ++a) bits |= pass.axes[a].stride[o];
  }
  const int size = int(bits & -bits);
  if (size <= pass.variant.size) return;
  row.extent /= size / pass.variant.size;
  pass.variant.size = size;
  for (int o = 0; o <= pass.terms; ++o) row.stride[o] = pass.arrays[o].size = size;
}

// Cuts an axis in two, of which the first is `inner` long.
void split_axis(Pass& pass, int axis, int inner) {
  std::copy_backward(pass.axes + axis, pass.axes + pass.rank, pass.axes + pass.rank + 1);
  ++pass.rank;
  if (pass.member_axis >= 0) ++pass.member_axis;
  pass.axes[axis].extent = inner;
  pass.axes[axis + 1].extent /= inner;
  for (i64& stride : pass.axes[axis + 1].stride) stride *= inner;
}

// Small elements are transposed in square tiles, if all the tiles' rows are aligned words.
void find_tiles(Pass& pass) {
  const int size = pass.variant.size;
  if (pass.variant.type != Type::bits || size >= 4 || pass.terms == 0 || pass.mirrors) return;
  int x_axis = 0;
  u64 bits = pass.member_offset_bits | pass.arrays[kOut].address | pass.arrays[kX].address;
  for (int a = 1; a < pass.rank; ++a) {
    const Axis& axis = pass.axes[a];
    const bool is_fastest = x_axis == 0 && axis.stride[kX] == size;
    if (is_fastest) x_axis = a;
    bits |= axis.stride[kOut] | (is_fastest ? axis.extent * size : axis.stride[kX]);
  }
  const Axis& row = pass.axes[0];
  bits |= row.extent * size | row.stride[kX];
  if (x_axis == 0 || row.stride[kOut] != size || row.stride[kX] == 0 || bits % 4 != 0) return;
  split_axis(pass, x_axis, 4 / size);
  split_axis(pass, 0, 4 / size);
  pass.tile_axis = x_axis + 1;
}

void settle_reduction(Pass& pass) {
  if (pass.reduction == Reduction::column_sums) {
    std::swap(pass.axes[0], pass.axes[1]);
    pass.reduction = Reduction::row_sums;
  }
  pass.axes[0].stride[kOut] = pass.axes[1].stride[kOut] = 0;
  pass.arrays[kOut].size = 0;
}

}  // namespace

Pass make_pass(const Plan& plan) {
  const KernelArgs& args = plan.args;
  const bool reduces = args.reduction != Reduction::none;
  Pass pass;
  pass.variant = {reduces ? Body::norm : Body::combine, args.type, args.size};
  if (args.converts != 0 && args.type != Type::bits) {
    pass.variant = {Body::convert, args.type, real_bytes(args.type) * parts_of(args.type)};
  }
  pass.has_pairs = plan.kernel == Kernel::quantize && has_pairs(plan);
  if (plan.kernel == Kernel::quantize) {
    pass.variant.body = args.scaling == Scaling::restores ? Body::dequantize : Body::quantize;
    pass.limits = scale_limits(args);
  }
  const auto array = [&](const Operand& operand) -> Pass::Array {
    const Element element = args.converts != 0 ? operand.element : Element{args.type, args.size, 0};
    return {operand.address, element.size, operand.conjugate, element.type, element.swapped};
  };
  for (int o = 0; o < kArrays; ++o) pass.arrays[o] = array(args.operands[o]);
  pass.alpha = args.scalar(0);
  pass.beta = args.scalar(1);
  pass.scaling = args.scaling;
  pass.rule = args.rule;
  pass.terms = args.terms;
  pass.mirrors = plan.kernel == Kernel::swap;
  pass.reduction = args.reduction;
  pass.tile_axis = 0;
  list_axes(plan, pass);
  if (reduces) settle_reduction(pass);
  for (int o = pass.terms + 1; o < kArrays; ++o) pass.arrays[o] = {};
  if (args.converts == 0) {
    enlarge_elements(pass);
    find_tiles(pass);
  }
  const int out = pass.arrays[kOut].size > 0 ? pass.arrays[kOut].size : args.size;
  const int x = pass.terms > 0 ? pass.arrays[kX].size : out;
  pass.narrowest = min(out, x);
  pass.widest = max(out, x);
  return pass;
}

AxisList memory_order(const Pass& pass, int operand) {
  AxisList order;
  if (pass.arrays[operand].size == 0) return order;
  for (int a = 0; a < pass.rank; ++a) {
    if (pass.axes[a].extent > 1 && pass.axes[a].stride[operand] != 0) order.add(a);
  }
  order.sort_by([&](int a) { return magnitude(pass.axes[a].stride[operand]); });
  if (pass.member_axis >= 0) order.add(pass.member_axis);
  return order;
}

}  // namespace bx::gpu
