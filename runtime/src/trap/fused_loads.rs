//! Finds the operator behind an out-of-bounds access.
//!
//! Cranelift merges a load into the instruction that uses its value, which then carries the user's
//! offset, or none. When the user is itself a load or a store, as in `p->next->next` or `*p += 1`,
//! the offset cannot say which of the two trapped. But accesses keep their order, so the trap sites
//! of straight-line machine code can be aligned with its operators.

use super::alignment::{self, Instruction, Operation};
use super::fault_log::Fault;
use super::{folded_branch, in_bounds};
use crate::code::Code;
use crate::internals::ImageTables;
use std::collections::BTreeMap;
use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use wasm_tally_module::internal::{Access, is_control};
use wasm_tally_plan::Place;
use wasm_tally_plan::parts::edges::Edges;
use wasm_tally_profile::{Frame, FunctionIndex, InstrumentedOffset, ModuleIndex, Plan};
use wasmparser::Operator;
use wasmtime::Module;

/// What is known of each function that has had an out-of-bounds access.
#[derive(Default)]
pub(super) struct FusedLoads(Mutex<HashMap<(ModuleIndex, FunctionIndex), Option<Function>>>);

#[derive(Default)]
struct Function {
    /// The operators that end straight-line code. A line is numbered by the one that ends it.
    controls: Vec<InstrumentedOffset>,
    /// For each of those, whether it is a plain jump, which may have become no code at all.
    jumps: Vec<bool>,
    operations: Vec<Operation>,
    sites: Vec<Site>,
}

/// A machine instruction that can raise an out-of-bounds trap.
struct Site {
    text_offset: usize,
    instruction: Instruction,
    /// `None` for an explicit bounds check, which lies out of line.
    line: Option<usize>,
}

impl FusedLoads {
    /// Returns the operator whose access trapped in `frame`, if that can be told.
    pub fn find_access(
        &self,
        plan: &Plan,
        code: &Code,
        module: &Module,
        frame: Frame,
        fault: Fault,
    ) -> Option<InstrumentedOffset> {
        if fault == Fault::None {
            return frame.offset;
        }
        let mut functions = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let function = functions
            .entry((frame.module, frame.function))
            .or_insert_with(|| Function::read(plan, code, module, frame))
            .as_ref()?;
        let suspects = function.sites.iter().filter(|site| match fault {
            Fault::At(offset) => site.text_offset == offset,
            _ => site.instruction.reported == frame.offset,
        });
        let mut owners = suspects.map(|site| match site.line {
            Some(line) => function.owner_of_access(site, line),
            None => function.owner_of_check(site.instruction.reported?, plan, frame),
        });
        let owner = owners.next().unwrap_or(frame.offset);
        owners.all(|other| other == owner).then_some(owner)?
    }
}

impl Function {
    fn read(plan: &Plan, code: &Code, module: &Module, frame: Frame) -> Option<Self> {
        let body = plan.body(frame.module, frame.function)?;
        let planned = plan.module(frame.module)?.function(frame.function)?;
        let (splices, graph) = (planned.splices().ok()?, planned.graph().ok()?);
        let place = |offset: InstrumentedOffset| {
            splices.place(offset.0.saturating_sub(body.range().start as u32))
        };
        let in_probe = |offset| place(offset).in_probe;
        // An `end` that nothing branches to leaves no trace in the machine code.
        let ends_block = |offset| {
            graph.blocks.binary_search_by_key(&place(offset).offset, |block| block.last).is_ok()
        };
        let mut function = Self::default();
        let operators = body.get_operators_reader().ok()?.into_iter_with_offsets();
        let operators: Vec<_> = operators.collect::<Result<_, _>>().ok()?;
        let in_bounds =
            in_bounds::find(&operators.iter().map(|(operator, _)| operator).collect::<Vec<_>>());
        for ((operator, offset), is_in_bounds) in operators.into_iter().zip(in_bounds) {
            let offset = InstrumentedOffset(offset as u32);
            let is_live = graph.find_block(place(offset).offset).is_some();
            let access = Access::of(&operator).filter(|access| access.is_memory() && is_live);
            function.operations.extend(access.map(|access| Operation {
                offset,
                access,
                in_probe: in_probe(offset),
                is_in_bounds,
            }));
            let is_boundary = is_control(&operator) && (in_probe(offset) || ends_block(offset));
            function.controls.extend(is_boundary.then_some(offset));
            let is_jump = matches!(operator, Operator::Br { .. } | Operator::Else | Operator::End);
            function.jumps.extend(is_boundary.then_some(is_jump));
        }

        let tables = ImageTables::of(code.image())?;
        let reported_at = |text_offset| {
            let position = tables.find_file_offset(text_offset)?;
            position.checked_sub(plan.module_start(frame.module) as u32).map(InstrumentedOffset)
        };
        let compiled =
            module.functions().find(|compiled| compiled.index.as_u32() == frame.function.0)?;
        let text_offsets =
            tables.memory_trap_sites(compiled.offset..compiled.offset + compiled.len)?;

        // A site without an offset is in the line of the branch or the site that follows it.
        let (mut next_offset, mut next_line) = (compiled.offset + compiled.len, 0);
        for text_offset in text_offsets.into_iter().rev() {
            let (reported, bytes) = (reported_at(text_offset), &code.text()[text_offset..]);
            let mut following = (text_offset..next_offset).filter_map(reported_at);
            let anchor = reported.or_else(|| {
                following.find(|offset| function.controls.binary_search(offset).is_ok())
            });
            (next_offset, next_line) =
                (text_offset, anchor.map_or(next_line, |anchor| function.line_of(anchor)));
            if reported.is_none() {
                next_line = function.line_with_load(next_line);
            }
            let line = (!is_trap_instruction(bytes)).then_some(next_line);
            if line.is_none() || !reported.is_some_and(in_probe) {
                let instruction =
                    Instruction { reported, is_read_modify_write: is_read_modify_write(bytes) };
                function.sites.push(Site { text_offset, instruction, line });
            }
        }
        function.sites.reverse();
        Some(function)
    }

    fn line_of(&self, offset: InstrumentedOffset) -> usize {
        self.controls.partition_point(|&control| control < offset)
    }

    /// Returns `line` if it has a load, and otherwise the one line with a load that may have fallen
    /// through to it.
    fn line_with_load(&self, line: usize) -> usize {
        let start =
            self.jumps[..line].iter().rposition(|is_jump| !is_jump).map_or(0, |branch| branch + 1);
        let loads = self.own_operations().filter(|operation| operation.access == Access::Load);
        let mut lines: Vec<_> = loads
            .map(|load| self.line_of(load.offset))
            .filter(|found| (start..=line).contains(found))
            .collect();
        lines.dedup();
        if let [only] = lines[..] { only } else { line }
    }

    fn owner_of_access(&self, site: &Site, line: usize) -> Option<InstrumentedOffset> {
        let operations: Vec<_> = self
            .operations
            .iter()
            .copied()
            .filter(|operation| self.line_of(operation.offset) == line)
            .collect();
        let sites = || self.sites.iter().filter(|other| other.line == site.line);
        let position = sites().position(|other| other.text_offset == site.text_offset)?;
        let owner = alignment::find_owner(
            &operations,
            &sites().map(|site| site.instruction).collect::<Vec<_>>(),
            position,
        )?;

        // A store that the next one overwrites is removed, and leaves its trap to that one.
        let mut so_far = self.own_operations().filter(|operation| operation.offset <= owner).rev();
        let is_store = |operation: &&Operation| operation.access == Access::Store;
        let is_removed = |store: &Operation| {
            self.sites.iter().all(|site| site.instruction.reported != Some(store.offset))
        };
        let may_be_inherited = so_far
            .next()
            .filter(is_store)
            .and(so_far.next().filter(is_store))
            .is_some_and(|store| is_removed(store) && !store.is_in_bounds);
        (!may_be_inherited).then_some(owner)
    }

    fn owner_of_check(
        &self,
        reported: InstrumentedOffset,
        plan: &Plan,
        frame: Frame,
    ) -> Option<InstrumentedOffset> {
        if self.operations.binary_search_by_key(&reported, |operation| operation.offset).is_ok() {
            return Some(reported);
        }
        let function = plan.module(frame.module)?.function(frame.function)?;
        let (start, splices) = (
            plan.body(frame.module, frame.function)?.range().start as u32,
            function.splices().ok()?,
        );
        let place = |offset: InstrumentedOffset| splices.place(offset.0 - start);
        let (graph, module) = (function.graph().ok()?, plan.module(frame.module)?);
        let mut counters = module
            .parts
            .get::<Edges>()?
            .counter_map(module.position_of(frame.function)?, &graph)
            .ok()?;
        let mut accesses = BTreeMap::new();
        for operation in self.own_operations() {
            let Place { offset, copy, .. } = place(operation.offset);
            accesses.entry(offset).or_insert(operation.offset);
            if let Some(unrolled) = graph.find_block(offset).filter(|_| copy > 0) {
                // Its first copy has no counter before it. From inside, it could be any copy that is meant.
                counters[unrolled] = None;
                (graph.find_block(place(reported).offset) != Some(unrolled)).then_some(())?;
            }
        }
        let offsets = Vec::from_iter(accesses.keys().copied());
        let position =
            folded_branch::find_access(&graph, &counters, place(reported).offset, &offsets)?;
        accesses.into_values().nth(position)
    }

    fn own_operations(&self) -> impl DoubleEndedIterator<Item = &Operation> {
        self.operations.iter().filter(|operation| !operation.in_probe)
    }
}

fn is_trap_instruction(instruction: &[u8]) -> bool {
    const UD2: &[u8] = &[0x0f, 0x0b];
    const UDF: &[u8] = &[0x1f, 0xc1, 0x00, 0x00];
    instruction.starts_with(if cfg!(target_arch = "x86_64") { UD2 } else { UDF })
}

/// Tells whether the instruction is x86-64's `add`, `or`, `and`, `sub` or `xor` into memory.
fn is_read_modify_write(instruction: &[u8]) -> bool {
    let mut after_prefixes =
        instruction.iter().skip_while(|byte| matches!(byte, 0x66 | 0x40..=0x4f));
    cfg!(target_arch = "x86_64")
        && match (after_prefixes.next(), after_prefixes.next()) {
            (Some(0x00 | 0x01 | 0x08 | 0x09 | 0x20 | 0x21 | 0x28 | 0x29 | 0x30 | 0x31), _) => true,
            // With an immediate, the operation is in the next byte, and 7 is `cmp`.
            (Some(0x80 | 0x81 | 0x83), Some(mode)) => mode >> 3 & 7 != 7,
            _ => false,
        }
}
