//! Turns a function and an offset into the frames that a reader sees: those of the source.

mod calls;
mod chain;
mod framing;
mod names;
mod operators;

pub use framing::{Framing, LibraryFrames};
pub(crate) use names::ShortNames;

use crate::consumer::{Consumer, IdMap};
use crate::original::{Original, SourceLine};
use chain::Chain;
use std::cell::RefCell;
use std::rc::Rc;
use wasm_tally_profile::{FunctionId, Offset, Profile, SampleRow, Samples, Shortening};

/// A function, inlined or not, and the line that it is at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Frame {
    pub consumer: Consumer,
    pub line: Option<SourceLine>,
}

impl From<Consumer> for Frame {
    fn from(consumer: Consumer) -> Self {
        Self { consumer, line: None }
    }
}

#[derive(Clone)]
pub(crate) struct Frames<'a> {
    pub profile: &'a Profile,
    /// The original, if it has lines.
    pub source: Option<&'a Original<'a>>,
    pub framing: Framing,
    known: RefCell<Known>,
}

#[derive(Clone, Default)]
struct Known {
    /// By the innermost scope.
    chains: IdMap<(FunctionId, u64), Rc<Chain>>,
    calls: IdMap<(FunctionId, Consumer, Option<Offset>), Rc<[Frame]>>,
    runs: IdMap<FunctionId, Rc<[operators::Run]>>,
    libraries: IdMap<Consumer, bool>,
    short_names: IdMap<Consumer, Rc<str>>,
}

impl<'a> Frames<'a> {
    pub fn new(profile: &'a Profile, original: Option<&'a Original<'a>>, framing: Framing) -> Self {
        let source = original.filter(|original| original.debug.has_lines());
        Self { profile, source, framing, known: RefCell::default() }
    }

    /// Has a frame for each wasm function, and no lines.
    pub fn plain(profile: &'a Profile) -> Self {
        Self::new(profile, None, Framing::default())
    }

    /// Returns both without their lines, unless both have them.
    pub fn comparable(both: [&Self; 2]) -> [Self; 2] {
        let have_lines = both.iter().all(|frames| frames.source.is_some());
        both.map(|frames| {
            Self::new(frames.profile, frames.source.filter(|_| have_lines), frames.framing)
        })
    }

    /// Returns the same with calls of the standard library folded, for [`TreeBuilder::refolded`](crate::stacks::TreeBuilder::refolded).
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
            None => vec![Consumer::Function(function).into()],
        }
    }

    /// Returns the innermost of those, and what tells its inlined copy from the others in `function`.
    pub fn innermost(&self, function: FunctionId, offset: Offset) -> (Frame, u64) {
        match self.chain_at(function, offset) {
            Some((chain, line)) => (chain.innermost(line), chain.scope),
            None => (Consumer::Function(function).into(), 0),
        }
    }

    /// Returns the samples, with their call sites if inlined callers are to be found by them.
    pub fn sample_rows(&self) -> Box<dyn Iterator<Item = SampleRow<'a>> + 'a> {
        let samples = self.profile.samples().into_iter();
        match self.shows_inlined() {
            true => Box::new(samples.flat_map(Samples::rows_by_site)),
            false => Box::new(samples.flat_map(Samples::rows)),
        }
    }

    /// Returns how the stacks of [`Self::sample_rows`] were shortened.
    pub fn shortening(&self) -> Option<Shortening> {
        let samples = self.profile.samples()?;
        if self.shows_inlined() { samples.shortening_by_site() } else { samples.shortening() }
    }

    /// Returns a sample's stack, outermost first, with the import or other outside code that was running.
    pub fn stack_of(&self, row: &SampleRow<'_>) -> Vec<Frame> {
        let mut stack = Vec::new();
        for (depth, &function) in row.stack.iter().enumerate() {
            match (row.stack.get(depth + 1), row.sites.get(depth).copied().flatten()) {
                _ if self.source.is_none() => stack.push(Consumer::Function(function).into()),
                (None, _) => stack.extend(self.at(function, self.profile.find_operator(row))),
                (_, Some(site)) => stack.extend(self.at(function, Some(site))),
                (Some(&callee), None) => {
                    stack.extend(&*self.at_call(function, Consumer::Function(callee), None))
                }
            }
        }
        if !row.spot.activity.is_self() || row.stack.is_empty() {
            stack.push(Consumer::of(row).into());
        }
        let mut is_called_by_user = false;
        stack.retain(|frame| self.keeps(frame.consumer, &mut is_called_by_user));
        stack
    }

    /// Tells whether the next frame of a stack is shown. `is_called_by_user` is carried down the stack.
    pub fn keeps(&self, consumer: Consumer, is_called_by_user: &mut bool) -> bool {
        if self.folds_calls() && self.is_library(consumer) {
            return !*is_called_by_user;
        }
        *is_called_by_user = true;
        true
    }
}
