//! An instrumented file, with the plans of its core modules.

use crate::error::Error;
use crate::exports;
use crate::kinds::Kinds;
use crate::module::ModulePlan;
use crate::parts::own_dump::OwnDump;
use crate::section::PLAN_SECTION;
use crate::source::Source;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use wasm_tally_module::{
    Binary, CoreModule, FunctionIndex, InstrumentedOffset, ModuleIndex, Offset,
};
use wasmparser::{BinaryReader, FunctionBody};

/// An instrumented module or component, with the meaning of its counters. Clones are cheap.
#[derive(Clone)]
pub struct Plan(Arc<Instrumented>);

struct Instrumented {
    wasm: Vec<u8>,
    modules: Vec<InstrumentedModule>,
}

struct InstrumentedModule {
    plan: ModulePlan,
    /// Only those of a component have one.
    name: Option<String>,
    /// Where the module begins in the file.
    start: usize,
    /// The function bodies, helpers included, as offsets in the file.
    bodies: Vec<Range<usize>>,
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan")
            .field("source", self.source())
            .field("kinds", &self.kinds())
            .finish_non_exhaustive()
    }
}

impl Plan {
    /// Reads the plan of an instrumented binary.
    ///
    /// # Errors
    ///
    /// Fails if `wasm` is not instrumented, was changed afterwards, is from a later release, or
    /// [writes its own dump](Self::writes_own_dump).
    pub fn from_instrumented(wasm: impl Into<Vec<u8>>) -> Result<Self, Error> {
        let plan = Self::for_collecting(wasm)?;
        if plan.writes_own_dump() { Err(Error::WritesOwnDump) } else { Ok(plan) }
    }

    /// Reads the plan of any instrumented binary, to add up its dumps.
    ///
    /// # Errors
    ///
    /// Fails if `wasm` is not instrumented, was changed afterwards, or is from a later release.
    pub fn for_collecting(wasm: impl Into<Vec<u8>>) -> Result<Self, Error> {
        let wasm = wasm.into();
        let binary = Binary::parse(&wasm)?;
        if binary.modules.is_empty() {
            return Err(Error::NoCode);
        }
        if !binary.modules.iter().any(has_counters) {
            return Err(Error::NotInstrumented);
        }
        let mut modules = Vec::new();
        for module in binary.modules {
            let section =
                module.custom_section(PLAN_SECTION).ok_or(Error::ChangedAfterInstrumenting)?;
            let plan = ModulePlan::decode(section.data(), &module)?;
            modules.push(InstrumentedModule {
                plan,
                name: module.name().filter(|_| binary.is_component),
                start: module.range.start,
                bodies: module.bodies,
            });
        }
        let first = &modules[0].plan;
        let belongs = |(number, module): (u32, &InstrumentedModule)| {
            let plan = &module.plan;
            plan.position == (ModuleIndex(number), modules.len() as u32)
                && (&plan.source, plan.kinds) == (&first.source, first.kinds)
        };
        if !(0..).zip(&modules).all(belongs) {
            return Err(Error::ChangedAfterInstrumenting);
        }
        Ok(Self(Arc::new(Instrumented { wasm, modules })))
    }

    /// Tells whether a binary has counters in it.
    pub fn is_instrumented(wasm: &[u8]) -> bool {
        Binary::parse(wasm).is_ok_and(|binary| binary.modules.iter().any(has_counters))
    }

    /// Tells whether it was instrumented for one host, to which it writes its dump. No other can read its counters.
    pub fn writes_own_dump(&self) -> bool {
        self.0.modules[0].plan.parts.get::<OwnDump>().is_some()
    }

    /// Returns the instrumented binary, which is what an engine should run.
    pub fn wasm(&self) -> &[u8] {
        &self.0.wasm
    }

    /// Returns the identity of the original file.
    pub fn source(&self) -> &Source {
        &self.0.modules[0].plan.source
    }

    /// Returns the kinds that are counted.
    pub fn kinds(&self) -> Kinds {
        self.0.modules[0].plan.kinds
    }

    /// Returns the core module whose instances export `id` as [`exports::ID`].
    pub fn find_module(&self, id: u64) -> Option<ModuleIndex> {
        self.modules().find(|plan| plan.id == id).map(|plan| plan.position.0)
    }

    /// Returns the place in the original file that a frame of a backtrace stands for, or `None`
    /// for a function that instrumenting added.
    pub fn find_original(
        &self,
        module: ModuleIndex,
        function: FunctionIndex,
        offset: InstrumentedOffset,
    ) -> Option<Offset> {
        let instrumented = self.0.modules.get(module.as_usize())?;
        let plan = instrumented.plan.function(function)?;
        let body = self.body(module, function)?.range();
        Some(plan.splices().ok()?.place(offset.0.saturating_sub(body.start as u32)).offset)
    }

    /// Returns a function's name for people: demangled, or `func[INDEX]` if it has none.
    pub fn name(&self, module: ModuleIndex, function: FunctionIndex) -> String {
        let symbol = self.module(module).and_then(|plan| {
            plan.imports.get(function.as_usize()).or_else(|| plan.function(function)?.name.as_ref())
        });
        wasm_tally_module::display_name(symbol.map(String::as_str), function)
    }

    #[doc(hidden)]
    pub fn modules(&self) -> impl ExactSizeIterator<Item = &ModulePlan> {
        self.0.modules.iter().map(|module| &module.plan)
    }

    #[doc(hidden)]
    pub fn module(&self, module: ModuleIndex) -> Option<&ModulePlan> {
        self.0.modules.get(module.as_usize()).map(|module| &module.plan)
    }

    #[doc(hidden)]
    pub fn module_name(&self, module: ModuleIndex) -> Option<&str> {
        self.0.modules.get(module.as_usize())?.name.as_deref()
    }

    /// Returns where a core module begins in the instrumented file.
    #[doc(hidden)]
    pub fn module_start(&self, module: ModuleIndex) -> usize {
        self.0.modules[module.as_usize()].start
    }

    /// Returns an instrumented body, whose positions are [`InstrumentedOffset`]s.
    #[doc(hidden)]
    pub fn body(&self, module: ModuleIndex, function: FunctionIndex) -> Option<FunctionBody<'_>> {
        let module = self.0.modules.get(module.as_usize())?;
        let range =
            module.bodies.get(function.as_usize().checked_sub(module.plan.imports.len())?)?;
        Some(FunctionBody::new(BinaryReader::new(
            &self.0.wasm[range.clone()],
            range.start - module.start,
        )))
    }
}

/// The export gives a module away even if a tool has stripped its custom sections.
fn has_counters(module: &CoreModule<'_>) -> bool {
    module.custom_section(PLAN_SECTION).is_some()
        || module
            .exports
            .iter()
            .any(|export| [exports::ID, exports::IDENTIFY].contains(&export.name))
}
