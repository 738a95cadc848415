//! The JSON fields about JavaScript.

use crate::Report;
use serde::Serialize;
use std::collections::BTreeMap;
use wasm_tally_profile::{FunctionIndex, Side};

#[derive(Serialize)]
pub(super) struct Boundary<'a> {
    crossings: Option<Vec<Crossing>>,
    javascript: Option<JavaScript<'a>>,
}

#[derive(Serialize)]
struct Crossing {
    index: FunctionIndex,
    name: String,
    import: bool,
    calls: u64,
}

#[derive(Serialize)]
struct JavaScript<'a> {
    time: BTreeMap<Side, u64>,
    callers: Vec<Caller<'a>>,
}

#[derive(Serialize)]
struct Caller<'a> {
    frames: &'a [String],
    index: FunctionIndex,
    name: String,
    time: u64,
}

impl<'a> Boundary<'a> {
    pub fn new(report: &Report<'a>) -> Self {
        let crossings = report.crossings().map(|all| {
            let rows = report.cut(&all).iter().map(|each| {
                let (module, index) = each.function;
                let name = report.profile.name(module, index);
                Crossing { index, name, import: each.is_import, calls: each.calls }
            });
            rows.collect()
        });
        let javascript =
            report.javascript().map(|time| {
                let all = report.javascript_callers();
                let callers = report.cut(&all).iter().map(|&(frames, (module, index), time)| {
                    Caller { frames, index, name: report.profile.name(module, index), time }
                });
                JavaScript { time: time.sides().collect(), callers: callers.collect() }
            });
        Self { crossings, javascript }
    }
}
