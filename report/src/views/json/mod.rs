//! The report as JSON. Its fields are a promise: add to them, never change them.

mod costs;
mod functions;
mod memory;
mod scripts;
mod whole;

/// Makes a value that serialises as an object with these fields, in this order.
macro_rules! object {
    ($($(#[$attribute:meta])* $key:ident: $value:expr),* $(,)?) => {{
        #[allow(non_camel_case_types, reason = "each field names its own type parameter")]
        let object = {
            #[derive(serde::Serialize)]
            struct Object<$($key),*> {
                $($(#[$attribute])* $key: $key),*
            }
            Object { $($key: $value),* }
        };
        object
    }};
}
pub(crate) use object;

use crate::Report;
use serde::Serialize;
use std::io::{self, Write};
use wasm_tally_profile::Profile;

impl Report<'_> {
    /// Writes the totals and the functions as one JSON object. See `docs/json.md`.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        // The fields of wasm functions are the same whatever the framing.
        let (profile, plain) = (self.profile, self.by_wasm_function());
        let outside = plain.timing().frame_ids().into_iter().filter(|id| !id.is_defined(profile));
        let host = outside.map(|id| {
            object! {
                module: id.function().map(|import| import.0),
                index: id.function().map(|import| import.1),
                name: self.frames.name(id),
                #[serde(flatten)]
                sampled: costs::sampled(profile, move |metric| plain.timing().cost(id, metric)),
            }
        });
        let findings = self.findings().into_iter().map(|finding| {
            object! {
                kind: finding.kind,
                share: finding.share.fraction(),
                of: finding.share.of,
                text: finding.spell(|id| self.frames.name_in_path(id)),
                advice: finding.advice,
                functions: Vec::from_iter(finding.functions().map(|id| self.frames.name(id))),
            }
        });
        let document = object! {
            exact: profile.stretch().is_none().then(|| profile.is_exact()),
            caveats: profile.caveats(),
            endings: endings(profile),
            stacks_shortened: profile.samples().and_then(|all| all.stacks(false).shortening),
            counters: profile.kinds(),
            source: profile.source(),
            modules: whole::modules(profile),
            totals: whole::totals(plain),
            functions: functions::of_wasm(self.without_scripts()),
            host: Vec::from_iter(host),
            paths: profile.paths().map(whole::paths),
            heap: memory::heap(self),
            stack: memory::stack(self),
            inlined: self.frames.shows_inlined().then(|| functions::inlined(self.without_scripts())),
            lines: self.frames.source.map(|_| functions::lines(self.without_scripts())),
            interpreters: scripts::interpreters(profile),
            script_functions: self.frames.shows_scripts().then(|| scripts::functions(self)),
            script_lines: self.has_sampled_scripts().then(|| scripts::lines(self)),
            phases: Vec::from_iter(profile.phases()),
            requests: self.requests(),
            spans: Some(self.spans()).filter(|spans| !spans.is_empty()),
            timeline: whole::timeline(self),
            findings: Vec::from_iter(findings),
            crossings: whole::crossings(self),
            javascript: whole::javascript(self),
        };
        serde_json::to_writer(&mut *out, &document)?;
        writeln!(out)
    }
}

pub(crate) fn endings(profile: &Profile) -> Option<impl Serialize> {
    let ended = |(ending, runs)| object! { #[serde(flatten)] ending: ending, runs: runs };
    Some(Vec::from_iter(profile.endings()?.iter().map(ended)))
}
