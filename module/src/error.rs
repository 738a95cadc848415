/// The size of the largest file that is read, in bytes: 1 GiB, the limit of the web's engines.
pub const MAX_FILE_SIZE: u64 = 1 << 30;

/// Why a file cannot be read as WebAssembly. Each message is one line, and says what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file cannot be read.
    #[error("{0}")]
    Unreadable(String),
    /// The file is something else that is often mistaken for a module.
    #[error("this is {what}, not a WebAssembly module; {advice}")]
    #[non_exhaustive]
    NotWasm {
        /// What the file is.
        what: &'static str,
        /// How to get a module from it.
        advice: &'static str,
    },
    /// The file is larger than 1 GiB.
    #[error(
        "the file is larger than the limit of {MAX_FILE_SIZE} bytes, which engines share; split the module or strip its debug information"
    )]
    TooLarge,
    /// The text format does not parse.
    #[error("not valid WebAssembly text: {0}; fix the text, or pass a .wasm file")]
    Text(String),
    /// A file of symbols or debug information cannot be used.
    #[error(
        "cannot take symbols from {0}; pass an unstripped twin, a DWARF file, a source map or a symbol map of this build"
    )]
    Symbols(String),
    /// The binary ends early.
    #[error("the module is cut short at offset {0:#x}; download or build it again")]
    Truncated(usize),
    /// The module uses a proposal that wasm-tally does not model.
    #[error(
        "the module uses {feature} (at offset {offset:#x}), which wasm-tally cannot count; build it without that feature"
    )]
    #[non_exhaustive]
    Unsupported {
        /// The proposal's name.
        feature: &'static str,
        /// Where it is first used.
        offset: usize,
    },
    /// The binary is malformed or does not validate.
    #[error(
        "not a valid module: {message} (at offset {offset:#x}); build it again, or check it with `wasm-tools validate`"
    )]
    #[non_exhaustive]
    Invalid {
        /// What is wrong.
        message: String,
        /// Where it is wrong.
        offset: usize,
    },
}

#[doc(hidden)]
impl From<wasmparser::BinaryReaderError> for Error {
    fn from(error: wasmparser::BinaryReaderError) -> Self {
        let (message, offset) = (error.message(), error.offset());
        let unsupported = |feature| Self::Unsupported { feature, offset };
        if message.contains("stack switching") || message.contains("stack-switching") {
            unsupported("stack switching")
        } else if message.contains("shared-everything-threads") {
            unsupported("shared-everything threads")
        } else if message.starts_with("unexpected end-of-file") {
            Self::Truncated(offset)
        } else {
            let message = message.split_whitespace().collect::<Vec<_>>().join(" ");
            Self::Invalid { message, offset }
        }
    }
}
