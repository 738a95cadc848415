//! The second pass over a function: splice its probes in.

mod branches;
mod calls;
mod handlers;
mod labels;
mod scratch;

pub(super) use handlers::handler_block_types;

use super::additions::Support;
use super::cells::Incrementer;
use super::survey::Survey;
use super::targets::Targets;
use crate::edit::{BodyEditor, EditedBody};
use crate::{Error, Options};
use labels::Labels;
use scratch::Scratch;
use std::ops::Range;
use wasm_encoder::BlockType;
use wasm_tally_module::{CoreModule, Edge, EdgeKind, FlowGraph, FunctionIndex, Terminator};
use wasm_tally_profile::internal::{CounterMap, Layout};
use wasmparser::Operator;

const MAX_BODY_SIZE: usize = 7_654_321;

/// What the functions of a module share.
pub(super) struct Context<'a> {
    pub module: &'a CoreModule<'a>,
    pub options: &'a Options,
    pub layout: &'a Layout,
    pub targets: &'a Targets,
    pub support: &'a Support,
}

/// Returns the `position`-th body with its probes, or the reason why they do not fit.
pub(super) fn rewrite(
    context: &Context<'_>,
    position: usize,
    survey: &Survey,
    (first_cell, first_site): (u32, u32),
) -> Result<Result<EditedBody, &'static str>, Error> {
    let module = context.module;
    let body = module.body(position);
    let (graph, counters) = survey.plan.graph()?;
    let mut editor = BodyEditor::new(module.file, body.range());
    let Some(scratch) = Scratch::declare(context, survey, &graph, &counters, &body, &mut editor)?
    else {
        return Ok(Err("it has no room for another local"));
    };
    let index = FunctionIndex(module.imported_function_count() + position as u32);
    let labels = Labels::new(module, index);
    let mut rewriter = Rewriter {
        context,
        index,
        graph: &graph,
        counters,
        first_cell,
        incrementer: Incrementer {
            cells: context.support.cells,
            adder: context.support.adder.filter(|_| survey.has_deep_loops),
        },
        editor,
        labels,
        scratch,
        block: 0,
        edge: 1,
        site: first_site,
    };

    let mut operators = body.get_operators_reader()?;
    rewriter.enter_function(operators.original_position());
    while !operators.eof() {
        let (operator, at) = operators.read_with_offset()?;
        rewriter.visit(&operator, at..operators.original_position())?;
    }
    let edited = rewriter.editor.finish();
    Ok(if edited.code.len() <= MAX_BODY_SIZE {
        Ok(edited)
    } else {
        Err("they would take it past the largest body that engines accept")
    })
}

/// Walks a body in step with its flow graph, whose blocks and edges are in the same order.
struct Rewriter<'a> {
    context: &'a Context<'a>,
    index: FunctionIndex,
    graph: &'a FlowGraph,
    counters: CounterMap,
    first_cell: u32,
    incrementer: Incrementer,
    editor: BodyEditor<'a>,
    labels: Labels<'a>,
    scratch: Scratch,
    /// The block that is being read, or else the next one.
    block: usize,
    /// The next edge.
    edge: usize,
    /// The next site.
    site: u32,
}

impl Rewriter<'_> {
    fn enter_function(&mut self, at: usize) {
        self.record_arrival(at);
        self.count(at, self.edge_cell(0));
    }

    #[inline]
    fn visit(&mut self, operator: &Operator<'_>, span: Range<usize>) -> Result<(), Error> {
        let (mut terminator, mut exits) = (None, 0..0);
        if let Some(block) = self.graph.blocks.get(self.block) {
            if block.start.as_usize() == span.start {
                self.enter_block(span.start);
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
            self.count(span.start, self.edge_cell(exits.start));
        }
        match terminator {
            Some(Terminator::Loop) => self.watch(span.start, Watched::LoopEntry),
            Some(Terminator::Call(callee)) => self.call(callee, &span, Some(exits.start)),
            Some(Terminator::TailCall(callee)) => self.call(callee, &span, None),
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
                let [taken, not_taken] = self.branch_cells(exits);
                self.count(span.end, taken);
                self.labels.push_block(blockty);
                self.labels.innermost().otherwise = not_taken;
            }
            Op::Else => {
                let not_taken = self.labels.innermost().otherwise.take();
                self.count(span.end, not_taken);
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
                    self.count(span.end, self.edge_cell(caught));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn enter_block(&mut self, at: usize) {
        self.count(at, self.cell(self.block));
        match self.block.checked_sub(1).map(|previous| self.graph.blocks[previous].terminator) {
            None => self.watch(at, Watched::Entry),
            Some(Terminator::Loop) => self.watch(at, Watched::LoopHeader),
            Some(_) => {}
        }
    }

    fn end(&mut self, span: Range<usize>) {
        let label = self.labels.pop();
        if label.otherwise.is_some() {
            self.editor.insert(span.start, |code| _ = code.else_());
            self.count(span.start, label.otherwise);
        }
        self.close_handlers(&label.handlers, span.end);
    }

    /// Keeps the cells that thresholds are checked against, and calls the host on reaching one.
    fn watch(&mut self, at: usize, watched: Watched) {
        let Context { module, options, layout, support, .. } = self.context;
        let (Some(thresholds), Some(announce)) = (options.thresholds, support.announce) else {
            return;
        };
        let (counter, threshold) = if watched == Watched::Entry {
            (0, thresholds.entries)
        } else {
            (1, thresholds.backedges)
        };
        let cell = layout.watch_cell(self.index.0 - module.imported_function_count()) + counter;
        // A header's run is a backedge unless the loop was just entered.
        if watched == Watched::LoopEntry {
            return self.add(at, Some(cell), -1);
        }
        self.editor.insert(at, |code| {
            support.cells.add(code, cell, 1);
            support.cells.get(code, cell);
            code.i64_const(threshold.get().try_into().unwrap_or(i64::MAX)).i64_ge_s();
        });
        self.editor.insert_hinted_if(at, false);
        self.editor.insert(at, |code| {
            code.i32_const(self.index.0.cast_signed())
                .i32_const(counter.cast_signed())
                .call(announce);
            // Once a host has heard, the cell turns negative for good.
            support.cells.add(code.if_(BlockType::Empty), cell, i64::MIN);
            code.end().end();
        });
    }

    /// Inserts an increment of `cell`, if there is one.
    fn count(&mut self, at: usize, cell: Option<u32>) {
        self.add(at, cell, 1);
    }

    fn add(&mut self, at: usize, cell: Option<u32>, amount: i64) {
        if let Some(cell) = cell {
            self.editor.insert(at, |code| self.incrementer.add(code, cell, amount));
        }
    }

    fn cell(&self, arc: usize) -> Option<u32> {
        self.counters[arc].map(|counter| self.first_cell + counter)
    }

    fn edge_cell(&self, edge: usize) -> Option<u32> {
        self.cell(self.graph.edge_arc(edge))
    }

    /// Returns the cells of a two-way branch: taken, and not taken.
    fn branch_cells(&self, mut exits: Range<usize>) -> [Option<u32>; 2] {
        [exits.next(), exits.next()].map(|edge| self.edge_cell(edge?))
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

#[derive(Clone, Copy, PartialEq)]
enum Watched {
    Entry,
    LoopEntry,
    LoopHeader,
}
