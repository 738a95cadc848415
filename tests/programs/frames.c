// Takes stack in each way that C has, and writes all that it takes. `run(which, n)` picks one.
#define APART __attribute__((noinline))

char table[30000] = {1};

APART static void fill(volatile char *bytes, int count) {
  while (count--) bytes[count] = 1;
}

APART int leaf(int n) {
  volatile char bytes[96];
  for (int at = 0; at < 96; at++) bytes[at] = n;
  return bytes[n & 63];
}

APART int nested(int n) {
  char bytes[1000];
  fill(bytes, sizeof bytes);
  return (n ? nested(n - 1) : leaf(n)) + bytes[n];
}

APART int varying(int n) {
  char bytes[n];
  fill(bytes, n);
  return leaf(bytes[0]);
}

// It calls nothing, so it does not move the stack pointer.
APART int varying_leaf(int n) {
  volatile char *bytes = 0;
  for (int round = 0; round < n % 7; round++) {
    bytes = __builtin_alloca(n);
    for (int at = 0; at < n; at++) bytes[at] = 1;
  }
  return bytes[0];
}

APART int aligned(int n) {
  _Alignas(256) char bytes[512];
  fill(bytes, sizeof bytes);
  return leaf(bytes[n]);
}

__attribute__((export_name("run"))) int run(int which, int n) {
  static volatile int calls;
  calls++;
  return table[n] + (which == 0 ? leaf(n) : which == 1 ? nested(n) : which == 2 ? varying(n) : which == 3 ? aligned(n) : varying_leaf(n));
}
