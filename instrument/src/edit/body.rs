//! Splices code into a function body.

use std::ops::Range;
use wasm_encoder::{BlockType, InstructionSink};
use wasm_tally_module::Offset;
use wasm_tally_plan::SpliceMap;

/// A new body, from its locals declaration, and how it relates to the old one.
pub(crate) struct EditedBody {
    pub code: Vec<u8>,
    /// A [`SpliceMap`], packed because all bodies are held at once.
    pub splices: Vec<u8>,
    /// The position of each new `if` that nearly always goes one way, and whether that is to hold.
    pub hints: Vec<(u32, bool)>,
}

/// Copies a body while edits are made to it, in the order of their offsets.
pub(crate) struct BodyEditor<'a> {
    file: &'a [u8],
    /// What is still to be copied.
    rest: Range<usize>,
    code: Vec<u8>,
    splices: SpliceMap,
    hints: Vec<(u32, bool)>,
}

impl<'a> BodyEditor<'a> {
    pub fn new(file: &'a [u8], body: Range<usize>) -> Self {
        Self {
            file,
            code: Vec::with_capacity(body.len() * 2),
            splices: SpliceMap::new(Offset::at(body.start)),
            hints: Vec::new(),
            rest: body,
        }
    }

    /// Inserts probe code before the operator at `at`.
    pub fn insert(&mut self, at: usize, write: impl FnOnce(&mut InstructionSink<'_>)) {
        self.replace(at..at, write);
    }

    /// Inserts an `if` with a branch hint, by which engines move its rare arm out of the way.
    pub fn insert_hinted_if(&mut self, at: usize, is_likely: bool) {
        let position = self.code.len() + (at - self.rest.start);
        self.hints.push((position as u32, is_likely));
        self.insert(at, |code| _ = code.if_(BlockType::Empty));
    }

    /// Inserts a copy of `code` before it.
    pub fn repeat(&mut self, code: Range<usize>) {
        self.code.extend_from_slice(&self.file[self.rest.start..code.start]);
        self.code.extend_from_slice(&self.file[code.clone()]);
        self.splices.push_copy(Offset::at(code.start), code.len() as u32);
        self.rest.start = code.start;
    }

    /// Replaces one operator by another that stands for it.
    pub fn replace(
        &mut self,
        operator: Range<usize>,
        write: impl FnOnce(&mut InstructionSink<'_>),
    ) {
        self.splice(operator, |code| write(&mut InstructionSink::new(code)));
    }

    /// Replaces `old` by whatever `write` appends.
    pub fn splice(&mut self, old: Range<usize>, write: impl FnOnce(&mut Vec<u8>)) {
        let code = &mut self.code;
        code.extend_from_slice(&self.file[self.rest.start..old.start]);
        let before = code.len();
        write(code);
        self.splices.push(Offset::at(old.start), old.len() as u32, (code.len() - before) as u32);
        self.rest.start = old.end;
    }

    pub fn finish(mut self) -> EditedBody {
        self.code.extend_from_slice(&self.file[self.rest]);
        self.code.shrink_to_fit();
        EditedBody { code: self.code, splices: self.splices.pack(), hints: self.hints }
    }
}
