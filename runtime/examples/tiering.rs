//! Tiers up on a threshold: runs unoptimised code with counters until a method is hot, then
//! recompiles the original with optimisation and without them.
//!
//! Run it with `cargo run -p wasm-tally-runtime --example tiering`.

use std::num::NonZeroU64;
use std::sync::mpsc;
use wasm_tally_runtime::{Options, Profiler, configure};
use wasmtime::{Config, Engine, Instance, Linker, Module, OptLevel, Result, Store};

const FIB: &[u8] = include_bytes!("../../samples/fib.wat");
const ENTRIES: NonZeroU64 = NonZeroU64::new(10_000).unwrap();
const BACKEDGES: NonZeroU64 = NonZeroU64::new(100_000).unwrap();

fn main() -> Result<()> {
    let baseline = Engine::new(configure(Config::new().cranelift_opt_level(OptLevel::None)))?;
    let profiler = Profiler::new(&baseline, FIB, &Options::new().thresholds(ENTRIES, BACKEDGES))?;
    let (sender, hot_methods) = mpsc::channel();
    profiler.on_hot(move |hot| _ = sender.send((hot.name(), hot.count())))?;

    let mut store = Store::new(&baseline, ());
    let instance = profiler.instantiate(&mut store, &Linker::new(&baseline))?;
    let fib = instance.get_typed_func::<i32, i32>(&mut store, "fib")?;
    let mut n = 14;
    let (name, entries) = loop {
        let result = fib.call(&mut store, n);
        println!("baseline: fib({n}) = {}", profiler.observe(&mut store, result)?);
        n += 1;
        if let Ok(hot) = hot_methods.try_recv() {
            break hot;
        }
    };
    println!("{name} became hot at {entries} entries; recompiling");

    let optimising = Engine::new(Config::new().cranelift_opt_level(OptLevel::Speed))?;
    let module = Module::new(&optimising, wasm_tally_module::to_binary(FIB)?)?;
    let mut store = Store::new(&optimising, ());
    let fib =
        Instance::new(&mut store, &module, &[])?.get_typed_func::<i32, i32>(&mut store, "fib")?;
    println!("optimised: fib({n}) = {}", fib.call(&mut store, n)?);
    Ok(())
}
