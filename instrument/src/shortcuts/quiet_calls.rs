//! A call needs no counter for the times that it did not return, if only a trap can cause that, and the
//! trap's frames reach up to the call.

use super::calls::Calls;
use wasm_tally_profile::Trap;

/// The other frames of a trap are left for the caller, and for helpers.
const MAX_DEPTH: usize = Trap::FRAMES / 2;

/// Returns the positions of the functions whose calls are such, in order.
pub(super) fn find(Calls { functions, callees_first }: &Calls) -> Vec<u32> {
    // The most frames that a call of each takes, if it is quiet.
    let mut depths = vec![None; functions.len()];
    for &position in callees_first {
        let function = &functions[position as usize];
        // Only then is it certain that a trap which ends at this function lacks a frame.
        let has_known_callers = !function.is_open && !function.is_tail_called;
        let below = function
            .callees
            .iter()
            .try_fold(0, |most, &callee| Some(most.max(depths[callee as usize]?)));
        depths[position as usize] = below
            .filter(|&below| below < MAX_DEPTH && has_known_callers && !function.may_escape)
            .map(|below| below + 1);
    }
    (0..).zip(depths).filter_map(|(position, depth)| depth.map(|_| position)).collect()
}
