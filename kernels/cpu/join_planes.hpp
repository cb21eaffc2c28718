// Kernel::planes: a few planes that lie anywhere become records, in one pass.
#pragma once

#include "cpu/shuffles.hpp"
#include "cpu/tiling.hpp"

namespace bx::BX_TARGET {

template <int Size, int Planes>
[[gnu::noinline]] void join_planes(const KernelArgs& args, Range records) {
  constexpr int kRecords = kRegisters.records(Size);
  assert(records.end - records.begin >= kRecords);
  const u64* table = reinterpret_cast<const u64*>(args.table);
  char* const to = reinterpret_cast<char*>(args.operands[kOut].address + table[kOut]);
  const char* planes[Planes];
  for (int i = 0; i < Planes; ++i) {
    planes[i] = reinterpret_cast<const char*>(args.operands[kX].address + table[i * kArrays + kX]);
  }
  const i64 last = (records.end - kRecords) * Size;
  for (i64 at = records.begin * Size;; at = min(at + kRecords * Size, last)) {
    join_records<Size, Planes>([&](int plane) { return planes[plane] + at; }, to + at * Planes);
    if (at == last) return;
  }
}

inline void join_planes(const KernelArgs& args, int planes, Range records) {
  static_assert(kMostPlanes == 4);
  with_cell<kAnyCell, 1, 2, 4, 8>(args.size, [&]<int Size> {
    if (planes == 2) join_planes<Size, 2>(args, records);
    if (planes == 3) join_planes<Size, 3>(args, records);
    if (planes == 4) join_planes<Size, 4>(args, records);
  });
}

}  // namespace bx::BX_TARGET
