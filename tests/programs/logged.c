// Logs each allocation and each free: a path's number, the address, and the size or 0.
#include <stdlib.h>
#define APART __attribute__((noinline))

static unsigned words[60000], length, seed = 1;
static void *kept[64];

static unsigned next(void) { return (seed = seed * 1664525 + 1013904223) >> 16; }

static void *note(unsigned path, void *block, size_t size) {
  if (block) words[length++] = path, words[length++] = (unsigned)block, words[length++] = size;
  return block;
}

APART void grow(unsigned path) {
  void **slot = &kept[next() % 64];
  size_t size = 1 + next() % 3000;
  note(path, *slot, 0);
  if (next() % 3 == 0) free(*slot), *slot = NULL;
  else *slot = note(path, realloc(*slot, size), size);
}

APART void scratch(unsigned path) {
  size_t size = 1 + next() % 20000;
  void *first = note(path, calloc(size, 1), size);
  void *second = next() % 2 ? note(path, malloc(24), 24) : NULL;
  free(note(path, first, 0)), free(note(path, second, 0));
}

APART void first(void) { grow(0), scratch(1); }
APART void second(void) { scratch(3), grow(2), grow(2); }

__attribute__((export_name("run"))) unsigned run(void) {
  for (int round = 0; round < 700; round++) first(), second();
  return length / 3;
}

__attribute__((export_name("logged"))) unsigned logged(unsigned word) { return words[word]; }
