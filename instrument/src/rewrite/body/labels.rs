//! Tracks label depths, which shift inside a `try_table` that has been wrapped in blocks.

use wasm_tally_module::{CoreModule, FunctionIndex};
use wasmparser::{BlockType, FuncType};

/// The original labels that are in scope, outermost first.
pub(super) struct Labels<'a> {
    module: &'a CoreModule<'a>,
    stack: Vec<Label>,
}

#[derive(Default)]
pub(super) struct Label {
    /// How many labels of the new code enclose this one.
    level: u32,
    carries_values: bool,
    /// For an `if`, the probed edge of a false condition, until an `else` takes it.
    pub otherwise: Option<usize>,
    /// For a `try_table`, the blocks around it, innermost first.
    pub handlers: Vec<ProbedHandler>,
}

/// A catch clause that lands in a block of ours on the way to its label.
pub(super) struct ProbedHandler {
    pub edge: usize,
    /// The depth that the clause named.
    pub label: u32,
}

impl<'a> Labels<'a> {
    pub fn new(module: &'a CoreModule<'a>, function: FunctionIndex) -> Self {
        let mut labels = Self { module, stack: Vec::new() };
        labels.push_block(BlockType::FuncType(module.function_types[function.as_usize()]));
        labels
    }

    pub fn push_block(&mut self, ty: BlockType) {
        self.push_wrapped(ty, Vec::new());
    }

    pub fn push_loop(&mut self, ty: BlockType) {
        let carries_values =
            self.signature(ty).is_some_and(|signature| !signature.params().is_empty());
        self.stack.push(Label { level: self.next_level(), carries_values, ..Label::default() });
    }

    /// Enters a `try_table` inside a block for each of `handlers`, and one more around them all.
    pub fn push_wrapped(&mut self, ty: BlockType, handlers: Vec<ProbedHandler>) {
        let carries_values = self
            .signature(ty)
            .map_or(ty != BlockType::Empty, |signature| !signature.results().is_empty());
        let level = self.next_level() + wrapping(handlers.len());
        self.stack.push(Label { level, carries_values, otherwise: None, handlers });
    }

    pub fn pop(&mut self) -> Label {
        self.stack.pop().expect("the body is valid")
    }

    pub fn innermost(&mut self) -> &mut Label {
        self.stack.last_mut().expect("the body is valid")
    }

    /// Returns the depth in the new code of the label at `depth` in the original.
    pub fn translate(&self, depth: u32) -> u32 {
        self.at(0).level - self.at(depth).level
    }

    /// Tells whether a branch to the label at `depth` takes operands along.
    pub fn carries_values(&self, depth: u32) -> bool {
        self.at(depth).carries_values
    }

    fn at(&self, depth: u32) -> &Label {
        &self.stack[self.stack.len() - 1 - depth as usize]
    }

    fn next_level(&self) -> u32 {
        self.stack.last().map_or(0, |label| label.level + 1)
    }

    fn signature(&self, ty: BlockType) -> Option<&FuncType> {
        let BlockType::FuncType(index) = ty else { return None };
        self.module.signature(index)
    }
}

/// Returns the number of blocks around a `try_table` with this many counted handlers.
pub(super) fn wrapping(handlers: usize) -> u32 {
    if handlers == 0 { 0 } else { handlers as u32 + 1 }
}
