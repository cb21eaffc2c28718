// The GPU family's work-item (see gpu/kernels.hpp), in SYCL.
#pragma once

#include <sycl/sycl.hpp>
#include <type_traits>

#include "gpu/pack.hpp"

namespace bx::gpu {

class SyclItem {
 public:
  // Of a built-in type, since the compiler declares a kernel's arguments before it reads this.
  using LocalMemory = sycl::ext::oneapi::experimental::work_group_memory<u32[]>;

  BX_INLINE SyclItem(sycl::nd_item<1> item, const LocalMemory& local)
      : item_(item), local_(local.get_multi_ptr<sycl::access::decorated::no>().get()) {}

  BX_INLINE int id() const { return int(item_.get_local_id(0)); }
  BX_INLINE int group_size() const { return int(item_.get_local_range(0)); }
  BX_INLINE int group() const { return int(item_.get_group(0)); }
  BX_INLINE int groups() const { return int(item_.get_group_range(0)); }
  BX_INLINE int sub_id() const { return int(item_.get_sub_group().get_local_linear_id()); }
  BX_INLINE int sub_group_size() const {
    return int(item_.get_sub_group().get_max_local_range()[0]);
  }
  BX_INLINE int sub_group() const { return int(item_.get_sub_group().get_group_linear_id()); }

  template <int Bytes>
  BX_INLINE Pack<Bytes> load(u64 address) const {
    return to_pack<Bytes>(*global<Word<Bytes>>(address));
  }

  template <int Bytes>
  BX_INLINE void store(u64 address, Pack<Bytes> pack) const {
    *global<Word<Bytes>>(address) = to_word(pack);
  }

  template <int Bytes>
  BX_INLINE Pack<Bytes> load_local(int offset) const {
    return to_pack<Bytes>(*local<Word<Bytes>>(offset));
  }

  template <int Bytes>
  BX_INLINE void store_local(int offset, Pack<Bytes> pack) const {
    *local<Word<Bytes>>(offset) = to_word(pack);
  }

  BX_INLINE void barrier() const { sycl::group_barrier(item_.get_group()); }

  BX_INLINE static void fence() {
    sycl::atomic_fence(sycl::memory_order::acq_rel, sycl::memory_scope::device);
  }

  BX_INLINE static u32 increment(u64 address) {
    return sycl::atomic_ref<u32, sycl::memory_order::relaxed, sycl::memory_scope::device,
                            sycl::access::address_space::global_space>(
               *reinterpret_cast<u32*>(address))
        .fetch_add(1);
  }

  template <class Value>
  BX_INLINE Value shuffle_xor(Value value, int mask) const {
    return sycl::permute_group_by_xor(item_.get_sub_group(), value, mask);
  }

  template <class Real>
  BX_INLINE static Real sqrt(Real value) {
    return sycl::sqrt(value);
  }

  // Correctly rounded: see kBuildOptions in device_code.cpp.
  BX_INLINE static float divide(float a, float b) { return a / b; }

  BX_INLINE static float widen_half(u32 bits) { return sycl::bit_cast<sycl::half>(u16(bits)); }
  BX_INLINE static u32 round_to_half(float value) { return sycl::bit_cast<u16>(sycl::half(value)); }
  BX_INLINE static u32 round_to_bfloat(float value) { return bfloat_by_integers(value); }

 private:
  // The type that the compiler moves in one instruction.
  using Two [[clang::ext_vector_type(2)]] = u32;
  using Four [[clang::ext_vector_type(4)]] = u32;
  template <int Bytes>
  using Word = std::tuple_element_t<__builtin_ctz(Bytes), std::tuple<u8, u16, u32, Two, Four>>;

  template <int Bytes>
  BX_INLINE static Pack<Bytes> to_pack(Word<Bytes> word) {
    if constexpr (Bytes <= 4) {
      return {word};
    } else {
      return bit_cast<Pack<Bytes>>(word);
    }
  }

  template <int Bytes>
  BX_INLINE static Word<Bytes> to_word(Pack<Bytes> pack) {
    if constexpr (Bytes <= 4) {
      return Word<Bytes>(pack.word[0]);
    } else {
      return bit_cast<Word<Bytes>>(pack);
    }
  }

  template <class T>
  BX_INLINE static auto global(u64 address) {
    return reinterpret_cast<typename sycl::decorated_global_ptr<T>::pointer>(address);
  }

  template <class T>
  BX_INLINE T* local(int offset) const {
    return reinterpret_cast<T*>(reinterpret_cast<char*>(local_) + offset);
  }

  sycl::nd_item<1> item_;
  u32* local_;
};

}  // namespace bx::gpu
