// The list of kernels.
#pragma once

#include <algorithm>
#include <array>

#include "gpu/params.hpp"

namespace bx::gpu {

// Moves depend on the element's size alone, and are never reduced.
inline constexpr auto kVariants = [] {
  constexpr std::pair<Type, int> kElements[] = {{Type::bits, 1}, {Type::bits, 2},  {Type::bits, 4},
                                                {Type::bits, 8}, {Type::bits, 16}, {Type::f16, 2},
                                                {Type::bf16, 2}, {Type::f32, 4},   {Type::f64, 8},
                                                {Type::c64, 8},  {Type::c128, 16}};
  std::array<Variant, 2 * (11 + 11 + 6 + 6)> variants{};
  int count = 0;
  for (const Body body : {Body::combine, Body::swap, Body::reduce, Body::line_sums}) {
    for (const auto& [type, size] : kElements) {
      if (type == Type::bits && (body == Body::reduce || body == Body::line_sums)) continue;
      for (const bool wide : {false, true}) variants[count++] = {body, type, size, wide};
    }
  }
  return variants;
}();

inline int variant_index(const Variant& variant) {
  return int(std::find(kVariants.begin(), kVariants.end(), variant) - kVariants.begin());
}

}  // namespace bx::gpu
