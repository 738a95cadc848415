// Coverage of this file is compared with gcov's. It has one simple statement on a line.
#include <stdio.h>
#include <stdlib.h>

enum kind { VOWEL, CONSONANT, SPACE, DIGIT };

static enum kind classify(char letter) {
  switch (letter) {
  case 'a':
  case 'e':
  case 'i':
  case 'o':
  case 'u':
    return VOWEL;
  case ' ':
    return SPACE;
  default:
    break;
  }
  if (letter >= '0' && letter <= '9') {
    return DIGIT;
  }
  return CONSONANT;
}

static int steps_to_one(unsigned number) {
  int steps = 0;
  while (number != 1) {
    if (number % 2 == 0) {
      number = number / 2;
    } else {
      number = 3 * number + 1;
    }
    steps = steps + 1;
  }
  return steps;
}

static int factorial(int number) {
  if (number < 2) {
    return 1;
  }
  return number * factorial(number - 1);
}

static void complain(const char *why) {
  fprintf(stderr, "%s\n", why);
  exit(2);
}

static void finish(int total) {
  printf("%d\n", total);
  exit(0);
}

int main(int count, char **arguments) {
  int totals[4] = {0};
  if (count > 1) {
    complain(arguments[1]);
  }
  const char *text = "a profile of the quick brown fox";
  for (int at = 0; text[at] != 0; at++) {
    enum kind kind = classify(text[at]);
    if (kind == SPACE) {
      continue;
    }
    totals[kind] += steps_to_one((unsigned)text[at]);
  }
  do {
    totals[SPACE] += factorial(5);
  } while (totals[SPACE] < 500);
  if (totals[VOWEL] > 0) {
    finish(totals[VOWEL] + totals[CONSONANT] + totals[SPACE]);
  }
  puts("no vowels");
  return 1;
}
