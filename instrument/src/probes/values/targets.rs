//! Decides how each indirect call learns its target.
//!
//! Where a table never changes, the caller records the slot. Everywhere else the caller leaves a
//! ticket in a global, and the callee records itself. If the call might instead reach foreign code,
//! which leaves the ticket for a callback to find, the callee first has the host confirm it.

use crate::emit::FIRST_HOOKED_FUNCTION;
use crate::exposure::{Exposure, boundary_exposure, referenced_functions};
use crate::tables;
use std::collections::{BTreeSet, HashMap};
use wasm_tally_module::{Callee, CoreModule, FunctionIndex};
use wasm_tally_plan::parts::values::{Candidate, TargetMap};
use wasmparser::types::Types;
use wasmparser::{ExternalKind, Result};

/// The key of the first callee that records itself. Keys double as slots of the hooks table.
const FIRST_KEY: u32 = FIRST_HOOKED_FUNCTION;

/// What one function does with tables and references.
pub(super) struct TableUse {
    /// What each of its indirect calls names.
    pub callees: Vec<Callee>,
    pub written_tables: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Targets {
    pub map: TargetMap,
    pub exposure: Exposure,
    /// The key of each function in `map.arrivals`.
    pub keys: HashMap<FunctionIndex, u32>,
    /// Keys from here on are of exported functions, which the host can call at any time.
    pub first_exported_key: u32,
    /// The tables that the module's own code changes.
    pub written_tables: BTreeSet<u32>,
}

impl Targets {
    pub fn analyse(module: &CoreModule<'_>, types: &Types, uses: &[&TableUse]) -> Result<Self> {
        let mut callees = uses.iter().flat_map(|each| &each.callees).peekable();
        let mut targets = Self::default();
        if callees.peek().is_none() {
            return Ok(targets);
        }
        targets.written_tables =
            uses.iter().flat_map(|each| each.written_tables.iter().copied()).collect();
        targets.map.types = type_identities(module, types);
        for table in 0..module.table_types.len() as u32 {
            let slots = if targets.written_tables.contains(&table) {
                None
            } else {
                fixed_slots(module, table)?
            };
            targets.map.fixed_tables.push(slots);
        }
        if callees.any(|&callee| targets.map.fixed_table(callee).is_none()) {
            targets.enrol_callees(module, types)?;
        }
        Ok(targets)
    }

    /// Gives a key to each function that anyone can hold a reference to.
    fn enrol_callees(&mut self, module: &CoreModule<'_>, types: &Types) -> Result<()> {
        let functions = module.exports.iter().filter(|export| export.kind == ExternalKind::Func);
        let exported: BTreeSet<u32> = functions.map(|export| export.index).collect();
        let referenced = referenced_functions(module)?;
        let is_defined = |function: &&u32| **function >= module.imported_function_count();

        let internal: Vec<_> = referenced.difference(&exported).filter(is_defined).collect();
        self.first_exported_key = FIRST_KEY + internal.len() as u32;
        for (key, &function) in
            (FIRST_KEY..).zip(internal.into_iter().chain(exported.iter().filter(is_defined)))
        {
            self.keys.insert(FunctionIndex(function), key);
            self.map.arrivals.push(candidate(module, key, function));
        }
        let import_escapes = referenced.union(&exported).any(|function| !is_defined(&function));
        self.exposure =
            if import_escapes { Exposure::Open } else { boundary_exposure(module, types) };
        Ok(())
    }

    /// Returns the most functions that any one call can reach.
    pub fn most_candidates(&self) -> usize {
        self.map
            .fixed_tables
            .iter()
            .flatten()
            .map(Vec::len)
            .fold(self.map.arrivals.len(), usize::max)
    }
}

fn candidate(module: &CoreModule<'_>, key: u32, function: u32) -> Candidate {
    Candidate {
        key,
        function: FunctionIndex(function),
        ty: module.function_types[function as usize],
    }
}

fn type_identities(module: &CoreModule<'_>, types: &Types) -> Vec<(u32, Option<u32>)> {
    let mut first_index = HashMap::new();
    let identify = |(index, ty): (u32, &wasmparser::SubType)| {
        let identity =
            *first_index.entry(types.as_ref().core_type_at_in_module(index)).or_insert(index);
        (identity, ty.supertype_idx.and_then(|supertype| supertype.as_module_index()))
    };
    (0..).zip(&module.types).map(identify).collect()
}

/// Returns the functions in a table that no code writes, if nothing else can change it either
/// and its segments are constant.
fn fixed_slots(module: &CoreModule<'_>, table: u32) -> Result<Option<Vec<Candidate>>> {
    let slots = tables::initial_slots(module, table)?.filter(|_| tables::is_private(module, table));
    let candidate = |(slot, function)| candidate(module, slot, function);
    Ok(slots.map(|slots| slots.into_iter().map(candidate).collect()))
}
