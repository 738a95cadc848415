//! Profiles every module that Node, Deno, Bun, workerd or Chromium compiles.
//!
//! A script in each thread swaps modules for instrumented ones. What the threads find is gathered in
//! a temporary folder, and [`Recorder::finish`] makes profiles of it:
//!
//! | file | contents |
//! | --- | --- |
//! | `HASH.wasm` | an original |
//! | `HASH.STORAGE.module.json` | its [`Origin`], once `HASH.STORAGE.wasm` has it with counters |
//! | `*.dump.json`, `*.cpuprofile` | a thread's counts and samples |
//! | `*.missed.json` | why wasm may have run without being counted |
//! | `*.process.json` | a process that Node has started |
//! | `ID.reached` | the engine of a process that is being recorded |

mod browser;
mod collect;
mod command;
#[cfg(target_os = "linux")]
mod descendants;
mod error;
mod folder;
mod output;
mod process;
mod rewrite;

pub use browser::{BrowserOptions, relay};
pub use collect::{Recorded, RecordedModule};
pub use command::end_as;
pub use error::RecordError;
pub use folder::{Origin, Settings};
pub use output::ProfileFolder;
pub use rewrite::rewrite;

use crate::SignalGuard;
use crate::signals::USER_SIGNALS;
use folder::Folder;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::time::{Instant, SystemTime};
use wasm_tally_profile::{Ending, Run};

/// One run of a command or a browser. While it exists, no signal ends this process.
pub struct Recorder {
    folder: Folder,
    signals: SignalGuard,
    started: (SystemTime, Instant),
    missed: BTreeSet<String>,
}

impl Recorder {
    /// Prepares the folder and the cache.
    ///
    /// # Errors
    ///
    /// Fails if the folder cannot be written.
    pub fn new(settings: Settings) -> Result<Self, RecordError> {
        let (folder, signals) = (Folder::new(settings)?, SignalGuard::with(USER_SIGNALS)?);
        Ok(Self {
            folder,
            signals,
            started: (SystemTime::now(), Instant::now()),
            missed: BTreeSet::new(),
        })
    }

    /// Runs a program with its arguments, on this process's streams.
    ///
    /// # Errors
    ///
    /// Fails if it cannot be started.
    pub fn run_command(&mut self, command: &[OsString]) -> Result<Ending, RecordError> {
        let ending;
        (ending, self.missed) = command::run(command, &self.folder, &self.signals)?;
        Ok(ending)
    }

    /// Runs a browser, until it is closed, its time is up or a signal comes.
    ///
    /// # Errors
    ///
    /// Fails if it cannot be started, or cannot load the page.
    pub fn run_browser(&self, options: &BrowserOptions) -> Result<Ending, RecordError> {
        browser::run(options, &self.folder, &self.signals)
    }

    /// Returns the profiles of a run that had this `ending`.
    pub fn finish(&self, ending: Ending) -> Recorded {
        let run = Run::new(self.started.0, self.started.1.elapsed(), ending);
        collect::collect(&self.folder, &run, self.missed.clone())
    }
}
