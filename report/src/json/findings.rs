//! The findings in the JSON report.

use crate::Report;
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Finding {
    kind: &'static str,
    share: f64,
    of: &'static str,
    text: String,
    advice: &'static str,
    functions: Vec<String>,
}

impl Finding {
    pub fn all(report: &Report<'_>) -> Vec<Self> {
        let each = report.findings().into_iter().map(|finding| Self {
            kind: finding.kind,
            share: finding.share.fraction(),
            of: finding.share.of,
            text: finding.spell(|function| report.frames.name_in_path(function)),
            advice: finding.advice,
            functions: finding.functions().map(|function| report.frames.name(function)).collect(),
        });
        each.collect()
    }
}
