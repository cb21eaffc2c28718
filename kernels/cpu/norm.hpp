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

#include "cpu/block_cursor.hpp"
#include "cpu/norm_workspace.hpp"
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

template <class Real>
BX_INLINE Real folded(const KernelArgs& args, const NormWorkspace& layout, const Real* partials) {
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
  return result;
}

// Folds one matrix's partials into its result.
template <class Real>
void fold_partials(const KernelArgs& args, const Tiling& tiling, const NormWorkspace& layout,
                   const Real* partials, i64 matrix) {
  const Block first =
      Walk(args, tiling, {matrix * tiling.bands, (matrix + 1) * tiling.bands}).next();
  store(first.at[kOut], folded(args, layout, partials));
}

template <class Real, int Cell = kAnyCell>
class Reducer {
 public:
  BX_INLINE Reducer(const KernelArgs& args, const Tiling& tiling, const NormWorkspace& layout,
                    i64 task, char* memory)
      : args_(args),
        tiling_(tiling),
        layout_(layout),
        task_(task),
        parts_(parts_of(args.type)),
        workspace_(*reinterpret_cast<Workspace<Cell>*>(memory)),
        sum_(args, tiling, unrounded(), workspace_.buffers),
        cursor_(args, tiling, task, sum_.inputs(), !mirrors_are_alike(), workspace_),
        values_(reinterpret_cast<Real*>(workspace_.stages + kStageBytes) - 16 * kReducedRun),
        line_sums_(reinterpret_cast<CompensatedSum<Real>*>(values_ + 8 * kReducedRun)) {}

  BX_INLINE void run(u64 workspace) {
    const Range bands = tiling_.bands_of(task_);
    cursor_.advance();
    if (tiling_.has_small_matrices()) return reduce_small_matrices();
    for (i64 matrix = bands.begin / tiling_.bands; matrix * tiling_.bands < bands.end; ++matrix) {
      Real alone[kMagnitudes];
      Real* partials = layout_.is_needed ? layout_.partials<Real>(workspace, matrix) : alone;
      reduce((matrix + 1) * tiling_.bands, partials + task_ % layout_.tasks * layout_.width);
      if (layout_.single_launch &&
          (!layout_.is_needed ||
           draw_ticket(layout_.ticket(workspace, matrix)) == layout_.tasks - 1)) {
        fold_partials(args_, tiling_, layout_, partials, matrix);
      }
    }
  }

 private:
  using Reals = Vector<Real>;
  static constexpr int kLength = kVectorBytes / sizeof(Real);
  // Independent chains hide the latency of an addition, and shorten each chain's error.
  static constexpr int kChains = 4;

  // The element of the sum, which is not rounded to the terms' type.
  BX_INLINE Element unrounded() const {
    return {parts_ == 2 ? args_.type : kTypeOf<Real>, parts_ * int(sizeof(Real)), 0};
  }

  // With equal or opposite real scalars, as in a - a.T, a block has its mirror image's magnitudes.
  BX_INLINE bool mirrors_are_alike() const {
    const Factor<Real> a = sum_.formula().alpha;
    const Factor<Real> b = sum_.formula().beta;
    return a.is_real() && b.is_real() && (a.real == b.real || a.real == -b.real);
  }

  // Takes the task's blocks up to a matrix's last band.
  BX_INLINE void reduce(i64 end, Real* partial) {
    const Block& block = cursor_.block();
    start_sums();
    for (; block.exists() && block.band < end; cursor_.advance()) {
      weight_ = block.has_mirror && mirrors_are_alike() ? 2 : 1;
      start_block();
      reduce_matrix(cursor_.first());
    }
    end_sums(partial);
  }

  // A block holds several, whole.
  BX_INLINE void reduce_small_matrices() {
    for (const Block& block = cursor_.block(); block.exists(); cursor_.advance()) {
      start_block();
      const Axis deep = cursor_.axis(tiling_.block_rank - 1);
      Pointers first = cursor_.first();
      // Matrices of one short row are computed many at a time, each with room for fold's zeros.
      const i64 pitch = round_up(along_.extent * parts_, kLength) + kChains * kLength;
      const i64 at_once = down_.extent == 1 && sum_.inputs() != 0 ? kReducedRun / pitch : 0;
      for (i64 i = 0, slot = 0; i < deep.extent; ++i, first.move(deep.stride)) {
        start_sums();
        if (at_once == 0) {
          reduce_matrix(first);
        } else {
          if (slot == 0)
            sum_(first, deep, along_.extent, into_values(pitch, min(at_once, deep.extent - i)));
          absorb(values_ + slot * pitch, along_.extent, 0);
          if (++slot == at_once) slot = 0;
        }
        Real partial[kMagnitudes];
        end_sums(partial);
        store(first.at[kOut], folded(args_, layout_, partial));
      }
    }
  }

  BX_INLINE Destination into_values(i64 pitch, i64 runs) const {
    Destination to{reinterpret_cast<char*>(values_), pitch * i64(sizeof(Real)), runs};
    to.prefetcher = cursor_.prefetcher();
    return to;
  }

  BX_INLINE void start_sums() {
    const int lines = args_.reduction == Reduction::row_sums ? 1 : 0;
    sums_ = args_.reduction == Reduction::squares   ? i64{kMagnitudes}
            : args_.reduction == Reduction::largest ? 0
                                                    : tiling_.side(lines, cursor_.block().edges);
    for (i64 i = 0; i < sums_; ++i) line_sums_[i] = {};
    largest_ = 0;
  }

  BX_INLINE void end_sums(Real* partial) {
    if (args_.reduction == Reduction::squares || layout_.splits_lines) {
      for (i64 i = 0; i < sums_; ++i) partial[i] = line_sums_[i].sum;
    } else {
      for (i64 i = 0; i < sums_; ++i) largest_ = larger(largest_, line_sums_[i].sum);
      *partial = largest_;
    }
  }

  [[gnu::noinline]] void start_block() {
    const int has_cols = int(tiling_.axes[0].side > 1);
    along_ = has_cols != 0 ? cursor_.axis(0) : Axis{1, {}};
    down_ = tiling_.axes[1].side > 1 ? cursor_.axis(has_cols) : Axis{1, {}};
  }

  // The block's part of it.
  [[gnu::noinline]] void reduce_matrix(Pointers run) {
    if (sum_.inputs() == 0) return;
    const i64 cols = along_.extent;
    const i64 rows = down_.extent;
    // Sums of lines keep to one block's lines, and a block of column sums is never cut here.
    const i64 longest = args_.reduction == Reduction::column_sums ? cols : kReducedRun / parts_;
    const bool sums_lines =
        args_.reduction == Reduction::row_sums || args_.reduction == Reduction::column_sums;
    const i64 rows_at_once = !sums_lines ? max<i64>(quotient(longest, cols), 1) : 1;
    Destination to = into_values(cols * parts_, 1);
    for (i64 row = 0; row < rows; row += to.runs, run.move(down_.stride, to.runs)) {
      to.runs = min(rows_at_once, rows - row);
      for (i64 col = 0; col < cols; col += longest) {
        const i64 length = min(longest, cols - col);
        Pointers first = run;
        first.move(along_.stride, col);
        sum_(first, down_, length, to);
        absorb(values_, length * to.runs, row);
      }
    }
  }

  [[gnu::noinline]] void absorb(Real* values, i64 count, i64 row) {
    if (args_.reduction == Reduction::squares) return absorb_squares(values, count * parts_);
    const auto absolute = [](Reals each) {
      return bit_cast<Reals>(bit_cast<Words>(each) & ~bit_cast<Words>(-Reals{}));
    };
    Real* magnitudes = values;
    if (parts_ == 2) {
      Real* __restrict to = values_ + 4 * kReducedRun;
      for (i64 i = 0; i < count; ++i) to[i] = complex_magnitude(values[2 * i], values[2 * i + 1]);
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
  BX_INLINE void absorb_squares(Real* values, i64 count) {
    const auto squares = [&](Real scale) {
      const auto square = [scale](Reals each) { return (each * scale) * (each * scale); };
      return fold(values, count, square, [](auto a, auto b) { return a + b; });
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
    return fold_lanes(join(join(chains[0], chains[1]), join(chains[2], chains[3])), join);
  }

  const KernelArgs& args_;
  const Tiling& tiling_;
  const NormWorkspace& layout_;
  i64 task_;
  int parts_;
  Workspace<Cell>& workspace_;
  Evaluator<Real, false> sum_;
  BlockCursor<Cell> cursor_;
  Real* values_;
  CompensatedSum<Real>* line_sums_;  // for the Frobenius norm, one for each Magnitude
  i64 sums_ = 0;                     // of those, in use
  Axis along_;                       // the block's axes
  Axis down_;
  Real largest_ = 0;
  Real weight_ = 1;  // how many blocks this one stands for
};

}  // namespace bx::BX_TARGET
