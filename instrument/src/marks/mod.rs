//! The functions at which the guest calls the host: the ends of a phase, and those whose calls are spans.

mod inlined;
mod phase;
mod spans;
mod tests;

pub use phase::{PhaseEnd, PhaseMark};

use crate::lookup::{Candidate, candidates};
use crate::{Error, Options};
use std::collections::BTreeSet;
use wasm_tally_module::{Binary, FunctionIndex, ModuleIndex, Printable, is_tail_of};
use wasm_tally_plan::parts::spans::SpanMark;

/// What clang calls a C program's `main`.
const RENAMED_MAINS: [&str; 3] = ["__main_argc_argv", "__original_main", "__main_void"];
const KEEP_APART: &str = "keep it from being inlined, with #[inline(never)] or __attribute__((noinline)), or name its caller";

/// The marks of one core module.
#[derive(Clone, Default)]
pub(crate) struct Marks<'a> {
    pub phase: Vec<(FunctionIndex, &'a PhaseMark)>,
    pub spans: Vec<SpanMark>,
}

/// A function of any module of the file.
type Named<'a> = (ModuleIndex, Candidate<'a>);

impl<'a> Marks<'a> {
    /// Returns those of each module of `binary`, which is in `file`.
    pub fn find(
        (file, binary): (&[u8], &Binary<'_>),
        options: &'a Options,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Self>, Error> {
        let mut marks = vec![Self::default(); binary.modules.len()];
        if options.phase_marks.is_empty() && options.spans.is_empty() {
            return Ok(marks);
        }
        let mut all = Vec::new();
        for (number, module) in (0..).map(ModuleIndex).zip(&binary.modules) {
            all.extend(
                candidates(module, number, &options.symbols).into_iter().map(|each| (number, each)),
            );
        }
        for mark in &options.phase_marks {
            let unfit = |why: String| Error::UnfitPhase(quote(&mark.function, &why));
            let named = find_named(&all, mark.function.trim()).map_err(unfit)?;
            if named.is_empty() {
                let why = "is no function that the module defines; give a name, an export or an index, of one that was not inlined";
                return Err(unfit(why.to_owned()));
            }
            named
                .iter()
                .for_each(|(module, each)| marks[module.as_usize()].phase.push((each.index, mark)));
        }
        for (module, mark) in spans::find((file, binary), &all, options, warnings)? {
            marks[module.as_usize()].spans.push(mark);
        }
        Ok(marks)
    }

    pub fn functions(&self) -> BTreeSet<FunctionIndex> {
        let of_spans = self.spans.iter().flat_map(|mark| mark.functions.iter().copied());
        self.phase.iter().map(|each| each.0).chain(of_spans).collect()
    }
}

/// Returns the functions that a user means by `wanted`, or why that is not clear. The instances of a generic function share a name.
fn find_named<'n, 'a>(all: &'n [Named<'a>], wanted: &str) -> Result<Vec<&'n Named<'a>>, String> {
    let mut named: Vec<_> =
        all.iter().filter(|(number, each)| each.is_called(wanted, *number)).collect();
    if named.is_empty() && wanted == "main" {
        // The first that is there is the program's own, and the others wrap it.
        let find = |name| all.iter().find(|(number, each)| each.is_called(name, *number));
        named.extend(RENAMED_MAINS.into_iter().find_map(find));
    }
    if named.is_empty() {
        named.extend(all.iter().filter(|(_, each)| each.is_shown_as(wanted)));
    }
    if named.is_empty() {
        named.extend(
            all.iter().filter(|(_, each)| short_names(each).any(|name| is_tail_of(name, wanted))),
        );
        let names =
            BTreeSet::from_iter(named.iter().filter_map(|(_, each)| short_names(each).next()));
        if names.len() > 1 {
            let names = Vec::from_iter(names.into_iter().take(8)).join(", ");
            return Err(format!("fits several functions; give one in full, such as {names}"));
        }
    }
    Ok(named)
}

/// Returns its names without any parameters of C++.
fn short_names<'a>(candidate: &'a Candidate<'_>) -> impl Iterator<Item = &'a str> {
    candidate.names.iter().filter_map(|name| name.split('(').next())
}

fn quote(wanted: &str, why: &str) -> String {
    Printable(&format!("`{}` {why}", wanted.trim())).to_string()
}
