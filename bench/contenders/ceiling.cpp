// Two threaded copies, one contiguous share a thread. The faster is the benchmark's ceiling.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace {

template <class Copy>
void in_shares(char* to, const char* from, std::size_t bytes, int threads, Copy copy) {
  if (threads == 1) {
    copy(to, from, bytes);
    return;
  }
#pragma omp parallel for num_threads(threads)
  for (int thread = 0; thread < threads; ++thread) {
    const std::size_t begin = bytes * thread / threads;
    const std::size_t end = bytes * (thread + 1) / threads;
    copy(to + begin, from + begin, end - begin);
  }
}

#ifdef __x86_64__
// Whole aligned lines bypass the cache, so the destination is never read.
[[gnu::target("avx")]] void stream(char* to, const char* from, std::size_t bytes) {
  constexpr std::size_t line = 64;
  std::size_t done = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % line);
  std::memcpy(to, from, done);
  for (; done + line <= bytes; done += line) {
    const auto* source = reinterpret_cast<const __m256i_u*>(from + done);
    auto* target = reinterpret_cast<__m256i*>(to + done);
    const __m256i low = _mm256_loadu_si256(source);
    const __m256i high = _mm256_loadu_si256(source + 1);
    _mm256_stream_si256(target, low);
    _mm256_stream_si256(target + 1, high);
  }
  _mm_sfence();
  std::memcpy(to + done, from + done, bytes - done);
}
#endif

}  // namespace

extern "C" void threaded_memcpy(char* to, const char* from, std::size_t bytes, int threads) {
  in_shares(to, from, bytes, threads, std::memcpy);
}

#ifdef __x86_64__
extern "C" void streaming_copy(char* to, const char* from, std::size_t bytes, int threads) {
  in_shares(to, from, bytes, threads, stream);
}
#endif
