// The step between the stages, when operands differ in type or byte order, or a scalar varies.
//
// There is one kernel for each compute type. It widens a term's fragment, and narrows the result's,
// by a case that it chooses for each fragment. A scale has a stage too, which holds its values for
// the block.
#pragma once

#include "gpu/arithmetic.hpp"
#include "gpu/fragments.hpp"

namespace bx::gpu {

template <int Size>
struct SizeTag {
  static constexpr int kSize = Size;
};

// Calls visit(offset in the stage, offset in global memory) for each value of a scale that a block
// needs. In the stage each is `Size` bytes.
template <int Size, class Item, class BlockNumber, class Visit>
BX_INLINE void for_scales(const Item& item, const Params& p, const Scales& scales, int slot,
                          BlockNumber block, Visit visit) {
#pragma unroll 1
  for (int i = item.id(); i < scales.count; i += item.group_size()) {
    const Weighted at = weigh(item, scales.radix, u32(i));
    if (is_inside(p, Coordinates(at.sum[1]), place_at(item, p, slot).overhang))
      visit(scales.offset + i * Size, at.sum[0] + weigh(item, scales.grid, block()).sum[0]);
  }
}

// Copies those values, which are aligned to `Part`.
template <int Size, int Part, class Item, class BlockNumber>
BX_INLINE void stage_scale(const Item& item, const Params& p, u64 address, const Scales& scales,
                           int slot, BlockNumber block) {
  for_scales<Size>(item, p, scales, slot, block, [&](int to, i64 from) {
#pragma unroll
    for (int part = 0; part < Size; part += Part)
      item.store_local(to + part, item.template load<Part>(address + from + part));
  });
}

template <class Item, Variant V>
class Conversion {
 public:
  BX_INLINE explicit Conversion(const Params& p)
      : formula_(read_formula<Real>(p.terms, p.alpha, p.beta)) {
    if (sizeof(Real) == 4 || !formula_.is_move) return;
    const Type source = reads_x() ? p.x.type : p.y.type;
    rounds_to_odd_ = p.out.type != Type::f64 && p.out.type != Type::c128;
    keeps_bits_ = is_among(kLongIntegers, source) && is_among(kLongIntegers, p.out.type);
    changes_sign_ = source != p.out.type;
  }

  BX_INLINE bool reads_x() const { return formula_.reads_x; }
  BX_INLINE bool reads_y() const { return formula_.reads_y; }

  template <class BlockNumber>
  BX_INLINE static void stage_scales(const Item& item, const Params& p, int slot,
                                     BlockNumber block) {
    if (p.alpha.varies != 0)
      stage_scale<V.size, sizeof(Real)>(item, p, p.alpha.address, p.alphas, slot, block);
    if (p.beta.varies != 0)
      stage_scale<V.size, sizeof(Real)>(item, p, p.beta.address, p.betas, slot, block);
  }

  BX_INLINE void evaluate(const Item& item, const Params& p, Offsets mine) const {
    const Term x{p.x, p.alphas, p.alpha.varies != 0, formula_.alpha, &Offsets::x, &Offsets::alpha};
    const Term y{p.y, p.betas, p.beta.varies != 0, formula_.beta, &Offsets::y, &Offsets::beta};
    const bool y_is_steady =
        is_steady(p.threads, &Offsets::y) && is_steady(p.threads, &Offsets::beta);
    for_rounds(item, p.threads, mine, [&](Offsets first) {
      Values<kCount> sum;
      if (reads_x()) {
        sum = scaled<kCount>(item, p.threads, x, first);
      } else {
        // -0.0 changes no sum.
        each<kCount>([&](int i, int part) { sum.at[i].part[part] = reads_y() ? -Real(0) : 0; });
      }
      if (reads_y() && y_is_steady) {
        add(sum, scaled<1>(item, p.threads, y, first));
      } else if (reads_y()) {
        add(sum, scaled<kCount>(item, p.threads, y, first));
      }
      write(item, p, first, sum);
    });
  }

 private:
  using Real = decltype(compute_zero<V.type>());
  using Element = ValueOf<V.type>;
  using Raw = Pack<V.size>;  // holds any operand's element
  static constexpr int kParts = parts_of(V.type);
  static constexpr int kCount = kFragment<V>;
  // The types that this compute type holds.
  static constexpr u32 kHeld =
      ~(sizeof(Real) == 8 ? 0 : kWideTypes) & ~(kParts == 2 ? 0 : kTypesOfKind<Kind::complex>);

  template <int Count>
  struct Values {
    Element at[Count];
  };

  struct Term {
    const Stage& stage;
    const Scales& scales;
    bool varies;
    Factor<Real> factor;
    int Offsets::* offset;
    int Offsets::* scale_offset;
  };

  template <int Count, class Visit>
  BX_INLINE static void each(Visit visit) {
#pragma unroll
    for (int i = 0; i < Count * kParts; ++i) visit(i / kParts, i % kParts);
  }

  // Whether all of a fragment's elements have the same offset, as those of one channel do.
  BX_INLINE static bool is_steady(const ThreadLayout& threads, int Offsets::* offset) {
    int bits = 0;
#pragma unroll
    for (int b = 0; b < fragment_bits(V); ++b) bits |= threads.jump[b].*offset;
    return bits == 0;
  }

  // Accesses depend on the size alone, which keeps them few.
  template <int Size = 1, class Visit>
  BX_INLINE static void with_size(int size, Visit visit) {
    if (Size == V.size || size == Size) return visit(SizeTag<Size>{});
    if constexpr (Size < V.size) with_size<2 * Size>(size, visit);
  }

  BX_INLINE static Factor<Real> factor_at(const Item& item, const Term& term, int offset) {
    const auto value =
        bit_cast<Element>(item.template load_local<V.size>(term.scales.offset + offset));
    return {value.part[0], kParts == 2 ? value.part[kParts - 1] : 0};
  }

  // The first Count elements of a term's fragment.
  template <int Count>
  BX_INLINE Values<Count> scaled(const Item& item, const ThreadLayout& threads, const Term& term,
                                 Offsets first) const {
    const Stage& stage = term.stage;
    Raw raw[Count];
    with_size(size_of(stage.type), [&](auto tag) {
      Fragment<decltype(tag)::kSize, Count> bits(item, threads, term.offset, first);
      if (stage.swapped != 0) bits.reverse(parts_of(stage.type) == 2);
      if constexpr (kParts == 2) bits.conjugate(stage);
#pragma unroll
      for (int i = 0; i < Count; ++i) raw[i] = resized<V.size>(bits.at[i]);
    });
    Values<Count> values{};
    with_type<kHeld & kTypesWith<kSource>>(keeps_bits_ ? Type::f64 : stage.type, [&](auto tag) {
      constexpr Type kType = decltype(tag)::kType;
      each<Count>([&](int i, int part) {
        if (part >= parts_of(kType)) return;
        auto bits = resized<size_of(kType)>(raw[i]);
        if constexpr (is_among(kLongIntegers, kType)) {
          if (rounds_to_odd_)
            bits = bit_cast<Pack<8>>(round_long_to_odd<kType>(bit_cast<u64>(bits)));
        }
        values.at[i].part[part] = widen<kType, Item>(bits).part[part];
      });
    });

    const bool varies = term.varies;
    if (Count > 1 && varies && !is_steady(threads, term.scale_offset)) {
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        const int offset = fragment_offsets(threads, first, i).*term.scale_offset;
        values.at[i] = scale(factor_at(item, term, offset), values.at[i]);
      }
    } else if (!formula_.is_move) {
      const auto factor = varies ? factor_at(item, term, first.*term.scale_offset) : term.factor;
#pragma unroll
      for (auto& value : values.at) value = scale(factor, value);
    }
    return values;
  }

  template <int Count>
  BX_INLINE static void add(Values<kCount>& sum, const Values<Count>& term) {
    each<kCount>([&](int i, int part) { sum.at[i].part[part] += term.at[i % Count].part[part]; });
  }

  BX_INLINE void write(const Item& item, const Params& p, Offsets first,
                       const Values<kCount>& sum) const {
    Raw raw[kCount] = {};
    with_type<kHeld & kTypesWith<kResult>>(p.out.type, [&](auto tag) {
      constexpr Type kType = decltype(tag)::kType;
      if constexpr (parts_of(kType) == kParts) {
#pragma unroll
        for (int i = 0; i < kCount; ++i) {
          raw[i] = resized<V.size>(narrow<kType, Item>(sum.at[i]));
          if constexpr (is_among(kLongIntegers, kType)) {
            const auto bits = bit_cast<u64>(sum.at[i]);
            if (keeps_bits_)
              raw[i] = bit_cast<Raw>(changes_sign_ ? saturate_long<kType>(bits) : bits);
          }
        }
      }
    });
    with_size<kParts == 2 ? 8 : 1>(size_of(p.out.type), [&](auto tag) {
      constexpr int kSize = decltype(tag)::kSize;
      Fragment<kSize, kCount> bits;
#pragma unroll
      for (int i = 0; i < kCount; ++i) bits.at[i] = resized<kSize>(raw[i]);
      if (p.out.swapped != 0) bits.reverse(kParts == 2);
      bits.write(item, p.threads, first);
    });
  }

  Formula<Real> formula_;
  // In a plain conversion, a 64-bit integer must not lose digits to float64 first.
  bool rounds_to_odd_ = false;
  bool keeps_bits_ = false;  // to a 64-bit integer, it travels as a float64 with its bits
  bool changes_sign_ = false;
};

}  // namespace bx::gpu
