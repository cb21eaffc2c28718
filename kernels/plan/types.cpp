#include "plan/types.hpp"

namespace bx {
namespace {

constexpr u64 kLargestElement = 16;

Type compute_type(Type type) { return bx::compute_type(type, type); }

// Kernels move aligned powers of two. Any other element gets an axis of such pieces. Where its
// numbers change their byte order, the pieces are bytes, and each number is read backwards.
void split_element(Plan& plan, int word, bool has_term) {
  Operand& out = plan.args.operands[kOut];
  Operand& x = plan.args.operands[kX];
  const int size = out.element.size;
  u64 bits = kLargestElement | size | out.address | x.address | plan.table_offset_bits;
  for (int i = 0; i < plan.rank; ++i) bits |= plan.axes[i].stride[kOut] | plan.axes[i].stride[kX];
  const int piece = int(bits & -bits);
  const bool swaps = out.element.swapped != x.element.swapped;
  if (piece == size && (!swaps || (piece == word && piece <= 8))) return;

  const int step = swaps ? word : piece;
  if (size > step) plan.axes[plan.rank++] = {size / step, {step, has_term ? step : 0}};
  if (swaps) {
    plan.axes[plan.rank++] = {step, {1, -1}};
    x.address += step - 1;
  }
  for (int o = 0; o < kArrays; ++o) {
    plan.args.operands[o].element = {Type::bits, swaps ? 1 : piece, 0};
  }
}

}  // namespace

void choose_types(const Problem& problem, Plan& plan) {
  KernelArgs& args = plan.args;
  const Element& out = args.operands[kOut].element;
  bool is_uniform = true;
  bool is_swapped = out.swapped != 0;
  for (int o = kX; o < kArrays; ++o) {
    Operand& term = args.operands[o];
    if (o > args.terms) term.element = out;
    term.conjugate &= int(parts_of(term.element.type) == 2);
    is_uniform &= term.element.type == out.type && term.element.size == out.size;
    is_swapped |= term.element.swapped != 0;
  }
  // A move conjugates by flipping the top bit, which the other byte order has elsewhere.
  const bool is_move = args.terms == 1 && problem.alpha_is_one != 0 && is_uniform &&
                       (!is_swapped || args.operands[kX].conjugate == 0);
  if (args.reduction != Reduction::none) {
    args.type = problem.type;
    args.converts = 0;
  } else if (args.terms == 0 || is_move) {
    if (out.type == Type::bits) split_element(plan, problem.word, is_move);
    args.type = Type::bits;
    args.converts = int(args.operands[kX].element.swapped != out.swapped);
  } else {
    const bool is_plain = is_uniform && !is_swapped && has_role<kComputes>(out.type) &&
                          compute_type(out.type) == compute_type(problem.type) &&
                          (args.varies[0] | args.varies[1]) == 0;
    args.type = is_plain ? out.type : compute_type(problem.type);
    args.converts = int(!is_plain);
  }
  args.size = out.size;
}

ScaleLimits scale_limits(const KernelArgs& args) {
  const TypeRow& values = kTypeRows[int(args.type_of(args.values_operand()))];
  const TypeRow& numbers = kTypeRows[int(args.type_of(args.numbers_operand()))];
  const auto half_step = [](const TypeRow& row) { return 0x00800000U >> row.digits; };
  const auto largest = float(values.largest);
  return {largest, args.rule == ScaleRule::half_range ? largest + 0.5F : largest,
          args.rule == ScaleRule::even ? half_step(values) : 0,
          bit_cast<float>(bit_cast<u32>(float(numbers.largest)) + max(half_step(numbers), 1U))};
}

}  // namespace bx
