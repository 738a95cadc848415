//! Describes inlined copies as inlined subroutines.
//!
//! walrus would list a copy as a further range of its callee. So the copies are kept out of the DWARF
//! that it converts, and get a unit of their own, which has lines but no variables.

mod frames;
mod unit;

use super::program::{Program, offset_of};
use super::round_trip::has_dwarf;
use super::walk;
use crate::Error;
use crate::optimize::job::Job;
use frames::Frames;
use gimli::write::{EndianVec, Sections, Writer};
use std::ops::Range;
use std::rc::Rc;
use walrus::FunctionId;
use walrus::ir::{Block, Instr, InstrLocId};
use wasm_encoder::{CustomSection, Section, SectionId};
use wasm_tally_module::{CoreModule, DebugFiles, DebugInfo, Offset};
use wasmparser::Operator;

/// walrus takes this for an instruction of the original, at an address that no unit covers.
const NOWHERE: u32 = u32::MAX - 8;

/// Where an instruction of a copy was in the original, after the calls that it was inlined at.
type Ancestry = Rc<[Offset]>;

/// For each function with copies, its position and the ancestry of each of its instructions that is in one.
pub(super) struct Copies(Vec<(usize, Vec<Option<Ancestry>>)>);

impl Copies {
    /// Takes away their origins, so nothing can be looked up by those afterwards.
    pub fn take_from(program: &mut Program<'_>) -> Self {
        let functions = program.defined().to_vec();
        let mut grown = Vec::new();
        let mut bystander = functions.first().copied();
        for (position, function) in functions.into_iter().enumerate() {
            let has_grown =
                program.bodies[&function].size > program.job.module.bodies[position].len();
            match has_grown.then(|| hide_copies(program, function)) {
                Some(all) if all.iter().any(Option::is_some) => grown.push((position, all)),
                _ => bystander = Some(function),
            }
        }
        if let Some(function) = bystander.filter(|_| !grown.is_empty()) {
            let nowhere = (NOWHERE as usize, InstrLocId::new(NOWHERE));
            program.code_mut(function).instruction_mapping.push(nowhere);
        }
        Self(grown)
    }

    /// Returns the `written` module with their unit, unless there are none or its DWARF was dropped.
    pub fn describe(
        self,
        job: &Job<'_>,
        written: &CoreModule<'_>,
    ) -> Result<Option<Vec<u8>>, Error> {
        let code = written.sections.iter().find(|section| section.id == SectionId::Code as u8);
        let Some(code) = code.filter(|_| !self.0.is_empty() && has_dwarf(written)) else {
            return Ok(None);
        };
        let files = DebugFiles::new(job.module.file.to_vec());
        let debug = DebugInfo::new(&files)?;
        let (mut frames, mut unit) = (Frames::new(job.module, &debug), unit::Unit::new());
        for (position, ancestries) in self.0 {
            let address = |offset: usize| (offset - code.contents.start) as u64;
            let operators = copied_operators(written, position, ancestries)?.into_iter();
            unit.add_function(operators.map(|(range, ancestry)| {
                (address(range.start)..address(range.end), frames.of(&ancestry))
            }));
        }
        Ok(append(written, unit.finish()).ok())
    }
}

fn hide_copies(program: &mut Program<'_>, function: FunctionId) -> Vec<Option<Ancestry>> {
    let code = program.code(function);
    // The calls that the running copies stand for, and the depth of each.
    let (mut calls, mut depths) = (Vec::new(), Vec::new());
    let (mut ancestries, mut hidden, mut ends) = (Vec::new(), Vec::new(), Vec::new());
    for step in walk::instructions(code, code.entry_block()) {
        depths.truncate(depths.partition_point(|&depth| depth < step.depth));
        calls.truncate(depths.len());
        let origin = offset_of(step.origin).or(calls.last().copied());
        let is_in_copy = !calls.is_empty();
        ancestries.push(is_in_copy.then(|| calls.iter().copied().chain(origin).collect()));
        let shown_as = if is_in_copy { InstrLocId::new(NOWHERE) } else { step.origin };
        let opens_copy =
            matches!(step.instruction, Instr::Block(Block { seq }) if program.copies.contains(seq));
        hidden.extend(is_in_copy.then_some((step.sequence, step.position)));
        if is_in_copy || opens_copy {
            ends.extend(walk::nested(step.instruction).into_iter().map(|inner| (inner, shown_as)));
        }
        if let Some(call) = origin.filter(|_| opens_copy) {
            calls.push(call);
            depths.push(step.depth);
        }
    }
    let code = program.code_mut(function);
    for (sequence, position) in hidden {
        code.block_mut(sequence)[position].1 = InstrLocId::new(NOWHERE);
    }
    ends.into_iter().for_each(|(sequence, origin)| code.block_mut(sequence).end = origin);
    ancestries
}

/// Pairs a function's `ancestries` with its operators. What ends a block goes with what began it.
fn copied_operators(
    written: &CoreModule<'_>,
    position: usize,
    ancestries: Vec<Option<Ancestry>>,
) -> wasmparser::Result<Vec<(Range<usize>, Ancestry)>> {
    use Operator::*;
    let (mut ancestries, mut open, mut copied) = (ancestries.into_iter(), Vec::new(), Vec::new());
    let mut operators = written.body(position).get_operators_reader()?;
    while !operators.eof() {
        let (operator, start) = operators.read_with_offset()?;
        let ancestry = match operator {
            End | Delegate { .. } => open.pop(),
            Else | Catch { .. } | CatchAll => open.last().cloned(),
            _ => ancestries.next(),
        };
        let ancestry = ancestry.flatten();
        if matches!(operator, Block { .. } | Loop { .. } | If { .. } | Try { .. } | TryTable { .. })
        {
            open.push(ancestry.clone());
        }
        copied.extend(ancestry.map(|ancestry| (start..operators.original_position(), ancestry)));
    }
    Ok(copied)
}

/// Returns `module` with `dwarf` after what its sections hold.
fn append(
    module: &CoreModule<'_>,
    mut dwarf: gimli::write::DwarfUnit,
) -> gimli::write::Result<Vec<u8>> {
    let mut sections = Sections::new(EndianVec::new(gimli::LittleEndian));
    sections.for_each_mut(|id, section| {
        module.custom_section(id.name()).map_or(Ok(()), |old| section.write(old.data()))
    })?;
    dwarf.write(&mut sections)?;

    let (mut names, mut debug) = (Vec::new(), Vec::new());
    sections.for_each(|id, section| {
        names.push(id.name());
        if section.len() > 0 {
            CustomSection { name: id.name().into(), data: section.slice().into() }
                .append_to(&mut debug);
        }
        gimli::write::Result::Ok(())
    })?;
    let mut wasm = wasm_encoder::Module::HEADER.to_vec();
    for section in &module.sections {
        if section.custom.as_ref().is_some_and(|custom| names.contains(&custom.name())) {
            wasm.append(&mut debug);
        } else {
            wasm.extend_from_slice(&module.file[section.range.clone()]);
        }
    }
    Ok(wasm)
}
