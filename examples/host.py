#!/usr/bin/env python3
"""Runs an instrumented WASI command with the `wasmtime` package, and writes its dump.

wasm-tally instrument app.wasm -o counted.wasm
python3 host.py counted.wasm app.dump.json
wasm-tally collect counted.wasm app.dump.json -o app.tally
"""

import json
import sys
import time
from pathlib import Path

import wasmtime as wt

CAUSES = {
    wt.TrapCode.MEMORY_OUT_OF_BOUNDS: "memory",
    wt.TrapCode.TABLE_OUT_OF_BOUNDS: "table",
    wt.TrapCode.STACK_OVERFLOW: "stack_overflow",
}


def run(store: wt.Store, start: wt.Func) -> tuple[dict[str, object], list[object]]:
    """Returns how the command ended, and the traps that the counts must be corrected for."""
    try:
        start(store)
    except wt.ExitTrap as exit:
        return {"kind": "exit", "code": exit.code}, []
    except wt.Trap as trap:
        code = trap.trap_code or wt.TrapCode.UNREACHABLE
        frames = [{"function": frame.func_index, "offset": frame.module_offset} for frame in trap.frames[:8]]
        listed = {"cause": CAUSES.get(code, "other"), "frames": frames}
        return {"kind": "trap", "message": code.name}, [] if code == wt.TrapCode.UNREACHABLE else [listed]
    return {"kind": "exit", "code": 0}, []


def main(module: str, dump: str, *args: str) -> None:
    store, wasi = wt.Store(), wt.WasiConfig()
    wasi.argv = [module, *args]
    wasi.inherit_stdin()
    wasi.inherit_stdout()
    wasi.inherit_stderr()
    store.set_wasi(wasi)
    linker = wt.Linker(store.engine)
    linker.define_wasi()
    exports = linker.instantiate(store, wt.Module.from_file(store.engine, module)).exports(store)
    start, identify, length, read = (
        exports[name] for name in ("_start", "wasm-tally:identify", "wasm-tally:length", "wasm-tally:read")
    )
    assert isinstance(start, wt.Func) and isinstance(read, wt.Func)
    assert isinstance(identify, wt.Func) and isinstance(length, wt.Func)

    started = time.time()
    ending, traps = run(store, start)
    times = {"started": int(started * 1e6), "duration": int((time.time() - started) * 1e6)}
    cells = [[index, value % 2**64] for index in range(length(store)) if (value := read(store, index))]
    instance = {"id": f"{identify(store) % 2**64:016x}", "cells": cells, "traps": traps}
    contents = {"format": "wasm-tally dump", "version": 1, "instances": [instance], "run": {**times, "ending": ending}}
    Path(dump).write_text(json.dumps(contents))


if __name__ == "__main__":
    main(*sys.argv[1:])
