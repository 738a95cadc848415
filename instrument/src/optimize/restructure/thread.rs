//! Takes jumps out of a dispatch loop.
//!
//! Go compiles each function to a loop around a `br_table`, and each jump to setting a local and
//! going round. That costs an indirect branch, and keeps every local alive everywhere.

use super::program::Program;
use super::{copy, walk};
use crate::optimize::Summary;
use std::collections::{BTreeMap, HashSet};
use walrus::ir::{
    BinaryOp, Binop, Block, Br, BrIf, BrTable, Const, Instr, InstrLocId, InstrSeqId, InstrSeqType,
    LocalGet, LocalSet, LocalTee, Loop, Value,
};
use walrus::{FunctionId, LocalFunction, LocalId, ValType};

/// A dispatch is hot if it runs once in this many instructions.
const HOT_INTERVAL: f64 = 1_000_000.0;
const MAX_GUARDS: usize = 4;
/// The least share, of the runs that reach a guard, that it must catch.
const LEAST_GUARD_SHARE: f64 = 0.25;
/// The bytes of a guard, or of setting a local to zero.
const STEP_SIZE: usize = 8;

/// A loop that a call enters at most once, and that begins with `local.get` and `br_table`.
struct Dispatch {
    round: InstrSeqId,
    /// The sequence that begins with those two.
    head: InstrSeqId,
    selector: LocalId,
    table: BrTable,
    origin: InstrLocId,
    /// The locals that may not be zero when the loop begins.
    assigned: HashSet<LocalId>,
}

/// The branches to the loop.
#[derive(Default)]
struct Jumps {
    /// Where each lies that can go straight to its label, with that label.
    forward: Vec<(InstrSeqId, usize, InstrSeqId)>,
    /// The runs of the others, by the selector's value.
    backward: BTreeMap<u32, f64>,
    /// Whether there are further ones, whose value is not known.
    has_others: bool,
}

pub(super) fn thread(program: &mut Program<'_>, summary: &mut Summary) {
    let mut shortcuts = Vec::new();
    for function in program.defined().to_vec() {
        let Some(dispatch) = Dispatch::of(program.code(function)) else { continue };
        let Jumps { forward, backward: mut values, has_others } = dispatch.jumps(program, function);
        summary.threaded_jumps += forward.len();
        for &(sequence, position, block) in &forward {
            program.code_mut(function).block_mut(sequence)[position].0 = Br { block }.into();
        }
        // Go calls a function with 0, and resumes it with other values.
        let work = program.job.facts.work[program.bodies[&function].position];
        *values.entry(0).or_default() += work.entries;
        let runs: f64 = values.values().sum();
        if !has_others && runs > 0.0 && runs * HOT_INTERVAL >= program.job.facts.total {
            shortcuts.push((runs, function, dispatch, values));
        }
    }
    shortcuts.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, function, dispatch, values) in shortcuts {
        match dispatch.add_shortcuts(program, function, &values) {
            Ok(()) => summary.guarded_dispatches += 1,
            Err(why) => summary.leave("hot dispatch loops", why),
        }
    }
}

impl Dispatch {
    fn of(code: &LocalFunction) -> Option<Self> {
        let mut assigned: HashSet<_> = code.args.iter().copied().collect();
        let mut steps = walk::instructions(code, code.entry_block());
        // Blocks that neither take nor give values have nothing on the stack to carry along.
        let is_plain = |sequence| matches!(code.block(sequence).ty, InstrSeqType::Simple(None));
        let round = loop {
            match *steps.next()?.instruction {
                Instr::LocalSet(LocalSet { local }) | Instr::LocalTee(LocalTee { local }) => {
                    assigned.insert(local);
                }
                Instr::Loop(Loop { seq }) => break Some(seq).filter(|&seq| is_plain(seq))?,
                _ => {}
            }
        };
        let mut head = round;
        loop {
            match code.block(head)[..] {
                [(Instr::Block(Block { seq }), _), ..] if is_plain(seq) => head = seq,
                [
                    (Instr::LocalGet(LocalGet { local }), _),
                    (Instr::BrTable(ref table), origin),
                    ..,
                ] => {
                    return Some(Self {
                        round,
                        head,
                        selector: local,
                        table: table.clone(),
                        origin,
                        assigned,
                    });
                }
                _ => return None,
            }
        }
    }

    fn label_of(&self, value: u32) -> InstrSeqId {
        self.table.blocks.get(value as usize).copied().unwrap_or(self.table.default)
    }

    fn jumps(&self, program: &Program<'_>, function: FunctionId) -> Jumps {
        let (code, mut jumps) = (program.code(function), Jumps::default());
        let mut open = Vec::new();
        for step in walk::instructions(code, self.round) {
            open.truncate(step.depth);
            open.push(step.sequence);
            if !walk::labels(step.instruction).contains(&self.round) {
                continue;
            }
            let value = match code.block(step.sequence)[..=step.position] {
                [
                    ..,
                    (Instr::Const(Const { value: Value::I32(value) }), _),
                    (Instr::LocalSet(LocalSet { local }), _),
                    (Instr::Br(_), _),
                ] if local == self.selector => value.cast_unsigned(),
                _ => {
                    jumps.has_others = true;
                    continue;
                }
            };
            let label = self.label_of(value);
            if open[1..].contains(&label) {
                jumps.forward.push((step.sequence, step.position, label));
            } else {
                *jumps.backward.entry(value).or_default() += program.runs_of_jump(step.origin);
            }
        }
        jumps
    }

    /// Puts tests for `values` before the `br_table`, which then only runs as a call begins. Setting the
    /// locals to the zero that they have then tells an engine that the loop need not keep them for it.
    fn add_shortcuts(
        &self,
        program: &mut Program<'_>,
        function: FunctionId,
        values: &BTreeMap<u32, f64>,
    ) -> Result<(), &'static str> {
        let mut others: Vec<_> = values.iter().map(|(&value, &runs)| (value, runs)).collect();
        others.sort_by(|a, b| a.1.total_cmp(&b.1));
        let (mut tests, mut guards) = (Vec::<Instr>::new(), 0);
        let selector = || Instr::from(LocalGet { local: self.selector });
        while let Some(&(value, runs)) = others.last().filter(|_| guards < MAX_GUARDS) {
            if runs < LEAST_GUARD_SHARE * others.iter().map(|other| other.1).sum::<f64>() {
                break;
            }
            let constant = Const { value: Value::I32(value.cast_signed()) };
            let branch = BrIf { block: self.label_of(value) };
            tests.extend([
                selector(),
                constant.into(),
                Binop { op: BinaryOp::I32Eq }.into(),
                branch.into(),
            ]);
            others.pop();
            guards += 1;
        }
        let length = others.iter().map(|other| other.0 as usize + 1).max().unwrap_or(0);
        if length > self.table.blocks.len() + 1 {
            return Err("a jump goes past the end of their table");
        }

        let locals = copy::find_locals(program.code(function)).into_iter();
        let fresh = locals
            .filter(|(local, is_read_first)| *is_read_first && !self.assigned.contains(local));
        let zeroing: Vec<Instr> = fresh
            .map(|(local, _)| (local, program.module.locals.get(local).ty()))
            .filter(|(_, ty)| !matches!(ty, ValType::Ref(_)))
            .flat_map(|(local, ty)| [copy::zero(ty), LocalSet { local }.into()])
            .collect();
        program.grow(function, (guards + 1 + zeroing.len() / 2) * STEP_SIZE + length, 0)?;

        let code = program.code_mut(function);
        let shortcuts = code.builder_mut().dangling_instr_seq(None).id();
        if length > 0 {
            let mut blocks = vec![shortcuts; length];
            others.iter().for_each(|&(value, _)| blocks[value as usize] = self.label_of(value));
            tests
                .extend([selector(), BrTable { blocks: blocks.into(), default: shortcuts }.into()]);
        }
        let placed = |instruction| (instruction, self.origin);
        code.block_mut(shortcuts).instrs.extend(tests.into_iter().map(placed));
        code.block_mut(shortcuts).end = self.origin;
        let opening = [Block { seq: shortcuts }.into()].into_iter().chain(zeroing);
        code.block_mut(self.head).splice(..0, opening.map(placed));
        Ok(())
    }
}
