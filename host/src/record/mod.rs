//! Profiles every module that Node or Chromium compiles.
//!
//! A script in each thread swaps modules for instrumented ones. What the threads find is gathered in
//! a temporary folder, and [`Recording::finish`] makes profiles of it:
//!
//! | file | contents |
//! | --- | --- |
//! | `HASH.wasm` | an original |
//! | `HASH.STORAGE.module.json` | its [`Origin`]; the cache has `HASH.STORAGE.wasm` |
//! | `*.dump.json`, `*.cpuprofile` | a thread's counts and samples |
//! | `*.warning.json` | why a module ran untouched |
//! | `PID.running` | a process has yet to save |

mod browser;
mod collect;
mod command;
mod error;
mod folder;
mod tag;

pub use browser::BrowserOptions;
pub use collect::{Recorded, RecordedModule};
pub use command::end_as;
pub use error::RecordError;
pub use folder::{Origin, Settings};
pub use tag::tag_module;

use crate::SignalGuard;
use folder::Folder;
use std::ffi::OsString;
use std::time::{Instant, SystemTime};
use wasm_tally_profile::{Ending, Run};

/// One run of a command or a browser. While it exists, no signal ends this process.
pub struct Recording {
    folder: Folder,
    signals: SignalGuard,
    started: (SystemTime, Instant),
}

impl Recording {
    /// Prepares the folder and the cache.
    ///
    /// # Errors
    ///
    /// Fails if either cannot be written.
    pub fn new(settings: Settings) -> Result<Self, RecordError> {
        let (folder, signals) = (Folder::new(settings)?, SignalGuard::new()?);
        Ok(Self { folder, signals, started: (SystemTime::now(), Instant::now()) })
    }

    /// Runs a program with its arguments, on this process's streams.
    ///
    /// # Errors
    ///
    /// Fails if it cannot be started.
    pub fn run_command(&self, command: &[OsString]) -> Result<Ending, RecordError> {
        command::run(command, &self.folder, &self.signals)
    }

    /// Runs a browser, until it is closed, its time is up or a signal comes.
    ///
    /// # Errors
    ///
    /// Fails if it cannot be started, or cannot load the page.
    pub fn run_browser(&self, options: &BrowserOptions) -> Result<Ending, RecordError> {
        browser::run(options, &self.folder, &self.signals).map(|()| Ending::Exit { code: 0 })
    }

    /// Returns the profiles of a run that had this `ending`.
    ///
    /// # Errors
    ///
    /// Fails if the folder cannot be read.
    pub fn finish(&self, ending: Ending) -> Result<Recorded, RecordError> {
        let run = Run::new(self.started.0, self.started.1.elapsed(), ending);
        collect::collect(&self.folder, &run)
    }
}
