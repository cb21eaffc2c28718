#include "plan/terms.hpp"

#include <utility>

#include "plan/scalars.hpp"

namespace bx {
namespace {

constexpr u64 kLargestElement = 16;

Scalar round_scalar(const Term& term, Type type) {
  if (term.scalar_address != 0) return {term.scalar_address, 0, 0, 0, term.scalar_type, 0};
  const u64 real = bit_cast<u64>(term.real);
  const u64 imag = bit_cast<u64>(term.imag);
  if (type == Type::f64 || type == Type::c128) return {0, real, imag, 0, Type::c128, 0};
  const auto round = [](u64 bits) { return bits == 0 ? 0 : bit_cast<u32>(round_to_float(bits)); };
  return {0, round(real), round(imag), 0, Type::c64, 0};
}

// Compares bits, since the caller's thread may be treating subnormals as zero.
bool equals(const Scalar& scalar, float value) {
  const bool is_double = scalar.type == Type::c128;
  const u64 sign = is_double ? 1ULL << 63 : 1ULL << 31;
  const u64 bits = is_double ? bit_cast<u64>(double(value)) : bit_cast<u32>(value);
  const u64 real = value == 0 ? scalar.real & ~sign : scalar.real;
  return scalar.address == 0 && real == bits && (scalar.imag & ~sign) == 0;
}

bool has_arithmetic(Type type) { return type >= Type::f16 && type <= Type::c128; }

Type compute_type(Type type) { return type == Type::f16 || type == Type::bf16 ? Type::f32 : type; }

bool are_one_dtype(const Element& a, const Element& b) {
  return a.type == b.type && a.size == b.size;
}

// Kernels move aligned powers of two. Any other element gets an axis of such pieces. Where its
// numbers change their byte order, the pieces are bytes, and each number is read backwards.
void split_element(Problem& problem) {
  Element& element = problem.element;
  Term& x = problem.x;
  u64 bits = kLargestElement | element.size | problem.out | x.address | problem.table_offset_bits;
  for (int i = 0; i < problem.rank; ++i) bits |= problem.axes[i].out | problem.axes[i].x;
  const int piece = int(bits & -bits);
  const bool swaps = element.swapped != x.element.swapped;
  if (piece == element.size && (!swaps || (piece == problem.word && piece <= 8))) return;

  const int step = swaps ? problem.word : piece;
  if (element.size > step) problem.axes[problem.rank++] = {element.size / step, step, step, 0};
  if (swaps) {
    problem.axes[problem.rank++] = {step, 1, -1, 0};
    x.address += step - 1;
  }
  element = x.element = problem.y.element = {Type::bits, swaps ? 1 : piece, 0};
}

void choose_type(Problem& problem, KernelArgs& args) {
  const Element& out = problem.element;
  const Term& x = problem.x;
  const Term& y = problem.y;
  const bool is_uniform = are_one_dtype(x.element, out) && are_one_dtype(y.element, out);
  const bool is_swapped = (out.swapped | x.element.swapped | y.element.swapped) != 0;
  // A move conjugates by flipping the top bit, which the other order has elsewhere.
  const bool is_move =
      args.terms == 1 && equals(args.alpha, 1) && is_uniform && !(is_swapped && x.conjugate);
  if (problem.reduction != Reduction::none) {
    args.type = problem.type;
  } else if (args.terms == 0 || is_move) {
    if (is_move && out.type == Type::bits) split_element(problem);
    args.type = Type::bits;
    args.converts = int(x.element.swapped != out.swapped);
  } else {
    const bool is_plain = is_uniform && !is_swapped && has_arithmetic(out.type) &&
                          compute_type(out.type) == compute_type(problem.type) &&
                          x.scalar_stride == 0 && y.scalar_stride == 0;
    args.type = is_plain ? out.type : compute_type(problem.type);
    args.converts = int(!is_plain);
  }
}

}  // namespace

bool settle_terms(Problem& problem, KernelArgs& args) {
  args.alpha = round_scalar(problem.x, problem.type);
  args.beta = round_scalar(problem.y, problem.type);
  const bool reads_x = !equals(args.alpha, 0);
  const bool reads_y = !equals(args.beta, 0);
  const bool promote_y = reads_y && !reads_x;
  args.terms = int(reads_x) + int(reads_y);
  if (promote_y) {
    std::swap(problem.x, problem.y);
    std::swap(args.alpha, args.beta);
  }
  for (int i = 0; i < problem.rank; ++i) {
    Axis& axis = problem.axes[i];
    if (promote_y) axis.x = axis.y;
    if (args.terms < 1) axis.x = 0;
    if (args.terms < 2) axis.y = 0;
  }
  const auto settle = [&](Term& term, bool is_read) {
    if (!is_read) {
      term = {};
      term.element = problem.element;
    }
    term.conjugate &= term.element.type == Type::c64 || term.element.type == Type::c128;
  };
  settle(problem.x, args.terms > 0);
  settle(problem.y, args.terms > 1);
  choose_type(problem, args);
  args.size = problem.element.size;
  return promote_y;
}

void place_scalar(const Term& term, const Plan& plan, Scalar& scalar) {
  if (term.scalar_stride == 0) return;
  scalar.address = term.scalar_address;
  scalar.stride = term.scalar_stride;
  while (!term.scales_along(plan.axes[scalar.axis])) ++scalar.axis;
}

}  // namespace bx
