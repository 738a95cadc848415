"""Calls the exports of a plug-in that are named, and prints each output or failure."""

import sys
from pathlib import Path

import extism

plugin = extism.Plugin(Path(sys.argv[1]).read_bytes())
for export in sys.argv[2:]:
    try:
        print(plugin.call(export, b"").decode().strip())
    except extism.Error:
        print("failed")
