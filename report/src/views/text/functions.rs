//! The counts of each function.

use crate::numbers::{ABSENT, grouped, optional, percent};
use crate::{Measure, Report, Sort};
use std::io::{self, Write};
use wasm_tally_profile::{FrameId, Kind, MethodProfile, Metric};

/// A heading, and the cell of each function.
type Column<'r> = (String, Box<dyn Fn(FrameId) -> String + 'r>);

impl Report<'_> {
    pub(super) fn write_functions(&self, out: &mut dyn Write, rows: &[FrameId]) -> io::Result<()> {
        let (has_paths, has_resumptions) =
            (self.profile.paths().is_some(), self.profile.resumptions() > Some(0));
        let mut measures = vec![Measure::from(Metric::Instructions)];
        measures.extend(has_paths.then_some(Measure { is_inclusive: true, ..measures[0] }));
        measures.extend(
            [if has_resumptions { Metric::Calls } else { Metric::Entries }, Metric::Backedges]
                .map(Measure::from),
        );
        let only_bytes =
            (self.profile.kinds() == Kind::Bytes.into()).then_some(Metric::Bytes.into());
        // Time has a list of its own.
        let key = match self.sort {
            Sort::By(key) if !key.metric.is_sampled() => Some(key),
            _ => None,
        };
        for further in only_bytes.into_iter().chain(key) {
            if !measures.contains(&further) {
                measures.push(further);
            }
        }

        let mut columns = Vec::<Column<'_>>::new();
        for measure in measures {
            let heading = match measure {
                Measure { metric: Metric::Instructions, is_inclusive: true } => {
                    "inclusive".to_owned()
                }
                _ => measure.to_string(),
            };
            columns.push((
                heading,
                Box::new(move |id| self.measure(measure, id).map_or(ABSENT.into(), grouped)),
            ));
            if measure == Metric::Instructions.into() {
                let whole = self.whole(measure.metric);
                let share = move |id| {
                    self.measure(measure, id).map_or(ABSENT.into(), |own| percent(own, whole))
                };
                columns.push(("share".into(), Box::new(share)));
            } else if measure == Metric::Calls.into() && has_resumptions {
                let resumed = |id: FrameId| {
                    optional(id.method(self.profile).and_then(MethodProfile::resumptions))
                };
                columns.push(("resumed".into(), Box::new(resumed)));
            }
        }
        columns.push(("function".into(), Box::new(|id| self.introduce(id))));
        let notes = [
            (self.frames.folds_calls() && !has_paths)
                .then_some("library calls are shared out by call counts, exactly with --paths"),
            (self.frames.folds_interpreter() && has_paths)
                .then_some("a script's function has the interpreter's work for it"),
            has_paths.then_some("inclusive adds callees"),
            Some(if has_resumptions {
                "a function is resumed after its stack was unwound"
            } else {
                "entries are calls"
            }),
            Some("backedges are loop repeats"),
        ];
        let note = Vec::from_iter(notes.into_iter().flatten()).join(", ");
        let headings = columns.iter().map(|column| &*column.0);
        self.layout.write_list(out, ["Functions", &note], headings, rows, |table, &id| {
            table.add(columns.iter().map(|(_, cell)| cell(id)))
        })
    }
}
