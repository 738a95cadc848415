//! Links a host's jobs into an instrumented module.

mod calls;
mod memory;
mod renumber;
mod text;

use super::{Adapter, Host};
use crate::emit::Additions;
use crate::{Error, Options};
use renumber::Renumbering;
use std::collections::HashMap;
use wasm_encoder::{ExportKind, Function, InstructionSink};
use wasm_tally_module::{Binary, CoreModule, ModuleIndex};
use wasm_tally_plan::parts::own_dump::OwnDump;
use wasm_tally_plan::{Layout, ModulePlan, PLAN_SECTION, Placed, Plan, code_checksum, exports};
use wasmparser::types::{EntityType, Types};
use wasmparser::{ExternalKind, FuncType, ValType};

pub(super) use memory::{GuestMemory, SCRATCH};
pub(super) use text::Outlet;

/// A function that a host offers.
#[derive(Clone, Copy)]
pub(super) struct HostFunction {
    pub module: &'static str,
    pub name: &'static str,
    pub params: &'static [ValType],
    pub results: &'static [ValType],
}

impl HostFunction {
    pub fn signature(&self) -> FuncType {
        FuncType::new(self.params.iter().copied(), self.results.iter().copied())
    }
}

/// What an [`Adapter`] adds its code with. Indices of functions are those that they will have in the end.
pub(super) struct Linker<'a> {
    pub additions: Additions<'a>,
    pub memory: GuestMemory,
    /// The instrumented module.
    pub module: &'a CoreModule<'a>,
    /// A `() -> ()` to call before each call from the host.
    pub before_calls: Option<u32>,
    /// An `(occasion: i32, code: i32) -> ()` to call when the guest is about to exit or abort.
    pub at_stop: Option<u32>,
    /// An `i32` global: the calls from the host that have not ended. After a trap, one never does.
    pub open_calls: u32,
    plan: &'a ModulePlan,
    imports: HashMap<&'static str, u32>,
    /// By export, a function to call when that has returned. It is given the first argument, if it takes one.
    after_exports: HashMap<String, (u32, bool)>,
    /// By original index, the imports in whose place the guest calls another function.
    replaced_imports: HashMap<u32, u32>,
    has_random_ids: bool,
}

/// Returns the instrumented `wasm` with all that it needs to write its own dump in `host`.
pub(crate) fn link(
    host: Host,
    wasm: Vec<u8>,
    original: &CoreModule<'_>,
    options: &Options,
) -> Result<Vec<u8>, Error> {
    let (adapter, plan) = (host.adapter(), Plan::from_instrumented(wasm)?);
    let binary = Binary::parse(plan.wasm())?;
    let types = crate::validate::outlines(plan.wasm())?.remove(0).types;
    let (module, plan) = (&binary.modules[0], plan.module(ModuleIndex(0)).expect("it is a module"));
    let mut linker = Linker::new(adapter, module, &types, plan)?;
    (adapter.link)(&mut linker, options)?;
    linker.confirm_callees(adapter, original);
    let abort = linker.watch_stops(adapter);
    linker.wrap_exports(adapter);

    let added_imports = linker.additions.import_count();
    let part = OwnDump { added_imports, has_random_ids: linker.has_random_ids };
    let renumbering =
        Renumbering { module, added_imports, replaced: linker.replaced_imports, abort };
    let writer = renumbering.write(linker.additions, original.bodies.len())?;
    let mut plan = plan.clone();
    plan.code_checksum = code_checksum(writer.contents());
    plan.parts.push(Placed::new(part, &mut Layout::default()).expect("it has no cells"));
    Ok(writer.finish_with(PLAN_SECTION, |bytes| plan.encode_onto(bytes)))
}

impl<'a> Linker<'a> {
    fn new(
        adapter: &Adapter,
        module: &'a CoreModule<'a>,
        types: &Types,
        plan: &'a ModulePlan,
    ) -> Result<Self, Error> {
        let export = module.exports.iter().find(|export| export.name == "memory");
        let memory =
            export.and_then(|export| match types.as_ref().entity_type_from_export(export) {
                Some(EntityType::Memory(ty)) => Some((export.index, ty)),
                _ => None,
            });
        let mut additions = Additions::new(module);
        let import = |function: &HostFunction| {
            let own = own_imports(module, function).next();
            let add = || additions.import(function.module, function.name, &function.signature());
            (function.name, own.unwrap_or_else(add))
        };
        Ok(Self {
            imports: adapter.imports.iter().map(import).collect(),
            memory: GuestMemory::new(memory)?,
            open_calls: additions.variable(wasm_encoder::ValType::I32),
            additions,
            module,
            plan,
            before_calls: None,
            at_stop: None,
            after_exports: HashMap::new(),
            replaced_imports: HashMap::new(),
            has_random_ids: false,
        })
    }

    /// Returns the index of one of [`Adapter::imports`].
    pub fn imported(&self, function: HostFunction) -> u32 {
        self.imports[function.name]
    }

    /// Adds a function, whose `locals` follow its parameters.
    pub fn function(
        &mut self,
        (params, results): (&[ValType], &[ValType]),
        locals: &[(u32, wasm_encoder::ValType)],
        write: impl FnOnce(&mut InstructionSink<'_>),
    ) -> u32 {
        let mut body = Function::new(locals.iter().copied());
        write(&mut body.instructions());
        body.instructions().end();
        self.additions.function(params, results, &body)
    }

    pub fn export(&mut self, name: &str, function: u32) {
        self.additions.export(name, ExportKind::Func, function);
    }

    /// Returns the type of an exported function.
    pub fn export_signature(&self, name: &str) -> Option<&'a FuncType> {
        let index = self.original_index(name)?;
        self.module.signature(self.module.function_types[index as usize])
    }

    /// Has `function`, a `() -> ()`, called each time that `export` has returned.
    pub fn after_export(&mut self, export: &str, function: u32) {
        self.after_exports.insert(export.to_owned(), (function, false));
    }

    /// The same for an `(i32) -> ()`, which is given the export's first argument.
    pub fn after_export_with_argument(&mut self, export: &str, function: u32) {
        self.after_exports.insert(export.to_owned(), (function, true));
    }

    /// Runs the code of `write`, with the arguments in its locals, each time before the guest calls `import`.
    pub fn before_import(
        &mut self,
        import: HostFunction,
        write: impl Fn(&mut InstructionSink<'_>),
    ) {
        for index in own_imports(self.module, &import) {
            let wrapper = self.function((import.params, import.results), &[], |code| {
                write(code);
                (0..import.params.len() as u32).for_each(|param| _ = code.local_get(param));
                code.call(index);
            });
            self.replaced_imports.insert(index, wrapper);
        }
    }

    fn original_index(&self, export: &str) -> Option<u32> {
        let mut functions = self.module.exports.iter().filter(|it| it.kind == ExternalKind::Func);
        functions.find(|function| function.name == export).map(|function| function.index)
    }

    /// Returns the index that a function of the instrumented module will have.
    fn moved(&self, function: u32) -> u32 {
        let is_defined = function >= self.module.imported_function_count();
        function + if is_defined { self.additions.import_count() } else { 0 }
    }

    /// Returns one of the [`exports`] that a host would call.
    fn helper(&self, export: &str) -> Option<u32> {
        debug_assert!(export.starts_with(exports::PREFIX));
        self.original_index(export).map(|function| self.moved(function))
    }
}

/// Returns the indices by which `module` itself imports `function`.
fn own_imports<'a>(
    module: &'a CoreModule<'a>,
    function: &HostFunction,
) -> impl Iterator<Item = u32> + use<'a> {
    let (name, signature) = ((function.module, function.name), function.signature());
    let imports = (0..).zip(module.function_imports().zip(&module.function_types));
    imports.filter_map(move |(index, (import, &ty))| {
        let is_it =
            (import.module, import.name) == name && module.signature(ty) == Some(&signature);
        is_it.then_some(index)
    })
}
