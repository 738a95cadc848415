/// Why a file cannot be rewritten. Each message is one line, and says what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is not a valid module or component.
    #[error(transparent)]
    Module(#[from] wasm_tally_module::Error),
    /// A profile or a plan cannot be used.
    #[error(transparent)]
    Profile(#[from] wasm_tally_profile::Error),
    /// The module already has counters.
    #[error("the module is already instrumented; pass the original")]
    AlreadyInstrumented,
    /// The file is input for a linker.
    #[error("this is an object file, not a finished module; link it first")]
    ObjectFile,
    /// [`Storage::Globals`](crate::Storage::Globals) would exceed the engines' limit.
    #[error(
        "the counters need {needed} globals, and engines allow {allowed}; keep them in a memory (`--storage memory`), or count fewer kinds (`--counters entry`) or paths (`--max-paths`)"
    )]
    #[non_exhaustive]
    TooManyGlobals {
        /// The globals of the instrumented module.
        needed: u64,
        /// The limit.
        allowed: u64,
    },
    /// The profile says nothing about this module.
    #[error("the profile does not fit: {0}")]
    UnfitProfile(String),
    /// An [`Allocator`](crate::Allocator) is malformed, or is not of this module.
    #[error("the allocator does not fit: {0}")]
    UnfitAllocator(String),
    /// An end of a phase does not name one function of this module.
    #[error("the phase does not fit: {0}")]
    UnfitPhase(String),
    /// A span does not name functions of this module.
    #[error("no span can be made: {0}")]
    UnfitSpan(String),
    /// The module cannot write its own dump in the [`Host`](crate::Host) that was named.
    #[error("the module cannot report its counts to this host: {0}")]
    UnfitHost(String),
    /// The limit on call paths needs more memory than an instance's counters can have.
    #[error(
        "so many call paths would take more than 2 GiB of counters; lower the limit (`--max-paths`)"
    )]
    TooManyPaths,
    /// The module is so close to a limit of the engines that the additions do not fit.
    #[error(
        "with counters the module would pass a limit of the engines ({0}); count fewer kinds, or split the module"
    )]
    Limit(String),
}

#[doc(hidden)]
impl From<wasmparser::BinaryReaderError> for Error {
    fn from(error: wasmparser::BinaryReaderError) -> Self {
        Self::Module(error.into())
    }
}
