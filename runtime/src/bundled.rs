//! What only the bundled host does: it keeps compiled code in a file.

#![expect(unsafe_code)]

use crate::code::Code;
use crate::{Error, Profiler};
use std::path::Path;
use wasm_tally_profile::Plan;
use wasmtime::Engine;

#[doc(hidden)]
impl Profiler {
    /// Maps the code of `plan` from the file at `path`.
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
