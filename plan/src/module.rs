//! The plan of one core module, and its custom section.

use super::{FunctionPlan, Layout};
use crate::{Error, FunctionIndex, Kinds, ModuleIndex, Source};
use serde::{Deserialize, Serialize};
use std::num::NonZeroU64;
use wasm_tally_module::{Callee, CoreModule};

/// The name of the custom section.
pub const PLAN_SECTION: &str = "wasm-tally.plan";
/// Postcard does not describe itself: any change to the types below needs a new version.
const VERSION: u32 = 1;

/// Where an instrumented module keeps its counters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Storage {
    /// In a memory of their own. Unless the module has no other, this needs multi-memory.
    #[default]
    Memory,
    /// In globals, which every engine has, at the price of slower compiling.
    Globals,
}

/// Which edges get a counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Placement {
    /// Those off a spanning tree; the rest are solved for.
    #[default]
    Tree,
    /// All of them. It is slower, but branch counts stay exact if a trap goes unreported.
    Direct,
}

/// The counts at which a function is hot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thresholds {
    /// For its entries.
    pub entries: NonZeroU64,
    /// For the backedges of all its loops.
    pub backedges: NonZeroU64,
}

/// A function that a key of a value counter stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidate {
    /// A table slot, or the number that a callee announces itself by.
    pub key: u32,
    /// The function.
    pub function: FunctionIndex,
    /// Its type index.
    pub ty: u32,
}

/// What the keys of the value counters mean.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TargetMap {
    /// For each table that never changes, its slots by rising key. Callers record the slot.
    pub fixed_tables: Vec<Option<Vec<Candidate>>>,
    /// For every other call, the callees that record themselves, by rising key.
    pub arrivals: Vec<Candidate>,
    /// For each type index, the first index of an identical type, and that of its supertype.
    pub types: Vec<(u32, Option<u32>)>,
}

impl TargetMap {
    /// Returns the slots of the table that `callee` names, if it never changes.
    pub fn fixed_table(&self, callee: Callee) -> Option<&[Candidate]> {
        let Callee::Table { table, .. } = callee else { return None };
        self.fixed_tables.get(table as usize)?.as_deref()
    }

    /// Returns the function that `key` stands for at a call, unless that call cannot reach it.
    pub(crate) fn resolve(&self, callee: Callee, key: u32) -> Option<FunctionIndex> {
        const MAX_SUBTYPING_DEPTH: usize = 64;
        let (Callee::Table { ty, .. } | Callee::Reference { ty }) = callee else { return None };
        let candidates = self.fixed_table(callee).unwrap_or(&self.arrivals);
        let candidate = candidates[candidates.binary_search_by_key(&key, |each| each.key).ok()?];

        let entry = |ty: u32| self.types.get(ty as usize);
        let expected = entry(ty)?.0;
        std::iter::successors(entry(candidate.ty), |(_, supertype)| entry((*supertype)?))
            .take(MAX_SUBTYPING_DEPTH)
            .any(|&(identity, _)| identity == expected)
            .then_some(candidate.function)
    }
}

/// All that it takes to turn one core module's cells into counts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModulePlan {
    /// The value of the module's [`ID`](super::exports::ID) export.
    pub id: u64,
    /// The [`code_checksum`] of the instrumented module.
    pub code_checksum: u32,
    /// The original file.
    pub source: Source,
    /// Which of how many core modules this is.
    pub position: (ModuleIndex, u32),
    /// The kinds that are counted.
    pub kinds: Kinds,
    /// Which edges have counters.
    pub placement: Placement,
    /// Where the cells live.
    pub storage: Storage,
    /// Whether every function's entries and backedges can be read without solving.
    pub has_direct_hotness: bool,
    /// The thresholds that the code itself checks.
    pub thresholds: Option<Thresholds>,
    /// The regions of the cell array.
    pub layout: Layout,
    /// What the value counters' keys mean.
    pub targets: TargetMap,
    /// The helper that a callee calls to record itself, before its body begins.
    pub arrive: Option<FunctionIndex>,
    /// Whether a frame may be missing from a backtrace because of a tail call.
    pub has_tail_calls: bool,
    /// The names of the imported functions.
    pub imports: Vec<String>,
    /// The original module's defined functions. Any that follow them are helpers.
    pub functions: Vec<FunctionPlan>,
}

/// Sums up the contents of a module's sections, given in order and without the custom ones.
pub fn code_checksum<'a>(sections: impl Iterator<Item = &'a [u8]>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    sections.for_each(|contents| hasher.update(contents));
    hasher.finalize()
}

impl ModulePlan {
    /// Appends the data of the custom section: the version, a CRC-32 of the rest, and the plan.
    pub fn encode_onto(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        bytes.extend([VERSION.to_le_bytes(), [0; 4]].concat());
        let start = bytes.len();
        let mut bytes = postcard::to_extend(self, bytes).expect("writing to memory cannot fail");
        let checksum = crc32fast::hash(&bytes[start..]);
        bytes[start - 4..start].copy_from_slice(&checksum.to_le_bytes());
        bytes
    }

    /// Reads the plan in `data`, and checks it against the `module` that holds it.
    pub(super) fn decode(data: &[u8], module: &CoreModule<'_>) -> Result<Self, Error> {
        let damaged = |fault: &str| Error::DamagedPlan(fault.to_owned());
        let (version, rest) = data.split_first_chunk().ok_or_else(|| damaged("it is cut short"))?;
        let (checksum, body) =
            rest.split_first_chunk().ok_or_else(|| damaged("it is cut short"))?;
        let found = u32::from_le_bytes(*version);
        if found > VERSION {
            return Err(Error::Newer { what: "counter plan", found, supported: VERSION });
        }
        if found == 0 || crc32fast::hash(body) != u32::from_le_bytes(*checksum) {
            return Err(damaged("its checksum does not match"));
        }
        let plan: Self = postcard::from_bytes(body).map_err(|error| damaged(&error.to_string()))?;

        let sections = module.sections.iter().filter(|section| section.custom.is_none());
        if code_checksum(sections.map(|section| &module.file[section.contents.clone()]))
            != plan.code_checksum
        {
            return Err(Error::ChangedAfterInstrumenting);
        }
        plan.is_plausible_for(module)
            .then_some(plan)
            .ok_or_else(|| damaged("it does not fit the module"))
    }

    /// Bounds every size by the module's own, since sizes decide what is allocated.
    fn is_plausible_for(&self, module: &CoreModule<'_>) -> bool {
        const MAX_WAYS: u32 = 64;
        const MAX_ROWS: u32 = 1 << 20;
        let layout = &self.layout;
        let sum = |part: fn(&FunctionPlan) -> u32| {
            self.functions.iter().map(|each| u64::from(part(each))).sum::<u64>()
        };
        layout.fits()
            && layout.ways <= MAX_WAYS
            && layout.evicted_rows.max(layout.confirmations) <= MAX_ROWS
            && layout.counters.max(layout.sites) as usize <= module.range.len()
            && [0, self.functions.len()].contains(&(layout.watched_functions as usize))
            && sum(|function| function.counters) == u64::from(layout.counters)
            && sum(|function| function.sites) == u64::from(layout.sites)
            && self.functions.len() <= module.bodies.len()
            && self.imports.len() == module.function_imports().count()
    }

    /// Returns the plan of a function that the original module defines.
    pub fn function(&self, function: FunctionIndex) -> Option<&FunctionPlan> {
        self.functions.get(function.as_usize().checked_sub(self.imports.len())?)
    }

    /// Returns each defined function with its index, its first counter and its first site.
    pub fn numbered_functions(
        &self,
    ) -> impl Iterator<Item = (FunctionIndex, &FunctionPlan, u32, u32)> {
        (self.imports.len() as u32..).zip(&self.functions).scan(
            (0, 0),
            |next, (index, function)| {
                let (counter, site) = *next;
                *next = (counter + function.counters, site + function.sites);
                Some((FunctionIndex(index), function, counter, site))
            },
        )
    }
}
