use std::path::PathBuf;
use wasmtime::UnknownImportError;

/// Why a guest cannot be run. Each message is one line, and says what to do.
#[derive(Debug, thiserror::Error)]
pub enum HostError {
    /// It cannot be profiled.
    #[error(transparent)]
    Runtime(#[from] wasm_tally_runtime::Error),
    /// The host cannot be set up.
    #[error("cannot set up the host: {0}")]
    Setup(String),
    /// A granted folder cannot be opened.
    #[error("cannot grant the folder {}: {}; check the path given to --dir", .0.display(), .1)]
    Folder(PathBuf, String),
    /// Nothing provides an import.
    #[error(
        "nothing provides the import `{module}::{name}`; link its provider with `--preload {module}=FILE`, {alternative}"
    )]
    MissingImport {
        /// The module that it is imported from.
        module: String,
        /// Its name.
        name: String,
        /// What else there is to try.
        alternative: &'static str,
    },
    /// The imports do not fit.
    #[error(
        "cannot link the imports: {0}; stub them with --unknown-imports-trap, or profile it in its own host"
    )]
    Link(String),
    /// The instance cannot be made.
    #[error("cannot instantiate it: {0}; check the sizes of its memories and tables")]
    Instantiate(String),
    /// A provider module cannot be used.
    #[error("cannot preload `{0}`: {1}")]
    Preload(String, String),
    /// There is no such function to call.
    #[error("it exports no function `{wanted}`; {}", offer(.exported))]
    NoSuchFunction {
        /// The name that was looked for.
        wanted: String,
        /// The functions that there are.
        exported: Vec<String>,
    },
    /// The arguments of `--invoke` do not fit.
    #[error("cannot call `{0}`: {1}")]
    Arguments(String, String),
    /// It was given to `run`.
    #[error("it is an HTTP handler, not a command; start it with `wasm-tally serve`")]
    IsServer,
    /// It was given to `serve`.
    #[error(
        "it is no component that exports a handler of wasi:http 0.2 or 0.3{0}; start other programs with `wasm-tally run`"
    )]
    IsNoServer(String),
    /// The server cannot have its address.
    #[error("cannot listen on {0}: {1}; give another address with --addr")]
    Listen(String, std::io::Error),
}

fn offer(exported: &[String]) -> String {
    const SHOWN: usize = 20;
    if exported.is_empty() {
        return "it exports no functions at all, so there is nothing to run".to_owned();
    }
    let more = exported
        .len()
        .checked_sub(SHOWN + 1)
        .map(|rest| format!(" and {} more", rest + 1))
        .unwrap_or_default();
    format!("pick one with --invoke: {}{more}", exported[..exported.len().min(SHOWN)].join(", "))
}

impl HostError {
    pub(crate) fn setup(error: wasmtime::Error) -> Self {
        Self::Setup(one_line(&error))
    }

    pub(crate) fn preload(name: &str, error: &wasmtime::Error) -> Self {
        Self::Preload(name.to_owned(), one_line(error))
    }

    pub(crate) fn link(error: wasmtime::Error) -> Self {
        let Some(import) = error.downcast_ref::<UnknownImportError>() else {
            return Self::Link(one_line(&error));
        };
        let alternative = match import.ty().func() {
            Some(_) => {
                "stub it with --unknown-imports-trap, or profile the module in Node (`wasm-tally js --help`)"
            }
            None => "or profile the module in Node (`wasm-tally js --help`)",
        };
        Self::MissingImport {
            module: import.module().to_owned(),
            name: import.name().to_owned(),
            alternative,
        }
    }
}

/// Joins an error's causes into one line.
pub(crate) fn one_line(error: &wasmtime::Error) -> String {
    format!("{error:#}").split_whitespace().collect::<Vec<_>>().join(" ")
}
