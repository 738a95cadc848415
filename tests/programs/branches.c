// A branch that is never taken between inlined calls, lines that run alike but differ in work, and code that never runs.

static volatile unsigned sink;

static inline __attribute__((always_inline)) unsigned next(void) { return sink + 1; }

__attribute__((noinline)) void check(void) {
  unsigned value = next();
  if (value == 0)
    sink = next() * 7;
  sink = value;
}

__attribute__((noinline)) void uneven(unsigned rounds) {
  for (unsigned i = 0; i < rounds; i++) {
    sink = 1;
    if (i % 2)
      sink = sink * sink + sink * sink + sink * sink + sink * sink + sink * sink + sink * sink + sink * sink;
  }
}

__attribute__((noinline)) void never(void) {
  if (sink)
    sink = 2;
}

int main(int argc, char **argv) {
  for (int i = 0; i < 100; i++)
    check();
  uneven(1000 * argc);
  if (argc > 5)
    never();
  return 0;
}
