// From a plan's run-time element type to the compile-time one.
#pragma once

#include "plan/args.hpp"

namespace bx {

BX_INLINE bool computes_in_double(const KernelArgs& args) {
  return args.type == Type::f64 || args.type == Type::c128;
}

// Returns function.operator()<T, Size>().
template <class Function>
BX_INLINE auto with_element(const KernelArgs& args, Function function) {
  switch (args.type) {
    case Type::f16:
      return function.template operator()<Type::f16, 2>();
    case Type::bf16:
      return function.template operator()<Type::bf16, 2>();
    case Type::f32:
      return function.template operator()<Type::f32, 4>();
    case Type::f64:
      return function.template operator()<Type::f64, 8>();
    case Type::c64:
      return function.template operator()<Type::c64, 8>();
    case Type::c128:
      return function.template operator()<Type::c128, 16>();
    default:
      break;
  }
  switch (args.size) {
    case 1:
      return function.template operator()<Type::bits, 1>();
    case 2:
      return function.template operator()<Type::bits, 2>();
    case 4:
      return function.template operator()<Type::bits, 4>();
    case 8:
      return function.template operator()<Type::bits, 8>();
    default:
      return function.template operator()<Type::bits, 16>();
  }
}

}  // namespace bx
