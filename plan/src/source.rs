use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The identity of the original file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Source {
    /// The SHA-256 of its binary form, in lower-case hex.
    pub sha256: String,
    /// Where it was, if that is known.
    pub path: Option<String>,
}

impl Source {
    #[doc(hidden)]
    pub fn new(sha256: String, path: Option<String>) -> Self {
        Self { sha256, path }
    }
}

/// Returns the hash by which a [`Source`] knows its file.
pub fn sha256(wasm: &[u8]) -> String {
    format!("{:x}", Sha256::digest(wasm))
}
