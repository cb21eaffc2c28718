// What a join (join.cpp) needs registers for. Its tasks fence what these stream.
#pragma once

#include "cpu/block_cursor.hpp"
#include "cpu/runs.hpp"
#include "schedule/join_plan.hpp"

namespace bx::BX_TARGET {

// A few planes that lie anywhere become records, in one pass.
template <int Size, int Planes>
[[gnu::noinline]] void join_planes(const Join& join, Range records, bool streams) {
  constexpr int kRecords = kRegisters.records(Size);
  assert(records.end - records.begin >= kRecords);
  char* const to = reinterpret_cast<char*>(join.address);
  const char* planes[Planes];
  for (int i = 0; i < Planes; ++i)
    planes[i] = reinterpret_cast<const char*>(join.pieces[i].address);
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
  }
  for (; at < last; at += kRecords * Size) join_at(to + at * Planes);
  at = last;  // the last step overlaps the one before
  join_at(to + at * Planes);
}

inline void join_planes(const Join& join, Range records, bool streams) {
  static_assert(kMostPlanes == 4);
  with_value<1, 2, 4, 8>(join.element.size, [&]<int Size> {
    with_value<2, 3, 4>(join.count,
                        [&]<int Planes> { join_planes<Size, Planes>(join, records, streams); });
  });
}

inline void copy_runs(u64 to, u64 from, const PieceRuns& given, i64 bytes, bool streams) {
  const PieceRuns runs = given;
  const auto for_each_run = [&](auto copy) BX_INLINED {
    for (i64 left = runs.count; left > 0; --left, to += runs.to_pitch, from += runs.from_pitch)
      copy(reinterpret_cast<char*>(to), reinterpret_cast<const char*>(from), bytes);
  };
  if (bytes < kAlignedRunBytes)
    return for_each_run([](auto... run) BX_INLINED { copy_bytes(run...); });
  if (streams) return for_each_run([](auto... run) BX_INLINED { copy_by_lines<true>(run...); });
  for_each_run([](auto... run) BX_INLINED { copy_by_lines<false>(run...); });
}

inline void convert_runs(const Operand& to, const Operand& from, const PieceRuns& runs,
                         char* memory) {
  static constexpr Tiling kUnstaged{};
  const Type type = compute_type(to.element.type, from.element.type);
  const KernelArgs args{
      .operands = {to, from}, .numbers = {one_in(type)}, .terms = 1, .type = type};
  const auto convert = [&]<class Real>(Real /*type*/) {
    LinkBuffers& buffers = reinterpret_cast<Workspace<kAnyCell>*>(memory)->buffers;
    Pointers first;
    first.at[kX] = reinterpret_cast<char*>(from.address);
    Evaluator<Real>(args, kUnstaged, to.element, buffers)(
        first, {runs.count, {runs.to_pitch, runs.from_pitch}}, runs.length,
        {reinterpret_cast<char*>(to.address), runs.to_pitch, runs.count});
  };
  real_bytes(type) == 8 ? convert(0.0) : convert(0.0F);
}

}  // namespace bx::BX_TARGET
