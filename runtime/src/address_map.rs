//! Where each function and each operator lies in the machine code.

use crate::code::Code;
use crate::internals::ImageTables;
use rayon::prelude::*;
use std::ops::Range;
use wasm_tally_profile::{CodeSpan, FunctionIndex, ModuleIndex, NativeOffset, Plan};

/// Where a function lies in the machine code.
#[derive(Clone)]
pub(crate) struct Compiled {
    pub module: ModuleIndex,
    pub function: FunctionIndex,
    /// Whether instrumenting added it.
    pub is_helper: bool,
    pub text: Range<usize>,
}

/// Returns the functions of the file's own core modules, by rising address.
pub(crate) fn compiled_functions(plan: &Plan, code: &Code) -> Vec<Compiled> {
    let functions: Vec<_> = match code {
        Code::Module(module) => module.functions().collect(),
        Code::Component(component) => component.functions().collect(),
    };
    // wasmtime numbers core modules in file order too, and its generated adapters after them.
    let own = functions.into_iter().filter(|function| function.len > 0).filter_map(|found| {
        let (module, function) =
            (ModuleIndex(found.module.as_u32()), FunctionIndex(found.index.as_u32()));
        let is_helper = plan.module(module)?.function(function).is_none();
        Some(Compiled { module, function, is_helper, text: found.offset..found.offset + found.len })
    });
    let mut own: Vec<_> = own.collect();
    own.sort_by_key(|compiled| compiled.text.start);
    own
}

impl Code {
    /// Returns where each run of machine code begins, and the offset in the file that it comes from.
    pub(crate) fn address_map(&self) -> Box<dyn Iterator<Item = (usize, Option<u32>)> + '_> {
        match self {
            Self::Module(module) => Box::new(module.address_map().into_iter().flatten()),
            Self::Component(component) => Box::new(component.address_map().into_iter().flatten()),
        }
    }

    /// Returns the address map of each of `functions`, from its first byte.
    pub(crate) fn spans(&self, plan: &Plan, functions: &[Compiled]) -> Vec<Vec<CodeSpan>> {
        let tables = ImageTables::of(self.image());
        let spans_of = |compiled: &Compiled| {
            let planned =
                plan.module(compiled.module).and_then(|module| module.function(compiled.function));
            let body =
                plan.body(compiled.module, compiled.function).map_or(0, |body| body.range().start);
            let (splices, body) = (
                planned.and_then(|planned| planned.splices().ok()),
                body + plan.module_start(compiled.module),
            );
            let span = |(start, position): (usize, Option<u32>)| {
                let place = splices
                    .as_ref()
                    .zip(position)
                    .map(|(splices, position)| splices.place(position.saturating_sub(body as u32)));
                let is_probe = compiled.is_helper || place.is_some_and(|place| place.in_probe);
                CodeSpan::from((
                    NativeOffset(start as u32),
                    place.map(|place| place.offset),
                    is_probe,
                ))
            };
            let own =
                tables.as_ref().and_then(|tables| tables.addresses_within(compiled.text.clone()));
            let mut spans: Vec<_> = own.into_iter().flatten().map(span).collect();
            if spans.first().is_none_or(|first| first.start.0 as usize > compiled.text.start) {
                spans.insert(0, span((compiled.text.start, None)));
            }
            adopt_gaps_in_probes(&mut spans);
            spans.dedup_by_key(|span| (span.offset, span.is_probe));
            spans
        };
        functions.par_iter().map(spans_of).collect()
    }
}

/// The optimiser drops the offsets of what it rewrites. In the midst of one probe, that is the probe.
fn adopt_gaps_in_probes(spans: &mut [CodeSpan]) {
    for middle in 1..spans.len().saturating_sub(1) {
        let (before, after) = (spans[middle - 1], spans[middle + 1]);
        if spans[middle].offset.is_none()
            && before.is_probe
            && after.is_probe
            && before.offset == after.offset
        {
            (spans[middle].offset, spans[middle].is_probe) = (before.offset, true);
        }
    }
}
