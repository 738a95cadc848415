//! Turns a function and an offset into the frames that a reader sees: those of the source.

mod calls;
mod chain;
mod names;
mod operators;
mod settings;

pub(crate) use names::ShortNames;
pub(crate) use settings::ScriptFrames;
pub use settings::{Framing, LibraryFrames};

use super::IdMap;
use super::original::Original;
use crate::analysis::SourceLine;
use chain::Chain;
use std::cell::RefCell;
use std::rc::Rc;
use wasm_tally_profile::{FrameId, FunctionId, Kind, Offset, Profile, SampledStacks};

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
    has_scripts: bool,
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
        Self {
            profile,
            source,
            framing,
            has_scripts: profile.script_functions().next().is_some(),
            known: RefCell::default(),
        }
    }

    /// Returns the same with calls of the standard library and of an interpreter folded, for [`TreeBuilder::refolded`](super::TreeBuilder::refolded).
    pub fn folding(&self) -> Self {
        let known = Known { libraries: self.known.borrow().libraries.clone(), ..Known::default() };
        Self {
            framing: self
                .framing
                .library_frames(LibraryFrames::None)
                .scripts(ScriptFrames::Instead),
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

    pub fn shows_scripts(&self) -> bool {
        self.has_scripts && self.framing.scripts != ScriptFrames::Hidden
    }

    /// Tells whether an interpreter's functions are charged to the script's.
    pub fn folds_interpreter(&self) -> bool {
        self.has_scripts
            && self.framing.scripts == ScriptFrames::Instead
            && self.framing.library != LibraryFrames::All
    }

    /// Tells whether all that was cut below a script's function is its own. It is not if others had no room.
    pub fn charges_cuts_to_scripts(&self) -> bool {
        let mut caveats = self.profile.caveats().iter();
        self.folds_interpreter() && !caveats.any(|caveat| caveat.kinds.contains(Kind::Paths))
    }

    /// Tells whether a function's counts depend on its callers. Only call paths can move them to a script.
    pub fn folds_counts(&self) -> bool {
        self.folds_calls() || (self.folds_interpreter() && self.profile.paths().is_some())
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
        !self.shows_inlined() && !self.folds_calls() && !self.shows_scripts()
    }

    /// Tells whether the next frame of a stack is shown. `callers` is carried down the stack.
    pub fn keeps(&self, id: FrameId, callers: &mut Callers) -> bool {
        if self.has_scripts && id.is_script(self.profile) {
            if self.shows_scripts() {
                *callers = Callers { has_user: true, has_script: true, is_in_interpreter: true };
            }
            return self.shows_scripts();
        }
        if callers.has_script && self.folds_interpreter() {
            // An inlined function goes with the one that holds it, which is the last that was shown, or none.
            callers.is_in_interpreter = if id.is_inlined() {
                callers.is_in_interpreter
            } else {
                self.is_of_interpreter(id)
            };
            if callers.is_in_interpreter {
                return false;
            }
        }
        if self.folds_calls() && self.is_library(id) {
            return !callers.has_user;
        }
        callers.has_user = true;
        true
    }

    /// An interpreter in a component has the C library as a module of its own. Pyodide calls every builtin through a
    /// trampoline in another.
    pub fn is_of_interpreter(&self, id: FrameId) -> bool {
        let interpreters = self.profile.interpreters();
        let is_trampoline = || !interpreters.is_empty() && self.name(id) == "trampoline_call";
        match id {
            FrameId::Function((module, _)) if id.is_defined(self.profile) => {
                interpreters.contains_key(&module)
                    || self.profile.module_name(module) == Some("libc.so")
                    || is_trampoline()
            }
            FrameId::External(_) => is_trampoline(),
            FrameId::Cut => self.charges_cuts_to_scripts(),
            _ => id == FrameId::Runtime,
        }
    }
}

/// What is on a stack so far.
#[derive(Clone, Copy, Default)]
pub(crate) struct Callers {
    /// Any of the program's own code.
    has_user: bool,
    has_script: bool,
    is_in_interpreter: bool,
}
