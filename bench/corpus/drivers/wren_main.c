// Interprets standard input.
#include "slurp.h"
#include "wren.h"

static void print(WrenVM *vm, const char *text) { fputs(text, stdout); }

static void complain(WrenVM *vm, WrenErrorType type, const char *module, int line, const char *message) {
  fprintf(stderr, "line %d: %s\n", line, message);
}

int main(void) {
  size_t length;
  WrenConfiguration config;
  wrenInitConfiguration(&config);
  config.writeFn = print;
  config.errorFn = complain;
  return wrenInterpret(wrenNewVM(&config), "main", slurp(&length));
}
