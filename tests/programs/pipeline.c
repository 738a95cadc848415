// Three stages. Record 300 waits for a lock, record 700 rebuilds an index, and with an argument the last stage traps.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile unsigned state = 1;
static char *volatile table;

APART void churn(int rounds) {
  while (rounds--) state = state * 1103515245 + (state >> 7);
}

APART void read_input(void) {
  churn(60000000);
  state++;
}

APART void await_lock(void) {
  usleep(150000);
  state++;
}

APART void rebuild_index(void) {
  table = malloc(32 << 20);
  churn(40000000);
  free(table);
}

APART void handle_record(int record) {
  churn(150000);
  if (record == 300) await_lock();
  if (record == 700) rebuild_index();
}

APART void transform(void) {
  for (int record = 0; record < 1000; record++) handle_record(record);
}

APART void write_output(int must_trap) {
  churn(60000000);
  if (must_trap) __builtin_trap();
}

int main(int count, char **arguments) {
  read_input();
  transform();
  write_output(count > 1);
  return 0;
}
