//! The report as one web page. Its script and style are in `page/`.

mod details;
mod index;
mod pack;
mod rows;

use crate::metrics::Metric;
use crate::stacks::Detail;
use crate::{Error, Report};
use base64::prelude::{BASE64_STANDARD, Engine};
use pack::{pack, printable};
use sha2::{Digest, Sha256};
use std::io::Write;

const STYLE: &str = include_str!("../../page/style.css");
/// Each comes after those that it imports.
const MODULES: &[&str] = &[
    include_str!("../../page/dom.mjs"),
    include_str!("../../page/numbers.mjs"),
    include_str!("../../page/data.mjs"),
    include_str!("../../page/widgets.mjs"),
    include_str!("../../page/flame.mjs"),
    include_str!("../../page/overview.mjs"),
    include_str!("../../page/functions.mjs"),
    include_str!("../../page/listing.mjs"),
    include_str!("../../page/layout.mjs"),
    include_str!("../../page/flow.mjs"),
    include_str!("../../page/function.mjs"),
    include_str!("../../page/main.mjs"),
];

impl Report<'_> {
    /// Writes a page that needs no other file and no network.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_html(&self, out: &mut dyn Write) -> Result<(), Error> {
        Self::write_html_of_all(std::slice::from_ref(self), out)
    }

    /// Writes one page for the `reports` of several modules, which opens at the first.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_html_of_all(reports: &[Self], out: &mut dyn Write) -> Result<(), Error> {
        let names: Vec<_> = reports.iter().map(|report| printable(&report.file_name())).collect();
        let modules = pack(&names)?;
        // Text from the module is only ever inside the packed data, and nothing else may run or load.
        let lines = MODULES.iter().flat_map(|module| module.lines());
        let script =
            lines.filter(|line| !line.starts_with("import ")).collect::<Vec<_>>().join("\n");
        let style = STYLE.lines().collect::<Vec<_>>().join("\n");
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
<noscript>This report needs JavaScript.</noscript>
<script type="text/plain" id="modules">{modules}</script>"#
        )?;
        reports
            .iter()
            .enumerate()
            .try_for_each(|(module, report)| report.write_data(module, out))?;
        Ok(writeln!(out, "<script type=\"module\">{script}</script>\n</html>")?)
    }

    fn write_data(&self, module: usize, out: &mut dyn Write) -> Result<(), Error> {
        let metrics = Metric::all_in(self.profile);
        let trees: Vec<_> = metrics
            .iter()
            .map(|&metric| self.tree(metric, Detail::Functions).pruned(index::FLAME_RESOLUTION))
            .collect();
        let rows = rows::Rows::new(self, &trees);
        let chunks = details::chunks(self, &rows)?;
        let index = pack(&index::Index::new(self, &rows, &chunks, metrics.into_iter().zip(trees)))?;
        let prefix = if module == 0 { String::new() } else { format!("module{module}-") };
        let mut write = |id: &str, data: &str| {
            writeln!(out, r#"<script type="text/plain" id="{prefix}{id}">{data}</script>"#)
        };
        write("index", &index)?;
        Ok((0..)
            .zip(&chunks)
            .try_for_each(|(number, chunk)| write(&format!("chunk{number}"), &chunk.packed))?)
    }
}
