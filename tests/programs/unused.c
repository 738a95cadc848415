static int private_and_unused(int x) {
  return x + 1;
}

int dropped(int x) {
  if (x > 4)
    return 0;
  return x * 3;
}

int kept(int x) {
  return x & 1;
}

int main(void) {
  volatile int even = 2;
  return kept(even);
}
