//! Tells native profilers about the guest's code.

#[cfg(target_os = "linux")]
mod perf;
mod vtune;

use crate::HostError;
use wasm_tally_runtime::MethodMap;

/// A native profiler's way of learning about generated code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Announcement {
    /// `/tmp/perf-PID.map`.
    PerfMap,
    /// `jit-PID.dump` in the current folder.
    Jitdump,
    /// A call to VTune's collector.
    Vtune,
}

impl Announcement {
    /// Announces every method of `map`.
    ///
    /// # Errors
    ///
    /// Fails if its file cannot be written, or this system has no such profiler.
    pub fn make(self, map: &MethodMap) -> Result<(), HostError> {
        let result = match self {
            #[cfg(target_os = "linux")]
            Self::PerfMap => perf::write_map(map),
            #[cfg(target_os = "linux")]
            Self::Jitdump => perf::write_jitdump(map),
            #[cfg(not(target_os = "linux"))]
            Self::PerfMap | Self::Jitdump => Err(std::io::Error::other("perf runs only on Linux")),
            Self::Vtune => vtune::announce(map),
        };
        result.map_err(|error| {
            HostError::Setup(format!("cannot announce the code as a {self:?}: {error}"))
        })
    }
}
