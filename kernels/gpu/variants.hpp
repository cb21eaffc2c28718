// The list of kernels.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "gpu/params.hpp"

namespace bx::gpu {

// Moves depend on the element's size alone, and are never reduced. Conversions depend on the
// compute type alone.
inline constexpr auto kVariants = [] {
  constexpr u32 kNumbers = kTypesWith<kComputes>;
  constexpr u32 kComputeTypes = kNumbers & ~kHalfTypes;
  std::array<Variant, 2 * 5 + 2 * std::popcount(kNumbers) + std::popcount(kComputeTypes) + 2>
      variants{};
  int count = 0;
  const auto add = [&](Body body, u32 types) {
    for (; types != 0; types &= types - 1) {
      const auto type = Type(std::countr_zero(types));
      variants[count++] = {body, type, size_of(type)};
    }
  };
  for (const int size : {1, 2, 4, 8, 16}) variants[count++] = {Body::combine, Type::bits, size};
  add(Body::combine, kNumbers);
  add(Body::norm, kNumbers);
  add(Body::convert, kComputeTypes);
  add(Body::quantize, only(Type::f32));
  add(Body::dequantize, only(Type::f32));
  for (const int size : {1, 2, 4, 8, 16}) variants[count++] = {Body::triangle, Type::bits, size};
  return variants;
}();

constexpr const char* name_of(Body body) {
  switch (body) {
    case Body::combine:
      return "combine";
    case Body::convert:
      return "convert";
    case Body::norm:
      return "norm";
    case Body::quantize:
      return "quantize";
    case Body::dequantize:
      return "dequantize";
    case Body::triangle:
      return "triangle";
  }
  return "";
}

inline int variant_index(const Variant& variant) {
  return int(std::find(kVariants.begin(), kVariants.end(), variant) - kVariants.begin());
}

}  // namespace bx::gpu
