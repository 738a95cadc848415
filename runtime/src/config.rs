//! What profiling needs from wasmtime's configuration.

use crate::Error;
use std::num::NonZeroUsize;
use wasm_tally_profile::Trap;
use wasmtime::{Config, Engine, Inlining, PoolingAllocationConfig, WasmFeatures};

const BACKTRACE_FRAMES: Option<NonZeroUsize> = NonZeroUsize::new(64);

/// Sets what profiling needs, and returns `config`.
///
/// That is multi-memory and reference types, for the counters; backtraces with exact offsets, to
/// correct for traps; and branch hints, which make probes cheaper. With the pooling allocator, use [`configure_pooled`].
pub fn configure(config: &mut Config) -> &mut Config {
    config
        .wasm_features(WasmFeatures::MULTI_MEMORY | WasmFeatures::REFERENCE_TYPES, true)
        .wasm_branch_hinting(true)
        .generate_address_map(true)
        .compiler_inlining(Inlining::No)
        .wasm_backtrace_max_frames(BACKTRACE_FRAMES)
}

/// Does what [`configure`] does, and selects the pooling allocator with room added to `pool`:
/// a memory, two tables and an instance for each core instance, and two more instances for each component's.
///
/// Counters in a pool can only be read through their store, so call [`Profiler::flush`](crate::Profiler::flush) before you
/// drop a store. The counters must fit in the pool's `max_memory_size`.
pub fn configure_pooled(config: &mut Config, mut pool: PoolingAllocationConfig) -> &mut Config {
    let per_component = pool.get_max_core_instances_per_component();
    let instances = pool.get_total_core_instances();
    pool.max_memories_per_module(pool.get_max_memories_per_module().saturating_add(1));
    pool.max_tables_per_module(pool.get_max_tables_per_module().saturating_add(2));
    pool.total_memories(pool.get_total_memories().saturating_add(instances));
    pool.total_tables(pool.get_total_tables().saturating_add(instances.saturating_mul(2)));
    pool.max_memories_per_component(
        pool.get_max_memories_per_component().saturating_add(per_component),
    );
    pool.max_tables_per_component(
        pool.get_max_tables_per_component().saturating_add(per_component.saturating_mul(2)),
    );
    pool.total_core_instances(
        instances
            .saturating_mul(2)
            .saturating_add(pool.get_total_component_instances().saturating_mul(2)),
    );
    configure(config).allocation_strategy(pool)
}

/// Refuses an engine under which a trap would silently give wrong counts.
pub(crate) fn check(engine: &Engine) -> Result<(), Error> {
    let places_traps = engine.get_generate_address_map()
        && engine.get_wasm_backtrace_max_frames() >= Trap::FRAMES
        && engine.get_compiler_inlining() == Inlining::No;
    let takes_counters = engine
        .get_wasm_features()
        .contains(WasmFeatures::MULTI_MEMORY | WasmFeatures::REFERENCE_TYPES);
    if places_traps && takes_counters {
        return Ok(());
    }
    Err(Error::Config(
        "lacks multi-memory or exact backtraces; pass its Config to `wasm_tally_runtime::configure` last",
    ))
}
