// Each mode hides one cause among decoys.
#include <stdlib.h>
#include <string.h>
#define APART __attribute__((noinline))

static void *volatile sink;
static void *blocks[16384];

APART void *read_chunk(size_t size) { return sink = malloc(size); }
APART void *keep_title(size_t size) { return sink = malloc(size); }

APART void load_pages(void) {
  for (int page = 0; page < 40; page++) blocks[page] = sink = malloc(1 << 20);
  for (int page = 0; page < 40; page++) free(blocks[page]);
}

APART int render(int depth) {
  char line[12000];
  sink = memset(line, depth, sizeof line);
  return depth ? render(depth - 1) + line[1] : 0;
}

int main(int count, char **args) {
  if (!strcmp(args[1], "peak")) {
    for (int round = 0; round < 300; round++) free(read_chunk(30 << 20));
    load_pages();
  } else if (!strcmp(args[1], "holes")) {
    // No chunk of a round fits between the titles of the round before.
    for (size_t size = 512; size < 200000; size *= 16) {
      int chunks = (8 << 20) / size;
      for (int at = 0; at < chunks; at++) {
        blocks[at] = read_chunk(size);
        if (at % 8 == 0) keep_title(size);
      }
      for (int at = 0; at < chunks; at++) free(blocks[at]);
    }
  } else {
    // The C library's data is overwritten by then.
    _Exit(render(6) & 0);
  }
}
