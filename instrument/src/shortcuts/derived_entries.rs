//! A function that is only called directly needs no counter for its entries, since its callers' flow
//! graphs tell them. In a recursion, one function keeps its own, for the solver to begin with.

use super::calls::Calls;

/// Returns the positions of those that need none, each after its callers.
pub(super) fn find(Calls { functions, callees_first }: &Calls) -> Vec<u32> {
    let mut is_passed = vec![false; functions.len()];
    let mut needs_counter = Vec::from_iter(functions.iter().map(|function| function.is_open));
    for &caller in callees_first {
        for &callee in &functions[caller as usize].callees {
            needs_counter[callee as usize] |= !is_passed[callee as usize];
        }
        is_passed[caller as usize] = true;
    }
    callees_first
        .iter()
        .rev()
        .copied()
        .filter(|&position| !needs_counter[position as usize])
        .collect()
}
