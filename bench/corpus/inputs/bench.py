"""Ordinary Python: classes, generators, dictionaries, strings and the standard library."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass
class Order:
    number: int
    article: str
    cents: int

    def tax(self) -> int:
        return self.cents * 19 // 100


def orders(count: int) -> Iterator[Order]:
    for number in range(count):
        yield Order(number, f"article-{number * 7919 % 500}", number * 31 % 9000)


def summarise(count: int) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for order in orders(count):
        totals[order.article] += order.cents + order.tax()
    return dict(sorted(totals.items(), key=lambda item: item[1]))


def primes(limit: int) -> int:
    is_prime = [True] * limit
    for number in range(2, limit):
        if is_prime[number]:
            for multiple in range(number * number, limit, number):
                is_prime[multiple] = False
    return sum(is_prime[2:])


total = 0
for _ in range(12):
    text = json.dumps(summarise(20_000), indent=1)
    total += len(re.findall(r"\d+", text)) + len(json.loads(text)) + primes(100_000)
print(total)
