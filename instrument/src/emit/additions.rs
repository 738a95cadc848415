//! All that instrumenting appends to a module's index spaces.

use super::cells::{CELL_SIZE_LOG2, Cells};
use super::helpers;
use super::survey::Survey;
use super::targets::{Exposure, FIRST_KEY, Targets};
use crate::edit::Appendix;
use crate::{Error, Options};
use std::collections::HashMap;
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{
    CodeSection, ConstExpr, ElementSection, Elements, ExportKind, ExportSection, Function,
    FunctionSection, GlobalSection, GlobalType, MemorySection, MemoryType, RefType, TableSection,
    TableType, TypeSection, ValType,
};
use wasm_tally_module::CoreModule;
use wasm_tally_profile::Storage;
use wasm_tally_profile::internal::Layout;
use wasmparser::FuncType;

const MAX_GLOBALS: u64 = 1_000_000;
const MAX_TABLES: usize = 100;
pub(super) const MAX_MEMORIES: u32 = 100;
pub(super) const MAX_LOCALS: u32 = 50_000;

/// What probes refer to. A part is `None` if no probe needs it.
pub(super) struct Support {
    pub cells: Cells,
    /// The helper that adds to a cell, for functions whose loops nest too deeply.
    pub adder: Option<u32>,
    /// The table of the host's hooks.
    pub hooks: Option<u32>,
    /// The helper that records a slot which missed its row.
    pub record: Option<u32>,
    pub arrival: Option<Arrival>,
    /// The helper that reports a threshold.
    pub announce: Option<u32>,
    /// Two `i32` globals, for a function that has no room for another local.
    pub scratch_globals: Option<u32>,
    /// The indices of the block types that counting handlers takes.
    pub block_types: HashMap<FuncType, u32>,
}

/// How callees record themselves.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    /// The global that holds the caller's [`Note`](helpers::Note).
    pub pending: u32,
    /// The global that holds the reference that was called, if callees must be confirmed.
    pub reference: Option<u32>,
    /// The helper that a callee calls with its key.
    pub helper: u32,
}

/// The new entries of each section. Each method returns the index of what it adds.
pub(super) struct Additions<'a> {
    module: &'a CoreModule<'a>,
    signatures: HashMap<FuncType, u32>,
    types: TypeSection,
    functions: FunctionSection,
    tables: TableSection,
    memories: MemorySection,
    globals: GlobalSection,
    exports: ExportSection,
    elements: ElementSection,
    code: CodeSection,
}

impl<'a> Additions<'a> {
    pub fn new(module: &'a CoreModule<'a>) -> Self {
        Self {
            module,
            signatures: HashMap::new(),
            types: TypeSection::new(),
            functions: FunctionSection::new(),
            tables: TableSection::new(),
            memories: MemorySection::new(),
            globals: GlobalSection::new(),
            exports: ExportSection::new(),
            elements: ElementSection::new(),
            code: CodeSection::new(),
        }
    }

    /// Adds the cells, and the helpers that the surveyed functions will call.
    pub fn support(
        &mut self,
        surveys: &[Survey],
        targets: &Targets,
        layout: &Layout,
        storage: Storage,
        options: &Options,
    ) -> Result<Support, Error> {
        let cells = self.cells(layout, storage)?;
        let confirms = targets.exposure != Exposure::Closed;
        let hooks = (options.thresholds.is_some()
            || (confirms && self.module.table_types.len() < MAX_TABLES))
            .then(|| self.hooks(targets));

        let record = (layout.sites > 0).then(|| helpers::record(self, cells, layout));
        let has_arrivals = surveys
            .iter()
            .flat_map(|survey| &survey.indirect_callees)
            .any(|&callee| targets.map.fixed_table(callee).is_none());
        let arrival = has_arrivals.then(|| {
            let pending = self.global(ValType::I64, true, &ConstExpr::i64_const(0));
            let reference = confirms.then(|| {
                self.global(
                    ValType::FUNCREF,
                    true,
                    &ConstExpr::ref_null(RefType::FUNCREF.heap_type),
                )
            });
            let first_exported_key = targets.first_exported_key;
            let confirmation = reference.map(|reference| helpers::Confirmation {
                hooks,
                reference,
                first_exported_key,
            });
            Arrival {
                pending,
                reference,
                helper: helpers::arrive(self, cells, layout, pending, confirmation),
            }
        });
        let announce = hooks
            .filter(|_| options.thresholds.is_some())
            .map(|hooks| helpers::announce(self, hooks));
        let scratch_globals =
            surveys.iter().any(|survey| survey.locals + 2 > MAX_LOCALS).then(|| {
                let [first, _] =
                    [(); 2].map(|()| self.global(ValType::I32, true, &ConstExpr::i32_const(0)));
                first
            });
        let block_types = surveys
            .iter()
            .flat_map(|survey| &survey.block_types)
            .map(|ty| (ty.clone(), self.signature(ty)))
            .collect();
        let adder =
            surveys.iter().any(|survey| survey.has_deep_loops).then(|| helpers::adder(self, cells));
        Ok(Support { cells, adder, hooks, record, arrival, announce, scratch_globals, block_types })
    }

    pub fn export(&mut self, name: &str, kind: ExportKind, index: u32) {
        self.exports.export(name, kind, index);
    }

    pub fn signature(&mut self, signature: &FuncType) -> u32 {
        *self.signatures.entry(signature.clone()).or_insert_with(|| {
            let encoded = RoundtripReencoder
                .func_type(signature.clone())
                .expect("its indices are the module's own");
            self.types.ty().func_type(&encoded);
            self.module.types.len() as u32 + self.types.len() - 1
        })
    }

    pub fn function(
        &mut self,
        params: &[wasmparser::ValType],
        results: &[wasmparser::ValType],
        body: &Function,
    ) -> u32 {
        let ty = self.signature(&FuncType::new(params.iter().copied(), results.iter().copied()));
        self.functions.function(ty);
        self.code.function(body);
        self.module.function_types.len() as u32 + self.functions.len() - 1
    }

    pub fn finish(self) -> Appendix {
        let mut appendix = Appendix::default();
        appendix.add(&self.types);
        appendix.add(&self.functions);
        appendix.add(&self.tables);
        appendix.add(&self.memories);
        appendix.add(&self.globals);
        appendix.add(&self.exports);
        appendix.add(&self.elements);
        appendix.add(&self.code);
        appendix
    }

    pub fn global(&mut self, val_type: ValType, mutable: bool, value: &ConstExpr) -> u32 {
        self.globals.global(GlobalType { val_type, mutable, shared: false }, value);
        self.module.global_count + self.globals.len() - 1
    }

    fn cells(&mut self, layout: &Layout, storage: Storage) -> Result<Cells, Error> {
        const PAGE_SIZE: u64 = 1 << 16;
        const OTHER_GLOBALS: u64 = 6;
        if storage == Storage::Globals {
            let needed =
                u64::from(self.module.global_count) + u64::from(layout.cells()) + OTHER_GLOBALS;
            if needed > MAX_GLOBALS {
                return Err(Error::TooManyGlobals { needed, allowed: MAX_GLOBALS });
            }
            let first = self.module.global_count + self.globals.len();
            for _ in 0..layout.cells() {
                self.global(ValType::I64, true, &ConstExpr::i64_const(0));
            }
            let (read, write) = helpers::global_accessors(self, first, layout);
            return Ok(Cells::Globals { first, read, write });
        }
        let pages = (u64::from(layout.cells()) << CELL_SIZE_LOG2).div_ceil(PAGE_SIZE);
        self.memories.memory(MemoryType {
            minimum: pages,
            maximum: Some(pages),
            memory64: false,
            shared: false,
            page_size_log2: None,
        });
        Ok(Cells::Memory { memory: self.module.memory_count })
    }

    /// Adds the table of the host's hooks. After them, it holds each callee at its key.
    fn hooks(&mut self, targets: &Targets) -> u32 {
        let table = self.module.table_types.len() as u32;
        let callees = targets.map.arrivals.iter().filter(|_| targets.exposure != Exposure::Closed);
        let callees: Vec<u32> = callees.map(|callee| callee.function.0).collect();
        let size = u64::from(FIRST_KEY) + callees.len() as u64;
        self.tables.table(TableType {
            element_type: RefType::FUNCREF,
            table64: false,
            minimum: size,
            maximum: Some(size),
            shared: false,
        });
        if !callees.is_empty() {
            self.elements.active(
                Some(table),
                &ConstExpr::i32_const(FIRST_KEY.cast_signed()),
                Elements::Functions(callees.into()),
            );
        }
        table
    }
}
