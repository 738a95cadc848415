"""Runs a WASI command, and knows nothing of counters."""

import sys

import wasmtime as wt

store, wasi = wt.Store(), wt.WasiConfig()
wasi.argv = sys.argv[1:]
wasi.inherit_stdout()
wasi.inherit_stderr()
store.set_wasi(wasi)
linker = wt.Linker(store.engine)
linker.define_wasi()
try:
    linker.instantiate(store, wt.Module.from_file(store.engine, sys.argv[1])).exports(store)["_start"](store)
except wt.ExitTrap as exit:
    sys.exit(exit.code)
