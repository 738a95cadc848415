//! The kinds of probe that have code for one function.

use crate::emit::Incrementer;
use crate::probes::{Function, FunctionProbe, Probe};
use wasm_encoder::InstructionSink;

pub(super) struct Probes<'a> {
    pub function: &'a Function<'a>,
    pub incrementer: Incrementer,
    pub active: Vec<(&'a dyn Probe, Box<dyn FunctionProbe + 'a>)>,
}

impl Probes<'_> {
    /// Returns `edge`, if any kind is on it.
    pub fn probed(&self, edge: usize) -> Option<usize> {
        self.active.iter().any(|(kind, _)| kind.is_on_edge(self.function, edge)).then_some(edge)
    }

    pub fn write_edge(&self, code: &mut InstructionSink<'_>, edge: usize, passes: i64) {
        let present = self.active.iter().filter(|(kind, _)| kind.is_on_edge(self.function, edge));
        for leads in [true, false] {
            for (kind, probe) in present.clone() {
                if kind.leads_on_edge(self.function, edge) == leads {
                    probe.on_edge(code, self.incrementer, edge, passes);
                }
            }
        }
    }
}
