// Another library may have left a thread flushing subnormals to zero, or rounding another way.
#pragma once

#include "plan/args.hpp"

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace bx {

// Restores IEEE arithmetic on this thread while it lives.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    if (is_altered()) write(kDefault);
  }
  ~DefaultArithmetic() {
    if (is_altered()) write(saved_);
  }

 private:
#if defined(__SSE2__)
  static constexpr u64 kDefault = 0x1f80;
  static constexpr u64 kStatusFlags = 0x3f;
  static u64 read() { return _mm_getcsr(); }
  static void write(u64 control) { _mm_setcsr(u32(control)); }
#elif defined(__aarch64__)
  static constexpr u64 kDefault = 0;
  static constexpr u64 kStatusFlags = 0;  // they have a register of their own
  static u64 read() {
    u64 control = 0;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    return control;
  }
  static void write(u64 control) { asm volatile("msr fpcr, %0" : : "r"(control) : "memory"); }
#else
  static constexpr u64 kDefault = 0;
  static constexpr u64 kStatusFlags = 0;
  static u64 read() { return kDefault; }
  static void write(u64 /*control*/) {}
#endif

  bool is_altered() const { return (saved_ & ~kStatusFlags) != kDefault; }

  u64 saved_ = read();
};

}  // namespace bx
