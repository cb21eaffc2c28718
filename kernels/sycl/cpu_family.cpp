// The cpu family's SYCL kernels: one work-item runs one task, in a work-group of its own.
#include <sycl/sycl.hpp>

#define BX_TARGET sycl_cpu

#include "cpu/combine.hpp"
#include "cpu/line_tiles.hpp"
#include "cpu/norm.hpp"
#include "cpu/quantizer.hpp"
#include "cpu/triangles.hpp"
#include "sycl/arguments.hpp"
#include "sycl/cpu_variants.hpp"
#include "sycl/free_kernel.hpp"

namespace bx::sycl_cpu {

// Holds one ThreadMemory of the pool. Whoever holds another is running, so a wait for one ends.
class ScratchLease {
 public:
  BX_INLINE explicit ScratchLease(const MemoryPool& pool) {
    // A stack's address stands for its thread, which so finds the same memory, still in its cache.
    const u64 thread = reinterpret_cast<u64>(this) >> 16;
    u64 index = thread * 0x9E3779B97F4A7C15ULL >> 32;
    do {
      memory_ = reinterpret_cast<ThreadMemory*>(pool.address) + index++ % pool.count;
    } while (Flag(memory_->is_taken).exchange(1) != 0);
  }
  ScratchLease(const ScratchLease&) = delete;
  BX_INLINE ~ScratchLease() { Flag(memory_->is_taken).store(0); }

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

template <int IsDouble>
using RealIf = std::conditional_t<IsDouble != 0, double, float>;

template <class Operation, int Cell>
void combine_task(const CombineArgs& all, i64 task) {
  const ScratchLease memory(all.pool);
  combine<Operation, Cell>(all.args, all.tiling, task, memory.bytes());
}

template <int Loop>
void line_task(const LineArgs& all, i64 task) {
  const ScratchLease memory(all.pool);
  LineTiles<Loop>(all.args, all.tiling, memory.bytes()).run(task);
}

template <bool Restores, Type Values>
void quantize_task(const QuantizeArgs& all, i64 task) {
  const ScratchLease memory(all.pool);
  Quantizer<Restores, only(Values)>(all.args, all.tiling, memory.bytes()).run(task);
}

template <int Size>
void triangle_task(const TriangleArgs& all, i64 task) {
  const ScratchLease memory(all.pool);
  Triangles<Size>(all.args, all.tiling, memory.bytes()).run(task);
}

template <class Real, int Cell>
void reduce_task(const ReduceArgs& all, i64 task) {
  const ScratchLease memory(all.pool);
  Reducer<Real, Cell>(all.args, all.tiling, task, memory.bytes()).run(all.layout, all.workspace);
}

template <class Real>
void fold_task(const ReduceArgs& all, i64 matrix) {
  fold_partials<Real>(all.args, all.tiling, all.layout, all.workspace, matrix);
}

template <int Cell>
BX_KERNEL void cpu_move(CombineArgs all) {
  for_each_task<&combine_task<Move, Cell>>(all, all.tiling.tasks());
}

template <int IsDouble, int Dtypes, int Cell>
BX_KERNEL void cpu_evaluate(CombineArgs all) {
  using Operation = Evaluator<RealIf<IsDouble>, Converts(Dtypes)>;
  for_each_task<&combine_task<Operation, Cell>>(all, all.tiling.tasks());
}

template <int Restores, int Values>
BX_KERNEL void cpu_quantize(QuantizeArgs all) {
  for_each_task<&quantize_task<Restores != 0, Type(Values)>>(all, all.tiling.tasks);
}

template <int Size>
BX_KERNEL void cpu_triangle(TriangleArgs all) {
  for_each_task<&triangle_task<Size>>(all, all.tiling.tasks);
}

template <int IsDouble, int Loop>
BX_KERNEL void cpu_lines(LineArgs all) {
  for_each_task<&line_task<Loop>>(all, all.tiling.tasks);
}

template <int IsDouble, int Cell>
BX_KERNEL void cpu_reduce(ReduceArgs all) {
  for_each_task<&reduce_task<RealIf<IsDouble>, Cell>>(all, all.tiling.tasks());
}

template <int IsDouble>
BX_KERNEL void cpu_fold(ReduceArgs all) {
  for_each_task<&fold_task<RealIf<IsDouble>>>(all, all.tiling.matrices);
}

// A cell is a whole number of elements.
template <Type T, int Cell>
void instantiate_for() {
  if constexpr (Cell % size_of(T) == 0) {
    (void)&cpu_evaluate<is_double(T), int(least_conversions(size_of(T), Cell)), Cell>;
    (void)&cpu_reduce<is_double(T), size_of(T)>, (void)&cpu_fold<is_double(T)>;
  }
  (void)&cpu_evaluate<is_double(T), int(Converts::all), Cell>;
  (void)&cpu_move<Cell>;
  if constexpr (Cell != 3) (void)&cpu_triangle<Cell>;
}

// Never called: it names every instance.
void instantiate(Type type) {
  []<int... Loop>(std::integer_sequence<int, Loop...>) {
    ((void)&cpu_lines<int(kLineLoops[Loop].is_double()), Loop>, ...);
  }(std::make_integer_sequence<int, kLineLoopCount>());
  with_type<kTypesWith<kQuantized>>(type, []<Type T>(TypeTag<T>) {
    (void)&cpu_quantize<0, int(T)>, (void)&cpu_quantize<1, int(T)>;
  });
  with_type<kTypesWith<kComputes>>(type, []<Type T>(TypeTag<T>) {
    []<int... Cell>(std::integer_sequence<int, Cell...>) {
      (instantiate_for<T, Cell>(), ...);
    }(Cells());
  });
}

}  // namespace bx::sycl_cpu
