//! Folds the inlined calls around an operator into the frames that are shown.

use super::settings::LibraryFrames;
use super::{Frame, Frames};
use crate::analysis::SourceLine;
use crate::analysis::libraries::{is_c_library_name, is_standard_file};
use crate::analysis::original::Instance;
use std::rc::Rc;
use wasm_tally_module::is_library_name;
use wasm_tally_profile::{FrameId, FunctionId, Offset};

/// What follows a function's name in that of a closure in it: in Rust, C++ and Go.
const CLOSURE_MARKS: [&str; 5] = ["::{", "::$_", "::'lambda", ".func", "-range"];

/// The frames that all operators of one scope share.
pub(super) struct Chain {
    /// Outermost first, so there is at least the wasm function.
    frames: Vec<Frame>,
    /// Whether the innermost is at the operator's own line, and not at a call that is folded.
    has_own_line: bool,
    /// That of the innermost frame.
    pub scope: u64,
}

impl Chain {
    pub fn frame_ids(&self) -> impl Iterator<Item = FrameId> {
        self.frames.iter().map(|frame| frame.id)
    }

    pub fn innermost(&self, line: Option<SourceLine>) -> Frame {
        let frame = self.frames[self.frames.len() - 1];
        // Code of a closure that has no line is at that of the call which it was passed to.
        Frame { line: line.filter(|_| self.has_own_line).or(frame.line), ..frame }
    }

    pub fn frames(&self, line: Option<SourceLine>) -> Vec<Frame> {
        self.frames[..self.frames.len() - 1].iter().copied().chain([self.innermost(line)]).collect()
    }
}

impl Frames<'_> {
    /// Returns the chain of an operator, and its own line.
    pub(super) fn chain_at(
        &self,
        function: FunctionId,
        offset: Offset,
    ) -> Option<(Rc<Chain>, Option<SourceLine>)> {
        let original = self.source?;
        let (scope, line) = original.place_of(function.0, offset)?;
        let known = self.known.borrow().chains.get(&(function, scope)).cloned();
        let chain = known.unwrap_or_else(|| {
            let chain = Rc::new(self.fold(function, &original.instances_at(function, offset)));
            self.known.borrow_mut().chains.insert((function, scope), chain.clone());
            chain
        });
        Some((chain, line))
    }

    fn fold(&self, function: FunctionId, instances: &[Instance]) -> Chain {
        let mut chain = Chain {
            frames: vec![FrameId::Function(function).into()],
            has_own_line: true,
            scope: 0,
        };
        let folds = self.framing.library != LibraryFrames::All;
        for instance in instances {
            let (inlined, last) = (FrameId::Inlined(instance.function), chain.frames.len() - 1);
            if std::mem::take(&mut chain.has_own_line) {
                chain.frames[last].line = instance.called_from.or(chain.frames[last].line);
            }
            if !self.framing.shows_inlined || (folds && self.is_library(inlined)) {
                continue;
            }
            if !(folds && self.is_closure_in(inlined, chain.frames[last].id)) {
                chain.frames.push(inlined.into());
                chain.scope = instance.scope;
            }
            chain.has_own_line = true;
        }
        chain
    }

    fn is_closure_in(&self, closure: FrameId, function: FrameId) -> bool {
        let name = self.short_name(closure);
        // With line tables only, Rust names a closure without its function.
        let is_bare = || {
            name.starts_with("{closure")
                && self.home_of(closure).map(|home| home.file)
                    == self.home_of(function).map(|home| home.file)
        };
        let rest = name.strip_prefix(&*self.short_name(function));
        rest.is_some_and(|rest| CLOSURE_MARKS.iter().any(|mark| rest.starts_with(mark)))
            || is_bare()
    }

    /// Returns where a function begins in the source.
    pub fn home_of(&self, id: FrameId) -> Option<SourceLine> {
        let original = self.source?;
        if let FrameId::Inlined(id) = id {
            return original.inlined(id).home;
        }
        let frame = original.home_of(id.method(self.profile)?)?;
        original.line_in(&frame.file, frame.line)
    }

    /// Tells whether a function is of its language's standard library.
    pub fn is_library(&self, id: FrameId) -> bool {
        let known = self.known.borrow().libraries.get(&id).copied();
        known.unwrap_or_else(|| {
            let is_library = id.is_defined(self.profile)
                && !id.is_script(self.profile)
                && match self.source.zip(self.home_of(id)) {
                    Some((original, home)) => {
                        let path = original.path(home.file);
                        original.is_go_library_file(&path)
                            || is_standard_file(&original.sources.shown(&path))
                            || self.has_library_name(id, &path)
                    }
                    None => {
                        [is_library_name, is_c_library_name].iter().any(|test| test(&self.name(id)))
                    }
                };
            self.known.borrow_mut().libraries.insert(id, is_library);
            is_library
        })
    }

    /// Finds a library whose sources are in an unusual place. A name such as `<Vec<T> as Trait>::f`
    /// may be the program's own, though, and so may a Go package called `hash`.
    fn has_library_name(&self, id: FrameId, path: &str) -> bool {
        let name = self.name(id);
        !path.ends_with(".go")
            && is_library_name(&name)
            && (!name.starts_with('<') || path.contains("library/"))
    }
}
