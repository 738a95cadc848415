//! What is said of the stack in linear memory.

use crate::Report;
use crate::numbers::{counted, grouped};
use wasm_tally_profile::{FrameRun, Kind, StackUse};

/// What stands for frames that were not seen, or that there was no room to list.
const UNKNOWN_FRAMES: &str = "(other frames)";

impl Report<'_> {
    /// Writes `the stack in linear memory reached 8,016 of 65,536 bytes`.
    pub(crate) fn describe_stack(&self) -> Option<String> {
        let Some(StackUse { peak, size, overflow, is_partial, .. }) = self.profile.stack() else {
            let none =
                "there is no stack in linear memory to watch, since no stack pointer was found";
            return self.profile.kinds().contains(Kind::Stack).then(|| none.to_owned());
        };
        let depth = match size {
            Some(size) => format!("{} of {} bytes", grouped(peak.bytes), grouped(*size)),
            None => counted(peak.bytes, "byte", "bytes"),
        };
        Some(match (overflow, is_partial) {
            (Some(_), _) => format!("the stack in linear memory OVERFLOWED, and reached {depth}"),
            (None, true) => format!(
                "the stack in linear memory reached at least {depth}; other modules' frames are not seen"
            ),
            (None, false) => format!("the stack in linear memory reached {depth}"),
        })
    }

    pub(crate) fn name_of_frames(&self, run: &FrameRun) -> String {
        run.function.map_or_else(
            || UNKNOWN_FRAMES.to_owned(),
            |function| self.frames.name_in_path(function.into()),
        )
    }
}
