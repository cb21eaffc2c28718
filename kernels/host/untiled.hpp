// out = alpha*x + beta*y for so few elements that choosing tiles would take longer than moving them
// one by one. The terms are lined up in stages, where the arithmetic has one run.
#pragma once

#include "cpu/arithmetic.hpp"
#include "cpu/nest.hpp"

namespace bx::BX_TARGET {

template <int Size>
BX_INLINE void copy_row(const char* from, char* to, const Axis& cols) {
  const auto copy = [&](i64 col) {
    __builtin_memcpy(to + col * cols.out, from + col * cols.x, Size);
  };
  i64 left = cols.extent;
  for (; left >= 4; left -= 4, from += 4 * cols.x, to += 4 * cols.out) {
    for (int col = 0; col < 4; ++col) copy(col);
  }
  for (int col = 0; col < 3 && col < left; ++col) copy(col);
}

// Its first two axes are read even if it has fewer.
template <int Size>
[[gnu::noinline]] void copy_shape(const Shape& shape, const char* from, char* to) {
  const Axis cols = shape.axes[0];
  const Axis rows = shape.axes[1];
  Nest outer;
  outer.cover_without(shape, 3);
  do {
    for (i64 row = 0; row < rows.extent; ++row) {
      const char* source = from + outer.x + row * rows.x;
      char* target = to + outer.out + row * rows.out;
      if (cols.out != Size) {
        copy_row<Size>(source, target, cols);
      } else if (cols.x != Size) {
        // A constant stride is free.
        copy_row<Size>(source, target, {cols.extent, Size, cols.x, 0});
      } else {
        copy_bytes(target, source, cols.extent * Size);
      }
    }
  } while (outer.advance());
}

template <Type T, int Size>
class Untiled {
 public:
  BX_INLINE Untiled(const Plan& plan, char* memory)
      : plan_(plan), terms_(plan.args), stages_{memory, memory + kStageBytes} {}

  BX_INLINE void run() const {
    const KernelArgs& args = plan_.args;
    for (int term = 0; term < terms_.count; ++term) {
      const bool is_y = term > 0 || terms_.starts_with_y;
      const auto* source = reinterpret_cast<const char*>((is_y ? args.y : args.x).address);
      const Stride stride = is_y ? &Axis::y : &Axis::x;
      if (T == Type::bits && terms_.is_plain_move() && !plan_.is_mirrored) {
        return copy(source, stride, out(), &Axis::out);
      }
      copy(source, stride, stages_[term], kStage);
    }
    if (!terms_.is_plain_move()) {
      terms_.template with_operation<Size >= 8>(Size, [&](const auto& each) { apply(each); });
    }
    copy(stages_[0], kStage, out(), &Axis::out);
  }

 private:
  BX_INLINE char* out() const { return reinterpret_cast<char*>(plan_.args.out.address); }

  BX_INLINE void apply(const auto& operation) const {
    for (i64 at = 0; at < plan_.elements * Size; at += kVectorBytes) {
      store(stages_[0] + at, operation(stages_[0] + at, stages_[1] + at));
    }
  }

  BX_INLINE void copy(const char* from, Stride from_stride, char* to, Stride to_stride) const {
    Shape shape;
    shape.rank = 0;
    shape.axes[0] = shape.axes[1] = {1, 0, 0, 0};
    i64 dense = Size;
    for (int i = 0; i < plan_.rank; dense *= plan_.axes[i++].extent) {
      const auto stride = [&](Stride of) { return of == kStage ? dense : plan_.axes[i].*of; };
      shape.add({plan_.axes[i].extent, stride(to_stride), stride(from_stride), 0});
    }
    copy_shape<Size>(shape, from, to);
  }

  const Plan& plan_;
  Terms<T> terms_;
  char* stages_[2];
};

}  // namespace bx::BX_TARGET
