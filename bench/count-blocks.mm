// Whamm's script for the benchmark: one counter in each basic block.
wasm:block:start {
    unshared var runs: u64;
    runs = runs + 1;
}
