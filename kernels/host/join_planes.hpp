// Kernel::planes: a few planes that lie anywhere become records, in one pass.
#pragma once

#include "cpu/shuffles.hpp"
#include "cpu/tiling.hpp"

namespace bx::BX_TARGET {

template <int Size, int Planes>
[[gnu::noinline]] void join_planes(const KernelArgs& args, Range records, bool streams) {
  constexpr int kRecords = kRegisters.records(Size);
  assert(records.end - records.begin >= kRecords);
  const u64* table = reinterpret_cast<const u64*>(args.table);
  char* const to = reinterpret_cast<char*>(args.operands[kOut].address + table[kOut]);
  const char* planes[Planes];
  for (int i = 0; i < Planes; ++i) {
    planes[i] = reinterpret_cast<const char*>(args.operands[kX].address + table[i * kArrays + kX]);
  }
  const i64 last = (records.end - kRecords) * Size;
  i64 at = records.begin * Size;
  const auto join_at = [&](char* joined) BX_INLINED {
    RecordTile<Size, Planes, false>::copy([&](int i) { return planes[i] + at; },
                                          [=](int /*record*/) { return joined; });
  };
  if (streams && bytes_to_boundary(to, kLaneBytes) == 0) {
    for (char joined[kRecords * Size * Planes]; at < last; at += kRecords * Size) {
      join_at(joined);
#pragma GCC unroll 16
      for (u64 i = 0; i < sizeof joined; i += kLaneBytes)
        stream(to + at * Planes + i, load<Lane>(joined + i));
    }
    fence_streams();
  }
  for (; at < last; at += kRecords * Size) join_at(to + at * Planes);
  at = last;  // the last step overlaps the one before
  join_at(to + at * Planes);
}

inline void join_planes(const KernelArgs& args, int planes, Range records, bool streams) {
  static_assert(kMostPlanes == 4);
  with_value<1, 2, 4, 8>(args.size, [&]<int Size> {
    with_value<2, 3, 4>(planes,
                        [&]<int Planes> { join_planes<Size, Planes>(args, records, streams); });
  });
}

}  // namespace bx::BX_TARGET
