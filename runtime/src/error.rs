/// Why a module cannot be profiled. Each message is one line, and says what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The module cannot be instrumented.
    #[error(transparent)]
    Instrument(#[from] wasm_tally_instrument::Error),
    /// A plan or a profile cannot be used.
    #[error(transparent)]
    Profile(#[from] wasm_tally_profile::Error),
    /// The engine's configuration rules out what was asked for.
    #[error("the engine {0}")]
    Config(&'static str),
    /// The module is valid, but wasmtime does not compile it.
    #[error(
        "wasmtime cannot run this module ({0}); profile it in Node instead, with `wasm-tally instrument`, `wasm-tally js` and `wasm-tally collect`"
    )]
    Compile(String),
    /// The module was instrumented without what a call needs.
    #[error("the module was instrumented without {0}")]
    NotPlanned(&'static str),
    /// The sampler cannot be started.
    #[error("cannot sample: {0}")]
    Sample(String),
    /// A text does not name an [`Event`](crate::Event).
    #[error("{0}")]
    Event(String),
    /// An instance's counters cannot be read.
    #[error("the counters cannot be read ({0}); keep them in a memory, not in globals")]
    Unreadable(String),
}

/// Joins an error's causes into one line.
pub(crate) fn one_line(error: &wasmtime::Error) -> String {
    format!("{error:#}").split_whitespace().collect::<Vec<_>>().join(" ")
}
