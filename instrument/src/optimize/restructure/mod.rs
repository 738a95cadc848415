//! Promotes and inlines hot calls, with walrus.

mod copy;
mod inline;
mod program;
mod promote;
mod round_trip;
mod walk;

use super::job::{Job, Restructured};
use super::summary::Summary;
use crate::Error;
use program::Program;

/// Returns the new module if there is anything to change, or else why it cannot be changed.
pub(super) fn restructure(
    job: &Job<'_>,
    summary: &mut Summary,
) -> Result<Result<Option<Restructured>, String>, Error> {
    let (module, ids) = match round_trip::read(job.module) {
        Ok(read) => read,
        Err(why) => return Ok(Err(why)),
    };
    let mut program = Program::new(job, module, ids)?;
    let mut outcome = summary.clone();
    if job.options.promotes {
        promote::promote(&mut program, &mut outcome)?;
    }
    if job.options.inlines {
        inline::inline(&mut program, &mut outcome);
    }
    if outcome.promoted_calls + outcome.inlined_calls == 0 {
        *summary = outcome;
        return Ok(Ok(None));
    }
    let wasm = match round_trip::write(&mut program.module, job.module, &mut outcome) {
        Ok(wasm) => wasm,
        Err(why) => return Ok(Err(why)),
    };
    *summary = outcome;
    let spots = program.spots_in(&wasm)?;
    Ok(Ok(Some((wasm, spots))))
}
