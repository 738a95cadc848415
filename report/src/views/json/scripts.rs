//! Interpreters, and the functions and lines of their scripts.

use super::{costs, object};
use crate::Report;
use crate::analysis::ScriptLine;
use serde::Serialize;
use wasm_tally_profile::{FrameId, Interpreter, Metric, Profile};

pub(super) fn interpreters(profile: &Profile) -> Vec<impl Serialize> {
    let describe = |(&module, Interpreter { name, obstacle, .. }): (_, &Interpreter)| {
        object! { module: module, name: name.clone(), obstacle: obstacle.clone() }
    };
    profile.interpreters().iter().map(describe).collect()
}

pub(super) fn functions(report: &Report<'_>) -> Vec<impl Serialize> {
    let describe = |&id: &FrameId| {
        let (file, line) = report.frames.exported_home(id).unzip();
        object! {
            name: report.frames.symbol(id),
            file: file,
            line: line,
            calls: report.own(Metric::Calls, id),
            inclusive_instructions: report.inclusive(Metric::Instructions, id),
            #[serde(flatten)]
            counted: costs::counted(move |metric| report.own(metric, id)),
            #[serde(flatten)]
            sampled: costs::sampled(report.profile, move |metric| report.timing().cost(id, metric)),
        }
    };
    report.layout.cut(&report.script_functions()).iter().map(describe).collect()
}

pub(super) fn lines(report: &Report<'_>) -> Vec<impl Serialize> {
    let describe = |line: &ScriptLine| {
        object! {
            file: report.frames.exported_home(line.function).map(|(file, _)| file),
            line: line.number,
            function: report.frames.symbol(line.function),
            samples: line.time.samples,
            time: line.time.value,
            source: line.text.clone(),
        }
    };
    report.layout.cut(&report.script_lines()).iter().map(describe).collect()
}
