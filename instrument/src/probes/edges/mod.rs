//! Counters on the arcs of flow graphs, for entries, backedges and edges. Value counters need them
//! too, to know how often each indirect call ran.

mod frequency;
mod placement;

use super::contract::{Findings, Function, FunctionProbe, Module, Probe, Watched, Writer, place};
use crate::emit::{Incrementer, Locals};
use crate::error::Error;
use wasm_encoder::InstructionSink;
use wasm_tally_module::FlowGraph;
use wasm_tally_plan::parts::edges::{CountedArcs, CounterMap, Edges};
use wasm_tally_plan::{Kind, Layout, Parts, Placed};

pub(super) fn probe<'a>(module: &'a Module<'a>) -> Option<Box<dyn Probe + 'a>> {
    let users = [Kind::Entry, Kind::Backedge, Kind::Edge, Kind::Value];
    users.into_iter().any(|kind| module.options.kinds.contains(kind)).then(|| {
        Box::new(EdgeProbe { module, counted: Findings::new(module), part: Placed::default() }) as _
    })
}

/// Returns the arcs that get a counter.
pub(super) fn counted_arcs(module: &Module<'_>, function: &Function<'_>) -> CountedArcs {
    CountedArcs::new(&placement::choose(function.graph, module.options, || {
        frequencies(module, function)
    }))
}

/// Returns how often each arc is expected to run.
pub(super) fn frequencies(module: &Module<'_>, function: &Function<'_>) -> Vec<f32> {
    let earlier =
        module.guide.and_then(|guide| guide.method(module.index, function.index).ok()?.edges());
    earlier.into_iter().fold(
        frequency::estimate(function.graph, module.core.file, module.go.is_some()),
        frequency::observed,
    )
}

struct EdgeProbe<'a> {
    module: &'a Module<'a>,
    counted: Findings<CountedArcs>,
    part: Placed<Edges>,
}

impl Probe for EdgeProbe<'_> {
    fn survey(&self, function: &Function<'_>, _: &[Watched<'_>]) {
        self.counted.set(function, counted_arcs(self.module, function));
    }

    fn is_on_edge(&self, function: &Function<'_>, edge: usize) -> bool {
        self.counted.of(function).contains(function.graph.edge_arc(edge))
    }

    fn lay_out(&mut self, layout: &mut Layout) -> Result<(), Error> {
        let (options, counted) = (self.module.options, self.counted.all().cloned().collect());
        self.part = place(Edges::new(options.placement, options.direct_hotness, counted), layout)?;
        Ok(())
    }

    fn begin<'a>(
        &'a self,
        function: &'a Function<'a>,
        _: &mut Locals,
    ) -> Result<Option<Box<dyn FunctionProbe + 'a>>, Error> {
        Ok(Some(Box::new(Counters {
            graph: function.graph,
            map: self.part.counter_map(function.position, function.graph)?,
            first_cell: self.part.first_cell + self.part.counters.of(function.position).start,
        })))
    }

    fn finish(self: Box<Self>, parts: &mut Parts) {
        parts.push(self.part);
    }
}

struct Counters<'a> {
    graph: &'a FlowGraph,
    map: CounterMap,
    first_cell: u32,
}

impl FunctionProbe for Counters<'_> {
    fn at_block(&mut self, writer: &mut Writer<'_>, at: usize, block: usize) {
        if let Some(counter) = self.map[block] {
            writer
                .editor
                .insert(at, |code| writer.incrementer.add(code, self.first_cell + counter, 1));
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
            adder.add(code, self.first_cell + counter, passes);
        }
    }
}
