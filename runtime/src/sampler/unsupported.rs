//! Stands in on a system that has no sampler yet.

use super::feed::Code;
use super::ring::Ring;
use super::sampling::Sampling;
use crate::internals::StoreContext;
use std::sync::Arc;

/// Whether this system can be sampled.
pub const IS_SUPPORTED: bool = false;

pub(crate) enum Source {}

impl Source {
    pub fn start(_: &Sampling, _: Arc<Ring>, _: Code) -> Result<Self, String> {
        Err("that works only on x86-64 and AArch64 Linux; pass --sample-rate 0 and no --event"
            .to_owned())
    }

    /// # Safety
    ///
    /// There is no source to call it on.
    #[expect(unsafe_code)]
    pub unsafe fn set_store(&self, _: Option<StoreContext>) -> Option<StoreContext> {
        match *self {}
    }
}
