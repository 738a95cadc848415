//! What the user asks of a run.

use crate::invocations::Invocations;
use crate::wasi::Grants;
use std::num::NonZeroUsize;
use std::time::Duration;
use wasm_tally_profile::Plan;
use wasm_tally_runtime::{Kinds, PhaseMark, Sampling, configure};
use wasmtime::{Cache, CacheConfig, Config, OptLevel, WasmFeatures};

/// What a fiber's stack has for the host's frames, as by default.
const FIBER_HOST_STACK: usize = 3 << 19;

/// wasmtime's default.
const WASM_STACK: usize = 512 << 10;
/// The smallest frame has 16 bytes. Probes make it save registers and spill, up to this many times that.
const FRAME_GROWTH: usize = 16;
/// A thread's stack must fit in the machine's memory.
const MAX_ADDED_STACK: usize = 1 << 30;

/// As many as the sampler keeps that goes by signals.
const SAMPLED_FRAMES: usize = 1024;

/// What to run, and what it may use.
#[derive(Default)]
pub struct Launch {
    /// The guest's arguments, variables and folders.
    pub grants: Grants,
    /// The exports to call instead of the command's entry point.
    pub invoke: Invocations,
    /// Where counting starts and stops, as the guest was instrumented to tell.
    pub phase: Vec<PhaseMark>,
    /// Modules that provide imports, by the name that they are imported under.
    pub preloads: Vec<(String, Plan)>,
    /// What stands in for an import that nothing provides.
    pub unknown_imports: UnknownImports,
    /// How the code is compiled.
    pub codegen: Codegen,
    /// Whether compiled code is kept for the next run.
    pub caches: bool,
    /// When to stop the guest.
    pub timeout: Option<Duration>,
    /// The most bytes of stack that the guest may use, if not wasmtime's default.
    pub max_stack: Option<usize>,
    /// What to sample.
    pub sampling: Sampling,
}

/// What stands in for an import that nothing provides. With neither, it is an error.
#[derive(Clone, Copy, Default)]
pub struct UnknownImports {
    /// A function traps.
    pub trap: bool,
    /// A function returns zeros, and anything else is zero or empty.
    pub are_zero: bool,
}

/// The settings of wasmtime's compiler that may differ from their defaults.
#[derive(Clone, Copy, Default)]
pub struct Codegen {
    /// How much to optimise.
    pub opt_level: Option<OptLevel>,
    /// Whether to compile on one thread.
    pub is_serial: bool,
    /// Whether every NaN has the same bits.
    pub canonical_nans: bool,
    /// Whether relaxed SIMD gives the same results on every machine.
    pub deterministic_simd: bool,
}

/// Returns the engine that `run` uses: every feature that wasmtime has, no fuel, and epochs only to sample by.
pub fn engine_config(launch: &Launch) -> Config {
    let mut config = Config::new();
    let features = WasmFeatures::WASM3
        | WasmFeatures::WIDE_ARITHMETIC
        | WasmFeatures::CUSTOM_PAGE_SIZES
        | WasmFeatures::CM_ASYNC
        | WasmFeatures::CM_ASYNC_STACKFUL
        | WasmFeatures::CM_MORE_ASYNC_BUILTINS
        | WasmFeatures::CM_ERROR_CONTEXT;
    configure(&mut config).wasm_features(features, true).shared_memory(true);
    // Without a folder to write to, compiling is merely slower.
    config.cache(launch.caches.then(|| Cache::new(CacheConfig::new()).ok()).flatten());
    let Codegen { opt_level, is_serial, canonical_nans, deterministic_simd } = launch.codegen;
    opt_level.map(|level| config.cranelift_opt_level(level));
    config.parallel_compilation(!is_serial).cranelift_nan_canonicalization(canonical_nans);
    config.relaxed_simd_deterministic(deterministic_simd);
    if launch.sampling.uses_epochs {
        config
            .epoch_interruption(true)
            .wasm_backtrace_max_frames(NonZeroUsize::new(SAMPLED_FRAMES));
    }
    if let Some(size) = launch.max_stack {
        set_stack(&mut config, size);
    }
    config
}

/// Lets a guest that counts these `kinds` recurse at least as deep as it could untouched.
pub(crate) fn make_room_for_probes(config: &mut Config, launch: &Launch, kinds: Kinds) {
    if !kinds.is_empty() {
        let size = launch.max_stack.unwrap_or(WASM_STACK);
        let added = size.saturating_mul(FRAME_GROWTH - 1).min(MAX_ADDED_STACK);
        set_stack(config, size.saturating_add(added));
    }
}

fn set_stack(config: &mut Config, size: usize) {
    config.max_wasm_stack(size).async_stack_size(size.saturating_add(FIBER_HOST_STACK));
}
