// Runs a CUDA launch's argument block through the GPU bodies on the host, and objects to what a CPU
// would forgive: a misaligned access, a race or an overrun in local memory, a barrier that some
// work-items skip, a launch beyond CUDA's limits. Work-items are fibers, in sub-groups of 32.
#include "simulator.hpp"

#include <setjmp.h>
#include <ucontext.h>

#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#include "gpu/kernels.hpp"
#include "gpu/variants.hpp"

namespace {

using namespace bx;
using namespace bx::gpu;

constexpr int kWarp = 32;
constexpr short kNobody = -1;
constexpr short kSeveral = -2;

enum class Stop { barrier, shuffle, finished };

struct Fiber {
  jmp_buf resume;
  Stop stop;
  u64 offered[2];  // to shuffles, alternately
  int shuffles;
};

// Who has touched a byte of local memory since the last barrier.
struct Use {
  short writer = kNobody;
  short reader = kNobody;
};

// One launch runs at a time.
struct {
  Fiber fibers[kMaxGroupSize];
  jmp_buf scheduler;
  void (*kernel)();
  Params params;
  int groups, group, group_size, id;
  std::vector<u8> local;
  std::vector<Use> uses;
  Report report;
} sim;

bool require(bool holds, const char* fault) {
  if (!holds && sim.report.fault == nullptr) sim.report.fault = fault;
  return holds;
}

void pause_at(Stop stop) {
  sim.fibers[sim.id].stop = stop;
  if (_setjmp(sim.fibers[sim.id].resume) == 0) _longjmp(sim.scheduler, 1);
}

void resume(int id) {
  sim.id = id;
  if (_setjmp(sim.scheduler) == 0) _longjmp(sim.fibers[id].resume, 1);
}

void* global_at(u64 address, int bytes) {
  require(address % bytes == 0, "a misaligned access to global memory");
  (bytes == kPackBytes ? sim.report.wide_bytes : sim.report.other_bytes) += bytes;
  return reinterpret_cast<void*>(address);
}

// Several items may write the same bits to one place. `written` is null for a read.
void* local_at(int offset, int bytes, const void* written) {
  require(offset % bytes == 0, "a misaligned access to local memory");
  if (!require(offset >= 0 && offset + bytes <= int(sim.local.size()), "beyond local memory")) {
    pause_at(Stop::finished);  // for good: what it would read there are addresses
  }
  u8* const place = &sim.local[offset];
  const bool repeats = written != nullptr && std::memcmp(place, written, bytes) == 0;
  const auto id = short(sim.id);
  for (Use* use = &sim.uses[offset]; use <= &sim.uses[offset + bytes - 1]; ++use) {
    const bool read_by_others = use->reader != kNobody && use->reader != id;
    const bool written_by_others = use->writer != kNobody && use->writer != id;
    if (written != nullptr) {
      require(!read_by_others && (repeats || !written_by_others), "a race in local memory");
      use->writer = written_by_others ? kSeveral : id;
    } else {
      require(!written_by_others, "a race in local memory");
      use->reader = read_by_others ? kSeveral : id;
    }
  }
  return place;
}

struct SimulatedItem {
  static int id() { return sim.id; }
  static int group_size() { return sim.group_size; }
  static int group() { return sim.group; }
  static int groups() { return sim.groups; }
  static int sub_id() { return sim.id % kWarp; }
  static int sub_group_size() { return kWarp; }
  static int sub_group() { return sim.id / kWarp; }

  template <int Bytes>
  static Pack<Bytes> load(u64 address) {
    Pack<Bytes> pack{};
    std::memcpy(&pack, global_at(address, Bytes), Bytes);
    return pack;
  }

  template <int Bytes>
  static void store(u64 address, Pack<Bytes> pack) {
    std::memcpy(global_at(address, Bytes), &pack, Bytes);
  }

  template <int Bytes>
  static Pack<Bytes> load_local(int offset) {
    Pack<Bytes> pack{};
    std::memcpy(&pack, local_at(offset, Bytes, nullptr), Bytes);
    return pack;
  }

  template <int Bytes>
  static void store_local(int offset, Pack<Bytes> pack) {
    std::memcpy(local_at(offset, Bytes, &pack), &pack, Bytes);
  }

  static void barrier() { pause_at(Stop::barrier); }
  static void fence() {}
  static u32 increment(u64 address) { return (*static_cast<u32*>(global_at(address, 4)))++; }

  template <class Value>
  static Value shuffle_xor(Value value, int mask) {
    const int turn = sim.fibers[sim.id].shuffles++ % 2;
    std::memcpy(&sim.fibers[sim.id].offered[turn], &value, sizeof value);
    pause_at(Stop::shuffle);
    std::memcpy(&value, &sim.fibers[sim.id ^ mask].offered[turn], sizeof value);
    return value;
  }

  template <class Real>
  static Real sqrt(Real value) {
    return std::sqrt(value);
  }

  static float divide(float a, float b) { return a / b; }
  static float widen_half(u32 bits) { return bit_cast<_Float16>(u16(bits)); }
  static u32 round_to_half(float value) { return bit_cast<u16>(_Float16(value)); }
  static u32 round_to_bfloat(float value) { return bfloat_by_integers(value); }
};

template <std::size_t Index>
void kernel() {
  run_variant<kVariants[Index]>(SimulatedItem{}, sim.params);
}

constexpr auto kKernels = []<std::size_t... Index>(std::index_sequence<Index...>) {
  return std::array{&kernel<Index>...};
}(std::make_index_sequence<kVariants.size()>());

void work_item() {
  while (true) {
    pause_at(Stop::finished);
    sim.kernel();
  }
}

void start_fibers() {
  constexpr int kStackBytes = 1 << 17;
  alignas(64) static char stacks[kMaxGroupSize][kStackBytes];
  static ucontext_t contexts[kMaxGroupSize];
  for (sim.id = 0; sim.id < kMaxGroupSize; ++sim.id) {
    ucontext_t* const context = &contexts[sim.id];
    getcontext(context);
    context->uc_stack = {.ss_sp = stacks[sim.id], .ss_size = kStackBytes};
    makecontext(context, work_item, 0);
    if (_setjmp(sim.scheduler) == 0) setcontext(context);
  }
}

// Each warp runs alone up to the next barrier: the worst order for code that lacks one.
bool run_group() {
  std::memset(sim.local.data(), 0xff, sim.local.size());
  do {
    sim.uses.assign(sim.local.size(), {});
    for (int first = 0; first < sim.group_size; first += kWarp) {
      do {
        for (int id = first; id < first + kWarp; ++id) {
          resume(id);
          require(sim.fibers[id].stop == sim.fibers[first].stop, "a warp diverges");
          if (sim.report.fault != nullptr) return false;
        }
      } while (sim.fibers[first].stop == Stop::shuffle);
      if (!require(sim.fibers[first].stop == sim.fibers[0].stop, "a barrier is skipped")) {
        return false;
      }
    }
  } while (sim.fibers[0].stop == Stop::barrier);
  return true;
}

}  // namespace

Report simulate(int kernel, const Simulation& how, const Params& params) {
  static bool fibers_are_idle = false;
  sim.report = {};
  require(how.groups > 0, "an empty grid");
  require(how.group_size > 0 && how.group_size <= kMaxGroupSize && how.group_size % kWarp == 0,
          "a group of the wrong size");
  require(how.local_bytes >= 0 && how.local_bytes <= 48 * 1024, "too much local memory");
  if (sim.report.fault != nullptr) return sim.report;

  if (!fibers_are_idle) start_fibers();
  sim.params = params;
  sim.kernel = kKernels.at(kernel);
  sim.groups = how.groups;
  sim.group_size = how.group_size;
  sim.local.resize(how.local_bytes);
  for (Fiber& fiber : sim.fibers) fiber.shuffles = 0;
  fibers_are_idle = true;
  for (int i = 0; i < min(how.groups, how.most_groups) && fibers_are_idle; ++i) {
    sim.group = how.backwards ? how.groups - 1 - i : i;
    fibers_are_idle = run_group();
  }
  return sim.report;
}
