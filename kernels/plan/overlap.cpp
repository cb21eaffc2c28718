#include "plan/overlap.hpp"

namespace bx {
namespace {

struct Span {
  i64 begin;
  i64 end;
};

Span span_of(const Problem& problem, u64 address, int size, Stride stride) {
  Span span{i64(address), i64(address) + size};
  for (int i = 0; i < problem.rank; ++i) {
    const i64 reach = (problem.axes[i].extent - 1) * problem.axes[i].*stride;
    (reach < 0 ? span.begin : span.end) += reach;
  }
  return span;
}

}  // namespace

int partner_of(const Problem& problem, Stride stride, int index) {
  const Axis& axis = problem.axes[index];
  for (int i = 0; i < problem.rank; ++i) {
    const Axis& other = problem.axes[i];
    if (other.extent == axis.extent && other.*stride == axis.out && other.out == axis.*stride) {
      return i;
    }
  }
  return -1;
}

Overlap classify_overlap(const Problem& problem, const Term& term, Stride stride) {
  const Span out = span_of(problem, problem.out, problem.element.size, &Axis::out);
  const Span in = span_of(problem, term.address, term.element.size, stride);
  if (term.known_disjoint || out.end <= in.begin || in.end <= out.begin) return Overlap::none;
  if (term.address != problem.out || term.element.size != problem.element.size) {
    return Overlap::partial;
  }
  int pairs = 0;
  for (int i = 0; i < problem.rank; ++i) {
    const int partner = partner_of(problem, stride, i);
    if (partner < 0) return Overlap::partial;
    pairs += int(partner > i);
  }
  if (pairs > 1 && problem.in_place_bytes == 0) return Overlap::partial;
  return pairs == 0 ? Overlap::same : Overlap::mirrored;
}

// Each axis steps over everything that the faster ones reach.
bool output_is_nested(const Problem& problem) {
  i64 reach = problem.element.size;
  for (int i = 0; i < problem.rank; ++i) {
    const i64 step = magnitude(problem.axes[i].out);
    if (step < reach) return false;
    reach += (problem.axes[i].extent - 1) * step;
  }
  return true;
}

}  // namespace bx
