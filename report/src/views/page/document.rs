//! A web page that needs no other file: a script and a style from `js/page/`, and packed data.

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;
use sha2::{Digest, Sha256};
use std::io::{self, Write};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use wasm_tally_js::PAGE_STYLE;

/// The default level takes three times as long, for a tenth less.
const COMPRESSION: Compression = Compression::new(3);

/// The data of a page, by the ids that `js/page/common/unpack.mjs` takes.
pub(crate) struct Document {
    /// Each id and its JSON, for a thread that compresses them.
    parts: Sender<(String, Vec<u8>)>,
    packer: JoinHandle<io::Result<Vec<(String, String)>>>,
}

impl Default for Document {
    fn default() -> Self {
        let (parts, received) = mpsc::channel::<(String, Vec<u8>)>();
        let pack = |(id, json): (String, Vec<u8>)| {
            let mut packed = GzEncoder::new(Vec::new(), COMPRESSION);
            packed.write_all(&json)?;
            Ok((id, BASE64_STANDARD.encode(packed.finish()?)))
        };
        Self { parts, packer: thread::spawn(move || received.into_iter().map(pack).collect()) }
    }
}

impl Document {
    /// Adds `value` as JSON, compressed with gzip, in base64.
    pub fn add(&mut self, id: impl Into<String>, value: &impl Serialize) -> io::Result<()> {
        self.parts.send((id.into(), serde_json::to_vec(value)?)).map_err(io::Error::other)
    }

    pub fn write(self, script: &str, out: &mut dyn Write) -> io::Result<()> {
        drop(self.parts);
        let parts = self.packer.join().expect("compressing does not panic")?;
        // A browser hashes the text with its line ends normalised.
        let [script, style] = [script, PAGE_STYLE].map(|text| text.replace("\r\n", "\n"));
        // Text from the module is only ever inside the packed data, and nothing else may run or load.
        let [script_hash, style_hash] =
            [&script, &style].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
        writeln!(
            out,
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'">
<title>wasm-tally</title>
<style>{style}</style>
<body>
<noscript>This report needs JavaScript.</noscript>"#
        )?;
        for (id, data) in parts {
            writeln!(out, r#"<script type="text/plain" id="{id}">{data}</script>"#)?;
        }
        writeln!(out, "<script type=\"module\">{script}</script>\n</html>")
    }
}
