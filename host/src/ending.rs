//! How a guest ended, in the detail that the command line prints.

use wasm_tally_runtime::Crash;

/// How the guest ended.
pub enum Ending {
    /// It returned these values, as text.
    Returned(Vec<String>),
    /// It exited with this code.
    Exited(i32),
    /// It trapped, or threw an exception that nothing caught.
    Crashed(Crash),
    /// This signal arrived. The guest runs on until the process ends.
    Signalled(i32),
    /// Its time was up. It runs on until the process ends.
    TimedOut,
}

impl Ending {
    /// Returns what a profile records of it.
    pub fn recorded(&self) -> wasm_tally_profile::Ending {
        use wasm_tally_profile::Ending as Recorded;
        match self {
            Self::Returned(_) => Recorded::Exit { code: 0 },
            Self::Exited(code) => Recorded::Exit { code: *code },
            Self::Crashed(crash) => {
                let message = crash.message().trim_start_matches("wasm trap: ").to_owned();
                Recorded::Trap { message }
            }
            Self::Signalled(signal) => Recorded::Signal { number: *signal },
            Self::TimedOut => Recorded::Timeout,
        }
    }
}
