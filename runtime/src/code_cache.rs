//! Keeps compiled code in a file, to spare the next run from compiling.

#![expect(unsafe_code)]

use crate::code::Code;
use crate::{Error, Profiler};
use std::path::Path;
use wasm_tally_profile::Plan;
use wasmtime::Engine;
impl Profiler {
    /// Maps the code of `plan` from the file at `path`.
    ///
    /// # Errors
    ///
    /// Fails if the file was compiled for another engine.
    ///
    /// # Safety
    ///
    /// The file must hold an earlier [`Self::image`] of this plan, and stay as it is.
    pub unsafe fn from_image(engine: &Engine, plan: Plan, path: &Path) -> Result<Self, Error> {
        // SAFETY: the caller's.
        Self::with_code(engine, unsafe { Code::map(engine, &plan, path) }?, plan)
    }

    /// Returns the compiled code, as wasmtime serialises it.
    pub fn image(&self) -> &[u8] {
        self.0.code.image()
    }
}
