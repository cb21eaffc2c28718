#include "host/large_buffers.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <span>
#include <thread>
#include <utility>

#include "host/process.hpp"

namespace bx {
namespace {

using Clock = std::chrono::steady_clock;
using std::size_t;

constexpr size_t kHugePageBytes = 2 << 20;
constexpr int kMostKept = 8;
constexpr size_t kMostKeptBytes = size_t(1) << 30;
constexpr Clock::duration kKeptFor = std::chrono::seconds(1);
// After this, the system may take a kept buffer's pages. Allowing that at once would cost a loop of
// calls up to a third of its time.
constexpr Clock::duration kReclaimableAfter = std::chrono::milliseconds(50);

// A mapping starts with this line, and its buffer follows.
struct alignas(64) Header {
  size_t mapped_bytes;
  bool huge_pages;
};

size_t page_bytes() { return size_t(sysconf(_SC_PAGESIZE)); }

// Returns a mapping that starts where a huge page can.
Header* map(size_t bytes, bool huge_pages) {
  void* const whole = mmap(nullptr, bytes + kHugePageBytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (whole == MAP_FAILED) return nullptr;
  const size_t before = -reinterpret_cast<std::uintptr_t>(whole) % kHugePageBytes;
  char* const start = static_cast<char*>(whole) + before;
  if (before > 0) munmap(whole, before);
  munmap(start + bytes, kHugePageBytes - before);
  if (huge_pages) advise_huge_pages(start, bytes);
  return reinterpret_cast<Header*>(start);
}

size_t mapped_bytes_for(size_t bytes) {
  return (bytes + sizeof(Header) + page_bytes() - 1) & -page_bytes();
}

class KeptBuffers {
 public:
  // The newest that wastes at most a quarter, or null.
  Header* take(Header& wanted) {
    const std::scoped_lock lock(mutex);
    for (int i = count_ - 1; i >= 0; --i) {
      const Kept kept = buffers_[i];
      const size_t waste = kept.header.mapped_bytes - wanted.mapped_bytes;
      if (waste > wanted.mapped_bytes / 4 || kept.header.huge_pages != wanted.huge_pages) continue;
      remove(i);
      wanted = kept.header;
      return kept.mapping;
    }
    return nullptr;
  }

  bool keep(Header* mapping) {
    const Header header = *mapping;
    // Under a limit on memory, a kept buffer could make another library's allocation fail.
    if (header.mapped_bytes > kMostKeptBytes || header.mapped_bytes < kLargeBytes ||
        spare_address_space() != kUnlimited) {
      return false;
    }
    const std::scoped_lock lock(mutex);
    if (!has_timer_ && !start_timer()) return false;
    while (count_ == kMostKept || bytes_ + header.mapped_bytes > kMostKeptBytes) release_oldest();
    buffers_[count_++] = {header, mapping, Clock::now(), false};
    bytes_ += header.mapped_bytes;
    return true;
  }

  // These two need the mutex held.
  void release_all() {
    while (count_ > 0) release_oldest();
  }
  void forget_timer() { has_timer_ = false; }

  std::mutex mutex;

 private:
  struct Kept {
    Header header;  // the mapping's own may be lost with its pages
    Header* mapping;
    Clock::time_point since;
    bool is_reclaimable;
  };

  void remove(int index) {
    bytes_ -= buffers_[index].header.mapped_bytes;
    std::copy(buffers_ + index + 1, buffers_ + count_, buffers_ + index);
    --count_;
  }

  void release_oldest() {
    munmap(buffers_[0].mapping, buffers_[0].header.mapped_bytes);
    remove(0);
  }

  bool start_timer() {
    const auto body = [](void* self) -> void* {
      static_cast<KeptBuffers*>(self)->expire_buffers();
      return nullptr;
    };
    return has_timer_ = start_thread(body, this);
  }

  // The timer's thread, which ends once it finds nothing kept.
  void expire_buffers() {
    std::unique_lock lock(mutex);
    do {
      lock.unlock();
      std::this_thread::sleep_for(kReclaimableAfter);
      lock.lock();
      const auto now = Clock::now();
      while (count_ > 0 && now - buffers_[0].since >= kKeptFor) release_oldest();
      for (Kept& kept : std::span(buffers_, count_)) {
        if (now - kept.since >= kReclaimableAfter && !std::exchange(kept.is_reclaimable, true))
          madvise(kept.mapping, kept.header.mapped_bytes, MADV_FREE);
      }
    } while (count_ > 0);
    forget_timer();
  }

  Kept buffers_[kMostKept]{};  // the oldest first
  int count_ = 0;
  size_t bytes_ = 0;
  bool has_timer_ = false;
};

// Never destroyed, since its timer may outlive the program's end.
KeptBuffers& kept = *new KeptBuffers;

void start_afresh_in_child() {
  kept.release_all();
  kept.forget_timer();
  kept.mutex.unlock();
}

[[maybe_unused]] const int fork_handler =
    pthread_atfork([] { kept.mutex.lock(); }, [] { kept.mutex.unlock(); }, start_afresh_in_child);

}  // namespace

void* allocate_buffer(size_t bytes, bool huge_pages) {
  Header header{mapped_bytes_for(bytes), huge_pages};
  Header* mapping = kept.take(header);
  if (mapping == nullptr) mapping = map(header.mapped_bytes, huge_pages);
  if (mapping == nullptr) {
    release_kept_buffers();
    mapping = map(header.mapped_bytes, huge_pages);
  }
  if (mapping == nullptr) return nullptr;
  *mapping = header;
  return mapping + 1;
}

void* resize_buffer(void* buffer, size_t bytes) {
  Header* const mapping = static_cast<Header*>(buffer) - 1;
  const Header header = *mapping;
#ifdef MREMAP_MAYMOVE
  // It fails if someone has changed the protection or the advice of a part.
  void* const moved = mremap(mapping, header.mapped_bytes, mapped_bytes_for(bytes), MREMAP_MAYMOVE);
  if (moved != MAP_FAILED) {
    static_cast<Header*>(moved)->mapped_bytes = mapped_bytes_for(bytes);
    return static_cast<Header*>(moved) + 1;
  }
#endif
  void* const resized = allocate_buffer(bytes, header.huge_pages);
  if (resized == nullptr) return nullptr;
  std::memcpy(resized, buffer, std::min(bytes, header.mapped_bytes - sizeof(Header)));
  munmap(mapping, header.mapped_bytes);  // no later call is likely to want its size
  return resized;
}

void free_buffer(void* buffer) {
  Header* const mapping = static_cast<Header*>(buffer) - 1;
  const size_t bytes = mapping->mapped_bytes;
  if (!kept.keep(mapping)) munmap(mapping, bytes);
}

void release_kept_buffers() {
  const std::scoped_lock lock(kept.mutex);
  kept.release_all();
}

void advise_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  const size_t before = -reinterpret_cast<std::uintptr_t>(memory) % page_bytes();
  madvise(static_cast<char*>(memory) + before, bytes - before, MADV_HUGEPAGE);
#endif
}

}  // namespace bx
