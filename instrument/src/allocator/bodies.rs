//! What a function's code says about its role, where names do not.

use super::role::Role;
use std::collections::{BTreeMap, BTreeSet};
use wasm_tally_module::internal::{Access, memory_operand};
use wasm_tally_module::{Callee, CoreModule, FlowGraph, FunctionIndex, Offset, Terminator};
use wasmparser::Operator;

fn operators<'a>(
    module: &CoreModule<'a>,
    function: FunctionIndex,
) -> impl Iterator<Item = Operator<'a>> + use<'a> {
    let position = function.0.checked_sub(module.imported_function_count());
    position.map(|position| module.operators(position as usize)).into_iter().flatten()
}

pub(super) fn calls_indirectly(module: &CoreModule<'_>, function: FunctionIndex) -> bool {
    operators(module, function).any(|each| {
        matches!(each, Operator::CallIndirect { .. } | Operator::ReturnCallIndirect { .. })
    })
}

/// Returns the function to which one with this `role` only passes its arguments on, and the role
/// that this gives it.
pub(super) fn find_forwardee(
    module: &CoreModule<'_>,
    function: FunctionIndex,
    role: Role,
) -> Option<(FunctionIndex, Role)> {
    let (mut operators, mut passed) = (operators(module, function), Vec::new());
    let callee = loop {
        match operators.next()? {
            Operator::LocalGet { local_index } => passed.push(Some(local_index)),
            // The allocator's own address, which code that can be relocated adds to a base.
            Operator::I32Const { .. } | Operator::I64Const { .. } | Operator::GlobalGet { .. } => {
                passed.push(None)
            }
            Operator::I32Add | Operator::I64Add => {
                passed.pop();
                *passed.last_mut()? = None;
            }
            Operator::Call { function_index } | Operator::ReturnCall { function_index } => {
                break function_index;
            }
            _ => return None,
        }
    };
    operators.all(|each| matches!(each, Operator::Return | Operator::End)).then_some(())?;
    let position =
        |argument| passed.iter().position(|&each| each == Some(argument)).map(|at| at as u32);
    let role = match role {
        Role::Malloc { size } => Role::Malloc { size: position(size)? },
        Role::Realloc { address, size } => {
            Role::Realloc { address: position(address)?, size: position(size)? }
        }
        Role::Free { address } => Role::Free { address: position(address)? },
        _ => return None,
    };
    Some((FunctionIndex(callee), role))
}

/// Tells whether code outside the `watched` functions and their callees writes the static data by
/// which one of the `entries` hands out memory. The compiler has then inlined that one there.
pub(super) fn is_state_shared(
    module: &CoreModule<'_>,
    entries: impl Iterator<Item = FunctionIndex>,
    watched: impl Iterator<Item = FunctionIndex>,
) -> bool {
    let watched = BTreeSet::from_iter(watched);
    let state: BTreeSet<_> =
        entries.filter_map(|entry| find_state(module, entry, &watched)).flatten().collect();
    if state.is_empty() {
        return false;
    }
    let own = reach(watched, |function| {
        let callees = operators(module, function).filter_map(|operator| match operator {
            Operator::Call { function_index } => Some(FunctionIndex(function_index)),
            _ => None,
        });
        callees.collect()
    });
    let mut others = (0..module.function_types.len() as u32)
        .map(FunctionIndex)
        .filter(|each| !own.contains(each));
    let is_state =
        |operator| written_static(&operator).is_some_and(|address| state.contains(&address));
    others.any(|other| operators(module, other).any(is_state))
}

/// Returns the statics that `entry` writes on a way that calls none of the `watched`. A wrapper that
/// only keeps statistics writes its own before or after such a call.
fn find_state(
    module: &CoreModule<'_>,
    entry: FunctionIndex,
    watched: &BTreeSet<FunctionIndex>,
) -> Option<Vec<u64>> {
    let body = module.body(entry.0.checked_sub(module.imported_function_count())? as usize);
    let graph = FlowGraph::of(&body).ok()?;
    let calls = (0..).zip(&graph.blocks).filter(|(_, block)| {
        matches!(block.terminator, Terminator::Call(Callee::Direct(callee)) | Terminator::TailCall(Callee::Direct(callee)) if watched.contains(&callee))
    });
    let calls: BTreeSet<u32> = calls.map(|(number, _)| number).collect();
    let [before, after] = [true, false].map(|is_backwards| {
        let mut next = BTreeMap::<_, Vec<_>>::new();
        for (from, to) in graph.edges.iter().filter_map(|edge| edge.from.zip(edge.to)) {
            let (from, to) = if is_backwards { (to, from) } else { (from, to) };
            next.entry(from).or_default().push(to);
        }
        reach(calls.clone(), |block| next.get(&block).cloned().unwrap_or_default())
    });
    let operators =
        body.get_operators_reader().ok()?.into_iter_with_offsets().map_while(Result::ok);
    let state = operators.filter_map(|(operator, offset)| {
        let address = written_static(&operator)?;
        let block = graph.find_block(Offset::at(offset))? as u32;
        (!before.contains(&block) && !after.contains(&block)).then_some(address)
    });
    Some(state.collect())
}

/// A linker puts the address of a static into the offset of an access. A field's offset is smaller.
fn written_static(operator: &Operator<'_>) -> Option<u64> {
    const FIRST_STATIC: u64 = 1024;
    let address = memory_operand(operator)?.offset;
    (address >= FIRST_STATIC && Access::of(operator) == Some(Access::Store)).then_some(address)
}

/// Returns the nodes of a graph that are `reached` already, and all that they lead to.
pub(crate) fn reach<T: Copy + Ord>(
    mut reached: BTreeSet<T>,
    next: impl Fn(T) -> Vec<T>,
) -> BTreeSet<T> {
    let mut pending = Vec::from_iter(reached.clone());
    while let Some(node) = pending.pop() {
        pending.extend(next(node).into_iter().filter(|&each| reached.insert(each)));
    }
    reached
}
