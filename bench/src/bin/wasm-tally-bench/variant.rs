//! The ways to rewrite and compile a program that are compared with leaving it alone.

use crate::other_tools;
use anyhow::Result;
use clap::ValueEnum;
use std::sync::Arc;
use wasm_encoder::{Encode, ExportKind, RawSection, SectionId};
use wasm_tally_bench::{Program, Subject, config, fuel_config};
use wasm_tally_instrument::{
    Exports, Kind, Kinds, OptimizeOptions, Options, Placement, Shortcut, Storage, instrument,
    optimize,
};
use wasm_tally_module::Binary;
use wasm_tally_runtime::{Profile, Profiler};
use wasmparser::BinaryReader;
use wasmtime::Engine;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Variant {
    /// Nothing changed, to show the noise
    Untouched,
    /// No counters, and the sampler at 1 kHz
    Sampled,
    /// Entry and backedge counters
    EntryBackedge,
    /// Edge counters
    Edge,
    /// Entries, backedges, edges and values
    All,
    /// Those four and bytes, as the command line counts by default
    Default,
    /// The same without unrolling
    Rolled,
    /// The same without any shortcut
    NoShortcuts,
    /// Those five, with the table exported as Emscripten and wasm-bindgen do
    OpenTable,
    /// The same, in a host that does not promise to leave the table alone
    ChangingTable,
    /// Those five, and a span for each call of the function that is called nearest above 1,000 times
    Spans,
    /// Those five and call paths
    Paths,
    /// Those five as `run` has them, with a script's frames for the sampler
    Scripts,
    /// The same without those frames
    NoScripts,
    /// Those five and call paths as `run` has them
    PathsScripts,
    /// The same without a script's frames
    PathsNoScripts,
    /// Those five, call paths, allocations and the stack
    Allocations,
    /// Those five and the stack
    Stack,
    /// Those five, placed by a profile of the training input
    Guided,
    /// All four kinds, with every edge counted
    Direct,
    /// All four kinds, in globals
    Globals,
    /// wasmtime's epoch checks
    Epochs,
    /// wasmtime's fuel
    Fuel,
    /// Whamm, counting blocks
    Whamm,
    /// Branch hints alone, from the training input
    Hints,
    /// Threading jumps alone
    Threaded,
    /// Promoting alone
    Promoted,
    /// Inlining alone
    Inlined,
    /// All that `optimize` does by default
    Optimized,
    /// wasm-opt -O3
    WasmOpt,
}

/// A program's module, and the profile of its training input once that is needed.
pub struct Original<'a> {
    program: &'a Program,
    pub wasm: Vec<u8>,
    profile: Option<Arc<Profile>>,
}

impl<'a> Original<'a> {
    pub fn read(program: &'a Program) -> Result<Self> {
        Ok(Self { program, wasm: wat::parse_file(&program.module)?, profile: None })
    }

    fn profile(&mut self) -> Result<Arc<Profile>> {
        let profile = match self.profile.take() {
            Some(profile) => profile,
            None => Subject::profile(&self.wasm, &self.program.training()?)?.into(),
        };
        Ok(self.profile.insert(profile).clone())
    }

    /// Returns the module as `variant` has it, unless another tool cannot make it.
    pub fn rewrite(&mut self, variant: Variant) -> Result<Option<Vec<u8>>> {
        let (counters, passes) = (Options::new(), OptimizeOptions::new());
        let none = passes.clone().hints_only().branch_hints(false).thread_jumps(false);
        let as_in_run = |kinds: Kinds| Options::new().kinds(kinds).exports(Exports::Objects);
        let counters = match variant {
            Variant::Untouched | Variant::Epochs | Variant::Fuel => {
                return Ok(Some(self.wasm.clone()));
            }
            Variant::Whamm => return other_tools::whamm(self.program),
            Variant::WasmOpt => return other_tools::wasm_opt(self.program),
            Variant::Hints => return self.optimize(&passes.hints_only()),
            Variant::Threaded => return self.optimize(&none.thread_jumps(true)),
            Variant::Promoted => return self.optimize(&none.promote(true)),
            Variant::Inlined => return self.optimize(&none.inline(true)),
            Variant::Optimized => return self.optimize(&passes),
            Variant::Sampled => counters.kinds(Kinds::NONE),
            Variant::EntryBackedge => counters.kinds(Kinds::from(Kind::Entry).with(Kind::Backedge)),
            Variant::Edge => counters.kinds(Kind::Edge),
            Variant::All => counters,
            Variant::Default => counters.kinds(Kinds::CHEAP),
            Variant::Rolled => counters.kinds(Kinds::CHEAP).without(Shortcut::Unrolling),
            Variant::NoShortcuts => {
                let all = [Shortcut::DerivedEntries, Shortcut::QuietCalls, Shortcut::Unrolling];
                all.into_iter().fold(counters.kinds(Kinds::CHEAP), Options::without)
            }
            Variant::OpenTable | Variant::ChangingTable => {
                let Some(wasm) = export_table(&self.wasm)? else { return Ok(None) };
                return Ok(Some(instrument(&wasm, &counters.kinds(Kinds::CHEAP))?.into_wasm()));
            }
            Variant::Spans => {
                let profile = Subject::profile(&self.wasm, self.program)?;
                let named = profile.methods().filter_map(|each| each.entries().zip(each.symbol()));
                let Some((_, name)) = named.filter(|each| each.0 >= 1000).min() else {
                    return Ok(None);
                };
                counters.kinds(Kinds::CHEAP).span(name)
            }
            Variant::Paths => counters.kinds(Kinds::CHEAP.with(Kind::Paths)),
            Variant::Scripts => as_in_run(Kinds::CHEAP),
            Variant::NoScripts => as_in_run(Kinds::CHEAP).without_scripts(),
            Variant::PathsScripts => as_in_run(Kinds::CHEAP.with(Kind::Paths)),
            Variant::PathsNoScripts => as_in_run(Kinds::CHEAP.with(Kind::Paths)).without_scripts(),
            Variant::Allocations => counters.kinds(Kinds::CHEAP.with(Kind::Allocations)),
            Variant::Stack => counters.kinds(Kinds::CHEAP.with(Kind::Stack)),
            Variant::Guided => counters.kinds(Kinds::CHEAP).guide(self.profile()?),
            Variant::Direct => counters.placement(Placement::Direct),
            Variant::Globals => counters.storage(Storage::Globals),
        };
        Ok(Some(instrument(&self.wasm, &counters)?.into_wasm()))
    }

    fn optimize(&mut self, passes: &OptimizeOptions) -> Result<Option<Vec<u8>>> {
        let profile = self.profile()?;
        Ok(Some(optimize(&self.wasm, &profile, passes)?.into_wasm()))
    }
}

impl Variant {
    pub fn name(self) -> String {
        self.to_possible_value().expect("none is skipped").get_name().to_owned()
    }

    /// Tells whether it has block or edge counters of ours.
    pub fn has_counters(self) -> bool {
        matches!(
            self,
            Self::EntryBackedge
                | Self::Edge
                | Self::All
                | Self::Default
                | Self::Rolled
                | Self::NoShortcuts
                | Self::ChangingTable
                | Self::OpenTable
                | Self::Spans
                | Self::Paths
                | Self::Scripts
                | Self::NoScripts
                | Self::PathsScripts
                | Self::PathsNoScripts
                | Self::Allocations
                | Self::Guided
                | Self::Direct
                | Self::Globals
        )
    }

    /// Compiles what [`Original::rewrite`] gave.
    pub fn compile(self, wasm: &[u8]) -> Result<Subject> {
        let counted = || Subject::counted(&config(true), wasm, &Options::new());
        match self {
            Self::Sampled => Ok(counted()?.sampled()),
            Self::ChangingTable => {
                Subject::of(Profiler::new(&Engine::new(&config(true))?, wasm, &Options::new())?)
            }
            Self::Epochs => Subject::untouched(config(true).epoch_interruption(true), wasm),
            Self::Fuel => Subject::untouched(&fuel_config(config(true)), wasm),
            _ if self.has_counters() => counted(),
            _ => Subject::untouched(&config(true), wasm),
        }
    }
}

/// Returns `wasm` with its first table exported, if it has one.
fn export_table(wasm: &[u8]) -> Result<Option<Vec<u8>>> {
    let (binary, mut module) = (Binary::parse(wasm)?, wasm_encoder::Module::new());
    for section in &binary.modules[0].sections {
        let mut data = wasm[section.contents.clone()].to_vec();
        if section.id == SectionId::Export as u8 {
            let (mut old, mut new) = (BinaryReader::new(&data, 0), Vec::new());
            (old.read_var_u32()? + 1).encode(&mut new);
            new.extend(&data[old.current_position()..]);
            "table".encode(&mut new);
            ExportKind::Table.encode(&mut new);
            0_u32.encode(&mut new);
            data = new;
        }
        module.section(&RawSection { id: section.id, data: &data });
    }
    Ok((!binary.modules[0].table_types.is_empty()).then(|| module.finish()))
}
