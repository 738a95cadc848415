use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The identity of the original file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]

pub struct Source {
    /// The SHA-256 of its binary form, in lower-case hex.
    pub sha256: String,
    /// Where it was, if that is known.
    pub path: Option<String>,
}

/// Returns the hash by which a [`Source`] knows its file.
pub fn sha256(wasm: &[u8]) -> String {
    format!("{:x}", Sha256::digest(wasm))
}

impl Source {
    /// Returns the last part of its path, or `profile` if that is not known.
    pub fn file_name(&self) -> &str {
        self.path.as_deref().and_then(|path| path.rsplit(['/', '\\']).next()).unwrap_or("profile")
    }
}
