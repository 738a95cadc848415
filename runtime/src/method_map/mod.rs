//! The method-load map: from machine addresses to the original wasm, and on to the source.

mod events;
mod json;
mod method;

pub use events::MethodEvent;
pub(crate) use events::Subscribers;
pub use method::{LineEntry, MethodLoad};

use crate::Profiler;
use crate::address_map::{Compiled, compiled_functions};
use crate::code::Code;
use wasm_tally_module::{DebugInfo, SourceFrame};
use wasm_tally_profile::CodeSpan;

/// Every compiled function of a module or a component. It keeps their code loaded.
///
/// Making one reads the whole address map, and looks up every operator's source.
pub struct MethodMap {
    code: Code,
    methods: Vec<MethodLoad>,
}

impl std::fmt::Debug for MethodMap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(&self.methods).finish()
    }
}

impl Profiler {
    /// Calls `listener` with a load event for each method of [`Self::method_map`] now, and with an
    /// unload event for each once this profiler, its clones and its stores have all been dropped.
    pub fn on_method_event(
        &self,
        debug: Option<&DebugInfo<'_>>,
        listener: impl FnMut(MethodEvent<'_>) + Send + 'static,
    ) {
        self.0.subscribers.add(Box::new(listener), self.method_map(debug).methods);
    }

    /// Returns the map of the compiled code, with source positions if `debug` is given, which must
    /// be that of the original file.
    pub fn method_map(&self, debug: Option<&DebugInfo<'_>>) -> MethodMap {
        let (plan, code) = (&self.0.plan, &self.0.code);
        let functions = compiled_functions(plan, code);
        let spans = code.spans(plan, &functions);
        let describe = |((id, compiled), spans): ((u32, &Compiled), Vec<CodeSpan>)| {
            let lines = line_entries(compiled, &spans, debug);
            MethodLoad {
                id,
                name: if compiled.is_helper {
                    format!("wasm-tally helper {}", compiled.function)
                } else {
                    plan.name(compiled.module, compiled.function)
                },
                address: code.text().as_ptr().addr() + compiled.text.start,
                size: compiled.text.len(),
                module: compiled.module,
                function: compiled.function,
                source_file: lines
                    .iter()
                    .find_map(|entry| entry.frames.last())
                    .map(|frame| frame.file.clone()),
                lines,
            }
        };
        let ids = self.0.subscribers.first_id(functions.len())..;
        MethodMap {
            code: code.clone(),
            methods: ids.zip(&functions).zip(spans).map(describe).collect(),
        }
    }
}

impl MethodMap {
    /// Returns the methods, by rising address. Trampolines lie in the gaps.
    pub fn methods(&self) -> &[MethodLoad] {
        &self.methods
    }

    /// Returns the address that [`NativeOffset`](wasm_tally_profile::NativeOffset)s count from.
    pub fn load_address(&self) -> usize {
        self.code.text().as_ptr().addr()
    }

    /// Returns the method and the entry that hold a machine address.
    pub fn find(&self, address: usize) -> Option<(&MethodLoad, &LineEntry)> {
        let method = self.methods
            [..self.methods.partition_point(|method| method.address <= address)]
            .last()?;
        let position = method
            .lines
            .partition_point(|entry| entry.code.end as usize <= address - method.address);
        Some((method, method.lines.get(position)?))
    }

    /// Returns the machine code of one of this map's methods.
    pub fn code(&self, method: &MethodLoad) -> Option<&[u8]> {
        self.code.text().get(method.address.checked_sub(self.load_address())?..)?.get(..method.size)
    }
}

fn line_entries(
    compiled: &Compiled,
    spans: &[CodeSpan],
    debug: Option<&DebugInfo<'_>>,
) -> Vec<LineEntry> {
    let starts = || spans.iter().map(|span| span.start.0 - compiled.text.start as u32);
    let ends = starts().skip(1).chain([compiled.text.len() as u32]);
    let mut frames = std::sync::Arc::<[SourceFrame]>::default();
    let entry = |(span, (start, end)): (&CodeSpan, (u32, u32))| {
        if let Some(found) = debug
            .zip(span.offset)
            .map(|(debug, offset)| debug.find_frames(offset))
            .filter(|found| **found != *frames)
        {
            frames = found.into();
        }
        LineEntry {
            code: start..end,
            offset: span.offset,
            is_probe: span.is_probe,
            frames: frames.clone(),
        }
    };
    spans.iter().zip(starts().zip(ends)).map(entry).collect()
}
