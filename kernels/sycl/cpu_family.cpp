// The cpu family's SYCL kernels: one work-item runs one task, in a work-group of its own.
#include <sycl/sycl.hpp>

#define BX_TARGET sycl_cpu

#include "cpu/combine.hpp"
#include "cpu/convert.hpp"
#include "cpu/dispatch.hpp"
#include "cpu/norm.hpp"
#include "sycl/arguments.hpp"
#include "sycl/free_kernel.hpp"

namespace bx::sycl_cpu {

// Holds one ThreadMemory of the pool. Whoever holds another is running, so a wait for one ends.
class Loan {
 public:
  BX_INLINE explicit Loan(const MemoryPool& pool) {
    // A stack's address stands for its thread, which so finds the same memory, still in its cache.
    const u64 thread = reinterpret_cast<u64>(this) >> 16;
    u64 index = thread * 0x9E3779B97F4A7C15ULL >> 32;
    do {
      memory_ = reinterpret_cast<ThreadMemory*>(pool.address) + index++ % pool.count;
    } while (Flag(memory_->is_taken).exchange(1) != 0);
  }
  Loan(const Loan&) = delete;
  BX_INLINE ~Loan() { Flag(memory_->is_taken).store(0); }

  BX_INLINE char* bytes() const { return memory_->bytes; }

 private:
  using Flag = sycl::atomic_ref<u32, sycl::memory_order::acq_rel, sycl::memory_scope::device>;

  ThreadMemory* memory_;
};

// Devices limit a grid's size, so work-items loop if there are more tasks.
template <auto RunTask, class Args>
BX_INLINE void for_each_task(const Args& args, i64 tasks) {
  // Intel's CPU runtime vectorises whatever a kernel calls across work-items. For code that is
  // vectorised already, that takes it ten seconds and more, and SYCL has no attribute to forbid
  // it. But it does not follow a pointer.
  const volatile auto opaque = RunTask;
  const i64 items = i64(this_item().get_global_range(0));
  for (i64 task = i64(this_item().get_global_id(0)); task < tasks; task += items) {
    opaque(args, task);
  }
}

template <class Runner>
void combine_task(const CombineArgs& all, i64 task) {
  const Loan memory(all.pool);
  Runner(all.args, all.tiling, memory.bytes()).run(task);
}

template <Type T, int Size>
void reduce_task(const ReduceArgs& all, i64 task) {
  const Loan memory(all.pool);
  Reducer<T, Size, Size>(all.args, all.tiling, all.layout, memory.bytes()).run(task, all.workspace);
}

template <Type T>
void fold_task(const ReduceArgs& all, i64 matrix) {
  const auto* partials = all.layout.partials<RealOf<T>>(all.workspace, matrix);
  fold_partials(all.args, all.tiling, all.layout, partials, matrix);
}

template <int T, int Cell>
BX_KERNEL void cpu_combine(CombineArgs all) {
  for_each_task<&combine_task<Combiner<Type(T), Cell>>>(all, all.tiling.tasks());
}

template <int IsDouble, int Cell>
BX_KERNEL void cpu_convert(CombineArgs all) {
  using Real = std::conditional_t<IsDouble != 0, double, float>;
  for_each_task<&combine_task<Converter<Real, Cell>>>(all, all.tiling.tasks());
}

template <int T, int Size>
BX_KERNEL void cpu_reduce(ReduceArgs all) {
  for_each_task<&reduce_task<Type(T), Size>>(all, all.tiling.tasks());
}

template <int T>
BX_KERNEL void cpu_fold(ReduceArgs all) {
  for_each_task<&fold_task<Type(T)>>(all, all.tiling.matrices);
}

// Never called: it names every instance.
void instantiate(const KernelArgs& args) {
  (void)&cpu_combine<int(Type::bits), 3>;
  with_element(args, []<Type T, int Size> {
    (void)&cpu_combine<int(T), Size>;
    if constexpr (T == Type::bits) {
      (void)&cpu_convert<0, Size>;
      (void)&cpu_convert<1, Size>;
    } else {
      (void)&cpu_reduce<int(T), Size>;
      (void)&cpu_fold<int(T)>;
    }
  });
}

}  // namespace bx::sycl_cpu
