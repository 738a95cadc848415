//! Threads jumps, and promotes and inlines hot calls, with walrus.

mod copy;
mod dwarf;
mod inline;
mod program;
mod promote;
mod round_trip;
mod thread;
mod walk;

use super::job::{Job, Restructured};
use super::summary::Summary;
use crate::Error;
use program::{Program, place_spots};
use wasm_tally_module::Binary;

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
    if job.options.threads_jumps() {
        thread::thread(&mut program, &mut outcome);
    }
    if job.options.promotes {
        promote::promote(&mut program, &mut outcome)?;
    }
    if job.options.inlines {
        inline::inline(&mut program, &mut outcome);
    }
    if !outcome.changes_code() {
        *summary = outcome;
        return Ok(Ok(None));
    }
    let mut spots = program.spots();
    let copies = round_trip::has_dwarf(job.module).then(|| dwarf::Copies::take_from(&mut program));
    let wasm = match round_trip::write(&mut program.module, job.module, &mut outcome) {
        Ok(wasm) => wasm,
        Err(why) => return Ok(Err(why)),
    };
    *summary = outcome;
    let written = &Binary::parse(&wasm)?.modules[0];
    place_spots(&mut spots, written)?;
    let described = copies.map(|copies| copies.describe(job, written)).transpose()?.flatten();
    Ok(Ok(Some((described.unwrap_or(wasm), spots))))
}
