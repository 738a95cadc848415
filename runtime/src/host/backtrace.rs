//! Describes a trap in the original module's terms.

use crate::Profiler;
use std::fmt;
use wasm_tally_module::internal::Printable;
use wasm_tally_profile::internal::display_name;
use wasm_tally_profile::{FunctionIndex, Offset};
use wasmtime::{FrameInfo, WasmBacktrace};

/// What went wrong in the guest, and where.
pub struct Crash {
    message: String,
    frames: Vec<CrashFrame>,
}

#[derive(PartialEq)]
struct CrashFrame {
    name: String,
    offset: Option<Offset>,
}

impl Crash {
    pub(super) fn describe(error: &wasmtime::Error, profiler: &Profiler) -> Self {
        let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
        Self {
            message: error.root_cause().to_string(),
            frames: frames
                .iter()
                .filter_map(|frame| CrashFrame::describe(frame, profiler))
                .collect(),
        }
    }
}

impl CrashFrame {
    /// Returns nothing for a helper that instrumenting added.
    fn describe(frame: &FrameInfo, profiler: &Profiler) -> Option<Self> {
        let index = FunctionIndex(frame.func_index());
        let Some(own) = profiler.0.traps.own_frame(frame) else {
            let name = format!(
                "{} (in {})",
                display_name(frame.func_name(), index),
                frame.module().name().unwrap_or("another module")
            );
            return Some(Self { name, offset: frame.module_offset().map(Offset::at) });
        };
        let plan = &profiler.0.plan;
        let function = plan.module(own.module)?.function(index)?;
        let offset =
            own.offset.and_then(|offset| plan.find_original(own.module, own.function, offset));
        Some(Self { name: display_name(function.name.as_deref(), index), offset })
    }
}

impl fmt::Display for Crash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Printable(&self.message))?;
        let mut depth = 0;
        for run in self.frames.chunk_by(|a, b| a == b) {
            let offset = run[0].offset.map(|offset| offset.to_string()).unwrap_or_default();
            write!(f, "\n{depth:>4}: {offset:>9}  {}", Printable(&run[0].name))?;
            if run.len() > 1 {
                write!(f, " (and {} more like it)", run.len() - 1)?;
            }
            depth += run.len();
        }
        Ok(())
    }
}
