//! Stands in on a system that has no sampler yet.

use super::ring::Ring;
use super::sampling::Sampling;
use std::ops::Range;
use std::sync::Arc;
use wasmtime::Store;

/// Whether this system can be sampled.
pub const IS_SUPPORTED: bool = false;

pub(crate) enum Source {}

impl Source {
    /// # Safety
    ///
    /// The result must be dropped before `store` is.
    #[expect(unsafe_code)]
    pub unsafe fn start<T>(
        _: &Sampling,
        _: Arc<Ring>,
        _: Vec<Range<usize>>,
        _: &mut Store<T>,
    ) -> Result<Self, String> {
        Err("that works only on x86-64 and AArch64 Linux; pass --sample-rate 0 and no --event"
            .to_owned())
    }
}
