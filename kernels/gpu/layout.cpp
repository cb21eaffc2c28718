#include "gpu/layout.hpp"

#include <algorithm>

namespace bx::gpu {
namespace {

constexpr int kBanks = 32;  // of four bytes each; and the lanes that share them
constexpr int kLeastPackedBytes = 2 * kPackBytes;  // a shorter run would be all ends
constexpr int kWidestGap = 31;                     // in a sector that is fetched anyway
constexpr int kSpacings = 4;                       // tried for each axis; each wastes a pack more

constexpr int round_to_packs(int bytes) { return (bytes + kPackBytes - 1) & -kPackBytes; }

class Arranger {
 public:
  Arranger(const Pass& pass, const Block& block, int operand, Layout& layout)
      : pass_(pass),
        block_(block),
        operand_(operand),
        size_(pass.arrays[operand].size),
        layout_(layout),
        stage_(layout.stage) {
    for (const int axis : block.order[operand]) {
      if (block.box[axis] > 1) axes_.add(axis);
    }
  }

  // Packs if they can be had; or else elements, or the halves of misaligned complex numbers.
  void choose_runs() {
    u64 bits = pass_.arrays[operand_].address | pass_.member_offset_bits;
    for (const int axis : block_.order[operand_]) bits |= stride(axis);
    if (bits % size_ != 0) {
      join_axes(size_ / 2, size_, false);
      return;
    }
    if (pass_.member_offset_bits % kPackBytes == 0) {
      join_axes(kPackBytes, size_, operand_ != kOut);
      stage_.has_ends = int(has_ends());
      const bool is_dense = layout_.end_axis >= 0;
      if (is_dense && (stage_.has_ends == 0 || stage_.length >= kLeastPackedBytes)) return;
      stage_.has_ends = 0;
    }
    join_axes(size_, axes_.count > 0 ? magnitude(stride(axes_.axis[0])) : size_, false);
  }

  // A stage of packs must keep each run's offset within 16 bytes, so its strides do.
  void space_runs(bool avoids_conflicts) {
    const int grain = stage_.unit == kPackBytes ? kPackBytes : size_;
    int span = stage_.length;
    stage_.runs = 1;
    for (const int axis : layout_.outer) {
      const int least = span + int((stride(axis) - span) & (grain - 1));
      const int step = max(grain, 4);
      const int odd = least % (2 * step) == 0 ? least + step : least;
      layout_.strides[axis] = avoids_conflicts ? best_spacing(axis, least, step) : odd;
      span += (block_.box[axis] - 1) * layout_.strides[axis];
      stage_.runs *= block_.box[axis];
    }
    stage_.offset = round_to_packs(stage_.lead_local_bytes);
    layout_.bytes = round_to_packs(stage_.offset - stage_.lead_local_bytes + span + kPackBytes - 1);
  }

 private:
  i64 stride(int axis) const { return pass_.axes[axis].stride[operand_]; }

  // Makes a run of the fastest axes, for as long as its elements lie `pitch` apart. A run that is
  // only read may also take in small gaps.
  void join_axes(int unit, i64 pitch, bool reads_gaps) {
    std::fill_n(layout_.strides, pass_.rank, 0);
    layout_.outer = {};
    layout_.end_axis = -1;
    stage_.unit = unit;
    stage_.step = pitch == size_ ? unit : pitch;
    stage_.length = size_;
    stage_.lead_bytes = stage_.skip_bytes = stage_.lead_local_bytes = stage_.cut_local_bytes = 0;
    i64 span = pitch;
    bool is_open = true;
    for (const int axis : axes_) {
      const i64 distance = magnitude(stride(axis));
      const i64 gap = distance - span;
      is_open = is_open && axis != pass_.member_axis && gap >= 0 &&
                gap <= (reads_gaps ? min<i64>(span, kWidestGap) : 0);
      if (!is_open) {
        layout_.outer.add(axis);
        continue;
      }
      const int steps = block_.box[axis] - 1;
      const int spacing = stage_.length + int(gap);
      const bool is_reversed = stride(axis) < 0;
      layout_.strides[axis] = is_reversed ? -spacing : spacing;
      layout_.end_axis = axis;
      stage_.length += steps * spacing;
      stage_.cut_local_bytes = spacing;
      stage_.skip_bytes = is_reversed ? distance : 0;
      stage_.lead_bytes += is_reversed ? steps * distance : 0;
      stage_.lead_local_bytes += is_reversed ? steps * spacing : 0;
      span += steps * distance;
      // Runs that would all start in one bank are left apart, so that they can be spaced.
      is_open = block_.box[axis] == pass_.axes[axis].extent && stage_.length % (4 * kBanks) != 0;
    }
  }

  bool has_ends() const {
    u64 bits = (pass_.arrays[operand_].address - stage_.lead_bytes) | stage_.length;
    for (const int axis : layout_.outer) bits |= stride(axis);
    for (const int axis : block_.order[operand_]) {
      const i64 length = pass_.axes[axis].extent;
      if (block_.box[axis] < length)
        bits |= stride(axis) * block_.box[axis] | stride(axis) * length;
    }
    return bits % kPackBytes != 0;
  }

  int best_spacing(int axis, int least, int step) {
    int best = least;
    int fewest = kBanks * kBanks;
    for (int spacing = least; spacing < least + kSpacings * step; spacing += step) {
      layout_.strides[axis] = spacing;
      const int count = passes();
      if (count < fewest) best = spacing;
      fewest = min(fewest, count);
    }
    return best;
  }

  // How often local memory must be asked, to serve the first sub-group one element each. It serves
  // 128 bytes at a time, in as many passes as its busiest bank has words.
  int passes() const {
    const int lanes = min(kBanks, kBanks * 4 / max(size_, 4));
    int starts[kBanks] = {};
    int count = 1;
    for (const Spread* spread = block_.spread; spread < block_.spread + block_.spreads; ++spread) {
      const int below = count;
      count = min(lanes, count * spread->count);
      for (int i = below; i < count; ++i)
        starts[i] = starts[i - below] + layout_.strides[spread->axis];
    }
    std::sort(starts, starts + count);
    int words[kBanks] = {};
    for (int i = 0; i < count; ++i) {
      if (i == 0 || starts[i] >> 2 != starts[i - 1] >> 2) ++words[starts[i] >> 2 & (kBanks - 1)];
    }
    return *std::max_element(words, words + kBanks);
  }

  const Pass& pass_;
  const Block& block_;
  int operand_;
  int size_;
  Layout& layout_;
  Stage& stage_;
  AxisList axes_;  // along which the block has more than one element, fastest first
};

}  // namespace

Layout lay_out(const Pass& pass, const Block& block, int operand, bool avoids_conflicts) {
  Layout layout;
  Stage& stage = layout.stage = {};
  stage.address = pass.arrays[operand].address;
  stage.conjugate = pass.arrays[operand].conjugate;
  stage.type = pass.arrays[operand].type;
  stage.swapped = pass.arrays[operand].swapped;
  if (pass.arrays[operand].size == 0) {
    std::fill_n(layout.strides, pass.rank, 0);
    stage.unit = 1;
    layout.end_axis = -1;
    layout.bytes = 0;
    return layout;
  }
  Arranger arranger(pass, block, operand, layout);
  arranger.choose_runs();
  arranger.space_runs(avoids_conflicts);
  stage.accesses = max(stage.length / stage.unit, 1);
  stage.total = stage.runs * stage.accesses;
  stage.per_access = ~0U / stage.accesses;
  return layout;
}

}  // namespace bx::gpu
