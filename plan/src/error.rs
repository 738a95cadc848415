/// Why a profile, a plan or a dump cannot be used. Each message is one line, and says what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file cannot be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// One of several files is at fault.
    #[error("{path}: {error}", path = .0.display(), error = .1)]
    File(std::path::PathBuf, Box<Self>),
    /// The module cannot be parsed.
    #[error(transparent)]
    Module(#[from] wasm_tally_module::Error),
    /// The file does not begin as a profile does.
    #[error("this is not a profile; pass a .tally file that `wasm-tally run` or `collect` wrote")]
    NotAProfile,
    /// The data comes from a later release.
    #[error(
        "the {what} has format version {found}, and this wasm-tally reads up to {supported}; upgrade wasm-tally"
    )]
    #[non_exhaustive]
    Newer {
        /// `profile`, `counter plan` or `dump`.
        what: &'static str,
        /// The version of the data.
        found: u32,
        /// The latest version that this release reads.
        supported: u32,
    },
    /// The profile is cut short or corrupt.
    #[error("the profile is damaged ({0}); copy or record it again")]
    DamagedProfile(String),
    /// The counter plan is corrupt.
    #[error("the module's counter plan is damaged ({0}); instrument the original again")]
    DamagedPlan(String),
    /// The dump is not JSON of the right shape.
    #[error("this is not a readable dump ({0}); pass a .dump.json file that the host saved whole")]
    DamagedDump(String),
    /// Two profiles cannot be added up.
    #[error(
        "it cannot be merged with the others: {0}; merge only profiles of one file, with the same counters"
    )]
    Unmergeable(String),
    /// The component has no core module.
    #[error(
        "the component has no core module, so there is nothing to count; pass one that has code"
    )]
    NoCode,
    /// The module has no counters.
    #[error("the module is not instrumented; pass the file that `wasm-tally instrument` wrote")]
    NotInstrumented,
    /// The module's code or plan was altered after its counters were placed.
    #[error(
        "another tool changed the module after it was instrumented; run that tool first and instrument last"
    )]
    ChangedAfterInstrumenting,
    /// The module's counters can only be had from the dumps that it writes.
    #[error(
        "the module was instrumented with --host; run it in that host and `collect` its log, or pass the original"
    )]
    WritesOwnDump,
    /// A name is not that of a counter kind.
    #[error(
        "unknown counter kind {0:?}; list some of entry, backedge, edge, value, bytes, paths and allocations, or say none"
    )]
    UnknownKind(String),
    /// The counters do not come from an instance of this module.
    #[error(
        "the counters come from another module ({0}); pass the instrumented file that actually ran"
    )]
    ForeignCounters(String),
}

impl Error {
    #[doc(hidden)]
    pub fn newer(what: &'static str, found: u32, supported: u32) -> Self {
        Self::Newer { what, found, supported }
    }
}
