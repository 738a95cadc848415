//! Aligns the memory accesses of straight-line machine code with the operators that they came from.
//!
//! An operator may have lost its access, if the optimiser found it redundant, so several alignments
//! can be possible. An answer is only given if all in which the access can trap agree on it.

use wasm_tally_module::internal::Access;
use wasm_tally_profile::InstrumentedOffset;

/// An operator that accesses memory.
#[derive(Clone, Copy)]
pub(super) struct Operation {
    pub offset: InstrumentedOffset,
    pub access: Access,
    pub in_probe: bool,
    /// Whether an earlier access proves that it cannot trap.
    pub is_in_bounds: bool,
}

/// A machine instruction that accesses memory.
#[derive(Clone, Copy)]
pub(super) struct Instruction {
    /// The operator that wasmtime names for it: its own, or the user of the value that it loads.
    pub reported: Option<InstrumentedOffset>,
    pub is_read_modify_write: bool,
}

/// Returns the operator whose access `instructions[position]` makes first.
pub(super) fn find_owner(
    operations: &[Operation],
    instructions: &[Instruction],
    position: usize,
) -> Option<InstrumentedOffset> {
    let accesses_of = |instruction: &Instruction| {
        std::iter::repeat_n(instruction.reported, 1 + usize::from(instruction.is_read_modify_write))
    };
    let reports: Vec<_> = instructions.iter().flat_map(accesses_of).collect();
    let wanted = instructions[..position].iter().flat_map(accesses_of).count();
    let line = Line::new(operations, &reports);

    // For each access, the operations that it can be, given the accesses before it...
    let mut choices: Vec<Vec<usize>> = Vec::new();
    for (access, &reported) in reports.iter().enumerate() {
        let fits = |&operation: &usize| line.can_be(reported, operation);
        let follows = |&operation: &usize| match choices.last() {
            Some(earlier) => earlier
                .iter()
                .any(|&earlier| line.can_follow(earlier, reports[access - 1], operation)),
            None => line.can_skip(0..operation),
        };
        choices.push((0..operations.len()).filter(fits).filter(follows).collect());
    }
    // ...and given those after it.
    let mut later = choices.pop()?;
    later.retain(|&operation| line.can_skip(operation + 1..operations.len()));
    for (mut earlier, &reported) in choices.into_iter().zip(&reports).skip(wanted).rev() {
        earlier.retain(|&earlier| {
            later.iter().any(|&operation| line.can_follow(earlier, reported, operation))
        });
        later = earlier;
    }
    if later.len() > 1 {
        later.retain(|&operation| !operations[operation].is_in_bounds);
    }
    let [owner] = later[..] else { return None };
    Some(operations[owner].offset)
}

struct Line<'a> {
    operations: &'a [Operation],
    /// For each position, how many of the operations before it are sure to have an access.
    survivors: Vec<usize>,
}

impl<'a> Line<'a> {
    fn new(operations: &'a [Operation], reports: &[Option<InstrumentedOffset>]) -> Self {
        // A load or a store that was optimised away has no code that could carry its offset.
        let survives = |operation: &Operation| {
            operation.access != Access::Compound && reports.contains(&Some(operation.offset))
        };
        let counts = operations.iter().scan(0, |count, operation| {
            *count += usize::from(survives(operation));
            Some(*count)
        });
        Self { operations, survivors: [0].into_iter().chain(counts).collect() }
    }

    fn can_be(&self, reported: Option<InstrumentedOffset>, operation: usize) -> bool {
        let Operation { offset, access, in_probe, .. } = self.operations[operation];
        match reported {
            Some(reported) => {
                !in_probe && (reported == offset || (access == Access::Load && offset < reported))
            }
            // The only load of a probe that can lose its offset is the one that its branch tests.
            None => access == Access::Load && (!in_probe || operation + 1 == self.operations.len()),
        }
    }

    /// Tells whether `next` can be the next access after `earlier`, which was `reported`.
    fn can_follow(
        &self,
        earlier: usize,
        reported: Option<InstrumentedOffset>,
        next: usize,
    ) -> bool {
        // A load is never moved past another access to reach its user.
        let is_in_order = next > earlier
            && reported.is_none_or(|reported| reported <= self.operations[next].offset);
        (is_in_order && self.can_skip(earlier + 1..next))
            || (next == earlier && self.operations[next].access == Access::Compound)
    }

    fn can_skip(&self, operations: std::ops::Range<usize>) -> bool {
        self.survivors[operations.start] == self.survivors[operations.end]
    }
}
