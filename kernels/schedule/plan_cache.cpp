// A plan is made from its key and from nothing else, so a hit is never stale.
#include <algorithm>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include "host/threads.hpp"
#include "schedule/join_plan.hpp"

namespace bx {
namespace {

static_assert(std::has_unique_object_representations_v<Target>);
static_assert(std::has_unique_object_representations_v<Problem>);
static_assert(std::has_unique_object_representations_v<JoinProblem>);

// 128 plans take about a megabyte and a half, of which small ones touch a fifth.
constexpr int kSetBits = 5;
constexpr int kWays = 4;

template <class Key>
size_t used_bytes(const Key& problem) {
  return offsetof(Key, axes) + problem.rank * sizeof problem.axes[0];
}

template <class Key, class Value>
class Cache {
 public:
  BX_INLINE std::shared_ptr<const Value> find(const Target& target, const Key& problem, int threads,
                                              u64 hash, auto make) {
    Set& set = sets_[hash >> (64 - kSetBits)];
    for (int way = 0; way < kWays; ++way) {
      const auto& entry = set.entries[way];
      if (set.hashes[way] == hash && entry && entry->has_key(target, problem, threads))
        return entry;
    }

    // The oldest entry's memory serves again, unless a call still holds it.
    const int way = set.last_filled = (set.last_filled + 1) % kWays;
    std::shared_ptr<Entry> entry = std::move(set.entries[way]);
    if (entry.use_count() != 1) entry.reset(new Entry);  // make_shared would clear it
    make(target, problem, threads, *entry);
    std::memcpy(&entry->key, &problem, used_bytes(problem));
    set.hashes[way] = hash;
    return set.entries[way] = std::move(entry);
  }

 private:
  struct Entry : Value {
    Key key;

    bool has_key(const Target& its_target, const Key& its_problem, int its_threads) const {
      return std::memcmp(&key, &its_problem, used_bytes(its_problem)) == 0 &&
             std::memcmp(&this->target, &its_target, sizeof its_target) == 0 &&
             this->threads == its_threads;
    }
  };

  struct Set {
    u64 hashes[kWays];
    int last_filled;
    std::shared_ptr<Entry> entries[kWays];
  };

  Set sets_[1 << kSetBits];
};

u64 mixed(u64 hash, u64 word) { return (hash ^ word ^ hash >> 32) * 0x9E3779B97F4A7C15ULL; }

// Hashes only the fields that usually differ: has_key compares them all.
u64 hash_of(const Problem& problem) {
  u64 hash = u64(problem.terms) << 32 | problem.operands[kOut].misalignment;
  const auto mix = [&](u64 word) { hash = mixed(hash, word); };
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
  thread_local Cache<Problem, DevicePlan> cache;
  return cache.find(target, problem, threads_for(target, problem), hash_of(problem),
                    make_device_plan);
}

std::shared_ptr<const JoinPlan> plan_for(const Target& target, const Join& join) {
  thread_local Cache<JoinProblem, JoinPlan> cache;
  JoinProblem problem;
  describe_join(join, problem);
  u64 hash = mixed(problem.count, u64(problem.element.type) << 32 | problem.misalignment);
  i64 bytes = problem.element.size;
  for (int i = 0; i < problem.rank; ++i) {
    hash = mixed(hash, problem.axes[i].extent);
    bytes *= problem.axes[i].extent;
  }
  const int threads = target.family == Family::host ? threads_for(bytes, target.thread_bytes) : 1;
  return cache.find(target, problem, threads, hash, make_join_plan);
}

}  // namespace bx
