#include "plan/overlap.hpp"

namespace bx {
namespace {

struct Span {
  i64 begin;
  i64 end;
};

Span span_of(const Problem& problem, u64 address, Stride stride) {
  Span span{i64(address), i64(address) + problem.size};
  for (int i = 0; i < problem.rank; ++i) {
    const i64 reach = (problem.axes[i].extent - 1) * problem.axes[i].*stride;
    (reach < 0 ? span.begin : span.end) += reach;
  }
  return span;
}

}  // namespace

Sharing classify_overlap(const Problem& problem, const Term& term, Stride stride) {
  const Span out = span_of(problem, problem.out, &Axis::out);
  const Span in = span_of(problem, term.address, stride);
  if (term.known_disjoint || out.end <= in.begin || in.end <= out.begin) {
    return {Overlap::none, 0, 0};
  }
  if (term.address != problem.out) return {Overlap::partial, 0, 0};

  int differing[kMaxRank];
  int count = 0;
  for (int i = 0; i < problem.rank; ++i) {
    if (problem.axes[i].*stride != problem.axes[i].out) differing[count++] = i;
  }
  if (count == 0) return {Overlap::same, 0, 0};
  if (count == 2) {
    const Axis& a = problem.axes[differing[0]];
    const Axis& b = problem.axes[differing[1]];
    if (a.extent == b.extent && a.*stride == b.out && b.*stride == a.out) {
      return {Overlap::mirrored, differing[0], differing[1]};
    }
  }
  return {Overlap::partial, 0, 0};
}

// Each axis steps over everything that the faster ones reach.
bool output_is_nested(const Problem& problem) {
  i64 reach = problem.size;
  for (int i = 0; i < problem.rank; ++i) {
    const i64 step = magnitude(problem.axes[i].out);
    if (step < reach) return false;
    reach += (problem.axes[i].extent - 1) * step;
  }
  return true;
}

}  // namespace bx
