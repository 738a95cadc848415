//! Describes a trap in the original module's terms.

use crate::Profiler;
use crate::links::Member;
use crate::registry::StoreKey;
use std::fmt::{self, Display};
use wasm_tally_module::{DebugInfo, Printable, SourceFrame, demangle, display_name};
use wasm_tally_profile::{Frame, FunctionIndex, InstrumentedOffset, Offset};
use wasmtime::{AsContext, FrameInfo, Module, WasmBacktrace};

/// What went wrong in the guest, and where. It displays as a message and a backtrace.
#[derive(Debug)]
pub struct Crash {
    message: String,
    frames: Vec<CrashFrame>,
}

#[derive(Debug, PartialEq)]
struct CrashFrame {
    name: String,
    offset: Option<Offset>,
    /// Whether it is of the profiled file, and not of a provider.
    is_own: bool,
    /// Whether it was an access before `offset` that trapped, and which one is not known.
    is_approximate: bool,
    /// Its place in the source, the innermost inlined function first.
    source: Vec<SourceFrame>,
}

impl Profiler {
    /// Describes the `error` that was last passed to [`Self::observe`] for `store`, by the names and
    /// offsets of the original file.
    pub fn describe_crash(&self, store: impl AsContext, error: &wasmtime::Error) -> Crash {
        let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
        let registry = self.0.registry();
        let entry = registry.stores.get(&StoreKey::of(&store));
        let mut access = entry.and_then(|entry| entry.bad_access);
        let counted = entry.map(|entry| entry.shared.links.members(|_| true)).unwrap_or_default();
        drop(registry);
        let frames = frames
            .iter()
            .filter_map(|frame| CrashFrame::describe(frame, access.take(), self, &counted));
        Crash { message: error.root_cause().to_string(), frames: frames.collect() }
    }
}

impl Crash {
    /// Returns what the engine or the host said.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Replaces that, for a host that knows why it stopped the guest.
    pub fn set_message(&mut self, message: &str) {
        message.clone_into(&mut self.message);
    }

    /// Adds source lines, from the `debug` information of the original file.
    pub fn add_lines(&mut self, debug: &DebugInfo<'_>) {
        for frame in self.frames.iter_mut().filter(|frame| frame.is_own) {
            frame.source = frame.offset.map(|offset| debug.find_frames(offset)).unwrap_or_default();
        }
    }
}

impl CrashFrame {
    /// Returns nothing for a helper that instrumenting added. wasmtime may name the user of a load
    /// that trapped, so an `access` takes precedence.
    fn describe(
        frame: &FrameInfo,
        access: Option<Frame>,
        profiler: &Profiler,
        counted: &[(u32, Member)],
    ) -> Option<Self> {
        let index = FunctionIndex(frame.func_index());
        let own = profiler.0.traps.own_frame(frame);
        let (name, offset) = match own {
            None => {
                let module = frame.module().name().unwrap_or("another module");
                let name = format!("{} (in {module})", display_name(frame.func_name(), index));
                let offset = match counted
                    .iter()
                    .find(|each| Module::same(&each.1.module, frame.module()))
                {
                    None => frame.module_offset().map(Offset::at),
                    Some((_, Member { counters, .. })) => {
                        counters.module_plan().function(index)?;
                        let (plan, module) = (&counters.plan, counters.module);
                        let offset = frame
                            .module_offset()
                            .and_then(|offset| offset.checked_sub(plan.module_start(module)));
                        offset.and_then(|offset| {
                            plan.find_original(module, index, InstrumentedOffset(offset as u32))
                        })
                    }
                };
                (name, offset)
            }
            Some(own) => {
                let plan = &profiler.0.plan;
                let name = plan.module(own.module)?.function(index)?.name.as_deref();
                let offset = access.and_then(|access| access.offset).or(own.offset);
                let offset =
                    offset.and_then(|offset| plan.find_original(own.module, index, offset));
                (display_name(name, index), offset)
            }
        };
        let is_approximate =
            offset.is_some() && access.is_some_and(|access| access.offset.is_none());
        Some(Self { name, offset, is_own: own.is_some(), is_approximate, source: Vec::new() })
    }

    /// Returns a line for each function that was inlined here, and then one for its own.
    fn lines(&self) -> impl Iterator<Item = String> {
        let position = |frame: Option<&SourceFrame>| match frame {
            None | Some(SourceFrame { line: 0, .. }) => String::new(),
            Some(SourceFrame { file, line, column: 0, .. }) => format!(" at {file}:{line}"),
            Some(SourceFrame { file, line, column, .. }) => format!(" at {file}:{line}:{column}"),
        };
        let inlined = self.source.split_last().map_or(&[][..], |(_, inlined)| inlined).iter();
        let inlined = inlined.map(move |frame| {
            let name = demangle(frame.function.as_deref().unwrap_or("?"));
            format!("{name} (inlined){}", position(Some(frame)))
        });
        let doubt = if self.is_approximate { " (or an access just before)" } else { "" };
        inlined.chain([format!("{}{}{doubt}", self.name, position(self.source.last()))])
    }
}

impl Display for Crash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Printable(&self.message))?;
        let mut depth = 0;
        for run in self.frames.chunk_by(|a, b| a == b) {
            let offset = run[0].offset.map(|offset| offset.to_string()).unwrap_or_default();
            let mut label = format!("{depth:>4}: {offset:>9}");
            for line in run[0].lines() {
                write!(f, "\n{:15}  {}", std::mem::take(&mut label), Printable(&line))?;
            }
            if run.len() > 1 {
                write!(f, " (and {} more like it)", run.len() - 1)?;
            }
            depth += run.len();
        }
        Ok(())
    }
}
