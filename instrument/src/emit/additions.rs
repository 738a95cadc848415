//! All that instrumenting appends to a module's index spaces.

use super::path_tree::PathTree;
use crate::edit::Appendix;
use std::collections::HashMap;
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{
    CodeSection, ConstExpr, ElementSection, Elements, EntityType, ExportKind, ExportSection,
    Function, FunctionSection, GlobalSection, GlobalType, ImportSection, MemorySection, MemoryType,
    RefType, TableSection, TableType, TypeSection, ValType,
};
use wasm_tally_module::CoreModule;
use wasm_tally_plan::Placed;
use wasm_tally_plan::parts::paths::Paths;
use wasmparser::{ElementItems, ElementKind, FuncType};

const MAX_TABLES: usize = 100;
pub(crate) const MAX_MEMORIES: u32 = 100;
/// The first slot of the hooks table that is not the host's.
pub(crate) const FIRST_HOOKED_FUNCTION: u32 = 2;

/// The new entries of each section. Each method returns the index of what it adds.
pub(crate) struct Additions<'a> {
    /// The `i64` global that a host must clear after a trap.
    pub pending: Option<u32>,
    pub path_tree: Option<PathTree>,
    /// Where the cells of that tree lie.
    pub paths: Option<Placed<Paths>>,
    /// The table of the hooks that link call paths, if there is one.
    pub links: Option<u32>,
    /// The table of the host's clock, if there is one.
    pub clock: Option<u32>,
    /// The global by which the host says which spans are open, if there is one.
    pub span: Option<u32>,
    /// What follows the host's hooks in their table, if there is one.
    hooked_functions: Option<Vec<u32>>,
    module: &'a CoreModule<'a>,
    signatures: HashMap<FuncType, u32>,
    types: TypeSection,
    imports: ImportSection,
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
            pending: None,
            path_tree: None,
            paths: None,
            links: None,
            clock: None,
            span: None,
            hooked_functions: None,
            module,
            signatures: HashMap::new(),
            types: TypeSection::new(),
            imports: ImportSection::new(),
            functions: FunctionSection::new(),
            tables: TableSection::new(),
            memories: MemorySection::new(),
            globals: GlobalSection::new(),
            exports: ExportSection::new(),
            elements: ElementSection::new(),
            code: CodeSection::new(),
        }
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

    /// Imports a function, before any is added. The caller must renumber those that the module defines.
    pub fn import(&mut self, module: &str, name: &str, signature: &FuncType) -> u32 {
        let ty = self.signature(signature);
        self.imports.import(module, name, EntityType::Function(ty));
        self.module.imported_function_count() + self.imports.len() - 1
    }

    /// Returns the number of functions that were imported.
    pub fn import_count(&self) -> u32 {
        self.imports.len()
    }

    /// Returns the element segments that follow the module's own.
    pub fn elements(&mut self) -> &mut ElementSection {
        &mut self.elements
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
        self.function_count() - 1
    }

    /// Returns the number of functions so far, the module's own included.
    pub fn function_count(&self) -> u32 {
        self.module.function_types.len() as u32 + self.imports.len() + self.functions.len()
    }

    pub fn finish(mut self) -> Appendix {
        self.write_hooks();
        let mut appendix = Appendix::default();
        appendix.elements_lead = self.may_lead_elements();
        appendix.add(&self.types);
        appendix.add(&self.imports);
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

    /// Adds a mutable global that begins as zero or null.
    pub fn variable(&mut self, ty: ValType) -> u32 {
        let zero = match ty {
            ValType::I32 => ConstExpr::i32_const(0),
            ValType::I64 => ConstExpr::i64_const(0),
            ValType::Ref(reference) => ConstExpr::ref_null(reference.heap_type),
            _ => unreachable!("probes use no floats or vectors"),
        };
        self.global(ty, true, &zero)
    }

    /// Returns the number of globals so far, the module's own included.
    pub fn global_count(&self) -> u32 {
        self.module.global_count + self.globals.len()
    }

    pub fn memory(&mut self, pages: u64) -> u32 {
        self.add_memory(pages, Some(pages))
    }

    /// Adds a memory that begins empty.
    pub fn growable_memory(&mut self) -> u32 {
        self.add_memory(0, None)
    }

    fn add_memory(&mut self, minimum: u64, maximum: Option<u64>) -> u32 {
        self.memories.memory(MemoryType {
            minimum,
            maximum,
            memory64: false,
            shared: false,
            page_size_log2: None,
        });
        self.module.memory_count + self.memories.len() - 1
    }

    pub fn has_room_for_hooks(&self) -> bool {
        self.module.table_types.len() < MAX_TABLES
    }

    /// Adds the table of the host's hooks, unless it is there, and puts `functions` after them.
    pub fn add_hooks(&mut self, functions: impl IntoIterator<Item = u32>) -> u32 {
        self.hooked_functions.get_or_insert_default().extend(functions);
        self.module.table_types.len() as u32
    }

    /// Adds the table of the hooks that link call paths, if there is room. It follows that of the others.
    pub fn add_links(&mut self) -> Option<u32> {
        self.links =
            (self.module.table_types.len() + 1 < MAX_TABLES).then(|| self.add_hooks([]) + 1);
        self.links
    }

    /// Adds the table of the host's clock, if there is room. It follows any of the links.
    pub fn add_clock(&mut self) -> Option<u32> {
        let earlier = 1 + u32::from(self.links.is_some());
        let has_room = self.module.table_types.len() + (earlier as usize) < MAX_TABLES;
        self.clock = has_room.then(|| self.add_hooks([]) + earlier);
        self.clock
    }

    pub fn hooks(&self) -> Option<u32> {
        self.hooked_functions.as_ref().map(|_| self.module.table_types.len() as u32)
    }

    /// wasmtime fills tables lazily, but only up to the first segment for an imported one. Behind that, each instance
    /// would pay for every function in the hooks table. Segments that are all dropped and of one type can be renumbered unseen.
    fn may_lead_elements(&self) -> bool {
        let is_alike = |element: &wasmparser::Element<'_>| {
            !matches!(element.kind, ElementKind::Passive)
                && matches!(element.items, ElementItems::Functions(_))
        };
        self.module.table_types.len() > self.module.tables.len()
            && self.module.elements.iter().all(is_alike)
    }

    fn write_hooks(&mut self) {
        let Some((table, functions)) = self.hooks().zip(self.hooked_functions.take()) else {
            return;
        };
        let sizes = [
            Some(FIRST_HOOKED_FUNCTION as usize + functions.len()),
            self.links.map(|_| 2),
            self.clock.map(|_| 1),
        ];
        for size in sizes.into_iter().flatten().map(|size| size as u64) {
            self.tables.table(TableType {
                element_type: RefType::FUNCREF,
                table64: false,
                minimum: size,
                maximum: Some(size),
                shared: false,
            });
        }
        if !functions.is_empty() {
            let offset = ConstExpr::i32_const(FIRST_HOOKED_FUNCTION.cast_signed());
            self.elements.active(Some(table), &offset, Elements::Functions(functions.into()));
        }
    }
}
