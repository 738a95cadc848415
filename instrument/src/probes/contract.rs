//! What a kind of probe implements, and what it is given.

use crate::allocator::Allocators;
use crate::edit::BodyEditor;
use crate::emit::{Additions, Cells, Incrementer, Locals, PathFrame, Variable};
use crate::error::Error;
use crate::inlined_calls::InlinedCalls;
use crate::marks::Marks;
use crate::options::Options;
use crate::shortcuts::CallShortcuts;
use std::ops::Range;
use std::sync::OnceLock;
use wasm_encoder::InstructionSink;
use wasm_tally_module::go::GoProgram;
use wasm_tally_module::scripts::Engine;
use wasm_tally_module::{Callee, CoreModule, FlowGraph, FunctionIndex, ModuleIndex, Offset};
use wasm_tally_plan::{Layout, Part, Parts, Placed, Storage};
use wasm_tally_profile::SavedProfile;
use wasmparser::Operator;
use wasmparser::types::Types;

/// One kind of probe in one module. Its methods are called in the order in which they stand here.
pub(crate) trait Probe: Sync {
    /// Looks at a function, and at its [watched](super::is_watched) operators. Functions are
    /// surveyed in parallel: keep the result in [`Findings`].
    fn survey(&self, _function: &Function<'_>, _watched: &[Watched<'_>]) {}

    /// Tells whether it has code for an edge of a function that it has surveyed. The second pass
    /// asks again, and must get the same answer.
    fn is_on_edge(&self, _function: &Function<'_>, _edge: usize) -> bool {
        false
    }

    /// Tells whether its code on such an edge comes before that of the others.
    fn leads_on_edge(&self, _function: &Function<'_>, _edge: usize) -> bool {
        false
    }

    /// Tells whether most of its cells stay unused. They then come last, where hosts need not read them.
    fn is_sparse(&self) -> bool {
        false
    }

    /// Makes its part of the plan, and gives that its cells with [`place`].
    fn lay_out(&mut self, layout: &mut Layout) -> Result<(), Error>;

    /// Adds what its code refers to: helpers, globals and hooks.
    fn append(&mut self, _additions: &mut Additions<'_>, _cells: Cells) {}

    /// Returns what writes its code into a function, if it has any for that.
    fn begin<'a>(
        &'a self,
        function: &'a Function<'a>,
        locals: &mut Locals,
    ) -> Result<Option<Box<dyn FunctionProbe + 'a>>, Error>;

    /// Hands over its part of the plan.
    fn finish(self: Box<Self>, parts: &mut Parts);
}

/// Writes one kind's code into one function. It is shown the places in the order of their offsets.
/// Its code leaves the stack as it was, and cannot trap.
pub(crate) trait FunctionProbe {
    /// Before the first operator, at `at`.
    fn at_entry(&mut self, _writer: &mut Writer<'_>, _at: usize) {}

    /// Before the first operator of a block, at `at`. It stands for so many `runs` of that, which is 1 unless it is an unrolled loop.
    fn at_block(&mut self, _writer: &mut Writer<'_>, _at: usize, _block: usize, _runs: i64) {}

    /// Where an edge that it [is on](Probe::is_on_edge) is taken. `passes` is 1, or -1 to take back
    /// a pass that was counted ahead of a branch which then fell through.
    fn on_edge(
        &self,
        _code: &mut InstructionSink<'_>,
        _adder: Incrementer,
        _edge: usize,
        _passes: i64,
    ) {
    }

    /// Before a call, at `at`, with its operands on the stack.
    fn before_call(
        &mut self,
        _writer: &mut Writer<'_>,
        _at: usize,
        _callee: Callee,
        _is_tail: bool,
    ) {
    }

    /// Where a call has returned, at `at`.
    fn after_call(&mut self, _writer: &mut Writer<'_>, _at: usize, _callee: Callee) {}

    /// Returns the offset of the next [plain](wasm_tally_module::internal::is_plain) operator that it has code for.
    fn next_stop(&self) -> Option<usize> {
        None
    }

    /// Before that operator, which may be in dead code.
    fn at_stop(&mut self, _writer: &mut Writer<'_>) {}

    /// Before the [watched](super::is_watched) operator at `at`.
    fn before_operator(&mut self, _writer: &mut Writer<'_>, _at: usize) {}

    /// After the watched operator that takes up `span`, if it did not trap.
    fn after_operator(&mut self, _writer: &mut Writer<'_>, _span: Range<usize>) {}

    /// Before the `end` of the body, at `at`, even if that cannot be reached.
    fn at_end(&mut self, _writer: &mut Writer<'_>, _at: usize) {}
}

/// The core module that is being instrumented.
pub(crate) struct Module<'a> {
    pub core: &'a CoreModule<'a>,
    pub index: ModuleIndex,
    pub types: &'a Types,
    pub options: &'a Options,
    pub guide: Option<&'a SavedProfile>,
    /// Where its cells go, which may not be what the options ask for.
    pub storage: Storage,
    /// Its allocators, if allocations are counted.
    pub allocators: &'a Allocators,
    /// Whether it is in a component whose tasks can be suspended inside an import.
    pub is_concurrent: bool,
    /// Whether call paths are to go on from other instances.
    pub links_paths: bool,
    /// The calls that lie in inlined code, if paths are counted.
    pub inlined_calls: &'a InlinedCalls,
    pub go: Option<&'a GoProgram>,
    /// The interpreter that it is.
    pub engine: Option<&'a Engine>,
    pub shortcuts: &'a CallShortcuts,
    pub marks: &'a Marks<'a>,
}

/// One of its functions.
pub(crate) struct Function<'a> {
    /// Which of the defined functions it is.
    pub position: usize,
    pub index: FunctionIndex,
    pub graph: &'a FlowGraph,
}

impl Function<'_> {
    /// Tells whether `edge` leaves it by a `return`.
    pub fn is_return(&self, module: &Module<'_>, edge: usize) -> bool {
        const RETURN: u8 = 0x0f;
        let block = self.graph.edges[edge].from.map(|block| self.graph.blocks[block as usize]);
        block.is_some_and(|block| module.core.file[block.last.as_usize()] == RETURN)
    }
}

/// An operator that some kind watches, which may be in dead code.
pub(crate) type Watched<'a> = (Offset, Operator<'a>);

/// The body that is being written.
pub(crate) struct Writer<'a> {
    pub editor: BodyEditor<'a>,
    pub incrementer: Incrementer,
    /// Two `i32`s, for a probe that [has asked](Locals::use_words). They do not last past a call.
    pub words: [Variable; 2],
    /// The frame's place among the call paths, if they are counted.
    pub frame: Option<PathFrame>,
}

/// What a survey found in each function.
pub(super) struct Findings<T>(Vec<OnceLock<T>>);

impl<T> Findings<T> {
    pub fn new(module: &Module<'_>) -> Self {
        Self(module.core.bodies.iter().map(|_| OnceLock::new()).collect())
    }

    pub fn set(&self, function: &Function<'_>, finding: T) {
        self.0[function.position].get_or_init(|| finding);
    }

    pub fn of(&self, function: &Function<'_>) -> &T {
        self.at(function.position)
    }

    /// Returns that of the `position`-th defined function.
    pub fn at(&self, position: usize) -> &T {
        self.0[position].get().expect("it has been surveyed")
    }

    /// Returns those of all functions, in their order.
    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.0.iter().filter_map(OnceLock::get)
    }
}

/// Gives `part` the next cells of `layout`.
pub(super) fn place<P: Part>(part: P, layout: &mut Layout) -> Result<Placed<P>, Error> {
    Placed::new(part, layout).ok_or_else(|| Error::Limit("2 GiB of counters".to_owned()))
}
