//! Decides how each function learns the path of its caller.

use crate::error::Error;
use crate::exposure::{Exposure, boundary_exposure, referenced_functions};
use crate::probes::contract::Module;
use std::collections::BTreeSet;
use wasm_tally_module::{Callee, FunctionIndex};
use wasmparser::ExternalKind;

/// What a function does with the path global.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manner {
    /// It calls nothing, so it only reads it.
    Leaf,
    /// It puts its own path there, and its caller puts its own back.
    Inner,
    /// The host may be its caller, so it continues a path only if that is marked as
    /// [`INVITED`](wasm_tally_plan::parts::paths::INVITED). It restores the global when it leaves,
    /// for the host's next callback or for the callee of a tail call.
    Open,
    /// It is not of this module.
    Import,
}

#[derive(Default)]
pub(super) struct Boundary {
    /// That of each function, by its index.
    manners: Vec<Manner>,
    /// The functions that an indirect call can reach, besides exports.
    referenced: BTreeSet<u32>,
    exported: BTreeSet<u32>,
}

impl Boundary {
    /// `leaves` tells of each defined function whether it makes no calls.
    pub fn new(
        module: &Module<'_>,
        has_tail_calls: bool,
        leaves: impl Iterator<Item = bool>,
    ) -> Result<Self, Error> {
        let core = module.core;
        let defined = leaves.map(|is_leaf| match is_leaf {
            // Any function may be left with the duties of an open one that it replaces.
            _ if has_tail_calls => Manner::Open,
            true => Manner::Leaf,
            false => Manner::Inner,
        });
        let mut manners: Vec<_> =
            core.function_imports().map(|_| Manner::Import).chain(defined).collect();

        let exports = core.exports.iter().filter(|export| export.kind == ExternalKind::Func);
        let mut open: Vec<u32> = exports.map(|export| export.index).collect();
        let exported = open.iter().copied().collect();
        open.extend(core.start.map(|start| start.0));
        // An allocator reads the state of its caller's record, so it must be able to trust that.
        open.extend(module.allocators.functions().map(|function| function.0));
        let referenced = referenced_functions(core)?;
        if boundary_exposure(core, module.types) != Exposure::Closed {
            open.extend(&referenced);
        }
        for function in
            open.into_iter().filter(|&function| function >= core.imported_function_count())
        {
            manners[function as usize] = Manner::Open;
        }
        Ok(Self { manners, referenced, exported })
    }

    pub fn of(&self, function: FunctionIndex) -> Manner {
        self.manners[function.as_usize()]
    }

    /// Tells whether a function may be invited although it is not open, and so must drop the mark.
    pub fn is_invited_in_vain(&self, function: FunctionIndex) -> bool {
        self.of(function) != Manner::Open && self.referenced.contains(&function.0)
    }

    /// Returns the function that is called, if only a direct call can reach it.
    pub fn only_direct(&self, callee: Callee) -> Option<FunctionIndex> {
        let Callee::Direct(function) = callee else { return None };
        let is_shared =
            self.referenced.contains(&function.0) || self.exported.contains(&function.0);
        (!is_shared && self.of(function) != Manner::Import).then_some(function)
    }

    /// Returns the manner that a call must allow for.
    pub fn of_callee(&self, callee: Callee) -> Manner {
        if let Callee::Direct(function) = callee { self.of(function) } else { Manner::Open }
    }
}
