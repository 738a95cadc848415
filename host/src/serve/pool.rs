//! The engine of a server, which keeps instances' memories ready, as `wasmtime serve` does.

use crate::{HostError, Launch, engine_config};
use wasm_tally_runtime::configure_pooled;
use wasmtime::{Enabled, Engine, PoolingAllocationConfig};

/// Core instances, and as many memories, tables and stacks.
const SLOTS: u32 = 4000;
/// Zeroing the pages that a request wrote is faster than faulting them in again.
const KEEP_RESIDENT: usize = 16 << 20;

/// Returns the engine, and how many requests it has room for at once, given a component's core `modules`.
pub(super) fn engine(
    launch: &Launch,
    modules: usize,
    is_profiled: bool,
) -> Result<(Engine, usize), HostError> {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_core_instances(SLOTS).total_memories(SLOTS).total_tables(SLOTS).total_stacks(SLOTS);
    // These only refuse large components, and reserve nothing but addresses.
    pool.max_memories_per_module(16).max_tables_per_module(16).table_elements(1 << 20);
    pool.max_core_instance_size(1 << 28).max_component_instance_size(1 << 28);
    // Without the scan, all of it would be zeroed each time.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Yes)
            .linear_memory_keep_resident(KEEP_RESIDENT)
            .table_keep_resident(KEEP_RESIDENT);
    }
    let mut config = engine_config(launch);
    config.epoch_interruption(launch.timeout.is_some());
    let mut pooled = config.clone();
    if is_profiled {
        configure_pooled(&mut pooled, pool)
    } else {
        pooled.allocation_strategy(pool)
    };

    // A module may be instantiated twice, and wasmtime adds some of its own.
    let room = (SLOTS as usize / (2 * modules + 8)).max(1);
    // A pool needs terabytes of addresses, which not every system gives.
    let engine =
        Engine::new(&pooled).or_else(|_| Engine::new(&config)).map_err(HostError::setup)?;
    Ok((engine, room))
}
