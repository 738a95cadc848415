//! The findings on the page. `Finding` in `page/profile/data.mjs` is the same type.

use super::parts::printable;
use super::rows::Rows;
use crate::findings::{Evidence, Finding, Phrase};
use crate::numbers::percent;
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Shown {
    share: String,
    of: String,
    text: Vec<Word>,
    advice: &'static str,
    evidence: Link,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Word {
    Text(String),
    Row(usize),
}

#[derive(Serialize)]
struct Link {
    view: &'static str,
    row: Option<usize>,
    at: Option<u32>,
    metric: Option<&'static str>,
}

impl Shown {
    pub fn new(finding: &Finding, rows: &Rows) -> Self {
        let word = |phrase: &Phrase| match phrase {
            Phrase::Text(text) => Word::Text(printable(text)),
            Phrase::Function(function) => Word::Row(rows.of(*function)),
        };
        let (view, function, at, metric) = match finding.evidence {
            Evidence::Callers(function, metric) => ("callers", Some(function), None, Some(metric)),
            Evidence::Code(function, at) => ("code", Some(function), at, None),
            Evidence::Functions(metric) => ("functions", None, None, Some(metric)),
            Evidence::Unused => ("unused", None, None, None),
        };
        Self {
            share: percent(finding.share.part, finding.share.whole),
            of: format!("of {}", finding.share.of),
            text: finding.sentence.iter().map(word).collect(),
            advice: finding.advice,
            evidence: Link {
                view,
                row: function.map(|each| rows.of(each)),
                at: at.map(|at| at.0),
                metric,
            },
        }
    }
}
