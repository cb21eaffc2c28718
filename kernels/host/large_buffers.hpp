// Memory for large results and scratch. The system clears each new page as it is first touched,
// which takes as long as a transpose does. So a freed buffer is kept for a moment, for the next
// call.
#pragma once

#include <cstddef>

namespace bx {

// The C library reuses smaller buffers by itself, and NumPy asks for huge pages from here on too.
constexpr std::size_t kLargeBytes = 4 << 20;

// These begin on a cache line, and are null on failure.
void* allocate_buffer(std::size_t bytes, bool huge_pages);
void* resize_buffer(void* buffer, std::size_t bytes);
void free_buffer(void* buffer);

// Gives all that is kept back to the system.
void release_kept_buffers();

// For memory from another allocator.
void advise_huge_pages(void* memory, std::size_t bytes);

}  // namespace bx
