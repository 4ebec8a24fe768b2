// Preloaded into a process of one thread, it counts what that takes from glibc's heap.
#include <cstddef>
#include <cstdint>

// glibc's own headers name the parameters otherwise, and are left out for that.
// NOLINTBEGIN(readability-identifier-naming): glibc names them
extern "C" {
void* __libc_malloc(std::size_t bytes);
void* __libc_calloc(std::size_t count, std::size_t bytes);
void* __libc_realloc(void* memory, std::size_t bytes);
void* __libc_memalign(std::size_t alignment, std::size_t bytes);
void __libc_free(void* memory);
std::size_t malloc_usable_size(void* memory);
}
// NOLINTEND(readability-identifier-naming)

#pragma GCC visibility push(default)
extern "C" {

// Whoever measures may read and reset these.
std::int64_t heap_allocations = 0;
std::int64_t heap_bytes = 0;
std::int64_t heap_peak_bytes = 0;

static void* count_in(void* memory) {
  ++heap_allocations;
  heap_bytes += static_cast<std::int64_t>(malloc_usable_size(memory));
  heap_peak_bytes = heap_bytes > heap_peak_bytes ? heap_bytes : heap_peak_bytes;
  return memory;
}

static void* count_out(void* memory) {
  heap_bytes -= static_cast<std::int64_t>(malloc_usable_size(memory));
  return memory;
}

void* malloc(std::size_t bytes) { return count_in(__libc_malloc(bytes)); }
void* calloc(std::size_t count, std::size_t bytes) { return count_in(__libc_calloc(count, bytes)); }
void* realloc(void* memory, std::size_t bytes) {
  return count_in(__libc_realloc(count_out(memory), bytes));
}
void* aligned_alloc(std::size_t alignment, std::size_t bytes) {
  return count_in(__libc_memalign(alignment, bytes));
}
void free(void* memory) { __libc_free(count_out(memory)); }

}  // extern "C"
#pragma GCC visibility pop
