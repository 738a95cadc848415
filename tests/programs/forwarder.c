int step(int x) {
  return x & 1 ? 3 * x + 1 : x / 2;
}

int forwarder(int x) {
  return step(x);
}

int main(void) {
  volatile int start = 27;
  int steps = 0;
  for (int x = start; x != 1; x = forwarder(x))
    steps++;
  return steps != 111;
}
