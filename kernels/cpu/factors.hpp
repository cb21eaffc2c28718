// A term's scalar for each element of a block, when it may vary along one axis. Elements are
// counted in a stage's order, so each value serves `inner_` of them in a row.
#pragma once

#include "cpu/conversions.hpp"
#include "cpu/walk.hpp"

namespace bx::BX_TARGET {

// A conversion takes this many elements at a time, so that its buffers stay in the first-level
// cache.
constexpr i64 kChunk = 512;

template <class Real>
class Factors {
 public:
  BX_INLINE void set(const Scalar& scalar, bool is_complex) {
    scalar_ = scalar;
    is_complex_ = is_complex;
    filled_from_ = 0;
    is_constant_ = true;
    if (scalar.stride == 0) fill_constant(read_factor<Real>(scalar));
  }

  BX_INLINE void start_block(const Tiling& tiling, const Block& block) {
    if (scalar_.stride == 0) return;
    first_ = scalar_.address + position(tiling, block, scalar_.axis) * scalar_.stride;
    const u32 side = block.side(tiling, scalar_.axis);
    u32 inner = 1;
    for (int i = 0; i < tiling.block_rank && tiling.block_axes[i] != scalar_.axis; ++i)
      inner *= block.axis(tiling, i).extent;
    if (inner != inner_ || side != side_) filled_from_ = 0;
    inner_ = inner;
    side_ = side;
  }

  // How many of these elements to take at once: as many as have one value, or whole periods.
  BX_INLINE i64 limit(u32 element, u32 count) const {
    if (scalar_.stride == 0) return count;
    if (inner_ >= kLongStretch || side_ == 1) return min(count, inner_ - element % inner_);
    const u32 period = inner_ * side_;
    const u32 beyond = (element + count) % period;
    return beyond < count ? count - beyond : count;
  }

  // Makes `real` and `imag` those of the elements.
  BX_INLINE void seek(u32 element, u32 count) {
    if (scalar_.stride == 0) return;
    const u32 stretch = element / inner_;
    const i64 index = stretch < side_ ? stretch : stretch % side_;
    const u32 phase = element - stretch * inner_;
    const u64 address = first_ + index * scalar_.stride;
    const bool is_constant = phase + count <= inner_;
    if (address == filled_from_ && is_constant == is_constant_ &&
        (is_constant ||
         (first_ == filled_first_ && phase == filled_phase_ && count <= filled_count_)))
      return;
    filled_from_ = address;
    filled_first_ = first_;
    filled_phase_ = phase;
    filled_count_ = count;
    is_constant_ = is_constant;
    is_constant ? fill_constant(value(index)) : fill(index, phase, count);
  }

  BX_INLINE Numbers numbers() const { return {reinterpret_cast<const char*>(real_), is_constant_}; }
  BX_INLINE Factor<Real> operator[](i64 i) const {
    return {real_[is_constant_ ? 0 : i], imag_[is_constant_ ? 0 : i]};
  }
  BX_INLINE bool varies() const { return scalar_.stride != 0; }
  BX_INLINE bool is_one() const { return is_constant_ && (*this)[0].is_one(); }

 private:
  static constexpr i64 kLongStretch = 64;

  BX_INLINE Factor<Real> value(i64 index) const {
    Scalar one = scalar_;
    one.address = first_ + index * scalar_.stride;
    return read_factor<Real>(one);
  }

  BX_INLINE void fill_constant(Factor<Real> factor) {
    store(reinterpret_cast<char*>(real_), factor.real - Vector<Real>{});
    imag_[0] = factor.imag;
  }

  [[gnu::noinline]] void fill(i64 index, i64 phase, i64 count) {
    constexpr Type kOwnType = sizeof(Real) == 8 ? Type::f64 : Type::f32;
    if (!is_complex_ && scalar_.type == kOwnType && scalar_.stride == sizeof(Real) && inner_ == 1 &&
        index + count <= side_) {
      return copy_bytes(reinterpret_cast<char*>(real_), reinterpret_cast<const char*>(filled_from_),
                        count * sizeof(Real));
    }
    for (i64 i = 0; i < count; phase = 0, index = index + 1 == side_ ? 0 : index + 1) {
      const Factor<Real> factor = value(index);
      for (; phase < inner_ && i < count; ++phase, ++i) {
        real_[i] = factor.real;
        imag_[i] = factor.imag;
      }
    }
  }

  Scalar scalar_;
  bool is_complex_;
  bool is_constant_;
  u64 first_;  // the block's first value
  u32 inner_;
  u32 side_;
  // What the arrays hold.
  u64 filled_from_;
  u64 filled_first_;
  i64 filled_phase_;
  i64 filled_count_;
  alignas(kLineBytes) Real real_[kChunk];
  Real imag_[kChunk];
};

}  // namespace bx::BX_TARGET
