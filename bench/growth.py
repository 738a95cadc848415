#!/usr/bin/env python3
"""Measures time and memory on inputs of two sizes, ten times apart, under a cap on memory.

growth.py WASM_TALLY [ROUNDS]     prints the medians of interleaved runs, as a Markdown table
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

MEMORY_CAP = 1 << 30
SECONDS_CAP = 120


def chain(length: int) -> str:
    links = "".join(f"(func (call {callee}))" for callee in range(1, length))
    return f'{links} (func (drop (i32.const 1))) (export "_start" (func 0))'


def nested_loops(depth: int) -> str:
    return f'(func (export "_start") (local i32) {"(loop " * depth} {"(br_if 0 (local.get 0)))" * depth})'


def doubling_symbols(count: int) -> str:
    doublings = "".join(f"S_IS{digit}_S{digit}_E" for digit in "0123456789ABCDEFGHIJKLMNOPQR")
    functions = "".join(f"(func $_Z5f{number:04}1PIiiE{doublings})" for number in range(count))
    return f'{functions} (func (export "_start") {"".join(f"(call {number})" for number in range(count))})'


def irregular_recursion(rounds: int) -> str:
    step = """(param $depth i32)
      (global.set 0 (i32.add (i32.mul (global.get 0) (i32.const 1664525)) (i32.const 1013904223)))
      (if (local.tee $depth (i32.sub (local.get $depth) (i32.const 1))) (then
        (if (i32.lt_s (global.get 0) (i32.const 0))
          (then (call 0 (local.get $depth))) (else (call 1 (local.get $depth))))))"""
    return f"""(global (mut i32) (i32.const 1)) (func {step}) (func {step})
      (func (export "_start") (local i32) (loop (call 0 (i32.const 2000))
        (br_if 0 (i32.ne (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const {rounds})))))"""


def many_calls(count: int) -> str:
    return f"""(func $step (param i32) (loop (br_if 0 (local.tee 0 (i32.shr_u (local.get 0) (i32.const 1))))))
      (func (export "_start") (local i32) (loop (call $step (local.get 0))
        (br_if 0 (i32.ne (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const {count})))))"""


def many_blocks(count: int) -> str:
    """Each block makes a new peak, and leaves a hole."""
    return f"""(memory 500) (global (mut i32) (i32.const 8))
      (func $malloc (param i32) (result i32) (global.get 0) (global.set 0 (i32.add (global.get 0) (i32.const 16))))
      (func $free (param i32))
      (func (export "_start") (local i32) (loop (call $free (call $malloc (i32.const 9))) (drop (call $malloc (i32.const 9)))
        (br_if 0 (i32.ne (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const {count})))))"""


RUN = ["run", "--no-cache", "-Wmax-wasm-stack=8000000", "m.wat"]
# What is measured, the module's fields, the smaller size, and the command.
CASES: list[tuple[str, Callable[[int], str], int, list[str]]] = [
    ("run, rounds of irregular recursion", irregular_recursion, 40_000, RUN),
    ("run, spans", many_calls, 1_000_000, ["run", "--span=step", *RUN[1:]]),
    ("run with allocations, live blocks", many_blocks, 100_000, ["run", "--allocations", *RUN[1:]]),
    ("run, symbols that double when demangled", doubling_symbols, 100, RUN),
    ("run, nested loops", nested_loops, 300, RUN),
    ("run with no counters, nested loops", nested_loops, 300, ["run", "--counters=none", *RUN[1:]]),
    ("pprof, chained functions", chain, 2000, ["report", "m.tally", "--format", "pprof"]),
    ("folded, chained functions", chain, 2000, ["report", "m.tally", "--format=folded", "--metric=instructions"]),
    ("callgrind, chained functions", chain, 2000, ["report", "m.tally", "--format", "callgrind"]),
    ("annotate, chained functions", chain, 2000, ["annotate", "m.tally", "--threshold", "0"]),
]


def measure(command: list[str], folder: Path) -> tuple[float, float]:
    """Returns the seconds that `command` takes, and its peak memory in MB."""
    start = time.perf_counter()
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed, or passed a cap")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main(program: str, rounds: int) -> None:
    # The commands inherit these.
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS_CAP, SECONDS_CAP))
    print("| command and input | sizes | seconds | ratio | peak MB |\n| --- | --- | --- | --- | --- |")
    for title, fields, size, args in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            folders = [Path(scratch, str(each)) for each in (size, 10 * size)]
            for folder in folders:
                folder.mkdir()
                (folder / "m.wat").write_text(f"(module {fields(int(folder.name))})")
                measure([program, *RUN], folder)
            runs = [[measure([program, *args], folder) for folder in folders] for _ in range(rounds)]
        seconds, memory = ([statistics.median(run[side][part] for run in runs) for side in (0, 1)] for part in (0, 1))
        cells = [title, f"{size:,} and {10 * size:,}", f"{seconds[0]:.2f} and {seconds[1]:.2f}"]
        cells += [f"{seconds[1] / seconds[0]:.1f}", f"{memory[0]:.0f} and {memory[1]:.0f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(os.path.abspath(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 3)
