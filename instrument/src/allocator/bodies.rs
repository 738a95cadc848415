//! What a function's code says about its role, where names do not.

use super::role::Role;
use std::collections::BTreeSet;
use wasm_tally_module::internal::{Access, memory_operand};
use wasm_tally_module::{CoreModule, FunctionIndex};
use wasmparser::Operator;

fn operators<'a>(
    module: &CoreModule<'a>,
    function: FunctionIndex,
) -> impl Iterator<Item = Operator<'a>> + use<'a> {
    let position = function.0.checked_sub(module.imported_function_count());
    let reader =
        position.and_then(|position| module.body(position as usize).get_operators_reader().ok());
    reader.into_iter().flatten().map_while(Result::ok)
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

/// Tells whether code outside the `watched` functions and their callees writes the static data that
/// one of the `entries` does. The compiler has then inlined that one there.
pub(super) fn is_state_shared(
    module: &CoreModule<'_>,
    entries: impl Iterator<Item = FunctionIndex>,
    watched: impl Iterator<Item = FunctionIndex>,
) -> bool {
    let state: BTreeSet<_> = entries.flat_map(|entry| written_statics(module, entry)).collect();
    if state.is_empty() {
        return false;
    }
    let mut own = BTreeSet::from_iter(watched);
    let mut pending = Vec::from_iter(own.clone());
    while let Some(function) = pending.pop() {
        let callees = operators(module, function).filter_map(|operator| match operator {
            Operator::Call { function_index } => Some(FunctionIndex(function_index)),
            _ => None,
        });
        pending.extend(callees.filter(|&callee| own.insert(callee)));
    }
    let mut others = (0..module.function_types.len() as u32)
        .map(FunctionIndex)
        .filter(|each| !own.contains(each));
    others.any(|other| written_statics(module, other).any(|address| state.contains(&address)))
}

/// A linker puts the address of a static into the offset of an access. A field's offset is smaller.
fn written_statics<'a>(
    module: &CoreModule<'a>,
    function: FunctionIndex,
) -> impl Iterator<Item = u64> + use<'a> {
    const FIRST_STATIC: u64 = 1024;
    operators(module, function).filter_map(|operator| {
        let address = memory_operand(&operator)?.offset;
        (address >= FIRST_STATIC && Access::of(&operator) == Some(Access::Store)).then_some(address)
    })
}
