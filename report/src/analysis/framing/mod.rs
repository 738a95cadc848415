//! Turns a function and an offset into the frames that a reader sees: those of the source.

mod calls;
mod chain;
mod names;
mod operators;
mod settings;

pub(crate) use names::ShortNames;
pub use settings::{Framing, LibraryFrames};

use super::IdMap;
use super::original::Original;
use crate::analysis::SourceLine;
use chain::Chain;
use std::cell::RefCell;
use std::rc::Rc;
use wasm_tally_profile::{FrameId, FunctionId, Offset, Profile, SampledStacks};

/// A function, inlined or not, and the line that it is at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Frame {
    pub id: FrameId,
    pub line: Option<SourceLine>,
}

impl From<FrameId> for Frame {
    fn from(id: FrameId) -> Self {
        Self { id, line: None }
    }
}

pub(crate) struct Frames<'a> {
    pub profile: &'a Profile,
    /// The original, if it has lines.
    pub source: Option<&'a Original<'a>>,
    pub framing: Framing,
    known: RefCell<Known>,
}

#[derive(Default)]
struct Known {
    /// By the innermost scope.
    chains: IdMap<(FunctionId, u64), Rc<Chain>>,
    calls: IdMap<(FunctionId, FrameId, Option<Offset>), Rc<[Frame]>>,
    runs: IdMap<FunctionId, Rc<[operators::Run]>>,
    libraries: IdMap<FrameId, bool>,
    short_names: IdMap<FrameId, Rc<str>>,
}

impl<'a> Frames<'a> {
    pub fn new(profile: &'a Profile, original: Option<&'a Original<'a>>, framing: Framing) -> Self {
        let source = original.filter(|original| original.has_lines());
        Self { profile, source, framing, known: RefCell::default() }
    }

    /// Returns the same with calls of the standard library folded, for [`TreeBuilder::refolded`](super::TreeBuilder::refolded).
    pub fn folding(&self) -> Self {
        let known = Known { libraries: self.known.borrow().libraries.clone(), ..Known::default() };
        Self {
            framing: self.framing.library_frames(LibraryFrames::None),
            known: known.into(),
            ..*self
        }
    }

    pub fn shows_inlined(&self) -> bool {
        self.source.is_some() && self.framing.shows_inlined
    }

    /// Tells whether calls of the standard library are charged to their callers.
    pub fn folds_calls(&self) -> bool {
        self.framing.library == LibraryFrames::None
    }

    /// Returns the frames of the operator of `function` at `offset`, outermost first.
    pub fn at(&self, function: FunctionId, offset: Option<Offset>) -> Vec<Frame> {
        match offset.and_then(|offset| self.chain_at(function, offset)) {
            Some((chain, line)) => chain.frames(line),
            None => vec![FrameId::Function(function).into()],
        }
    }

    /// Returns the innermost of those, and what tells its inlined copy from the others in `function`.
    pub fn innermost(&self, function: FunctionId, offset: Offset) -> (Frame, u64) {
        match self.chain_at(function, offset) {
            Some((chain, line)) => (chain.innermost(line), chain.scope),
            None => (FrameId::Function(function).into(), 0),
        }
    }

    /// Returns the sampled stacks, with their call sites if inlined callers are to be found by them.
    pub fn sampled(&self) -> Option<&'a SampledStacks> {
        Some(self.profile.samples()?.stacks(self.shows_inlined()))
    }

    /// Tells whether there is a frame for each wasm function, and no other.
    pub fn is_plain(&self) -> bool {
        !self.shows_inlined() && !self.folds_calls()
    }

    /// Tells whether the next frame of a stack is shown. `is_called_by_user` is carried down the stack.
    pub fn keeps(&self, id: FrameId, is_called_by_user: &mut bool) -> bool {
        if self.folds_calls() && self.is_library(id) {
            return !*is_called_by_user;
        }
        *is_called_by_user = true;
        true
    }
}
