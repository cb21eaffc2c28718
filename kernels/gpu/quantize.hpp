// The step between the stages for out = x / alpha, as float8 or int8.
//
// Where alpha is derived, a block holds whole scale blocks: the elements that share a scale. Once
// it is in x's stage, a team of work-items finds each one's largest magnitude. The scale goes to
// its own stage, as a given one would, and to global memory.
#pragma once

#include "gpu/convert.hpp"
#include "gpu/tally.hpp"
#include "plan/block_scale.hpp"

namespace bx::gpu {

template <class Item, Variant V>
class Quantization {
 public:
  BX_INLINE explicit Quantization(const Params& /*p*/) {}
  BX_INLINE static bool reads_x() { return true; }
  BX_INLINE static bool reads_y() { return false; }

  template <class BlockNumber>
  BX_INLINE static void stage_scales(const Item& item, const Params& p, int slot,
                                     BlockNumber block) {
    if (p.scaling == Scaling::divides) {
      return stage_scale<sizeof(float), sizeof(float)>(item, p, p.alpha.address, p.alphas, slot,
                                                       block);
    }
    item.barrier();
    const ScaleBlocks& shared = p.scale_blocks;
    const int width = shared.items[0] * shared.items[1];
    const int teams = item.group_size() / width;
    const int member = item.id() & (width - 1);
#pragma unroll 1
    for (int first = 0; first < p.alphas.count; first += teams) {
      const Place place = place_at(item, p, slot);
      const int index = first + item.id() / width;
      const Weighted at = weigh(item, p.alphas.radix, u32(index));
      const bool exists = index < min(first + teams, p.alphas.count) &&
                          is_inside(p, Coordinates(at.sum[1]), place.overhang);
      u32 largest =
          exists ? largest_of(item, p, first_offsets(p, place).x + int(at.sum[2]), member) : 0;
      largest =
          fold_team(item, shared.scratch, width, largest, [](u32 a, u32 b) { return max(a, b); });
      if (!exists || member != 0) continue;
      const auto divide = [](float a, float b) { return Item::divide(a, b); };
      const auto scale =
          bit_cast<Pack<4>>(block_scale(largest, shared.largest_value, p.rule, divide));
      item.store_local(p.alphas.offset + index * int(sizeof(float)), scale);
      item.store(p.alpha.address + at.sum[0] + weigh(item, p.alphas.grid, block()).sum[0], scale);
    }
  }

  BX_INLINE static void evaluate(const Item& item, const Params& p, Offsets mine) {
    for_rounds(item, p.threads, mine, [&](Offsets first) {
      Fragment<1, kFragment<V>> results{};
#pragma unroll
      for (int i = 0; i < kFragment<V>; ++i) {
        const Offsets offsets = fragment_offsets(p.threads, first, i);
        const auto scale =
            bit_cast<float>(item.template load_local<4>(p.alphas.offset + offsets.alpha));
        const Value<float, 1> value{Item::divide(
            limited(element(item, p, offsets.x), p.scale_blocks.greatest_dividend), scale)};
        with_type<kTypesWith<kQuantized>>(
            p.out.type, [&]<Type T>(TypeTag<T>) { results.at[i] = narrow<T, Item>(value); });
      }
      results.write(item, p.threads, first);
    });
  }

 private:
  BX_INLINE static float element(const Item& item, const Params& p, int offset) {
    if (p.x.type == Type::f32) return bit_cast<float>(item.template load_local<4>(offset));
    const Pack<2> bits = item.template load_local<2>(offset);
    return (p.x.type == Type::f16 ? widen<Type::f16, Item>(bits) : widen<Type::bf16, Item>(bits))
        .part[0];
  }

  // Of one member's share of the scale block that starts at `offset`.
  BX_INLINE static u32 largest_of(const Item& item, const Params& p, int offset, int member) {
    const ScaleBlocks& shared = p.scale_blocks;
    u32 largest = 0;
#pragma unroll 1
    for (int row = member / shared.items[0]; row < shared.sides[1]; row += shared.items[1]) {
#pragma unroll 1
      for (int col = member & (shared.items[0] - 1); col < shared.sides[0];
           col += shared.items[0]) {
        const float value =
            element(item, p, offset + col * shared.strides[0] + row * shared.strides[1]);
        largest = max(largest, Magnitudes<float>::of(value));
      }
    }
    return largest;
  }
};

}  // namespace bx::gpu
