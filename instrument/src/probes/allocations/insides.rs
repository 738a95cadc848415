//! Finds the functions that only an allocator should call. Names of allocators always lag behind the
//! toolchains, but whatever hands out memory must get it by growing the guest's.

use crate::allocator::{Role, reach};
use crate::probes::contract::Module;
use std::collections::{BTreeSet, HashMap};
use wasm_tally_module::FunctionIndex;
use wasm_tally_module::go::GoProgram;

/// Go's runtime also grows the memory for stacks and for itself, but only this refills an allocator.
const GO_REFILL: &str = "runtime.(*mcache).nextFree";
const GROWING_IMPORT: &str = "emscripten_resize_heap";

/// A defined function, by what it calls directly.
pub(super) struct Calls {
    pub callees: BTreeSet<FunctionIndex>,
    pub grows_memory: bool,
    pub has_indirect: bool,
}

/// Returns those that grow the memory, and those of the allocators' callees that lead to one.
pub(super) fn find<'a>(
    module: &Module<'_>,
    all: impl Iterator<Item = &'a Calls>,
) -> Vec<FunctionIndex> {
    let (core, allocators) = (module.core, module.allocators);
    let indices = (core.imported_function_count()..).map(FunctionIndex);
    let all: HashMap<_, _> = indices.zip(all).collect();
    if !allocators.with_role(|role| role == Role::Go).is_empty() {
        let go = GoProgram::of(core);
        let is_refill =
            |index: &FunctionIndex| go.as_ref().and_then(|go| go.name(*index)) == Some(GO_REFILL);
        return all.into_keys().filter(is_refill).collect();
    }
    let import =
        (0..).zip(core.function_imports()).find(|(_, import)| import.name == GROWING_IMPORT);
    let grows = |calls: &Calls| {
        calls.grows_memory
            || import.is_some_and(|(index, _)| calls.callees.contains(&FunctionIndex(index)))
    };
    let is_unwatched = |index: &FunctionIndex| allocators.role_of(*index).is_none();
    let mut callers = HashMap::<_, Vec<_>>::new();
    for (&caller, calls) in &all {
        calls.callees.iter().for_each(|&callee| callers.entry(callee).or_default().push(caller));
    }
    let growers = all.iter().filter(|(_, calls)| grows(calls)).map(|(&index, _)| index);
    let mut growers: BTreeSet<_> = growers.filter(is_unwatched).collect();
    // One that nothing names is reached through a table, most likely by an allocator's own callee.
    if growers.iter().any(|grower| !callers.contains_key(grower)) {
        let callees = allocators
            .functions()
            .filter_map(|index| all.get(&index))
            .flat_map(|calls| &calls.callees);
        growers.extend(callees.filter(|index| {
            is_unwatched(index) && all.get(index).is_some_and(|calls| calls.has_indirect)
        }));
    }
    let above = reach(growers.clone(), |index| {
        callers.get(&index).into_iter().flatten().copied().filter(is_unwatched).collect()
    });
    let below = reach(allocators.functions().collect(), |index| {
        all.get(&index).into_iter().flat_map(|calls| &calls.callees).copied().collect()
    });
    growers.union(&(&above & &below)).copied().collect()
}
