//! Turns data into text that is safe inside the page.

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;
use std::io::{self, BufWriter};

/// Returns `value` as JSON, compressed with gzip, in base64.
pub(super) fn pack(value: &impl Serialize) -> io::Result<String> {
    let mut json = BufWriter::new(GzEncoder::new(Vec::new(), Compression::default()));
    serde_json::to_writer(&mut json, value)?;
    Ok(BASE64_STANDARD.encode(json.into_inner()?.finish()?))
}

pub(super) fn printable(text: &str) -> String {
    wasm_tally_module::Printable(text).to_string()
}
