// Following a transpose's cycles one element at a time misses the cache on every element. So the
// long side is cut into panels, and only chunks of many elements follow cycles. For a tall input:
//
//     panel 0  a b c                    aa bb cc                    aa AA .
//              a b c    transpose                     permute       bb BB .
//     panel 1  A B C    each panel      AA BB CC      the chunks    cc CC .
//              A B C    ---------->                   --------->
//     rest     . . .
//
// Each pass reads and writes memory once. The rows that fill no panel wait in the workspace, and
// the first pass already leaves their gaps, so prime sides cost no third pass. A wide input takes
// the same steps backwards.
#include "host/panels.hpp"

#include <cstring>

#include "cpu/tiling.hpp"
#include "host/threads.hpp"

namespace bx {
namespace {

constexpr i64 kPanelBytes = 1 << 20;  // stays in the cache between its two copies
constexpr i64 kChunkBytes = 1024;     // enough to hide a jump through memory
constexpr i64 kCutSpacing = 64;       // every such chunk is saved, which cuts cycles into chains

struct Panels {
  i64 size;  // of a cell
  i64 long_side;
  i64 short_side;
  i64 height;  // of a panel, along the long side: the cells in a chunk
  i64 count;
  i64 rest;

  explicit Panels(const DenseBatch& batch)
      : size(batch.cell_bytes()),
        long_side(max(batch.rows, batch.cols)),
        short_side(min(batch.rows, batch.cols)),
        height(max<i64>(
            min(max(kPanelBytes / short_side, kChunkBytes) / size, long_side / kLeastPanels), 1)),
        count(long_side / height),
        rest(long_side % height) {}

  i64 chunk_bytes() const { return height * size; }
  i64 chunks() const { return count * short_side; }
  i64 cuts() const { return ceil_div(chunks(), kCutSpacing); }
  i64 panel_bytes() const { return short_side * chunk_bytes(); }
  i64 rest_bytes() const { return short_side * rest * size; }

  // Chunks lie where the wide matrix has them: `count` to a row, then a gap for the rest.
  i64 offset(i64 chunk) const {
    return (chunk / count * long_side + chunk % count * height) * size;
  }
};

class InPlace {
 public:
  InPlace(const DenseBatch& batch, const Target& target, char* workspace)
      : batch_(batch),
        target_(target),
        panels_(batch),
        is_tall_(batch.cols > batch.rows),
        threads_(threads_for(batch.matrix_bytes(), target.thread_bytes)),
        panel_(workspace),
        rest_(panel_ + panels_.panel_bytes()),
        cuts_(rest_ + panels_.rest_bytes()),
        moved_(cuts_ + panels_.cuts() * panels_.chunk_bytes()) {
    claim_thread_memory();
    target_.processor.streaming_bytes = 0;  // so that panels are prefetched
  }

  void run(char* matrix) {
    matrix_ = matrix;
    const auto [size, long_side, short_side, height, count, rest] = panels_;
    char* tall_rest = matrix + count * panels_.panel_bytes();
    char* wide_rest = matrix + count * panels_.chunk_bytes();
    if (is_tall_) {
      transpose(tall_rest, rest, short_side, short_side, rest_);
      // The gaps push chunks towards the end, over panels that this order has already read.
      for (i64 panel = count - 1; panel >= 0; --panel) {
        transpose(matrix + panel * panels_.panel_bytes(), height, short_side, short_side, panel_);
        exchange_panel(panel);
      }
      permute_chunks();
      for (i64 row = 0; row < short_side; ++row) {
        std::memcpy(wide_rest + row * long_side * size, rest_ + row * rest * size, rest * size);
      }
    } else {
      transpose(wide_rest, short_side, rest, long_side, rest_);
      permute_chunks();
      for (i64 panel = 0; panel < count; ++panel) {
        exchange_panel(panel);
        transpose(panel_, short_side, height, height, matrix + panel * panels_.panel_bytes());
      }
      std::memcpy(tall_rest, rest_, panels_.rest_bytes());
    }
  }

 private:
  char* chunk(i64 index) const { return matrix_ + panels_.offset(index); }

  // The ordinary kernel, which also scales, conjugates and converts: every element passes here
  // once.
  void transpose(char* from, i64 rows, i64 cols, i64 pitch, char* to) const {
    if (rows == 0 || cols == 0) return;
    const i64 size = batch_.args.size;
    const i64 cell = panels_.size;
    const Plan plan = plan_part(
        batch_.args, to, from,
        {{batch_.cell, {size, size}}, {rows, {cell, pitch * cell}}, {cols, {rows * cell, cell}}});
    run_once(target_, plan, threads_for(output_bytes(plan), target_.thread_bytes));
  }

  // Copies a panel's chunks from the workspace to the matrix if it is tall, else the other way.
  void exchange_panel(i64 panel) const {
    const i64 chunks = panels_.short_side;
    const i64 bytes = panels_.chunk_bytes();
    for_each_task(threads_, threads_, [&](i64 task, char* /*memory*/) {
      for (i64 i = chunks * task / threads_; i < chunks * (task + 1) / threads_; ++i) {
        char* kept = panel_ + i * bytes;
        char* placed = chunk(panel * chunks + i);
        std::memcpy(is_tall_ ? placed : kept, is_tall_ ? kept : placed, bytes);
      }
    });
  }

  // The chunk that belongs at `index`.
  i64 source_of(i64 index) const {
    const i64 cols = is_tall_ ? panels_.count : panels_.short_side;
    const i64 rows = is_tall_ ? panels_.short_side : panels_.count;
    return index % cols * rows + index / cols;
  }

  // Fills chunk `index`, then the one just emptied, and so on, until the source is a saved chunk.
  template <class Saved>
  void follow_chain(i64 index, Saved saved) const {
    const i64 bytes = panels_.chunk_bytes();
    for (i64 source = source_of(index);; index = source, source = source_of(source)) {
      __atomic_store_n(moved_ + index, 1, __ATOMIC_RELAXED);
      if (const char* last = saved(source)) return void(std::memcpy(chunk(index), last, bytes));
      const char* upcoming = chunk(source_of(source));
      for (i64 at = 0; at < min(bytes, kChunkBytes); at += kLineBytes) {
        __builtin_prefetch(upcoming + at);
      }
      std::memcpy(chunk(index), chunk(source), bytes);
    }
  }

  bool leads_its_cycle(i64 index) const {
    i64 other = source_of(index);
    if (other == index) return false;
    while (other > index) other = source_of(other);
    return other == index;
  }

  void permute_chunks() const {
    const i64 bytes = panels_.chunk_bytes();
    std::memset(moved_, 0, panels_.chunks());
    for_each_task(panels_.cuts(), threads_, [&](i64 cut, char* /*memory*/) {
      std::memcpy(cuts_ + cut * bytes, chunk(cut * kCutSpacing), bytes);
    });
    for_each_task(panels_.cuts(), threads_, [&](i64 cut, char* /*memory*/) {
      follow_chain(cut * kCutSpacing, [&](i64 source) {
        return source % kCutSpacing == 0 ? cuts_ + source / kCutSpacing * bytes : nullptr;
      });
    });
    // Cycles that met no cut are short. A task takes those whose least chunk is in its range, and
    // saves that chunk in its cut's place.
    for_each_task(panels_.cuts(), threads_, [&](i64 cut, char* /*memory*/) {
      char* saved = cuts_ + cut * bytes;
      const i64 end = min((cut + 1) * kCutSpacing, panels_.chunks());
      for (i64 index = cut * kCutSpacing; index < end; ++index) {
        if (__atomic_load_n(moved_ + index, __ATOMIC_RELAXED) != 0 || !leads_its_cycle(index))
          continue;
        std::memcpy(saved, chunk(index), bytes);
        follow_chain(index, [&](i64 source) { return source == index ? saved : nullptr; });
      }
    });
  }

  const DenseBatch& batch_;
  Target target_;
  Panels panels_;
  bool is_tall_;
  int threads_;
  char* panel_;
  char* rest_;
  char* cuts_;
  char* moved_;  // a flag for each chunk
  char* matrix_ = nullptr;
};

}  // namespace

i64 panels_workspace_bytes(const DenseBatch& batch) {
  const Panels panels(batch);
  return panels.panel_bytes() + panels.rest_bytes() + panels.cuts() * panels.chunk_bytes() +
         panels.chunks();
}

void transpose_by_panels(const DenseBatch& batch, const Target& target, char* workspace) {
  InPlace in_place(batch, target, workspace);
  for (i64 index = 0; index < batch.count; ++index) in_place.run(batch.matrix(index));
}

}  // namespace bx
