/// Why a report cannot be made. Each message is one line, and says what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The output cannot be written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// One of several files is at fault.
    #[error("{path}: {error}", path = .0.display(), error = .1)]
    File(std::path::PathBuf, Box<Self>),
    /// The original module cannot be read.
    #[error(transparent)]
    Module(#[from] wasm_tally_module::Error),
    /// The file is not the one that was profiled.
    #[error(
        "this is not the module that was profiled (its SHA-256 differs); pass the original of that very build with --module"
    )]
    WrongModule,
    /// No function has the name that was asked for.
    #[error("no function is called {0:?}; see `wasm-tally report --filter`")]
    NoSuchFunction(String),
    /// Several functions have the text that was asked for in their names.
    #[error("several functions match: {0}; give a whole name or an index")]
    AmbiguousFunction(String),
    /// A pattern for paths is not a glob.
    #[error("{0}; write a path, in which * and ** may stand for parts")]
    Pattern(String),
    /// What was asked for needs something that is not there.
    #[error("{0}")]
    Missing(String),
    /// A [`Gate`](crate::Gate) has failed.
    #[error("{0}")]
    Gate(String),
}

impl Error {
    pub(crate) fn missing(why: &str) -> Self {
        Self::Missing(why.to_owned())
    }
}
