//! The profile of one function.

use super::counts::{MethodCounts, NEVER_RAN};
use super::{ByteCounts, ByteSite, CallSite, EdgeProfile, Loop};
use crate::{FunctionId, FunctionIndex, Kind, Kinds, ModuleIndex, Offset, total};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use wasm_tally_module::display_name;

/// What one function did. A kind that was not collected is `None`, never zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MethodProfile {
    #[serde(skip)]
    pub(crate) module: ModuleIndex,
    #[serde(skip)]
    pub(crate) index: FunctionIndex,
    #[serde(skip)]
    pub(crate) kinds: Kinds,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) name: Option<String>,
    pub(crate) body: (Offset, Offset),
    pub(crate) checksum: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) left_alone: Option<String>,
    /// Absent if the function never ran, as is the case for most.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) counts: Option<Box<MethodCounts>>,
}

impl MethodProfile {
    /// Fills in what follows from the method's place in a profile that collected `kinds`.
    pub(super) fn adopt(
        &mut self,
        module: ModuleIndex,
        index: FunctionIndex,
        kinds: Kinds,
    ) -> Result<(), &'static str> {
        (self.module, self.index) = (module, index);
        self.kinds = if self.left_alone.is_some() { Kinds::NONE } else { kinds };
        let Some(counts) = &self.counts else { return Ok(()) };
        // The other kinds are kept for the profile as a whole.
        if counts.kinds() == self.kinds.intersection(Kinds::CHEAP) {
            Ok(())
        } else {
            Err("a function's counts are not of the kinds that were collected")
        }
    }

    /// Returns the same function as if it had never run.
    pub(crate) fn without_counts(&self) -> Self {
        Self { name: self.name.clone(), left_alone: self.left_alone.clone(), counts: None, ..*self }
    }

    /// Returns the core module that defines the function.
    pub fn module(&self) -> ModuleIndex {
        self.module
    }

    /// Returns the function's index in its module.
    pub fn index(&self) -> FunctionIndex {
        self.index
    }

    /// Returns both its module and its index.
    pub fn id(&self) -> FunctionId {
        (self.module, self.index)
    }

    /// Returns the name as the module spells it.
    pub fn symbol(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Returns the name for people: demangled, or `func[INDEX]` if there is none.
    pub fn name(&self) -> String {
        display_name(self.symbol(), self.index)
    }

    /// Returns where the body lies in the original file, from its locals declaration.
    pub fn body(&self) -> Range<Offset> {
        self.body.0..self.body.1
    }

    /// Returns a hash of the function's control flow, which is stable across builds.
    pub fn checksum(&self) -> u64 {
        self.checksum
    }

    /// Returns why the function got no counters, if it got none.
    pub fn left_alone(&self) -> Option<&str> {
        self.left_alone.as_deref()
    }

    /// Tells whether `kind` was collected for this function.
    pub fn has(&self, kind: Kind) -> bool {
        self.kinds.contains(kind)
    }

    /// Tells whether any counter of the function moved.
    pub fn ran(&self) -> bool {
        self.counts.is_some()
    }

    /// Returns the times that the body began.
    pub fn entries(&self) -> Option<u64> {
        self.counts_of(Kind::Entry)?.entries
    }

    /// Returns the entries by which Go or Asyncify only resumed it, after the stack had been unwound.
    pub fn resumptions(&self) -> Option<u64> {
        Some(self.counts_of(Kind::Entry)?.resumptions)
    }

    /// Returns the times that it was called: its entries, less its resumptions.
    pub fn calls(&self) -> Option<u64> {
        Some(self.entries()?.saturating_sub(self.resumptions()?))
    }

    /// Returns the backedges of all its loops.
    pub fn backedges(&self) -> Option<u64> {
        Some(total(self.loops()?.iter().map(|each| each.backedges)))
    }

    /// Returns the operators that it executed, its callees' aside.
    pub fn instructions(&self) -> Option<u64> {
        Some(self.edges()?.instructions())
    }

    /// Returns its loops, by rising offset; none if it never ran.
    pub fn loops(&self) -> Option<&[Loop]> {
        self.counts_of(Kind::Backedge)?.loops.as_deref()
    }

    /// Returns its edge profile, which is empty if it never ran.
    pub fn edges(&self) -> Option<&EdgeProfile> {
        self.counts_of(Kind::Edge)?.flow.as_ref()
    }

    /// Returns its indirect calls, by rising offset; none if it never ran.
    pub fn call_sites(&self) -> Option<&[CallSite]> {
        self.counts_of(Kind::Value)?.sites.as_deref()
    }

    /// Returns the indirect call at `offset`.
    pub fn call_site(&self, offset: Offset) -> Option<&CallSite> {
        let sites = self.call_sites()?;
        sites.get(sites.binary_search_by_key(&offset, CallSite::offset).ok()?)
    }

    /// Returns each site with each function that it called, and how often.
    pub fn callees(&self) -> impl Iterator<Item = (Offset, FunctionIndex, u64)> {
        let calls = self.edges().into_iter().flat_map(|edges| edges.calls());
        let direct = calls.filter_map(|call| Some((call.offset, call.callee?, call.count)));
        let indirect = self.call_sites().unwrap_or_default().iter().flat_map(|site| {
            site.targets().iter().map(|target| (site.offset(), target.function, target.count))
        });
        direct.chain(indirect).filter(|&(.., count)| count > 0)
    }

    /// Returns its bulk operations and grows, by rising offset; none if it never ran.
    pub fn byte_sites(&self) -> Option<&[ByteSite]> {
        self.counts_of(Kind::Bytes)?.bytes.as_deref()
    }

    /// Returns the bytes that it moved, its callees' aside.
    pub fn bytes(&self) -> Option<ByteCounts> {
        Some(ByteCounts::of(self.byte_sites()?.iter()))
    }

    fn counts_of(&self, kind: Kind) -> Option<&MethodCounts> {
        self.has(kind).then(|| self.counts.as_deref().unwrap_or(&NEVER_RAN))
    }
}
