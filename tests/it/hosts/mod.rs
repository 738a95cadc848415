//! Modules that report their own counts: `instrument --host`, and `collect` of logs.

mod logs;
#[cfg(unix)]
mod real;
mod wasi;

use crate::support::{Folder, engine};
use serde_json::Value;
use wasmtime::{Instance, Linker, Module, Store};
use wasmtime_wasi::WasiCtxBuilder;
use wasmtime_wasi::p1::{self, WasiP1Ctx};
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;

/// An instance in a WASI host that knows nothing of counters.
struct WasiGuest {
    store: Store<WasiP1Ctx>,
    instance: Instance,
    stderr: MemoryOutputPipe,
}

impl WasiGuest {
    fn new(wasm: &[u8]) -> wasmtime::Result<Self> {
        let (engine, stderr) = (engine(), MemoryOutputPipe::new(1 << 26));
        let mut store = Store::new(engine, WasiCtxBuilder::new().stderr(stderr.clone()).build_p1());
        let mut linker = Linker::new(engine);
        p1::add_to_linker_sync(&mut linker, |wasi| wasi)?;
        let instance = linker.instantiate(&mut store, &Module::new(engine, wasm).unwrap())?;
        Ok(Self { store, instance, stderr })
    }

    fn call(&mut self, export: &str) -> wasmtime::Result<()> {
        self.instance.get_typed_func::<(), ()>(&mut self.store, export)?.call(&mut self.store, ())
    }

    fn log(&self) -> String {
        String::from_utf8_lossy(&self.stderr.contents()).into_owned()
    }
}

impl Folder {
    /// Makes `counted.wasm`.
    #[track_caller]
    fn instrument_for(&self, host: &str, module: &str, flags: &[&str]) -> Vec<u8> {
        self.ok(&[&["instrument", module, "-o", "counted.wasm", "--host", host], flags].concat());
        self.read("counted.wasm")
    }

    /// Makes `collected.tally` from a log of `counted.wasm`, and returns its report.
    #[track_caller]
    fn collect_log(&self, log: impl AsRef<[u8]>) -> Value {
        self.write("host.log", log);
        self.ok(&["collect", "counted.wasm", "host.log", "-o", "collected.tally"]);
        self.json("collected.tally")
    }

    /// Fails unless the log gives the counts in `own.tally`, which was made with these `flags` too.
    #[track_caller]
    fn assert_own_counts(&self, log: &str, flags: &[&str], context: &str) {
        let (theirs, ours) = (self.collect_log(log), self.json("own.tally"));
        for key in ["exact", "totals", "functions"] {
            assert_eq!(theirs[key], ours[key], "{key} of {context} {flags:?}");
        }
        let metrics: &[_] = match flags {
            _ if flags.contains(&"--allocations") => &["instructions", "allocated", "peak"],
            _ if flags.contains(&"--paths") => &["instructions"],
            _ => &[],
        };
        for metric in metrics {
            let [theirs, ours] =
                ["collected.tally", "own.tally"].map(|it| self.stacks(it, metric, &[]));
            assert_eq!(theirs, ours, "{metric} of {context}");
        }
    }
}

#[track_caller]
fn assert_caveat(report: &Value, words: &str) {
    assert!(report["exact"] == false && report["caveats"].to_string().contains(words), "{report}");
}
