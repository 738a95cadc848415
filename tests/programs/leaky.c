// Allocates in every way that wasi-libc has, keeps its own count, and leaks in `remember`.
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned long long allocations, allocated, live, peak;
static void *volatile sink;

// What the program would do if it wrapped its allocator.
static void *counted(void *block, size_t size) {
  if (!block) return block;
  allocations++, allocated += size, live += size;
  if (live > peak) peak = live;
  return sink = block;
}

static void release(void *block, size_t size) {
  live -= size;
  free(block);
}

__attribute__((noinline)) static void remember(int key) { counted(malloc(40 + key % 3), 40 + key % 3); }

__attribute__((noinline)) static void churn(int round) {
  size_t size = 1 + round * 37 % 5000;
  void *zeroed = counted(calloc(size, 3), size * 3);
  void *aligned = NULL;
  if (posix_memalign(&aligned, 64, size) == 0) counted(aligned, size);
  void *page = counted(aligned_alloc(256, 512), 512);
  live -= size * 3;
  zeroed = counted(realloc(zeroed, size * 7), size * 7);
  sink = malloc(0xfffffff0u - round);
  sink = realloc(zeroed, 0xfffffff0u - round);
  release(zeroed, size * 7), release(aligned, size), release(page, 512), release(NULL, 0);
}

int main(void) {
  counted(malloc(1000), 1000);
  for (int round = 0; round < 500; round++) churn(round), remember(round);
  printf("%llu %llu %llu %llu\n", allocations, allocated, live, peak);
}
