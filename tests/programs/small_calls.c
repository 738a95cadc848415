// Small functions that the compiler must not inline, so that the optimiser can.

static volatile unsigned sink;

static inline __attribute__((always_inline)) void store(unsigned x) {
  sink = x;
}

__attribute__((noinline)) void inner(unsigned x) {
  store(x + 1);
}

__attribute__((noinline)) void outer(unsigned x) {
  inner(x * 3);
  sink;
}

int main(int argc, char **argv) {
  for (int i = 0; i < 10000 * argc; i++)
    outer(i);
  return 0;
}
