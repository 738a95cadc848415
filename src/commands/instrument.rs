use crate::args::{CounterArgs, HostArgs, SymbolArgs};
use crate::console::hint;
use crate::files::{self, About, Output};
use anyhow::Result;
use clap::{Args, ValueEnum};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use wasm_tally_instrument::{Exports, Options, Placement, Storage};
use wasm_tally_module::{Binary, DebugFiles};

/// Put counters into a module or component, to run it in any engine
#[derive(Args)]
#[command(after_help = "\
Examples:
  wasm-tally instrument app.wasm -o app.counted.wasm
  wasm-tally instrument filter.wasm -o filter.counted.wasm --host proxy-wasm
  wasm-tally instrument app.wasm -o app.counted.wasm --counters entry,backedge --storage globals")]
pub struct Instrument {
    /// The module or component, as .wasm or .wat
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// Where to write the instrumented binary
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    #[command(flatten)]
    symbols: SymbolArgs,

    #[command(flatten)]
    counters: CounterArgs,

    /// Where the counters live [default: memory, or what suits --host]
    #[arg(long, value_enum, ignore_case = true)]
    storage: Option<StorageArg>,
    /// What is exported for a host to read the counters by
    #[arg(long, value_enum, ignore_case = true, default_value = "functions")]
    exports: ExportsArg,

    #[command(flatten)]
    host: HostArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum ExportsArg {
    /// Only functions, which disturb no host
    Functions,
    /// Globals, a memory and a table: quicker to read, but not for Envoy, wasmtime's Linker::module or Emscripten's dynamic loader
    Objects,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum StorageArg {
    /// In a second memory
    Memory,
    /// In globals, for engines without multi-memory: most Safaris, Bun 1.3, wazero, Node 20
    Globals,
}

impl From<StorageArg> for Storage {
    fn from(storage: StorageArg) -> Self {
        match storage {
            StorageArg::Memory => Self::Memory,
            StorageArg::Globals => Self::Globals,
        }
    }
}

impl Instrument {
    pub fn execute(self) -> Result<ExitCode> {
        let inputs =
            [&self.input].into_iter().chain(&self.symbols.symbols).chain(&self.counters.guide);
        let output =
            Output::check(&self.output, &inputs.map(PathBuf::as_path).collect::<Vec<_>>())?;
        output.write(&self.instrument()?)?;
        Ok(ExitCode::SUCCESS)
    }

    fn instrument(&self) -> Result<Vec<u8>> {
        let exports = match self.exports {
            ExportsArg::Objects => Exports::Objects,
            ExportsArg::Functions => Exports::Functions,
        };
        let options = self.host.apply(self.counters.options()?)?;
        let files: Arc<DebugFiles> = self.symbols.read(&self.input)?.into();
        let original = Binary::parse(files.wasm()).about(&self.input)?;
        let options = self
            .suit_host(options, &original)
            .exports(exports)
            .for_javascript()
            .source_path(files::recorded_path(&self.input));
        let (instrumented, warnings) = self.counters.instrument(&self.input, &files, options)?;
        crate::console::warn_about(&self.input, &warnings);

        if !self.host.has_multi_memory() {
            hint_at_hosts(&original, &Binary::parse(&instrumented)?);
        }
        self.host.advise(&original, &self.output);
        Ok(instrumented)
    }

    /// Lets the host choose the storage and the placement, unless a flag does.
    fn suit_host(&self, mut options: Options, original: &Binary<'_>) -> Options {
        let host = self.host.host();
        if host.is_some_and(|host| host.outlives_traps(&options)) && !self.counters.is_placed() {
            options = options.placement(Placement::Direct);
        }
        let of_host = host.map(|host| host.storage(original, &options));
        options.storage(self.storage.map(Storage::from).or(of_host).unwrap_or_default())
    }
}

/// Names the hosts that would load the `original` but refuse what is `instrumented`, and the cure.
fn hint_at_hosts(original: &Binary<'_>, instrumented: &Binary<'_>) {
    let needs_multi_memory =
        |binary: &Binary<'_>| binary.modules.iter().any(|module| module.memory_count > 1);
    if needs_multi_memory(instrumented) && !needs_multi_memory(original) {
        hint(
            "the counters are in a second memory; for an engine without multi-memory (most Safaris, Bun 1.3, wazero, Node 20), add --storage globals",
        );
    }
}
