// Data on its way through a work-item, as plain bits.
#pragma once

#include "gpu/params.hpp"

namespace bx::gpu {

// What one access moves. Fewer than four bytes lie in the low bits of a word, with zeros above.
// Every index into a pack must be constant once loops are unrolled, or it leaves the registers.
template <int Bytes>
struct alignas(Bytes < 4 ? 4 : Bytes) Pack {
  static constexpr int kWords = (Bytes + 3) / 4;
  u32 word[kWords];
};

// The same low words, with zeros above.
template <int To, int From>
BX_INLINE Pack<To> resized(Pack<From> pack) {
  Pack<To> result{};
#pragma unroll
  for (int w = 0; w < min(Pack<To>::kWords, Pack<From>::kWords); ++w) result.word[w] = pack.word[w];
  return result;
}

// For a work-item whose device has no instruction for it.
BX_INLINE u32 bfloat_by_integers(float value) {
  const u32 bits = bit_cast<u32>(value);
  const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
  return is_nan ? 0x7fc0U : (bits + 0x7fffU + (bits >> 16 & 1)) >> 16;
}

template <class Record>
struct Packs {
  static constexpr int kCount = kEntryBytes<Record> / kPackBytes;
  struct alignas(kPackBytes) Padded {
    Record record;
  };
  Pack<kPackBytes> pack[kCount];
};

// Entry `index` of a table in local memory.
template <class Record, class Item>
BX_INLINE Record read_entry(const Item& item, int table, int index) {
  Packs<Record> packs;
#pragma unroll
  for (int i = 0; i < Packs<Record>::kCount; ++i) {
    packs.pack[i] =
        item.template load_local<kPackBytes>(table + index * kEntryBytes<Record> + i * kPackBytes);
  }
  return bit_cast<typename Packs<Record>::Padded>(packs).record;
}

template <class Record, class Item>
BX_INLINE void write_entry(const Item& item, int table, int index, Record record) {
  const auto packs = bit_cast<Packs<Record>>(typename Packs<Record>::Padded{record});
#pragma unroll
  for (int i = 0; i < Packs<Record>::kCount; ++i) {
    item.store_local(table + index * kEntryBytes<Record> + i * kPackBytes, packs.pack[i]);
  }
}

}  // namespace bx::gpu
