//! Who calls whom directly. This is read before the bodies are validated.

use crate::exposure::referenced_functions;
use crate::rewrite::Skip;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;
use rayon::prelude::*;
use std::collections::BTreeSet;
use wasm_tally_module::internal::is_plain;
use wasm_tally_module::{CoreModule, FunctionIndex};
use wasmparser::{ExternalKind, FunctionBody, Operator};

/// A function below these limits has room for any probes, so it is never left alone.
const SAFE_BODY_SIZE: usize = 400_000;
const SAFE_PROBED_PLACES: u32 = 25_000;
const SAFE_LOCALS: u32 = 48_000;

pub(super) struct Calls {
    /// The defined functions, in order.
    pub functions: Vec<Caller>,
    /// Their positions, each after all that it calls, but for those that it recurses through.
    pub callees_first: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Caller {
    /// The positions of the defined functions that it calls directly.
    pub callees: Vec<u32>,
    tail_callees: Vec<u32>,
    /// Whether its own code can reach the host or an unknown function, throw, wait, or trap unreported.
    pub may_escape: bool,
    may_be_left_alone: bool,
    /// Whether it can be entered other than by a direct call that is counted.
    pub is_open: bool,
    pub is_tail_called: bool,
}

impl Calls {
    /// Returns nothing if the module is not valid. The `marked` functions call the host as they begin, so they count as open.
    pub fn of(module: &CoreModule<'_>, marked: &BTreeSet<FunctionIndex>) -> Option<Self> {
        let (imports, count) = (module.imported_function_count(), module.bodies.len());
        let read = |position| Caller::read(module, &module.body(position));
        let mut functions: Vec<_> = (0..count).into_par_iter().map(read).collect::<Option<_>>()?;

        let exports = module.exports.iter().filter(|export| export.kind == ExternalKind::Func);
        let named = exports.map(|export| export.index).chain(module.start.map(|start| start.0));
        let open = named
            .chain(referenced_functions(module).ok()?)
            .chain(marked.iter().map(|function| function.0))
            .filter_map(|index| index.checked_sub(imports));
        let large = (0..).zip(&functions).filter(|(_, function)| function.may_be_left_alone);
        let unsure = large
            .flat_map(|(position, function)| function.callees.iter().copied().chain([position]));
        for position in Vec::from_iter(open.chain(unsure)) {
            functions.get_mut(position as usize)?.is_open = true;
        }
        for position in
            Vec::from_iter(functions.iter().flat_map(|function| &function.tail_callees).copied())
        {
            functions[position as usize].is_tail_called = true;
        }

        let mut graph = DiGraph::<(), ()>::new();
        (0..count).for_each(|_| _ = graph.add_node(()));
        for (caller, function) in (0..).zip(&functions) {
            graph.extend_with_edges(function.callees.iter().map(|&callee| (caller, callee)));
        }
        let (mut search, mut callees_first) = (DfsPostOrder::empty(&graph), Vec::new());
        for root in (0..count).map(NodeIndex::new) {
            search.move_to(root);
            callees_first
                .extend(std::iter::from_fn(|| search.next(&graph)).map(|node| node.index() as u32));
        }
        Some(Self { functions, callees_first })
    }
}

impl Caller {
    fn read(module: &CoreModule<'_>, body: &FunctionBody<'_>) -> Option<Self> {
        use Operator as Op;
        let mut locals = body.get_locals_reader().ok()?.into_iter();
        let locals = locals.try_fold(0_u32, |sum, group| sum.checked_add(group.ok()?.0))?;
        let (mut caller, mut places, mut operators) =
            (Self::default(), 0_u32, body.get_operators_reader().ok()?);
        let position_of = |index: u32| index.checked_sub(module.imported_function_count());
        while !operators.eof() {
            if is_plain(module.file[operators.original_position()]) {
                operators.visit_operator(&mut Skip).ok()?;
                continue;
            }
            places = places.saturating_add(1);
            match operators.read().ok()? {
                Op::BrTable { targets } => places = places.saturating_add(targets.len()),
                Op::Call { function_index } => {
                    caller.callees.extend(position_of(function_index));
                    caller.may_escape |= position_of(function_index).is_none();
                }
                Op::ReturnCall { function_index } => {
                    caller.callees.extend(position_of(function_index));
                    caller.tail_callees.extend(position_of(function_index));
                    caller.may_escape = true;
                }
                Op::Unreachable
                | Op::CallIndirect { .. }
                | Op::CallRef { .. }
                | Op::ReturnCallIndirect { .. }
                | Op::ReturnCallRef { .. }
                | Op::Throw { .. }
                | Op::ThrowRef
                | Op::Rethrow { .. }
                | Op::MemoryAtomicWait32 { .. }
                | Op::MemoryAtomicWait64 { .. }
                | Op::MemoryGrow { .. }
                | Op::TableGrow { .. }
                | Op::Suspend { .. }
                | Op::Switch { .. }
                | Op::Resume { .. }
                | Op::ResumeThrow { .. }
                | Op::ResumeThrowRef { .. } => caller.may_escape = true,
                _ => {}
            }
        }
        caller.may_be_left_alone = body.range().len() > SAFE_BODY_SIZE
            || places > SAFE_PROBED_PLACES
            || locals > SAFE_LOCALS;
        caller.callees.sort_unstable();
        caller.callees.dedup();
        caller
            .callees
            .iter()
            .all(|&callee| (callee as usize) < module.bodies.len())
            .then_some(caller)
    }
}
