use crate::HostError;
use std::io;
use std::path::PathBuf;

/// Why nothing can be recorded.
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    /// Signals cannot be caught.
    #[error(transparent)]
    Host(#[from] HostError),
    /// The temporary folder or a pipe has failed.
    #[error("cannot record: {0}")]
    Io(#[from] io::Error),
    /// The program cannot be started.
    #[error("cannot start {}: {}", .0.display(), .1)]
    Start(PathBuf, io::Error),
    /// The browser does not do as it is told.
    #[error("{0}")]
    Browser(String),
}
