// One program for four hosts: build it with -DEXTISM, -DTYPST or -DPROXY_WASM, or else as a WASI command.
#include <stdlib.h>
#include <unistd.h>

#define IMPORT(module, name) __attribute__((import_module(module), import_name(name)))
#define EXPORT(name) __attribute__((export_name(name)))

static unsigned halve(unsigned n) { return n / 2; }
static unsigned triple(unsigned n) { return 3 * n + 1; }
static unsigned (*volatile steps[])(unsigned) = {halve, triple};

__attribute__((noinline)) static unsigned collatz(unsigned n) {
  unsigned count = 0;
  for (; n > 1; count++) n = steps[n % 2](n);
  return count;
}

// Returns three digits.
static char *answer(char *digits, unsigned n) {
  unsigned count = collatz(n);
  for (int place = 2; place >= 0; place--, count /= 10) digits[place] = '0' + count % 10;
  return digits;
}

#if defined EXTISM
IMPORT("extism:host/env", "alloc") long long block_alloc(long long size);
IMPORT("extism:host/env", "store_u8") void store_u8(long long address, int byte);
IMPORT("extism:host/env", "output_set") void output_set(long long block, long long size);

EXPORT("next") int next(void) {
  static unsigned n = 26;
  char *digits = answer(malloc(3), ++n);
  long long block = block_alloc(3);
  for (int place = 0; place < 3; place++) store_u8(block + place, digits[place]);
  output_set(block, 3);
  return 0;
}

EXPORT("panic") int panic(void) { __builtin_trap(); }

EXPORT("stray") int stray(void) { return collatz(*(volatile unsigned *)-8); }

#elif defined TYPST
IMPORT("typst_env", "wasm_minimal_protocol_send_result_to_host") void send_result(char *, int size);

EXPORT("of_length") int of_length(int length) {
  send_result(answer(malloc(3), length), 3);
  return 0;
}

#elif defined PROXY_WASM
IMPORT("env", "proxy_add_header_map_value") int add_header(int map, char *, int, char *, int);

EXPORT("proxy_abi_version_0_2_1") void version(void) {}

EXPORT("proxy_on_memory_allocate") void *allocate(int size) { return malloc(size); }

EXPORT("proxy_on_response_headers") int on_response(int context, int headers, int is_last) {
  static char digits[3];
  add_header(2, "x-steps", 7, answer(digits, 27), 3);
  return 0;
}

#else
// What stdio does depends on the kind of file that a host takes its output for.
int main(void) {
  for (unsigned n = 27; n < 29; n++) write(STDOUT_FILENO, answer(malloc(3), n), 3);
  exit(3);
}
#endif
