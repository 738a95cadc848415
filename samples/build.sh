#!/bin/sh
# Builds interpreter.wasm, with names and DWARF. It needs clang and lld, but no libc.
set -eu
cd "$(dirname "$0")"
"${CLANG:-clang-19}" --target=wasm32 -O2 -g -ffreestanding -nostdlib -Wall -Werror \
  -fdebug-compilation-dir=samples -c interpreter.c -o interpreter.o
# Linked by hand, since clang would run wasm-opt if it found one.
"${WASM_LD:-wasm-ld-19}" interpreter.o -o interpreter.wasm
rm interpreter.o
chmod -x interpreter.wasm
