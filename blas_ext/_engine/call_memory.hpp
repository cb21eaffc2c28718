// What one call owns: the memory of its views and assignments, its plans, and references to its
// operands. It lives on the call's stack, so a usual call allocates nothing, and an error leaks
// nothing.
#pragma once

#include <Python.h>

#include <algorithm>
#include <cstddef>
#include <new>
#include <utility>

#include "schedule/join_plan.hpp"

namespace bx {

class CallMemory;

// Of plain structs. Growing moves them.
template <class T>
struct List {
  T* items = nullptr;
  Py_ssize_t size = 0;
  Py_ssize_t capacity = 0;

  T& operator[](Py_ssize_t index) const { return items[index]; }
  void reserve(CallMemory& memory, Py_ssize_t count);

  void push(CallMemory& memory, const T& item) {
    if (size == capacity) reserve(memory, 2 * size + 4);
    items[size++] = item;
  }
};

class CallMemory {
 public:
  List<PyObject*> held;

  CallMemory() {}  // NOLINT(modernize-use-equals-default): that would let `room_` be cleared
  CallMemory(const CallMemory&) = delete;

  ~CallMemory() {
    for (HeldPlan* plan = plans_; plan != nullptr; plan = plan->next) plan->plan.~shared_ptr();
    for (Py_ssize_t i = 0; i < held.size; ++i) Py_DECREF(held[i]);
    while (slabs_ != nullptr) ::operator delete(std::exchange(slabs_, slabs_->next));
  }

  void* allocate(std::size_t bytes) {
    bytes = (bytes + 7) & -8;
    if (bytes > std::size_t(end_ - free_)) add_slab(bytes);
    return std::exchange(free_, free_ + bytes);
  }

  // Keeps the object alive until the call ends.
  PyObject* hold(PyObject* object) {
    held.push(*this, object);
    return Py_NewRef(object);
  }

  // The same for a plan, which the cache may drop meanwhile.
  const auto* plan(const Target& target, const auto& problem) {
    auto found = plan_for(target, problem);
    const auto* const plan = found.get();
    plans_ = new (allocate(sizeof(HeldPlan))) HeldPlan{std::move(found), plans_};
    return plan;
  }

 private:
  // Small enough that the C library reuses it, where it would map a larger one afresh.
  static constexpr std::size_t kSlabBytes = 64 << 10;

  struct Slab {
    Slab* next;
  };

  struct HeldPlan {
    std::shared_ptr<const void> plan;
    HeldPlan* next;
  };

  [[gnu::noinline]] void add_slab(std::size_t bytes) {
    bytes = std::max(bytes, kSlabBytes);
    slabs_ = new (::operator new(sizeof(Slab) + bytes)) Slab{slabs_};
    free_ = reinterpret_cast<char*>(slabs_ + 1);
    end_ = free_ + bytes;
  }

  alignas(8) char room_[3072];
  char* free_ = room_;
  char* end_ = room_ + sizeof room_;
  Slab* slabs_ = nullptr;
  HeldPlan* plans_ = nullptr;
};

template <class T>
void List<T>::reserve(CallMemory& memory, Py_ssize_t count) {
  if (count <= capacity) return;
  T* const larger = static_cast<T*>(memory.allocate(count * sizeof(T)));
  std::copy_n(items, size, larger);
  items = larger;
  capacity = count;
}

}  // namespace bx
