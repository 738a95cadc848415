"""Calls of every kind, and what CPython itself says of them."""

import sys
from collections import Counter

SUSPENDS = 0x20 | 0x80 | 0x200


def leaf(n):
    return n + 1


def 合計(n):
    return leaf(n)


def größe(n):
    return 合計(n)


def fib(n):
    return leaf(n) if n < 2 else fib(n - 1) + fib(n - 2)


def is_even(n):
    return n == 0 or is_odd(n - 1)


def is_odd(n):
    return n != 0 and is_even(n - 1)


def numbers(n):
    for i in range(n):
        try:
            yield leaf(i)
        except KeyError:
            größe(i)


def relay(n):
    yield from numbers(n)


def fail(depth):
    if depth == 0:
        raise ValueError
    fail(depth - 1)


class Pause:
    def __await__(self):
        yield


async def step(n):
    await Pause()
    return leaf(n)


async def task(n):
    return await step(n) + await step(n)


class Point:
    def __init__(self, x):
        self.x = leaf(x)

    @property
    def twice(self):
        return 2 * leaf(self.x)

    def __getitem__(self, index):
        return leaf(index)


def one_round(n):
    fib(5)
    is_even(9)
    for value in relay(3):
        leaf(value)
    sum(numbers(2))
    thrown = relay(3)
    next(thrown)
    thrown.throw(KeyError)
    thrown.close()
    try:
        fail(3)
    except ValueError:
        leaf(n)
    sorted([3, 1, 2], key=größe)
    Point(n).twice + Point(n)[1]
    coroutine = task(n)
    try:
        while True:
            coroutine.send(None)
    except StopIteration:
        pass


def workload():
    # Enough for the interpreter to specialise the calls.
    for n in range(100):
        one_round(n)
    # Each takes the place of the last, which is freed.
    for n in range(20):
        scope = {"leaf": leaf}
        exec(f"def made{n}(): return leaf(1)", scope)
        scope.pop(f"made{n}")()


def unwatched():
    workload()


def watched():
    """Returns the calls of each stack. A generator's is its name alone."""
    calls = Counter()

    def watch(frame, event, _):
        # The flag marks a frame that has begun.
        if event == "call" and frame.f_trace_lines:
            frame.f_trace_lines = False
            names = [frame.f_code.co_qualname]
            suspends = frame.f_code.co_flags & SUSPENDS
            while not suspends and names[-1] != "workload":
                frame = frame.f_back
                names.append(frame.f_code.co_qualname)
            calls[";".join(reversed(names))] += 1

    sys.setprofile(watch)
    workload()
    sys.setprofile(None)
    return calls


def distinct(count):
    """The costliest function, by its search of a list."""
    seen = []
    for item in range(count):
        if -item not in seen:
            seen.append(item)
    return seen


def hoard():
    return [bytes(100_000) for _ in range(300)]
