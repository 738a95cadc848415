#!/usr/bin/env python3
"""Compares time by function from `run --sample-by-epochs` with that from the usual sampler.

precision.py WASM_TALLY NAME...     prints a Markdown table, from interleaved runs of those programs
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from corpus import Program, programs

ROUNDS = 3
# The usual sampler, the same again as a control, and epochs.
FLAGS: list[list[str]] = [[], [], ["--sample-by-epochs"]]


def samples(wasm_tally: str, program: Program, flags: list[str]) -> Counter[str]:
    """Runs the program, and returns each function's own samples."""
    with tempfile.TemporaryDirectory() as scratch:
        profile = str(Path(scratch, "run.tally"))
        program.check([wasm_tally, "run", "--counters=none", "-o", profile, *flags])
        report = json.loads(subprocess.check_output([wasm_tally, "report", profile, "--format=json", "--no-inlined"]))
    found: Counter[str] = Counter()
    for function in report["functions"]:
        found[function["name"]] += function.get("samples") or 0
    return found


def differences(first: Counter[str], second: Counter[str]) -> str:
    """Gives the most that one function's share differs, and the share of all time that went to another."""
    totals = first.total(), second.total()
    points = [100 * abs(first[name] / totals[0] - second[name] / totals[1]) for name in first | second]
    return f"{max(points):.1f} | {sum(points) / 2:.0f}%"


def main(wasm_tally: str, names: list[str]) -> None:
    print("| program | control: largest difference | time moved | epochs: largest difference | time moved |")
    print("| --- | --- | --- | --- | --- |")
    for name in names:
        sums: list[Counter[str]] = [Counter() for _ in FLAGS]
        for _ in range(ROUNDS):
            for total, flags in zip(sums, FLAGS, strict=True):
                total.update(samples(wasm_tally, programs()[name], flags))
        usual, again, epochs = sums
        print(f"| {name} | {differences(usual, again)} | {differences(usual, epochs)} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
