// out = x / alpha, as float8 or int8. Where alpha is derived, each block of the tiling holds whole
// scale blocks, and is read twice while it is in the cache:
//
//     x --largest magnitudes--> alpha, in memory --> its stage --+
//     x ---------------------------------------------------------+--> divide and narrow --> out
#pragma once

#include <limits>

#include "cpu/evaluator.hpp"
#include "plan/block_scale.hpp"

namespace bx::BX_TARGET {

// Finds the scales of a box of x. Magnitudes are compared as integers, which puts NaN on top.
template <class Integer>
class ScaleFinder {
 public:
  enum : int { kValues, kScales };  // the operands of a box

  // At most two axes share scales.
  BX_INLINE ScaleFinder(const KernelArgs& args, const Shape<2>& box)
      : args_(args), limit_(largest_value(args.operands[kOut].element.type)) {
    int shared = 0;
    nest_.clear();
    for (int i = 0; i < box.rank; ++i) {
      const AxisOf<2>& axis = box.axes[i];
      if (axis.stride[kScales] == 0) {
        assert(shared < 2);
        within_[shared++] = axis;
      } else if (between_.extent == 1) {
        between_ = axis;
      } else {
        nest_.add(axis);
      }
    }
  }

  [[gnu::noinline]] void run(const char* x, char* scales) {
    const auto has_vectors = [](const AxisOf<2>& axis) {
      return axis.stride[kValues] == sizeof(Integer) && axis.extent >= kLength;
    };
    do {
      const char* const from = x + nest_.offset[kValues];
      char* const to = scales + nest_.offset[kScales];
      if (has_vectors(within_[0])) {
        find<Integers, true>(from, to);
      } else if (has_vectors(between_)) {
        find<Integers, false>(from, to);
      } else {
        find<Integer, false>(from, to);
      }
    } while (nest_.advance());
  }

 private:
  using Integers = Vector<Integer>;
  static constexpr int kLength = kLengthOf<Integers>;

  // The lanes of a `T` lie `Along` one scale block, or else each belongs to another.
  template <class T, bool Along>
  BX_INLINE void find(const char* x, char* scales) const {
    constexpr i64 kStep = Along ? kLength : 1;
    constexpr i64 kAtOnce = Along || std::is_same_v<T, Integer> ? 1 : kLength;
    const auto larger = [](T a, T b) { return a > b ? a : b; };
    const AxisOf<2> between = between_, cols = within_[0], rows = within_[1];
    for (i64 next = 0; next < between.extent; next += kAtOnce) {
      const i64 first = min(next, between.extent - kAtOnce);
      T largest{};
      for (i64 row = 0; row < rows.extent; ++row) {
        const char* const run = x + first * between.stride[kValues] + row * rows.stride[kValues];
        for (i64 col = 0; col < cols.extent; col += kStep) {
          const T bits = load<T>(run + min(col, cols.extent - kStep) * cols.stride[kValues]);
          largest = larger(largest, bits & std::numeric_limits<Integer>::max());
        }
      }
      Integer lanes[kLength];
      if constexpr (Along) {
        lanes[0] = fold_lanes(largest, larger);
      } else {
        store(reinterpret_cast<char*>(lanes), largest);
      }
#pragma GCC unroll 1
      for (i64 g = 0; g < kAtOnce; ++g)
        store(scales + (first + g) * between.stride[kScales], scale_of(lanes[g]));
    }
  }

  BX_INLINE float scale_of(Integer largest) const {
    static_assert(kTypesWith<kUnquantized> ==
                  (only(Type::f32) | only(Type::bf16) | only(Type::f16)));
    const Type type = args_.operands[kX].element.type;
    const u32 bits = sizeof(Integer) == 4 ? u32(largest)
                     : type == Type::bf16 ? u32(largest) << 16
                                          : bit_cast<u32>(widen_half<float>(u32(largest)));
    return block_scale(bits, limit_, args_.rule, [](float a, float b) { return a / b; });
  }

  const KernelArgs& args_;
  float limit_;
  AxisOf<2> within_[2]{{1, {}}, {1, {}}};
  AxisOf<2> between_{1, {}};  // the innermost loop from one to the next; nest_ has the others
  LoopNest<2> nest_;
};

class Quantizer {
 public:
  BX_INLINE Quantizer(const KernelArgs& args, const Tiling& tiling, const Element& result,
                      LinkBuffers& /*buffers*/)
      : args_(args),
        scale_step_(tiling.supply[kAlpha] == Supply::constant ? 0 : sizeof(float)),
        greatest_(greatest_dividend(x().type, result.type, args.rule)) {
    with_type<kTypesWith<kUnquantized>>(x().type, [&]<Type From>(TypeTag<From>) {
      with_type<kTypesWith<kQuantized>>(result.type, [&]<Type To>(TypeTag<To>) {
        loop_ = args.rule == ScaleRule::power_above ? divide_loop<From, To, true>
                                                    : divide_loop<From, To, false>;
      });
    });
  }

  BX_INLINE static u32 inputs() { return 1U << kX | 1U << kAlpha; }

  BX_INLINE void derive_scales(const Shape<2>& box, const char* values, char* scales) const {
    x().size == 2 ? ScaleFinder<short>(args_, box).run(values, scales)
                  : ScaleFinder<int>(args_, box).run(values, scales);
  }

  BX_INLINE void operator()(const Pointers& first, const Axis& runs, i64 count,
                            const Destination& to) const {
    const Numbers values{first.at[kX], x().size, runs.stride[kX]};
    const Numbers scales{first.at[kAlpha], scale_step_, runs.stride[kAlpha]};
    const Numbers greatest{reinterpret_cast<const char*>(&greatest_)};
    run_loop(loop_, {&values, &scales, &greatest}, to, count, 1);
  }

 private:
  BX_INLINE const Element& x() const { return args_.operands[kX].element; }

  const KernelArgs& args_;
  i64 scale_step_;
  float greatest_;
  Loop loop_ = nullptr;
};

}  // namespace bx::BX_TARGET
