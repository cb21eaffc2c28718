// The step between the stages for `quantize` and `dequantize`. Scales are widened on their way to
// their stage. Where two values share a byte, a work-item takes both.
//
// Where scales are derived, a block holds whole scale blocks: the elements that share a scale. Once
// it is in x's stage, a team of work-items finds each one's largest magnitude. The scale goes to
// its own stage, as a given one would, and to global memory.
#pragma once

#include "gpu/convert.hpp"
#include "gpu/tally.hpp"

namespace bx::gpu {

// What both directions do alike.
template <class Item>
class ScaledBlocks {
 public:
  BX_INLINE static bool reads_x() { return true; }
  BX_INLINE static bool reads_y() { return false; }

  template <class BlockNumber>
  BX_INLINE static void stage_scales(const Item& item, const Params& p, int slot,
                                     BlockNumber block) {
    for_scales<sizeof(float)>(item, p, p.alphas, slot, block, [&](int to, i64 from) {
      const u64 address = p.alpha.address + from;
      const int size = size_of(p.alpha.type);
      stage(item, p, to,
            size == 4   ? item.template load<4>(address).word[0]
            : size == 2 ? item.template load<2>(address).word[0]
                        : item.template load<1>(address).word[0]);
    });
  }

 protected:
  BX_INLINE static void stage(const Item& item, const Params& p, int offset, u32 bits) {
    item.store_local(offset, bit_cast<Pack<4>>(widen_scale<float>(p.alpha.type, bits)));
  }

  BX_INLINE static float scale_at(const Item& item, const Params& p, Offsets offsets) {
    return bit_cast<float>(item.template load_local<4>(p.alphas.offset + offsets.alpha));
  }

  BX_INLINE static float tensor_scale(const Params& p) {
    return bit_cast<float>(u32(p.alpha.number.real));
  }
};

template <class Item, Variant V>
class Dequantization : public ScaledBlocks<Item> {
 public:
  BX_INLINE explicit Dequantization(const Params& /*p*/) {}

  BX_INLINE void evaluate(const Item& item, const Params& p, Offsets mine) const {
    for_rounds(item, p.threads, mine, [&](Offsets first) {
      const Fragment<1, kFragment<V>> bytes(item, p.threads, &Offsets::x, first);
#pragma unroll 1
      for (int half = 0; half <= int(is_packed(p.x.type)); ++half) {
        Value<float, 1> numbers[kFragment<V>]{};
        with_type<kTypesWith<kQuantized>>(p.x.type, [&]<Type T>(TypeTag<T>) {
#pragma unroll
          for (int i = 0; i < kFragment<V>; ++i) {
            const u32 byte = bytes.at[i].word[0];
            numbers[i] = widen<T, Item>(Pack<1>{is_packed(T) ? byte >> 4 * half & 0xfU : byte});
          }
        });
#pragma unroll
        for (int i = 0; i < kFragment<V>; ++i) {
          numbers[i].part[0] *= this->tensor_scale(p) *
                                this->scale_at(item, p, fragment_offsets(p.threads, first, i));
        }
        with_type<kTypesWith<kUnquantized>>(p.out.type, [&]<Type T>(TypeTag<T>) {
          Fragment<size_of(T), kFragment<V>> results;
#pragma unroll
          for (int i = 0; i < kFragment<V>; ++i) results.at[i] = narrow<T, Item>(numbers[i]);
          results.write(item, p.threads, first + p.threads.tile * half);
        });
      }
    });
  }
};

template <class Item, Variant V>
class Quantization : public ScaledBlocks<Item> {
 public:
  BX_INLINE explicit Quantization(const Params& /*p*/) {}

  template <class BlockNumber>
  BX_INLINE void stage_scales(const Item& item, const Params& p, int slot,
                              BlockNumber block) const {
    if (p.scaling == Scaling::divides)
      return ScaledBlocks<Item>::stage_scales(item, p, slot, block);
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
      const u32 bits = derive_scale<float, int>(largest, p.rule, p.alpha.type, shared.limits,
                                                this->tensor_scale(p), divide);
      this->stage(item, p, p.alphas.offset + index * int(sizeof(float)), bits);
      const u64 address = p.alpha.address + at.sum[0] + weigh(item, p.alphas.grid, block()).sum[0];
      const int size = size_of(p.alpha.type);
      size == 4   ? item.store(address, Pack<4>{bits})
      : size == 2 ? item.store(address, Pack<2>{bits})
                  : item.store(address, Pack<1>{bits});
    }
  }

  BX_INLINE void evaluate(const Item& item, const Params& p, Offsets mine) const {
    const bool multiplies = p.rule == ScaleRule::relative;
    const float reciprocal = multiplies ? Item::divide(1, this->tensor_scale(p)) : 1;
    for_rounds(item, p.threads, mine, [&](Offsets first) {
    // NVRTC compiles for one type of values. With them all, Intel's GPUs would spill.
#ifdef __CUDACC_RTC__
#pragma unroll
#else
#pragma unroll 1
#endif
      for (int i = 0; i < kFragment<V>; ++i) {
        const Offsets offsets = fragment_offsets(p.threads, first, i);
        const float scale = this->scale_at(item, p, offsets);
        u32 byte = 0;
#pragma unroll 1
        for (int half = 0; half <= int(is_packed(p.out.type)); ++half) {
          const float number = element(item, p, offsets.x + half * p.threads.tile.x);
          const float quotient = Item::divide(multiplies ? reciprocal : number, scale);
          const float unrounded = multiplies ? number * quotient : quotient;
          byte |= code_of(p, unrounded, this->tensor_scale(p) * scale) << 4 * half;
        }
        item.store_local(offsets.out, Pack<1>{byte});
      }
    });
  }

 private:
  // `factor` is what restores it.
  BX_INLINE static u32 code_of(const Params& p, float unrounded, float factor) {
    u32 code = 0;
    with_type<kTypesWith<kQuantized>>(p.out.type, [&]<Type T>(TypeTag<T>) {
      const Pack<1> nearest = narrow<T, Item>(Value<float, 1>{unrounded});
      const float value = widen<T, Item>(nearest).part[0];
      code = overflows(value, factor, p.scale_blocks.limits)
                 ? towards_zero(T, nearest.word[0], value)
                 : nearest.word[0];
    });
    return code;
  }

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
