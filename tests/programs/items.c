// Of 400 items, the 300th has the whole table rebuilt, and the 100th waits.
#include <unistd.h>

static unsigned table[1 << 16];
volatile unsigned sink;

__attribute__((noinline)) unsigned stir(unsigned value, int rounds) {
  while (rounds--) value = value * 69069u + (value >> 7);
  return value;
}

__attribute__((noinline)) void rebuild(void) {
  for (int slot = 0; slot < 1 << 16; slot++) table[slot] = stir(table[slot] + sink, 40);
}

__attribute__((noinline)) void take_lock(void) { usleep(400000); }

static void finish(int item) { sink += item; }

__attribute__((noinline)) void handle(int item) {
  sink = stir(item, 20000);
  if (item == 300) rebuild();
  if (item == 100) take_lock();
  finish(item);
}

int main(void) {
  for (int item = 1; item <= 400; item++) handle(item);
}
