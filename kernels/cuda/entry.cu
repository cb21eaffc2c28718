// The GPU family's work-item (see gpu/kernels.hpp) and entry point, for NVRTC.
#include "gpu/kernels.hpp"

namespace bx::gpu {

extern __shared__ Pack<kPackBytes> local_memory[];

struct CudaItem {
  static constexpr int kWarp = 32;

  // Read afresh each time, or the compiler would spend registers on keeping all that follows from
  // it.
  BX_INLINE static int id() {
    int id;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(id));
    return id;
  }

  BX_INLINE static int group_size() { return blockDim.x; }
  BX_INLINE static int group() { return blockIdx.x; }
  BX_INLINE static int groups() { return gridDim.x; }
  BX_INLINE static int sub_id() { return threadIdx.x % kWarp; }
  BX_INLINE static int sub_group_size() { return kWarp; }
  BX_INLINE static int sub_group() { return threadIdx.x / kWarp; }

  // Global accesses are written in PTX, since the compiler would split the wide ones.
  template <int Bytes>
  BX_INLINE static Pack<Bytes> load(u64 address) {
    Pack<Bytes> pack;
    u32* const w = pack.word;
    if constexpr (Bytes == 1) {
      asm volatile("ld.global.u8 %0, [%1];" : "=r"(w[0]) : "l"(address) : "memory");
    } else if constexpr (Bytes == 2) {
      asm volatile("ld.global.u16 %0, [%1];" : "=r"(w[0]) : "l"(address) : "memory");
    } else if constexpr (Bytes == 4) {
      asm volatile("ld.global.b32 %0, [%1];" : "=r"(w[0]) : "l"(address) : "memory");
    } else if constexpr (Bytes == 8) {
      asm volatile("ld.global.v2.b32 {%0, %1}, [%2];"
                   : "=r"(w[0]), "=r"(w[1])
                   : "l"(address)
                   : "memory");
    } else {
      asm volatile("ld.global.v4.b32 {%0, %1, %2, %3}, [%4];"
                   : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                   : "l"(address)
                   : "memory");
    }
    return pack;
  }

  template <int Bytes>
  BX_INLINE static void store(u64 address, Pack<Bytes> pack) {
    const u32* const w = pack.word;
    if constexpr (Bytes == 1) {
      asm volatile("st.global.u8 [%0], %1;" ::"l"(address), "r"(w[0]) : "memory");
    } else if constexpr (Bytes == 2) {
      asm volatile("st.global.u16 [%0], %1;" ::"l"(address), "r"(w[0]) : "memory");
    } else if constexpr (Bytes == 4) {
      asm volatile("st.global.b32 [%0], %1;" ::"l"(address), "r"(w[0]) : "memory");
    } else if constexpr (Bytes == 8) {
      asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(address), "r"(w[0]), "r"(w[1])
                   : "memory");
    } else {
      asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(w[0]), "r"(w[1]),
                   "r"(w[2]), "r"(w[3])
                   : "memory");
    }
  }

  template <class T>
  BX_INLINE static T& local(int offset) {
    return *reinterpret_cast<T*>(reinterpret_cast<char*>(local_memory) + offset);
  }

  template <int Bytes>
  BX_INLINE static Pack<Bytes> load_local(int offset) {
    if constexpr (Bytes == 1) {
      return {local<u8>(offset)};
    } else if constexpr (Bytes == 2) {
      return {local<u16>(offset)};
    } else {
      return local<Pack<Bytes>>(offset);
    }
  }

  template <int Bytes>
  BX_INLINE static void store_local(int offset, Pack<Bytes> pack) {
    if constexpr (Bytes == 1) {
      local<u8>(offset) = pack.word[0];
    } else if constexpr (Bytes == 2) {
      local<u16>(offset) = pack.word[0];
    } else {
      local<Pack<Bytes>>(offset) = pack;
    }
  }

  BX_INLINE static void barrier() { __syncthreads(); }
  BX_INLINE static void fence() { __threadfence(); }
  BX_INLINE static u32 increment(u64 address) {
    return atomicAdd(reinterpret_cast<u32*>(address), 1U);
  }

  template <class Value>
  BX_INLINE static Value shuffle_xor(Value value, int mask) {
    return __shfl_xor_sync(0xffffffffU, value, mask);
  }

  BX_INLINE static float divide(float a, float b) { return __fdiv_rn(a, b); }
  BX_INLINE static float sqrt(float value) { return __fsqrt_rn(value); }
  BX_INLINE static double sqrt(double value) { return __dsqrt_rn(value); }

  BX_INLINE static float widen_half(u32 bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(u16(bits)));
    return value;
  }

  BX_INLINE static u32 round_to_half(float value) {
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
  }

  BX_INLINE static u32 round_to_bfloat(float value) {
#if __CUDA_ARCH__ >= 800
    u16 bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    return bfloat_by_integers(value);
#endif
  }
};

// A compilation makes one kernel. The launcher defines its name and its variant.
constexpr Variant kVariant{Body::BX_BODY, Type::BX_TYPE, BX_SIZE};

// A norm's tallies need more registers.
constexpr int kResident = kResidentGroups - (kVariant.body == Body::norm ? 2 : 0);

extern "C" __global__ void __launch_bounds__(kMaxGroupSize, kResident)
    BX_NAME(const Params params) {
  if constexpr (BX_CHOICES != 0) {
    u32 choices = BX_CHOICES;
    Params known = params;
    visit_choices(known, [&]<class T>(T& value, int bits) {
      value = T(choices & ((1U << bits) - 1));
      choices >>= bits;
    });
    run_variant<kVariant>(CudaItem{}, known);
  } else {
    run_variant<kVariant>(CudaItem{}, params);
  }
}

}  // namespace bx::gpu
