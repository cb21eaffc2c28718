#include "cpu/route.hpp"

#include <algorithm>

#include "cpu/blocks.hpp"
#include "cpu/copy_plan.hpp"
#include "plan/box.hpp"

namespace bx {
namespace {

constexpr i64 kNearCacheBytes = 1 << 20;  // about a second-level cache
constexpr i64 kKeptBytes = 4 << 20;       // a shared last-level cache seldom keeps so much
constexpr int kFewThreads = 4;            // so few can't saturate memory

// The hardware's prefetcher takes several pages to reach its full speed.
constexpr i64 kLinearRunBytes = 32 * kKiB;

enum class Residence : int {
  near_cache,
  last_cache,
  leaving_cache,  // it fits the last level, but is not all there
  memory,
};

// What may be copied straight to the output. Arithmetic is then a second pass, so the output must
// still be near.
enum class Direct : int { nothing, moves, arithmetic, regardless_of_sets };

enum class Prefetch : int { nothing, staged_terms, everything };

struct Policy {
  bool streams;
  Direct direct;
  Prefetch prefetch;
  bool has_line_tiles;
};

// By Residence.
constexpr Policy kPolicies[] = {
    {false, Direct::arithmetic, Prefetch::nothing, true},
    {false, Direct::moves, Prefetch::nothing, true},
    {false, Direct::moves, Prefetch::staged_terms, true},
    {true, Direct::nothing, Prefetch::everything, false},
};
// The same, for a few threads of a processor that prefers cached stores.
constexpr Policy kCachedStorePolicies[] = {
    {false, Direct::arithmetic, Prefetch::nothing, true},
    {false, Direct::nothing, Prefetch::nothing, true},
    {false, Direct::nothing, Prefetch::staged_terms, false},
    {true, Direct::nothing, Prefetch::everything, false},
};
// Beyond the near cache, those take this for compact moves and conversions.
constexpr Policy kCompactCachedStores{false, Direct::regardless_of_sets, Prefetch::everything,
                                      false};

// The least runs, in bytes of the output, that spare an input its stage. A streamed run costs more
// to start and to end, and repays that from a page on.
struct LeastRuns {
  i64 unstaged;
  i64 constant;
};
constexpr LeastRuns kStoredRuns{256, 256};
constexpr LeastRuns kStreamedRuns{4 * kKiB, 512};

// Whether a block can have long runs in the output and in x at once, as with narrow matrices.
bool is_compact(const Plan& plan, i64 block_bytes = kBlockBytes / 2) {
  const int size = max(plan.args.size, element_size(plan, kX));
  return shortest_run(plan.axes, plan.rank, /*operands=*/2, block_bytes / size) * size >= kKiB;
}

bool only_moves_bits(const KernelArgs& args) {
  return args.type == Type::bits && args.operands[kX].conjugate == 0;
}

// A join's piece counts as its whole.
bool fills_cache(const Plan& plan, const Processor& processor) {
  i64 size = 0;
  for (int o = 0; o <= plan.args.terms; ++o) size += element_size(plan, o);
  return bx::fills_cache(plan.elements, size * max(plan.join_parts, 1), processor);
}

// As a flip is, or pixels that become a few planes. It takes one step if it is stored, and two if
// it is streamed, so it gains from the last-level cache even where that holds only a part of it.
bool is_compact_shuffle(const Plan& plan) {
  return only_moves_bits(plan.args) && plan.args.terms == 1 && !plan.is_mirrored &&
         plan.args.size < kLaneBytes && common_run(plan, kX, plan.args.size) < kLineBytes &&
         is_compact(plan, kNarrowSide * kKiB);
}

// Moves and compact work gain from the last-level cache for as long as they fit. Up to the
// streaming size, the hardware keeps up with compact work's long runs.
Residence residence_of(const Plan& plan, const Processor& processor) {
  const i64 bytes = output_bytes(plan);
  if (bytes >= kKeptBytes && bytes / 4 < processor.streaming_bytes && plan.join_parts == 0 &&
      is_compact_shuffle(plan)) {
    return Residence::last_cache;
  }
  if (bytes >= processor.streaming_bytes / max(plan.join_parts, 1) &&
      (fills_cache(plan, processor) || !(only_moves_bits(plan.args) || is_compact(plan)))) {
    return Residence::memory;
  }
  if (bytes >= kKeptBytes && (bytes >= processor.streaming_bytes || !is_compact(plan)))
    return Residence::leaving_cache;
  return bytes > kNearCacheBytes ? Residence::last_cache : Residence::near_cache;
}

Policy policy_for(const Plan& plan, const Processor& processor, int threads, Residence residence) {
  const bool prefers_cached = processor.prefers_cached_stores != 0 && threads <= kFewThreads;
  const bool stores_compactly =
      prefers_cached && residence != Residence::near_cache && !plan.is_mirrored &&
      (only_moves_bits(plan.args) || plan.args.converts != 0) && is_compact(plan);
  if (stores_compactly) return kCompactCachedStores;
  return (prefers_cached ? kCachedStorePolicies : kPolicies)[int(residence)];
}

// A table's matrices may be written over themselves, unless they are a join's pieces.
bool reads_output(const Plan& plan) {
  return plan.writes_over_a_term || (plan.table_length > 0 && plan.join_parts == 0);
}

// A line that was just read is in the cache already, so streaming it would save nothing. And a line
// may end inside a complex number, which needs only its parts' alignment.
bool can_stream(const Plan& plan, i64 out_run) {
  const u64 offsets = plan.args.operands[kOut].address | output_stride_bits(plan, 0);
  return out_run >= 8 * kLineBytes && !reads_output(plan) && !plan.stays_cached &&
         offsets % plan.args.size == 0;
}

// A loop takes its constants in the compute type, and its first term always varies. So y can be a
// constant only if beta does not vary, and alpha can't turn out to be zero.
bool may_be_constant(const Plan& plan, int input) {
  if (input != kY) return input != kX;
  const KernelArgs& args = plan.args;
  const Element& y = args.operands[kY].element;
  return y.type == args.type && y.size >= 4 && y.swapped == 0 && args.varies[1] == 0 &&
         (args.varies[0] != 0 || element_size(plan, kAlpha) == 0);
}

// Even an input with the output's order is staged if its runs are short, to make long ones.
Supply supply_of(const Plan& plan, const Processor& processor, int input, i64 out_run,
                 LeastRuns least) {
  const auto differs = [&](const Axis& axis) { return axis.stride[input] != axis.stride[kOut]; };
  if (plan.is_mirrored && input < kArrays && std::any_of(plan.axes, plan.axes + plan.rank, differs))
    return Supply::staged;
  const auto reaches = [&](i64 step, i64 bytes) {
    return common_run(plan, input, step) >= min(out_run, bytes);
  };
  if (reaches(element_size(plan, input), least.unstaged)) return Supply::unstaged;
  const bool is_constant = may_be_constant(plan, input) && reaches(0, least.constant);
  return is_constant && processor.allows(Mechanism::constants) ? Supply::constant : Supply::staged;
}

// Rows of the output that share cache sets push each other out before their lines are complete.
bool rows_alias_cache_sets(const Plan& plan, Residence residence) {
  return (residence != Residence::near_cache || plan.args.size < 4) &&
         std::any_of(plan.axes, plan.axes + plan.rank, [&](const Axis& axis) {
           return magnitude(axis.stride[kX]) == plan.args.size &&
                  aliases_cache_sets(axis.stride[kOut], axis.extent);
         });
}

bool copies_directly(const Plan& plan, Direct allowed, Residence residence, bool scatters) {
  if (plan.args.terms != 1 || plan.args.converts != 0 || plan.is_mirrored) return false;
  if (allowed == Direct::regardless_of_sets) return true;
  const bool is_allowed = only_moves_bits(plan.args) ? allowed != Direct::nothing
                                                     : allowed == Direct::arithmetic && !scatters;
  return is_allowed && !rows_alias_cache_sets(plan, residence);
}

// The hardware follows a few long runs better by itself, unless the loads pause, as they do while a
// batch is reduced.
u8 prefetched_operands(const Plan& plan, const Tiling& tiling, bool reads_out_lines) {
  const bool pauses = tiling.output == Output::reduced;
  const bool is_linear =
      !tiling.has_staged_term() && !pauses && longest_run(plan, tiling) >= kLinearRunBytes;
  int operands = int(reads_out_lines) << (kOfNextBlock + kOut);
  for (const int term : {kX, kY}) {
    // An unstaged term is read only after the other is staged, which is time enough to fetch it.
    const bool is_read_late =
        tiling.has_staged_term() && !tiling.is_staged(term) && !plan.is_mirrored;
    operands |= int(tiling.has_runs(term) && !is_linear)
                << (term + (is_read_late ? 0 : kOfNextBlock));
  }
  return u8(operands);
}

// A transposed term needs runs over twice as long as streamed writes do. In the cache, a lone
// staged term has short ones, so that the output's can be long, and most of all where a second term
// follows the output.
RunGoals run_goals(const Plan& plan, const Tiling& tiling) {
  const bool is_alone = plan.args.terms == 1;
  const bool only_streams = tiling.output == Output::streamed && is_alone && tiling.is_staged(kX);
  const i64 out = only_streams ? kRunBytes * 7 / 16 : kRunBytes;
  if (tiling.prefetched != 0 || plan.is_mirrored) return {out, kRunBytes};
  if (is_alone) return {out, kRunBytes / 2};
  return {out, tiling.is_staged(kX) != tiling.is_staged(kY) ? kRunBytes / 4 : kRunBytes};
}

}  // namespace

RunGoals route_assignment(const Plan& plan, const Processor& processor, int threads,
                          Tiling& tiling) {
  const KernelArgs& args = plan.args;
  const Residence residence = residence_of(plan, processor);
  const Policy policy = policy_for(plan, processor, threads, residence);
  const i64 out_run = common_run(plan, kOut, args.size);
  const bool scatters = out_run < min(kLineBytes, output_bytes(plan));
  const bool streams = policy.streams && can_stream(plan, out_run);

  std::fill_n(tiling.supply, kOperands, Supply::absent);
  for (int o = kX; o < kOperands; ++o) {
    if (o < kArrays ? o > args.terms : args.varies[o - kAlpha] == 0) continue;
    tiling.supply[o] =
        scatters ? Supply::staged
                 : supply_of(plan, processor, o, out_run, streams ? kStreamedRuns : kStoredRuns);
  }
  if (tiling.is_staged(kX) && processor.allows(Mechanism::direct) &&
      copies_directly(plan, policy.direct, residence, scatters)) {
    tiling.output = Output::direct;
  } else if (scatters) {
    tiling.output = Output::scattered;
    if (!is_plain_move(args)) tiling.supply[kOut] = Supply::staged;
  } else {
    tiling.output = streams ? Output::streamed : Output::cached;
  }

  // A swap of one term reads the output's own lines as the mirror image's.
  const bool reads_out_lines = (plan.is_mirrored && args.terms == 1) || scatters ||
                               tiling.output == Output::direct || (!streams && !reads_output(plan));
  const bool prefetches = policy.prefetch == Prefetch::everything ||
                          (policy.prefetch == Prefetch::staged_terms && tiling.has_staged_term());
  tiling.prefetched = prefetches ? prefetched_operands(plan, tiling, reads_out_lines) : 0;
  return run_goals(plan, tiling);
}

void route_reduction(const Plan& plan, const Processor& processor, Tiling& tiling) {
  const Axis& cols = plan.axes[0];
  tiling.output = Output::reduced;
  std::fill_n(tiling.supply, kOperands, Supply::absent);
  for (int o = kX; o <= plan.args.terms; ++o) {
    const bool is_contiguous = cols.extent == 1 || cols.stride[o] == plan.args.size;
    tiling.supply[o] = is_contiguous ? Supply::unstaged : Supply::staged;
  }
  // Bands, and so the order of the sums, follow a staged term's prefetches: those must not depend
  // on the processor.
  const i64 least_bytes = tiling.has_staged_term() ? kKeptBytes : processor.streaming_bytes;
  tiling.prefetched =
      output_bytes(plan) >= least_bytes ? prefetched_operands(plan, tiling, false) : 0;
}

bool suits_whole_lines(const Plan& plan, const Processor& processor) {
  const Policy* const policies =
      processor.prefers_cached_stores != 0 ? kCachedStorePolicies : kPolicies;
  return policies[int(residence_of(plan, processor))].has_line_tiles;
}

}  // namespace bx
