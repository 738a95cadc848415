//! Counts calls and instructions for each call path. See `docs/design.md`.

mod boundary;
mod buckets;
mod frame;
mod links;
mod marks;
mod tree;

pub(super) use tree::IS_OF_SCRIPT;

use super::contract::{Findings, Function, FunctionProbe, Module, Probe, Watched, place};
use super::{edges, scripts};
use crate::emit::{Additions, Cells, Locals, PathFrame, PathTree, Records};
use crate::error::Error;
use boundary::{Boundary, Manner};
use frame::Frame;
use links::{LinkHelpers, Linker};
use marks::Marks;
use std::collections::BTreeMap;
use wasm_encoder::ValType;
use wasm_tally_module::{Callee, EdgeKind, FunctionIndex, Offset, Terminator};
use wasm_tally_plan::parts::edges::CountedArcs;
use wasm_tally_plan::parts::links::Links;
use wasm_tally_plan::parts::paths::{Fields, Paths, Weights};
use wasm_tally_plan::{Kind, Layout, Parts, Placed};

pub(super) fn probe<'a>(module: &'a Module<'a>) -> Option<Box<dyn Probe + 'a>> {
    module.options.kinds.contains(Kind::Paths).then(|| {
        Box::new(PathProbe {
            module,
            shapes: Findings::new(module),
            boundary: Boundary::default(),
            marks: Marks::default(),
            part: Placed::default(),
            tree: None,
            links: Placed::default(),
            link_helpers: None,
        }) as _
    })
}

struct PathProbe<'a> {
    module: &'a Module<'a>,
    shapes: Findings<Shape>,
    boundary: Boundary,
    marks: Marks,
    part: Placed<Paths>,
    tree: Option<(Records, PathTree)>,
    links: Placed<Links>,
    link_helpers: Option<LinkHelpers>,
}

/// What the survey finds in a function.
struct Shape {
    counted: CountedArcs,
    per_call: i32,
    has_calls: bool,
    has_tail_calls: bool,
    /// Its calls, if any of them is in inlined code.
    calls: Vec<(Offset, Callee)>,
}

impl Probe for PathProbe<'_> {
    fn survey(&self, function: &Function<'_>, _: &[Watched<'_>]) {
        let counted = edges::counted_arcs(self.module, function);
        let mut ends = function.graph.blocks.iter().map(|block| block.terminator);
        let calls = function
            .graph
            .blocks
            .iter()
            .filter_map(|block| Some((block.last, block.terminator.callee()?)));
        let has_inlined_calls =
            calls.clone().any(|(site, _)| self.module.inlined_calls.contains_key(&site));
        let shape = Shape {
            calls: if has_inlined_calls { calls.collect() } else { Vec::new() },
            per_call: best_per_call(function, &counted, &edges::frequencies(self.module, function)),
            counted,
            has_calls: ends.clone().any(|end| end.callee().is_some()),
            has_tail_calls: ends.any(|end| matches!(end, Terminator::TailCall(_))),
        };
        self.shapes.set(function, shape);
    }

    fn is_on_edge(&self, function: &Function<'_>, number: usize) -> bool {
        let edge = function.graph.edges[number];
        match edge.kind {
            EdgeKind::Entry | EdgeKind::Catch { .. } => true,
            EdgeKind::Unwind => false,
            _ => {
                self.shapes.of(function).counted.contains(function.graph.edge_arc(number))
                    || edge.to.is_none()
            }
        }
    }

    fn is_sparse(&self) -> bool {
        true
    }

    fn lay_out(&mut self, layout: &mut Layout) -> Result<(), Error> {
        let has_tail_calls = self.shapes.all().any(|shape| shape.has_tail_calls);
        let leaves = self.shapes.all().map(|shape| !shape.has_calls);
        self.boundary = Boundary::new(self.module, has_tail_calls, leaves)?;
        let Module { core, options, storage, inlined_calls, allocators, .. } = *self.module;
        // The callee of a tail call would take on the mark of the function that it replaces.
        if !has_tail_calls {
            for (index, shape) in (core.imported_function_count()..).zip(self.shapes.all()) {
                self.marks.add(FunctionIndex(index), &shape.calls, inlined_calls, &self.boundary);
            }
        }
        self.marks.listed.sort_unstable();
        let part = Paths {
            limit: options.path_limit(storage),
            fields: match options.kinds.contains(Kind::Allocations) {
                true if allocators.functions().next().is_some() => Fields::Heap,
                true => Fields::Allocations,
                false => Fields::Plain,
            },
            per_call: self.shapes.all().map(|shape| shape.per_call).collect(),
            helpers: 0..0,
            marks: std::mem::take(&mut self.marks.listed),
        };
        self.links = place(Links::default(), layout)?;
        self.part = place(part, layout).map_err(|_| Error::TooManyPaths)?;
        Ok(())
    }

    fn append(&mut self, additions: &mut Additions<'_>, cells: Cells) {
        let (records, first) = (Records(cells), additions.function_count());
        let (part, current) = (&self.part, additions.variable(ValType::I32));
        let (makers, [adder, take_back]) = tree::append(additions, records, part);
        let table = self.module.links_paths.then(|| additions.add_links()).flatten();
        self.link_helpers = table
            .map(|table| Linker { table, path: current, records, part, makers }.append(additions));
        let has_scripts = scripts::followed(self.module.engine, self.module.options).is_some();
        tree::append_enter(additions, records, part, makers, has_scripts);
        self.part.helpers = first..additions.function_count();
        let tree = PathTree { current, enter: self.part.enter().0, adder, take_back };
        additions.paths = Some(self.part.clone());
        (additions.path_tree, self.tree) = (Some(tree), Some((records, tree)));
    }

    fn begin<'a>(
        &'a self,
        function: &'a Function<'a>,
        locals: &mut Locals,
    ) -> Result<Option<Box<dyn FunctionProbe + 'a>>, Error> {
        let (records, PathTree { current, adder, .. }) = self.tree.expect("it has been appended");
        let is_inline = matches!(records.0, Cells::Memory { .. }) && !locals.has_deep_loops;
        let Shape { counted, per_call, .. } = self.shapes.of(function);
        let is_open = self.boundary.of(function.index) == Manner::Open;
        let variables = PathFrame {
            is_open,
            records,
            per_call: *per_call,
            record: locals.add(ValType::I32),
            caller: locals.add(ValType::I32),
            adder: (!is_inline).then_some(adder),
        };
        locals.frame = Some(variables);
        Ok(Some(Box::new(Frame {
            module: self.module,
            function,
            boundary: &self.boundary,
            marks: &self.marks,
            mark: 0,
            part: &self.part,
            weights: Weights::new(function.graph, counted, *per_call),
            path: current,
            variables,
            links: self.link_helpers,
            link: (is_open && self.link_helpers.is_some()).then(|| locals.add(ValType::I64)),
        })))
    }

    fn finish(mut self: Box<Self>, parts: &mut Parts) {
        if let Some(helpers) = self.link_helpers {
            self.links.join = helpers.join;
            parts.push(self.links);
        }
        parts.push(self.part);
    }
}

/// Calls are counted anyway, so each can stand for some instructions. This returns the number that
/// takes the most frequent weights to zero, which then need no code.
fn best_per_call(function: &Function<'_>, counted: &CountedArcs, frequencies: &[f32]) -> i32 {
    let [without, with_one] =
        [0, 1].map(|per_call| Weights::new(function.graph, counted, per_call));
    let mut savings = BTreeMap::<i64, f32>::new();
    for (arc, frequency) in frequencies.iter().enumerate() {
        let slope = with_one.of(arc) - without.of(arc);
        if slope != 0 {
            *savings.entry(-without.of(arc) / slope).or_default() += frequency;
        }
    }
    let best = savings.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
    best.and_then(|(per_call, _)| per_call.try_into().ok()).unwrap_or(0)
}
