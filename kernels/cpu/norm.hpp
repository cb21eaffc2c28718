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
// The 1 and infinity norms have two: sums along fibers (rows or columns), then the largest sum. A
// second launch folds.
//
//     many fibers: a task has whole fibers,       few fibers: a task has a piece of each,
//     and leaves their largest sum              and leaves one sum a fiber
//     [ task 0 ............... ]                [ task 0 | task 1 | task 2 ]
//     [ task 1 ............... ]                [ ...... | ...... | ...... ]
#pragma once

#include <functional>

#include "cpu/block_cursor.hpp"
#include "cpu/norm_workspace.hpp"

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

constexpr auto kSqrt = []<class Real>(Real value) BX_INLINED -> Real {
  if constexpr (sizeof(Real) == 8) return __builtin_sqrt(value);
  return __builtin_sqrtf(value);
};

// Folds one matrix's partials into its result.
template <class Real>
void fold_partials(const KernelArgs& args, const Tiling& tiling, const NormWorkspace& layout,
                   u64 workspace, i64 matrix) {
  const auto* const partials = layout.partials<Real>(workspace, matrix);
  typename Tally<Real>::Partial total{};
  for (i64 slot = 0; slot < layout.width; ++slot) {
    Tally<Real> all{};
    for (i64 task = 0; task < layout.tasks; ++task) all.add(partials[task * layout.width + slot]);
    if (layout.splits_fibers) all.largest = Magnitudes<Real>::of(all.squares.sum);
    total = {max(total.largest, all.largest), all.squares.sum};
  }
  Walk walk(args, tiling, {matrix * tiling.bands, (matrix + 1) * tiling.bands});
  store(walk.next().at[kOut], total.norm(args.reduction, kSqrt));
}

template <class Real, int Cell = kAnyCell>
class Reducer {
 public:
  BX_INLINE Reducer(const KernelArgs& args, const Tiling& tiling, i64 task, char* memory)
      : args_(args),
        tiling_(tiling),
        task_(task),
        parts_(parts_of(args.type)),
        memory_(*reinterpret_cast<Memory*>(memory)),
        // The sum is not rounded to the terms' type.
        sum_(args, tiling, {parts_ == 2 ? args.type : kTypeOf<Real>, parts_ * int(sizeof(Real))},
             memory_.buffers),
        cursor_(args, tiling, task, sum_.inputs(), !mirrors_are_alike(), memory_) {}

  BX_INLINE void run(const NormWorkspace& layout, u64 workspace) {
    const Range bands = tiling_.bands_of(task_);
    const Block& block = cursor_.block();
    cursor_.advance();
    for (i64 matrix = bands.begin / tiling_.bands; matrix * tiling_.bands < bands.end; ++matrix) {
      char* const out = block.at[kOut];
      start_matrix();
      for (; block.exists() && block.band < (matrix + 1) * tiling_.bands; cursor_.advance()) {
        if (blocks_have_whole_fibers()) start_fibers();
        reduce_block();
      }
      if (layout.is_needed) {
        hand_over(layout, workspace, matrix);
      } else if (!tiling_.has_small_matrices()) {
        finish_matrix(out);
      }
    }
  }

 private:
  using Reals = Vector<Real>;
  using Scale = Magnitudes<Real>;
  using Partial = typename Tally<Real>::Partial;
  static constexpr int kPlainRows =
      32;  // which lose at most 16 of the 64 epsilons that are promised
  static constexpr bool kTakesHalves = sizeof(Real) == 4 && (Cell == kAnyCell || Cell == 2);

  struct Memory : Workspace<Cell> {
    Real values[3 * kReducedRun + kLineBytes];  // some of the sum's, then complex ones' magnitudes
    CompensatedSum<Real> fiber_sums[kReducedRun];
    Real plain_sums[kReducedRun];  // of columns, over the last few rows
  };
  static_assert(sizeof(Memory) <= kThreadMemoryBytes);

  // With equal or opposite real scalars, as in a - a.T, a block has its mirror image's magnitudes.
  BX_INLINE bool mirrors_are_alike() const {
    const Factor<Real> a = sum_.formula().alpha;
    const Factor<Real> b = sum_.formula().beta;
    return a.is_real() && b.is_real() && (a.real == b.real || a.real == -b.real);
  }

  BX_INLINE bool blocks_have_whole_fibers() const {
    const TiledAxis& along = tiling_.axes[1 - summed_axis(args_)];
    return along.side == along.extent;
  }

  BX_INLINE void start_matrix() {
    tally_ = {};
    fibers_ = 0;
    start_fibers();
  }

  // Of the fibers before them, only the largest sum is kept.
  BX_INLINE void start_fibers() {
    tally_.largest = partial().largest;
    const bool sums_fibers = args_.reduction >= Reduction::row_sums;
    fibers_ = sums_fibers ? tiling_.side(summed_axis(args_), cursor_.block().edges) : 0;
    for (i64 i = 0; i < fibers_; ++i) memory_.fiber_sums[i] = {};
  }

  BX_INLINE Partial partial() const {
    auto largest = tally_.largest;
    for (i64 i = 0; i < fibers_; ++i) largest = max(largest, Scale::of(memory_.fiber_sums[i].sum));
    return {largest, tally_.squares.sum};
  }

  BX_INLINE void finish_matrix(char* out) {
    if (plain_rows_ > 0) settle_columns();
    store(out, partial().norm(args_.reduction, kSqrt));
    start_matrix();
  }

  // Leaves this task's partials, for the last task or a second launch to fold.
  BX_INLINE void hand_over(const NormWorkspace& layout, u64 workspace, i64 matrix) const {
    Partial* const own =
        layout.partials<Real>(workspace, matrix) + task_ % layout.tasks * layout.width;
    for (i64 i = 0; i < layout.width; ++i)
      own[i] = layout.splits_fibers ? Partial{0, memory_.fiber_sums[i].sum} : partial();
    if (layout.single_launch && draw_ticket(layout.ticket(workspace, matrix)) == layout.tasks - 1)
      fold_partials<Real>(args_, tiling_, layout, workspace, matrix);
  }

  [[gnu::noinline]] void reduce_block() {
    Axis axes[3];
    for (int i = 0, rank = 0; i < 3; ++i)
      axes[i] = tiling_.axes[i].side > 1 ? cursor_.axis(rank++) : Axis{1, {}};
    auto& [along, down, deep] = axes;
    // Matrices of one short row are computed many at a time, as if they were one's rows.
    const bool are_small = tiling_.has_small_matrices();
    const bool are_rows = are_small && down.extent == 1 && along.extent <= kReducedRun;
    if (are_rows) std::swap(down, deep);
    Pointers first = cursor_.first();
    for (i64 matrix = 0; matrix < deep.extent; ++matrix) {
      if (matrix > 0) first.move(deep.stride);
      reduce_rows(first, along, down, are_rows);
      if (are_small && !are_rows) finish_matrix(first.at[kOut]);
    }
  }

  // The sum is computed in batches: a few short rows, or a part of a long one.
  BX_INLINE void reduce_rows(const Pointers& corner, const Axis& along, const Axis& down,
                             bool are_matrices) {
    const i64 at_once = max<i64>(quotient(kReducedRun, along.extent), 1);
    const i64 row_reals = along.extent * parts_;
    for (i64 row = 0; row < down.extent; row += at_once) {
      const i64 rows = min(at_once, down.extent - row);
      const i64 together = are_matrices || fibers_ > 0 ? 1 : rows;
      Pointers first = corner;
      first.move(down.stride, row);
      for (i64 left = along.extent; left > 0; left -= kReducedRun) {
        if (left < along.extent) first.move(along.stride, kReducedRun);
        const i64 length = min(kReducedRun, left);
        sum_(first, down, length,
             {reinterpret_cast<char*>(memory_.values), row_reals * i64(sizeof(Real)), rows,
              cursor_.prefetcher()});
        for (i64 i = 0; i < rows; i += together) {
          absorb(memory_.values + i * row_reals, length * together, are_matrices ? 0 : row + i);
          if (are_matrices) finish_matrix(first.at[kOut] + i * down.stride[kOut]);
        }
      }
    }
    if (plain_rows_ > 0) settle_columns();
  }

  [[gnu::noinline]] void absorb(const Real* values, i64 count, i64 row) {
    if (args_.reduction == Reduction::squares) return absorb_squares(values, count * parts_);
    if (parts_ == 2) {
      Real* __restrict magnitudes = memory_.values + 2 * kReducedRun;
      for (i64 i = 0; i < count; ++i)
        magnitudes[i] = complex_magnitude(values[2 * i], values[2 * i + 1], kSqrt);
      values = magnitudes;
    }
    if (args_.reduction == Reduction::column_sums) {
      absorb_columns(values, count);
    } else if (args_.reduction == Reduction::row_sums) {
      memory_.fiber_sums[row].add(fold(values, count, kAbsolute<Reals>, std::plus()));
    } else {
      tally_.largest = max(tally_.largest, largest_of(values, count));
    }
  }

  // A compensated addition costs four plain ones, so a few rows are first added plainly.
  BX_INLINE void absorb_columns(const Real* values, i64 count) {
    const Words is_kept = plain_rows_ == 0 ? Words{} : ~Words{};
    char* const sums = reinterpret_cast<char*>(memory_.plain_sums);
#pragma GCC unroll 2
    for (i64 at = 0; at < count * i64(sizeof(Real)); at += kVectorBytes) {
      const Reals row = kAbsolute<Reals>(load<Words>(reinterpret_cast<const char*>(values) + at));
      store(sums + at, bit_cast<Reals>(load<Words>(sums + at) & is_kept) + row);
    }
    if (++plain_rows_ == kPlainRows) settle_columns();
  }

  [[gnu::noinline]] void settle_columns() {
    CompensatedSum<Real>* __restrict sums = memory_.fiber_sums;
    const Real* __restrict plain = memory_.plain_sums;
    for (i64 i = 0, count = fibers_; i < count; ++i) sums[i].add(plain[i]);
    plain_rows_ = 0;
  }

  // The unit need only be near the largest magnitude, so that is sought only if squares grow large.
  BX_INLINE void absorb_squares(const Real* values, i64 count) {
    const auto squares = [&] {
      const auto square = [by = Scale::per_unit(tally_.largest)](Words bits) {
        return (bit_cast<Reals>(bits) * by) * (bit_cast<Reals>(bits) * by);
      };
      return fold(values, count, square, std::plus());
    };
    if (tally_.largest == 0) tally_.largest = largest_of(values, count);
    Real sum = squares();
    if (!(sum < 0x1p40F)) tally_.raise_to(largest_of(values, count)), sum = squares();
    tally_.squares.add(cursor_.block().has_mirror && mirrors_are_alike() ? 2 * sum : sum);
  }

  BX_INLINE static typename Scale::Bits largest_of(const Real* values, i64 count) {
    using Integers = Vector<std::make_signed_t<typename Scale::Bits>>;
    return fold(values, count, kAbsolute<Integers>,
                [](Integers a, Integers b) { return a > b ? a : b; });
  }

  template <class T>
  static constexpr auto kAbsolute =
      [](Words bits) { return bit_cast<T>(bits & ~bit_cast<Words>(-Reals{})); };

  // Chains hide the latency of an addition. With 16 lanes or more among them, each lane's sum is
  // short enough for the error that a norm promises.
  BX_INLINE static auto fold(const Real* values, i64 count, auto map, auto combine) {
    const auto mapped = [&](i64 at, Words kept = ~Words{}) {
      return map(load<Words>(reinterpret_cast<const char*>(values) + at) & kept);
    };
    const i64 bytes = count * i64(sizeof(Real));
    constexpr int kChains = max(4, 16 / kLengthOf<Reals>);
    decltype(mapped(0)) chains[kChains]{};
    i64 at = 0;
    while (at + kChains * kVectorBytes <= bytes) {
      for (auto& chain : chains) chain = combine(chain, mapped(at)), at += kVectorBytes;
    }
    for (; at < bytes; at += kVectorBytes)
      chains[0] = combine(chains[0], mapped(at, first_bytes(min<i64>(bytes - at, kVectorBytes))));
    for (int i = 1; i < kChains; ++i) chains[0] = combine(chains[0], chains[i]);
    return fold_lanes(chains[0], combine);
  }

  const KernelArgs& args_;
  const Tiling& tiling_;
  i64 task_;
  int parts_;
  Memory& memory_;
  Evaluator<Real, kTakesHalves ? Converts::halves : Converts::nothing> sum_;
  BlockCursor<Cell> cursor_;
  Tally<Real> tally_;
  int plain_rows_ = 0;
  i64 fibers_;  // of fiber_sums, that are in use
};

}  // namespace bx::BX_TARGET
