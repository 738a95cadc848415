//! The second pass over a function: splice its probes in.

mod branches;
mod handlers;
mod labels;
mod probes;
mod skip;
mod unrolled;

use super::survey::Survey;
use crate::edit::{BodyEditor, EditedBody};
use crate::emit::{Cells, Incrementer, Locals};
use crate::error::Error;
use crate::probes::{Function, FunctionProbe, Probe, Writer, is_watched};
use labels::Labels;
use probes::Probes;
pub(crate) use skip::Skip;
use std::collections::HashMap;
use std::ops::Range;
use wasm_tally_module::internal::is_plain;
use wasm_tally_module::{CoreModule, Edge, EdgeKind, FlowGraph, FunctionIndex, Terminator};
use wasmparser::{FuncType, Operator};

const MAX_BODY_SIZE: usize = 7_654_321;

/// What the functions of a module share.
pub(super) struct Context<'a> {
    pub module: &'a CoreModule<'a>,
    pub probes: &'a [Box<dyn Probe + 'a>],
    pub cells: Cells,
    /// Two `i32` globals, for a function that has no room for another local.
    pub spare_words: Option<[u32; 2]>,
    /// The indices of the block types that probing handlers takes.
    pub block_types: HashMap<FuncType, u32>,
    /// The helper that adds to a cell, for functions whose loops nest too deeply.
    pub adder: Option<u32>,
    pub unrolls: bool,
}

/// Returns the `position`-th body with its probes, or the reason why they do not fit.
pub(super) fn rewrite(
    context: &Context<'_>,
    position: usize,
    survey: &Survey,
) -> Result<Result<EditedBody, &'static str>, Error> {
    let module = context.module;
    let (body, graph) = (module.body(position), survey.plan.graph()?);
    let index = FunctionIndex(module.imported_function_count() + position as u32);
    let function = Function { position, index, graph: &graph };
    let incrementer = Incrementer {
        cells: context.cells,
        adder: context.adder.filter(|_| survey.has_deep_loops),
    };
    let mut probes = Probes { function: &function, incrementer, active: Vec::new() };
    let mut locals = Locals::new(survey.locals, survey.has_deep_loops);
    for kind in context.probes {
        probes.active.extend(kind.begin(&function, &mut locals)?.map(|probe| (&**kind, probe)));
    }
    let needs_word = |(number, edge): (usize, &Edge)| {
        matches!(edge.kind, EdgeKind::Taken | EdgeKind::Case { .. })
            && probes.probed(number).is_some()
    };
    if graph.edges.iter().enumerate().any(needs_word) {
        locals.use_words();
    }
    let frame = locals.frame;
    let mut editor = BodyEditor::new(module.file, body.range());
    let Some(words) = locals.declare(context.spare_words, &body, &mut editor)? else {
        return Ok(Err("it has no room for another local"));
    };
    let mut rewriter = Rewriter {
        context,
        graph: &graph,
        probes,
        writer: Writer { editor, incrementer, words, frame },
        labels: Labels::new(module, index),
        block: 0,
        edge: 1,
        is_unrolled: false,
        stop: usize::MAX,
    };
    rewriter.find_stop();

    let mut operators = body.get_operators_reader()?;
    rewriter.enter_function(operators.original_position());
    while !operators.eof() {
        let at = operators.original_position();
        rewriter.enter_block(at);
        if is_plain(module.file[at]) {
            if at == rewriter.stop {
                rewriter.make_stop();
            }
            operators.visit_operator(&mut Skip)?;
        } else {
            rewriter.visit(&operators.read()?, at..operators.original_position())?;
        }
    }
    rewriter.each_probe(|probe, writer| probe.at_end(writer, body.range().end - 1));
    let edited = rewriter.writer.editor.finish();
    Ok(if edited.code.len() <= MAX_BODY_SIZE {
        Ok(edited)
    } else {
        Err("they would take it past the largest body that engines accept")
    })
}

/// Walks a body in step with its flow graph, whose blocks and edges are in the same order.
struct Rewriter<'a> {
    context: &'a Context<'a>,
    graph: &'a FlowGraph,
    probes: Probes<'a>,
    writer: Writer<'a>,
    labels: Labels<'a>,
    /// The block that is being read, or else the next one.
    block: usize,
    /// The next edge.
    edge: usize,
    /// Whether that block is an unrolled loop.
    is_unrolled: bool,
    /// The next plain operator that any probe has code for.
    stop: usize,
}

impl Rewriter<'_> {
    fn enter_function(&mut self, at: usize) {
        self.each_probe(|probe, writer| probe.at_entry(writer, at));
        self.pass(at, self.probes.probed(0));
    }

    fn each_probe(&mut self, show: impl Fn(&mut dyn FunctionProbe, &mut Writer<'_>)) {
        self.probes.active.iter_mut().for_each(|(_, probe)| show(&mut **probe, &mut self.writer));
    }

    fn find_stop(&mut self) {
        let stops = self.probes.active.iter().filter_map(|(_, probe)| probe.next_stop());
        self.stop = stops.min().unwrap_or(usize::MAX);
    }

    fn make_stop(&mut self) {
        let at = Some(self.stop);
        self.each_probe(|probe, writer| {
            _ = (probe.next_stop() == at).then(|| probe.at_stop(writer))
        });
        self.find_stop();
    }

    /// Writes the probes of the block that begins at `at`, if one does.
    #[inline]
    fn enter_block(&mut self, at: usize) {
        let number = self.block;
        if self.graph.blocks.get(number).is_some_and(|block| block.start.as_usize() == at) {
            let runs = self.unroll();
            self.each_probe(|probe, writer| probe.at_block(writer, at, number, runs));
        }
    }

    #[inline]
    fn visit(&mut self, operator: &Operator<'_>, span: Range<usize>) -> Result<(), Error> {
        let (mut terminator, mut exits) = (None, 0..0);
        if let Some(block) = self.graph.blocks.get(self.block) {
            if is_watched(operator) {
                self.each_probe(|probe, writer| probe.before_operator(writer, span.start));
                self.each_probe(|probe, writer| probe.after_operator(writer, span.clone()));
            }
            if block.last.as_usize() == span.start {
                let from = Some(self.block as u32);
                (terminator, exits) =
                    (Some(block.terminator), self.take_edges(|edge| edge.from == from));
                self.block += 1;
            }
        }
        if let Some(
            Terminator::Jump | Terminator::Loop | Terminator::Leave | Terminator::TailCall(_),
        ) = terminator
        {
            self.pass(span.start, self.probes.probed(exits.start));
        }
        match terminator {
            Some(Terminator::Call(callee)) => {
                self.each_probe(|probe, writer| {
                    probe.before_call(writer, span.start, callee, false)
                });
                self.each_probe(|probe, writer| probe.after_call(writer, span.end, callee));
                self.pass(span.end, self.probes.probed(exits.start));
            }
            Some(Terminator::TailCall(callee)) => {
                self.each_probe(|probe, writer| {
                    probe.before_call(writer, span.start, callee, true)
                });
            }
            _ => {}
        }
        self.control(operator, span, exits)
    }

    /// Handles the operators that have or name labels. `exits` is empty in dead code.
    #[inline]
    fn control(
        &mut self,
        operator: &Operator<'_>,
        span: Range<usize>,
        exits: Range<usize>,
    ) -> Result<(), Error> {
        use Operator as Op;
        match *operator {
            Op::Block { blockty } | Op::Try { blockty } => self.labels.push_block(blockty),
            Op::Loop { blockty } => self.labels.push_loop(blockty),
            Op::If { blockty } => {
                let [taken, not_taken] = self.probed_ways(exits);
                self.pass(span.end, taken);
                self.labels.push_block(blockty);
                self.labels.innermost().otherwise = not_taken;
            }
            Op::Else => {
                let not_taken = self.labels.innermost().otherwise.take();
                self.pass(span.end, not_taken);
            }
            Op::End => self.end(span),
            Op::Delegate { relative_depth } => {
                self.labels.pop();
                self.relabel(span, relative_depth, |code, depth| _ = code.delegate(depth));
            }
            Op::Rethrow { relative_depth } => {
                self.relabel(span, relative_depth, |code, depth| _ = code.rethrow(depth))
            }
            Op::Br { relative_depth } => {
                self.relabel(span, relative_depth, |code, depth| _ = code.br(depth))
            }
            Op::BrIf { .. } if self.is_unrolled => self.close_unrolled(span, exits),
            Op::BrIf { relative_depth } => self.br_if(relative_depth, span, exits),
            Op::BrTable { ref targets } => self.br_table(targets, span, exits)?,
            Op::BrOnNull { .. }
            | Op::BrOnNonNull { .. }
            | Op::BrOnCast { .. }
            | Op::BrOnCastFail { .. }
            | Op::BrOnCastDescEq { .. }
            | Op::BrOnCastDescEqFail { .. } => self.br_on(operator, span, exits),
            Op::TryTable { ref try_table } => self.try_table(try_table, span),
            Op::Catch { .. } | Op::CatchAll => {
                for caught in self.take_handlers(span.start) {
                    self.pass(span.end, self.probes.probed(caught));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn end(&mut self, span: Range<usize>) {
        let label = self.labels.pop();
        if label.otherwise.is_some() {
            self.writer.editor.insert(span.start, |code| _ = code.else_());
            self.pass(span.start, label.otherwise);
        }
        self.close_handlers(&label.handlers, span.end);
    }

    /// Inserts the probes of `edge`, if there is one.
    fn pass(&mut self, at: usize, edge: Option<usize>) {
        self.add_passes(at, edge, 1);
    }

    fn add_passes(&mut self, at: usize, edge: Option<usize>, passes: i64) {
        if let Some(edge) = edge {
            self.writer.editor.insert(at, |code| self.probes.write_edge(code, edge, passes));
        }
    }

    /// Returns those edges of a two-way branch that have probes: taken, and not taken.
    fn probed_ways(&self, mut exits: Range<usize>) -> [Option<usize>; 2] {
        [exits.next(), exits.next()].map(|edge| self.probes.probed(edge?))
    }

    fn take_edges(&mut self, belongs: impl Fn(&Edge) -> bool) -> Range<usize> {
        let first = self.edge;
        self.edge += self.graph.edges[first..].iter().take_while(|edge| belongs(edge)).count();
        first..self.edge
    }

    fn take_handlers(&mut self, at: usize) -> Range<usize> {
        self.take_edges(
            |edge| matches!(edge.kind, EdgeKind::Catch { offset, .. } if offset.as_usize() == at),
        )
    }
}
