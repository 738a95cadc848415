//! The kinds of probe, a folder each, behind the one interface in [`contract`].

mod allocations;
mod bytes;
mod contract;
mod edges;
mod go_stack;
mod marks;
mod paths;
mod resumptions;
pub(crate) mod scripts;
mod stack;
mod thresholds;
mod values;

pub(crate) use contract::{Function, FunctionProbe, Module, Probe, Watched, Writer};

use wasmparser::Operator;
use wasmparser::types::Types;

/// Returns the probes that the options ask for. Their code at any one place is in this order.
pub(crate) fn enabled<'a>(module: &'a Module<'a>) -> Vec<Box<dyn Probe + 'a>> {
    let probes = [
        edges::probe(module),
        paths::probe(module),
        allocations::probe(module),
        stack::probe(module),
        thresholds::probe(module),
        values::probe(module),
        bytes::probe(module),
        resumptions::probe(module),
        go_stack::probe(module),
        marks::probe(module),
        // Last, since it writes after an operator at which it stops.
        scripts::probe(module),
    ];
    probes.into_iter().flatten().collect()
}

/// Tells whether any kind wants to see `operator`. Both passes ask this of every one, so it is no
/// method of [`Probe`]. They do not ask it of one that [is plain](wasm_tally_module::internal::is_plain).
#[inline]
pub(crate) fn is_watched(operator: &Operator<'_>) -> bool {
    values::watches(operator) || bytes::watches(operator) || allocations::watches(operator)
}

/// Tells whether the module's first memory has 32-bit addresses and the usual pages.
fn has_plain_memory(types: &Types) -> bool {
    let types = types.as_ref();
    types.memory_count() > 0
        && !types.memory_at(0).memory64
        && types.memory_at(0).page_size_log2.is_none()
}

#[cfg(test)]
mod tests {
    use wasm_tally_module::internal::{is_control, is_counted, is_plain};
    use wasmparser::{BinaryReader, OperatorsReader};

    #[test]
    fn no_plain_operator_is_watched_or_steers() {
        for opcode in (0..=u8::MAX).filter(|&opcode| is_plain(opcode)) {
            let code = [opcode, 0, 0, 0, 0, 0, 0, 0, 0];
            let operator = OperatorsReader::new(BinaryReader::new(&code, 0)).read().unwrap();
            assert!(is_counted(&operator) && !is_control(&operator), "{operator:?}");
            assert!(!super::is_watched(&operator), "{operator:?}");
        }
    }
}
