// The norm of alpha*x + beta*y: the walk and the loads of combine.hpp, with a reduction in place
// of the write. Each task leaves a partial result in the workspace, and they are folded in the
// tasks' order, so the bits do not depend on which thread ran what.
//
// Frobenius and largest magnitude have one reduction, and take one launch. A task draws a ticket
// when its partial is written, and the one that draws the matrix's last folds them all:
//
//     task 0 -> partial 0 --+
//     task 1 -> partial 1 --+--> the last to end -> result
//     task 2 -> partial 2 --+
//
// The 1 and infinity norms have two: sums along lines, then the largest sum. A second launch folds.
//
//     many lines: a task has whole lines,       few lines: a task has a piece of each,
//     and leaves their largest sum              and leaves one sum a line
//     [ task 0 ............... ]                [ task 0 | task 1 | task 2 ]
//     [ task 1 ............... ]                [ ...... | ...... | ...... ]
#pragma once

#include "cpu/norm_workspace.hpp"
#include "cpu/sources.hpp"
#include "cpu/sums.hpp"

namespace bx::BX_TARGET {

// Returns how many tickets were drawn before. What their tasks wrote is then visible.
BX_INLINE u32 draw_ticket(u32& counter) {
#ifdef __SYCL_DEVICE_ONLY__
  return sycl::atomic_ref<u32, sycl::memory_order::acq_rel, sycl::memory_scope::device>(counter)
      .fetch_add(1);
#else
  return __atomic_fetch_add(&counter, 1, __ATOMIC_ACQ_REL);
#endif
}

// Folds one matrix's partials into its result.
template <class Real>
void fold_partials(const KernelArgs& args, const Tiling& tiling, const NormWorkspace& layout,
                   const Real* partials, i64 matrix) {
  const auto total = [&](i64 slot) {
    CompensatedSum<Real> all{};
    for (i64 task = 0; task < layout.tasks; ++task) all.add(partials[task * layout.width + slot]);
    return all.sum;
  };
  Real result = 0;
  if (args.reduction == Reduction::squares) {
    result = root_of_squares<Real>({total(kSmall), total(kMedium), total(kLarge)});
  } else if (layout.splits_lines) {
    for (i64 line = 0; line < layout.width; ++line) result = larger(result, total(line));
  } else {
    for (i64 task = 0; task < layout.tasks; ++task) result = larger(result, partials[task]);
  }
  *reinterpret_cast<Real*>(find_panel(args, tiling, matrix * tiling.panels).origins.out) = result;
}

template <Type T, int Size, int Cell = kAnyCell>
class Reducer {
 public:
  BX_INLINE Reducer(const KernelArgs& args, const Tiling& tiling, const NormWorkspace& layout,
                    char* memory)
      : args_(args),
        tiling_(tiling),
        layout_(layout),
        terms_(args),
        workspace_(*reinterpret_cast<Workspace<Cell>*>(memory)),
        sources_(args, tiling, tiling.axes[0].extent * tiling.axes[1].extent > 0 ? terms_.count : 0,
                 terms_.starts_with_y, workspace_),
        values_(reinterpret_cast<Real*>(workspace_.stages + kStageBytes -
                                        16 * kReducedRun * sizeof(double))),
        line_sums_(reinterpret_cast<CompensatedSum<Real>*>(values_ + 8 * kReducedRun)) {}

  BX_INLINE void run(i64 task, u64 workspace) {
    const Range panels = tiling_.panels_of(task);
    start(panels);
    for (i64 matrix = panels.begin / tiling_.panels; matrix * tiling_.panels < panels.end;
         ++matrix) {
      Real alone[kMagnitudes];
      Real* partials = layout_.is_needed ? layout_.partials<Real>(workspace, matrix) : alone;
      reduce((matrix + 1) * tiling_.panels, partials + task % layout_.tasks * layout_.width);
      if (layout_.single_launch &&
          (!layout_.is_needed ||
           draw_ticket(layout_.ticket(workspace, matrix)) == layout_.tasks - 1)) {
        fold_partials(args_, tiling_, layout_, partials, matrix);
      }
    }
  }

 private:
  using Real = RealOf<T>;
  using Reals = Vector<Real>;
  static constexpr int kLength = kVectorBytes / sizeof(Real);
  static constexpr int kParts = kIsComplex<T> ? 2 : 1;
  // Independent chains hide the latency of an addition, and shorten each chain's error.
  static constexpr int kChains = 4;
  static constexpr i64 kBurstBytes = 512;

  // With equal or opposite real scalars, as in a - a.T, a block has the magnitudes of its twin.
  BX_INLINE bool twins_are_alike() const {
    const Factor<Real>* factor = terms_.factor;
    return terms_.count == 2 && factor[0].is_real() && factor[1].is_real() &&
           (factor[0].real == factor[1].real || factor[0].real == -factor[1].real);
  }

  BX_INLINE void start(Range panels) {
    walk_.start(args_, tiling_, panels, !twins_are_alike());
    sources_.start(walk_, aheads_);
    block_ = walk_.next();
  }

  // Takes the task's blocks up to a matrix's last panel.
  BX_INLINE void reduce(i64 end, Real* partial) {
    const int lines = args_.reduction == Reduction::row_sums ? 1 : 0;
    const i64 sums = layout_.single_launch ? i64{kMagnitudes} : block_.side(tiling_, lines);
    for (i64 i = 0; i < sums; ++i) line_sums_[i] = {};
    largest_ = 0;
    for (; block_.exists() && block_.panel < end; block_ = walk_.next()) {
      weight_ = block_.has_twin && twins_are_alike() ? 2 : 1;
      if (sources_.count() == 1) reduce_block(terms_.template sum<1>());
      if (sources_.count() == 2) reduce_block(terms_.template sum<2>());
    }

    if (args_.reduction == Reduction::squares || layout_.splits_lines) {
      for (i64 i = 0; i < sums; ++i) partial[i] = line_sums_[i].sum;
    } else {
      for (i64 i = 0; i < sums; ++i) largest_ = larger(largest_, line_sums_[i].sum);
      *partial = largest_;
    }
  }

  template <class Operation>
  [[gnu::noinline]] void reduce_block(const Operation sum) {
    const i64 cols = block_.side(tiling_, 0);
    const i64 rows = block_.side(tiling_, 1);
    constexpr int kY = Operation::kTerms - 1;
    sources_.load(block_);
    const char* x = sources_.first(block_, 0);
    const char* y = kY == 1 ? sources_.first(block_, 1) : x;
    const i64 x_pitch = rows > 1 ? sources_.stride(0, tiling_.block_rank - 1) : 0;
    const i64 y_pitch = rows > 1 ? sources_.stride(kY, tiling_.block_rank - 1) : 0;
    // Sums of lines keep to one block's lines, and a block of column sums is never cut here.
    const i64 longest = args_.reduction == Reduction::column_sums ? cols : kReducedRun / kParts;
    i64 count = 0;
    for (i64 row = 0; row < rows; ++row) {
      for (i64 col = 0; col < cols;) {
        const i64 length = min(min(longest - count, cols - col), kBurstBytes / Size);
        aheads_.advance(length * Size);
        evaluate(sum, x + row * x_pitch + col * Size, y + row * y_pitch + col * Size, length,
                 values_ + count * kParts);
        col += length;
        count += length;
        const bool ends_a_sum = col == cols && (!layout_.single_launch || row == rows - 1);
        if (count == longest || ends_a_sum) absorb(std::exchange(count, 0), row);
      }
    }
  }

  template <class Operation>
  BX_INLINE static void evaluate(const Operation& sum, const char* x, const char* y, i64 count,
                                 Real* values) {
    constexpr int kStep = kLength / kParts * Size;
    const i64 bytes = count * Size;
    auto* to = reinterpret_cast<char*>(values);
    i64 at = 0;
    for (; at + kStep <= bytes; at += kStep, to += kVectorBytes) {
      store(to, sum.unrounded(x + at, y + at));
    }
    if (at < bytes) {
      char last_x[kVectorBytes]{};
      char last_y[kVectorBytes]{};
      copy_bytes<kVectorBytes / 2>(last_x, x + at, bytes - at);
      copy_bytes<kVectorBytes / 2>(last_y, y + at, bytes - at);
      store(to, sum.unrounded(last_x, last_y));
    }
  }

  [[gnu::noinline]] void absorb(i64 count, i64 row) {
    if (args_.reduction == Reduction::squares) return absorb_squares(count * kParts);
    const auto absolute = [](Reals values) {
      return bit_cast<Reals>(bit_cast<Words>(values) & ~bit_cast<Words>(-Reals{}));
    };
    Real* magnitudes = values_;
    if constexpr (kIsComplex<T>) {
      Real* __restrict to = values_ + 4 * kReducedRun;
      for (i64 i = 0; i < count; ++i) to[i] = complex_magnitude(values_[2 * i], values_[2 * i + 1]);
      magnitudes = to;
    }
    if (args_.reduction == Reduction::column_sums) {
      CompensatedSum<Real>* __restrict sums = line_sums_;
      for (i64 i = 0; i < count; ++i) sums[i].add(max(magnitudes[i], -magnitudes[i]));
    } else if (args_.reduction == Reduction::row_sums) {
      line_sums_[row].add(fold(magnitudes, count, absolute, [](auto a, auto b) { return a + b; }));
    } else {
      const auto keep_larger = [](auto a, auto b) { return larger(a, b); };
      largest_ = larger(largest_, fold(magnitudes, count, absolute, keep_larger));
    }
  }

  // Nearly all runs are safe as they are. The others are still in the cache, and are summed again.
  BX_INLINE void absorb_squares(i64 count) {
    const auto squares = [&](Real scale) {
      const auto square = [scale](Reals values) { return (values * scale) * (values * scale); };
      return fold(values_, count, square, [](auto a, auto b) { return a + b; });
    };
    const Real plain = squares(1);
    if (plain > SafeRange<Real>::kMost) {
      line_sums_[kLarge].add(weight_ * squares(SafeRange<Real>::kShrink));
    } else if (plain < SafeRange<Real>::kLeast) {
      line_sums_[kSmall].add(weight_ * squares(SafeRange<Real>::kGrow));
    } else {
      line_sums_[kMedium].add(weight_ * plain);
    }
  }

  // Pads the values with zeros, which no norm notices.
  template <class Map, class Join>
  BX_INLINE static Real fold(Real* values, i64 count, Map map, Join join) {
    auto* bytes = reinterpret_cast<char*>(values);
    if (count % (kChains * kLength) != 0) {
      for (int i = 0; i < kChains; ++i)
        store(bytes + (count + i * kLength) * sizeof(Real), Reals{});
    }
    Reals chains[kChains]{};
    for (i64 at = 0; at < count; at += kChains * kLength) {
      for (int i = 0; i < kChains; ++i) {
        chains[i] = join(chains[i], map(load<Reals>(bytes + (at + i * kLength) * sizeof(Real))));
      }
    }
    const Reals all = join(join(chains[0], chains[1]), join(chains[2], chains[3]));
    Real result = all[0];
    for (int i = 1; i < kLength; ++i) result = join(result, Real{all[i]});
    return result;
  }

  const KernelArgs& args_;
  const Tiling& tiling_;
  const NormWorkspace& layout_;
  Terms<T> terms_;
  Workspace<Cell>& workspace_;
  Sources<Cell> sources_;
  Lookaheads aheads_;
  Walk walk_;
  Block block_;
  Real* values_;
  CompensatedSum<Real>* line_sums_;  // for the Frobenius norm, one for each Magnitude
  Real largest_ = 0;
  Real weight_ = 1;  // how many blocks this one stands for
};

}  // namespace bx::BX_TARGET
