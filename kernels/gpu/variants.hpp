// The list of kernels.
#pragma once

#include <algorithm>
#include <array>

#include "gpu/params.hpp"

namespace bx::gpu {

// Moves depend on the element's size alone, and are never reduced. Conversions depend on the
// compute type alone.
inline constexpr auto kVariants = [] {
  constexpr std::pair<Type, int> kNumbers[] = {{Type::f16, 2}, {Type::bf16, 2}, {Type::f32, 4},
                                               {Type::f64, 8}, {Type::c64, 8},  {Type::c128, 16}};
  std::array<Variant, 5 + 6 + 6 + 4 + 1> variants{};
  int count = 0;
  for (const int size : {1, 2, 4, 8, 16}) variants[count++] = {Body::combine, Type::bits, size};
  for (const Body body : {Body::combine, Body::norm}) {
    for (const auto& [type, size] : kNumbers) variants[count++] = {body, type, size};
  }
  for (const auto& [type, size] : kNumbers) {
    if (size >= 4) variants[count++] = {Body::convert, type, size};
  }
  variants[count++] = {Body::quantize, Type::f32, 4};
  return variants;
}();

inline int variant_index(const Variant& variant) {
  return int(std::find(kVariants.begin(), kVariants.end(), variant) - kVariants.begin());
}

}  // namespace bx::gpu
