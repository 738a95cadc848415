//! Adds profiling to a host of one's own, and profiles one request after a warm-up.
//!
//! Run it with `cargo run -p wasm-tally-runtime --example embed`.

use wasm_tally_runtime::{Options, Profiler, configure};
use wasmtime::{Config, Engine, Linker, Result, Store};

const PLUGIN: &str = r#"(module
  (import "host" "log" (func $log (param i32)))
  (func $handle (export "handle") (param $items i32)
    (loop $next
      (if (i32.eqz (i32.rem_u (local.get $items) (i32.const 100)))
        (then (call $log (local.get $items))))
      (br_if $next (local.tee $items (i32.sub (local.get $items) (i32.const 1)))))))"#;

fn main() -> Result<()> {
    let engine = Engine::new(configure(&mut Config::new()))?;
    let mut linker = Linker::new(&engine);
    linker.func_wrap("host", "log", |items: i32| println!("{items} items to go"))?;

    let profiler = Profiler::new(&engine, PLUGIN.as_bytes(), &Options::new())?;
    let mut store = Store::new(&engine, ());
    let instance = profiler.instantiate(&mut store, &linker)?;
    let handle = instance.get_typed_func::<i32, ()>(&mut store, "handle")?;

    for items in [50, 200] {
        profiler.reset(&mut store)?;
        profiler.call(&mut store, |store| handle.call(store, items))?;
    }

    for method in profiler.snapshot(&mut store)?.methods() {
        for branch in method.edges().iter().flat_map(|edges| edges.branches()) {
            let (name, runs) = (method.name(), branch.count());
            println!("{name} @ {}: taken in {} of {runs} runs", branch.offset, branch.taken);
        }
    }
    Ok(())
}
