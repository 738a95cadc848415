// Spends its time in calls that no signal interrupts, and prints how many nanoseconds that was.
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static char block[4 << 20];

static long long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

__attribute__((noinline)) void write_and_flush(int file) {
  for (int i = 0; i < 200; i++) {
    pwrite(file, block, sizeof block, 0);
    fsync(file);
  }
}

int main(void) {
  memset(block, 1, sizeof block);
  int file = open("scratch.bin", O_CREAT | O_WRONLY, 0600);
  long long start = now();
  write_and_flush(file);
  printf("%lld\n", now() - start);
}
