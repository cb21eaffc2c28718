// A plan is made from its key and from nothing else, so a hit is never stale.
#include <algorithm>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include "host/threads.hpp"
#include "schedule/device_plan.hpp"

namespace bx {
namespace {

static_assert(std::has_unique_object_representations_v<Target>);
static_assert(std::has_unique_object_representations_v<Problem>);

// 128 plans take about a megabyte and a half, of which small ones touch a fifth.
constexpr int kSetBits = 5;
constexpr int kWays = 4;

size_t used_bytes(const Problem& problem) {
  return offsetof(Problem, axes) + problem.rank * sizeof(Axis);
}

struct Entry : DevicePlan {
  Problem problem;

  bool has_key(const Target& its_target, const Problem& its_problem, int its_threads) const {
    return std::memcmp(&problem, &its_problem, used_bytes(its_problem)) == 0 &&
           std::memcmp(&target, &its_target, sizeof target) == 0 && threads == its_threads;
  }
};

struct Set {
  u64 hashes[kWays];
  int last_filled;
  std::shared_ptr<Entry> entries[kWays];
};

// Hashes only the fields that usually differ: has_key compares them all.
u64 hash_of(const Problem& problem) {
  u64 hash = u64(problem.terms) << 32 | problem.operands[kOut].misalignment;
  const auto mix = [&](u64 word) { hash = (hash ^ word ^ hash >> 32) * 0x9E3779B97F4A7C15ULL; };
  mix(u64(problem.operands[kX].element.type) << 40 | u64(problem.operands[kOut].element.type)
                                                         << 48);
  for (const Axis* axis = problem.axes; axis < problem.axes + problem.rank; ++axis) {
    mix(axis->extent + (u64(axis->stride[kX]) << 20) + (u64(axis->stride[kY]) << 40));
  }
  return hash;
}

int threads_for(const Target& target, const Problem& problem) {
  if (target.family == Family::gpu) return 1;
  // A large input is as much work as a large output, and a second input is half as much again.
  const auto size = [&](int operand) { return problem.operands[operand].element.size; };
  i64 bytes = max(size(kOut), size(kX)) + size(kY) / 2;
  bytes *= max<i64>(problem.table_length, 1);
  for (int i = 0; i < problem.rank; ++i) bytes *= problem.axes[i].extent;
  if (target.family == Family::host) return bx::threads_for(bytes, target.thread_bytes);
  return int(std::clamp<i64>(bytes / target.thread_bytes, 1, target.limits.compute_units));
}

}  // namespace

SharedPlan plan_for(const Target& target, const Problem& problem) {
  thread_local Set sets[1 << kSetBits];
  const int threads = threads_for(target, problem);
  const u64 hash = hash_of(problem);
  Set& set = sets[hash >> (64 - kSetBits)];
  for (int way = 0; way < kWays; ++way) {
    const auto& entry = set.entries[way];
    if (set.hashes[way] == hash && entry && entry->has_key(target, problem, threads)) return entry;
  }

  // The oldest entry's memory serves again, unless a call still holds it.
  const int way = set.last_filled = (set.last_filled + 1) % kWays;
  std::shared_ptr<Entry> entry = std::move(set.entries[way]);
  if (entry.use_count() != 1) entry.reset(new Entry);  // make_shared would clear it
  make_device_plan(target, problem, threads, *entry);
  std::memcpy(&entry->problem, &problem, used_bytes(problem));
  set.hashes[way] = hash;
  return set.entries[way] = std::move(entry);
}

}  // namespace bx
