#!/usr/bin/env python3
"""Compares time by function with counters, with call paths and through epochs with that of the untouched code.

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
UNTOUCHED = ["--counters=none"]
VARIANTS = {"control": UNTOUCHED, "default": [], "paths": ["--paths"], "epochs": [*UNTOUCHED, "--sample-by-epochs"]}


def samples(wasm_tally: str, program: Program, flags: list[str]) -> Counter[str]:
    """Runs the program, and returns each function's own samples."""
    with tempfile.TemporaryDirectory() as scratch:
        profile = str(Path(scratch, "run.tally"))
        program.check([wasm_tally, "run", "-o", profile, *flags])
        report = json.loads(subprocess.check_output([wasm_tally, "report", profile, "--format=json", "--no-inlined"]))
    found: Counter[str] = Counter()
    for function in report["functions"]:
        found[function["name"]] += function.get("samples") or 0
    return found


def differences(first: Counter[str], second: Counter[str]) -> str:
    """Gives the share of all time that went to another function, and the most that one's share differs."""
    totals = first.total(), second.total()
    points = [100 * abs(first[name] / totals[0] - second[name] / totals[1]) for name in first | second]
    return f"{sum(points) / 2:.0f}% ({max(points):.1f})"


def main(wasm_tally: str, names: list[str]) -> None:
    print(f"| program | {' | '.join(VARIANTS)} |")
    print("| --- " * (len(VARIANTS) + 1) + "|")
    runs = [UNTOUCHED, *VARIANTS.values()]
    for name in names:
        sums: list[Counter[str]] = [Counter() for _ in runs]
        for _ in range(ROUNDS):
            for total, flags in zip(sums, runs, strict=True):
                total.update(samples(wasm_tally, programs()[name], flags))
        print(f"| {name} | {' | '.join(differences(sums[0], other) for other in sums[1:])} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
