// Inlined functions that are hot, that call, that run in two hosts, and that never run.

#define INLINED static inline __attribute__((always_inline))
#define CALLED __attribute__((noinline))
#ifndef ROUNDS
#define ROUNDS 40
#endif

static volatile unsigned sink;

INLINED unsigned stir(unsigned x) {
  for (int i = 0; i < ROUNDS; i++)
    x = x * 31 + sink;
  return x;
}

INLINED unsigned unused(unsigned x) { return x + sink; }

CALLED void spin(unsigned times) {
  while (times--)
    sink = times;
}

INLINED void briefly(void) { spin(1); }

INLINED void at_length(void) { spin(30000000); }

CALLED void table(unsigned size) {
  for (unsigned i = 0; i < size; i++)
    sink = stir(i);
}

CALLED void both_ways(void) {
  for (int i = 0; i < 50; i++)
    briefly();
  at_length();
}

int main(int argc, char **argv) {
  table(1000 * argc);
  sink = stir(argc);
  if (argc > 3)
    sink = unused(argc);
  both_ways();
  return 0;
}
