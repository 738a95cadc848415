//! Counters on the arcs of flow graphs, for entries, backedges and edges. Value counters need them
//! too, to know how often each indirect call ran.

mod dead_ends;
mod frequency;
mod go_jumps;
mod placement;

use super::contract::{Findings, Function, FunctionProbe, Module, Probe, Watched, Writer, place};
use crate::emit::{Cells, Incrementer, Locals, Window, cell_in};
use crate::error::Error;
use wasm_encoder::InstructionSink;
use wasm_tally_module::go::Dispatch;
use wasm_tally_module::{Callee, Edge, EdgeKind, FlowGraph, Terminator};
use wasm_tally_plan::parts::edges::{CountedArcs, CounterMap, Edges};
use wasm_tally_plan::parts::shortcuts::Shortcuts;
use wasm_tally_plan::{Kind, Layout, Parts, Placed, Storage};

pub(super) fn probe<'a>(module: &'a Module<'a>) -> Option<Box<dyn Probe + 'a>> {
    let users = [Kind::Entry, Kind::Backedge, Kind::Edge, Kind::Value];
    users.into_iter().any(|kind| module.options.kinds.contains(kind)).then(|| {
        Box::new(EdgeProbe {
            module,
            counted: Findings::new(module),
            never_returns: Findings::new(module),
            part: Placed::default(),
            shortcuts: Placed::default(),
        }) as _
    })
}

/// Returns the arcs that get a counter.
pub(super) fn counted_arcs(module: &Module<'_>, function: &Function<'_>) -> CountedArcs {
    let known = known_arcs(module, function);
    CountedArcs::new(&placement::choose(function.graph, module.options, known, || {
        frequencies(module, function)
    }))
}

/// Returns the arcs whose counts a [shortcut](crate::shortcuts) tells. They have a cell, and no code.
fn known_arcs(module: &Module<'_>, function: &Function<'_>) -> impl Iterator<Item = usize> {
    let (graph, shortcuts) = (function.graph, module.shortcuts);
    let is_known = |edge: &Edge| match (
        edge.kind,
        edge.from.map(|from| graph.blocks[from as usize].terminator),
    ) {
        (EdgeKind::Entry, _) => shortcuts.is_derived(function.position),
        (EdgeKind::Unwind, Some(Terminator::Call(Callee::Direct(callee)))) => {
            shortcuts.is_quiet(callee)
        }
        _ => false,
    };
    graph
        .edges
        .iter()
        .enumerate()
        .filter(move |(_, edge)| is_known(edge))
        .map(|(edge, _)| graph.edge_arc(edge))
}

/// Returns how often each arc is expected to run.
pub(super) fn frequencies(module: &Module<'_>, function: &Function<'_>) -> Vec<f32> {
    let earlier =
        module.guide.and_then(|guide| guide.method(module.index, function.index).ok()?.edges());
    let estimate =
        |graph: &FlowGraph| frequency::estimate(graph, module.core.file, module.go.is_some());
    let dispatch = module.go.and_then(|_| Dispatch::of(&module.core.body(function.position)));
    let of_go =
        dispatch.and_then(|dispatch| go_jumps::see_through(function.graph, &dispatch, estimate));
    earlier.into_iter().fold(of_go.unwrap_or_else(|| estimate(function.graph)), frequency::observed)
}

struct EdgeProbe<'a> {
    module: &'a Module<'a>,
    counted: Findings<CountedArcs>,
    never_returns: Findings<bool>,
    part: Placed<Edges>,
    shortcuts: Placed<Shortcuts>,
}

impl Probe for EdgeProbe<'_> {
    fn survey(&self, function: &Function<'_>, _: &[Watched<'_>]) {
        self.counted.set(function, counted_arcs(self.module, function));
        self.never_returns.set(function, dead_ends::never_returns(self.module, function));
    }

    fn is_on_edge(&self, function: &Function<'_>, edge: usize) -> bool {
        self.counted.of(function).contains(function.graph.edge_arc(edge))
    }

    fn lay_out(&mut self, layout: &mut Layout) -> Result<(), Error> {
        let (options, counted) = (self.module.options, self.counted.all().cloned().collect());
        self.shortcuts = place(self.module.shortcuts.part.clone(), layout)?;
        self.part = place(Edges::new(options.placement, options.direct_hotness, counted), layout)?;
        Ok(())
    }

    fn begin<'a>(
        &'a self,
        function: &'a Function<'a>,
        locals: &mut Locals,
    ) -> Result<Option<Box<dyn FunctionProbe + 'a>>, Error> {
        let imports = self.module.core.imported_function_count() as usize;
        let live = dead_ends::live_arcs(function.graph, |callee| {
            callee
                .as_usize()
                .checked_sub(imports)
                .is_some_and(|callee| *self.never_returns.at(callee))
        });
        let mut map = self.part.counter_map(function.position, function.graph)?;
        map.iter_mut()
            .zip(live)
            .for_each(|(counter, is_live)| *counter = counter.filter(|_| is_live));
        known_arcs(self.module, function).for_each(|arc| map[arc] = None);
        let first_cell = self.part.first_cell + self.part.counters.of(function.position).start;
        let used = map.iter().flatten().count();
        let window = (self.module.storage == Storage::Memory)
            .then(|| Window::open(first_cell, used, locals));
        Ok(Some(Box::new(Counters {
            graph: function.graph,
            map,
            first_cell,
            window: window.flatten(),
        })))
    }

    fn finish(self: Box<Self>, parts: &mut Parts) {
        parts.push(self.shortcuts);
        parts.push(self.part);
    }
}

struct Counters<'a> {
    graph: &'a FlowGraph,
    map: CounterMap,
    first_cell: u32,
    window: Option<Window>,
}

impl Counters<'_> {
    fn count(&self, code: &mut InstructionSink<'_>, adder: Incrementer, counter: u32, passes: i64) {
        match (self.window, adder.cells) {
            (Some(window), Cells::Memory { memory }) => window.add(code, memory, counter, passes),
            _ => adder.add(code, self.first_cell + counter, passes),
        }
    }
}

impl FunctionProbe for Counters<'_> {
    fn at_entry(&mut self, writer: &mut Writer<'_>, at: usize) {
        // Cranelift would otherwise fetch the memory's address again at each probe in a loop.
        if let Cells::Memory { memory } = writer.incrementer.cells
            && self.map[0].is_none()
            && self.graph.loops().next().is_some()
        {
            writer
                .editor
                .insert(at, |code| _ = code.i32_const(0).i64_load(cell_in(memory, 0)).drop());
        }
        if let Some(window) = self.window {
            writer.editor.insert(at, |code| window.place(code));
        }
    }

    fn at_block(&mut self, writer: &mut Writer<'_>, at: usize, block: usize, runs: i64) {
        if let Some(counter) = self.map[block] {
            writer.editor.insert(at, |code| self.count(code, writer.incrementer, counter, runs));
        }
    }

    fn on_edge(
        &self,
        code: &mut InstructionSink<'_>,
        adder: Incrementer,
        edge: usize,
        passes: i64,
    ) {
        if let Some(counter) = self.map[self.graph.edge_arc(edge)] {
            self.count(code, adder, counter, passes);
        }
    }
}
