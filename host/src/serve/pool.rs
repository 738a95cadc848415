//! The engine of a server, which keeps instances' memories ready, as `wasmtime serve` does.

use crate::launch::make_room_for_probes;
use crate::{HostError, Launch, engine_config};
use wasm_tally_module::{Binary, CoreModule};
use wasm_tally_profile::Kinds;
use wasmtime::component::Component;
use wasmtime::{Enabled, Engine, PoolingAllocationConfig};

/// As many requests as `wasmtime serve` admits at once.
const REQUESTS: u32 = 1000;
/// Each takes 4 GiB of addresses, so this is half of what x86-64 has.
const MAX_MEMORIES: u32 = 16_000;
const STACKS_FOR_A_REQUEST: u32 = 4;
/// Zeroing the pages that a request wrote is faster than faulting them in again.
const KEEP_RESIDENT: usize = 16 << 20;

/// Returns an engine for the component `binary`, which counts these `kinds`.
pub(super) fn engine(
    launch: &Launch,
    binary: &Binary<'_>,
    kinds: Kinds,
) -> Result<Engine, HostError> {
    // One more is for a heap of objects, or for a module that is instantiated twice.
    let memories = 1 + binary.modules.iter().map(defined_memories).sum::<u32>();
    let tables = 1 + binary.modules.iter().map(|module| module.tables.len() as u32).sum::<u32>();
    let mut pool = PoolingAllocationConfig::new();
    pool.total_memories(memories.saturating_mul(REQUESTS).min(MAX_MEMORIES))
        .total_tables(tables.saturating_mul(REQUESTS).min(2 * MAX_MEMORIES))
        .total_stacks(STACKS_FOR_A_REQUEST * REQUESTS)
        .total_gc_heaps(REQUESTS)
        .total_component_instances(REQUESTS)
        .total_core_instances(u32::MAX);
    // These only refuse large components, and reserve nothing but addresses.
    pool.max_memories_per_module(17).max_tables_per_module(17).table_elements(1 << 20);
    pool.max_core_instance_size(1 << 28).max_component_instance_size(1 << 28);
    // Without the scan, all of it would be zeroed each time.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Yes)
            .linear_memory_keep_resident(KEEP_RESIDENT)
            .table_keep_resident(KEEP_RESIDENT);
    }
    let mut config = engine_config(launch);
    make_room_for_probes(&mut config, launch, kinds);
    config.epoch_interruption(launch.timeout.is_some());
    // A pool needs terabytes of addresses, which not every system gives.
    Engine::new(config.clone().allocation_strategy(pool))
        .or_else(|_| Engine::new(&config))
        .map_err(HostError::setup)
}

fn defined_memories(module: &CoreModule<'_>) -> u32 {
    module.memory_count - module.imported_memory_count()
}

/// Returns how many instances of `component` its engine has room for at once.
pub(super) fn room(component: &Component) -> usize {
    let pool = component.engine().get_pooling_config();
    let room = pool.zip(component.resources_required()).map_or(REQUESTS, |(pool, needs)| {
        let by_memories = pool.get_total_memories() / (needs.num_memories + 1);
        by_memories.min(pool.get_total_tables() / needs.num_tables.max(1))
    });
    room.clamp(1, REQUESTS) as usize
}
