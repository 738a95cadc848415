//! Puts a copy of a function's code in the place of a call to it.

use super::program::{Program, Site};
use super::walk;
use std::collections::{BTreeMap, HashMap};
use walrus::ir::{
    Block, Br, BrIf, BrOnCast, BrOnCastFail, BrOnNonNull, BrOnNull, Const, Instr, InstrLocId,
    InstrSeqId, InstrSeqType, LegacyCatch, LocalGet, LocalSet, LocalTee, Loop, RefNull,
    TryTableCatch, Value,
};
use walrus::{FunctionId, LocalFunction, LocalId, ValType};

/// The bytes that setting a local to its argument or to zero takes.
const LOCAL_SIZE: usize = 6;

/// A function's code, apart from the function.
pub(super) struct Template {
    /// The body comes first.
    sequences: Vec<Sequence>,
    parameters: Vec<LocalId>,
    results: Vec<ValType>,
    /// Each local, and whether it may be read before it is set.
    locals: BTreeMap<LocalId, bool>,
}

struct Sequence {
    id: InstrSeqId,
    ty: InstrSeqType,
    code: Vec<(Instr, InstrLocId)>,
    end: InstrLocId,
}

impl Template {
    pub fn of(program: &Program<'_>, function: FunctionId) -> Self {
        let code = program.code(function);
        let inner = walk::instructions(code, code.entry_block())
            .flat_map(|step| walk::nested(step.instruction));
        let sequences = [code.entry_block()].into_iter().chain(inner).map(|id| {
            let sequence = code.block(id);
            Sequence { id, ty: sequence.ty, code: sequence.instrs.clone(), end: sequence.end }
        });
        Self {
            sequences: sequences.collect(),
            parameters: code.args.clone(),
            results: program.module.types.results(code.ty()).to_vec(),
            locals: find_locals(code),
        }
    }

    pub fn locals(&self) -> usize {
        self.locals.len()
    }

    /// Returns about the bytes that a copy takes, if the function has `size`. In the caller, the
    /// index of a local may be longer, and a `return` becomes a branch.
    pub fn size(&self, size: usize) -> usize {
        let instructions = self.sequences.iter().flat_map(|sequence| &sequence.code);
        let longer = instructions.filter(|(instruction, _)| {
            matches!(
                instruction,
                Instr::LocalGet(_) | Instr::LocalSet(_) | Instr::LocalTee(_) | Instr::Return(_)
            )
        });
        let set = self.parameters.len()
            + self.locals.values().filter(|&&is_read_first| is_read_first).count();
        size + longer.count() + set * LOCAL_SIZE
    }

    /// Returns the copy's outermost sequence. It stands for the function's own label, so the depths
    /// in `delegate` and `rethrow` stay right.
    pub fn put_at(mut self, program: &mut Program<'_>, site: Site, share: f64) -> InstrSeqId {
        self.sequences[0].ty = InstrSeqType::new(&mut program.module.types, &[], &self.results);
        let mut locals = HashMap::new();
        let mut zeroing = Vec::new();
        for (&old, &is_read_first) in &self.locals {
            let ty = program.module.locals.get(old).ty();
            let local = *locals.entry(old).or_insert(program.module.locals.add(ty));
            // The copy may run again in one call of its caller.
            zeroing.extend(
                is_read_first.then(|| [zero(ty), LocalSet { local }.into()]).into_iter().flatten(),
            );
        }
        let mut labels = HashMap::new();
        for sequence in &self.sequences {
            let id =
                program.code_mut(site.function).builder_mut().dangling_instr_seq(sequence.ty).id();
            program.shares.insert(id, program.share(sequence.id) * share);
            labels.insert(sequence.id, id);
            if sequence.id == self.sequences[0].id || program.copies.contains(&sequence.id) {
                program.copies.insert(id);
            }
        }

        let body = labels[&self.sequences[0].id];
        for Sequence { id, mut code, end, .. } in self.sequences {
            for (instruction, _) in &mut code {
                rename(instruction, &locals, &labels, body);
            }
            let copy = program.code_mut(site.function).block_mut(labels[&id]);
            (copy.instrs, copy.end) = (code, end);
        }
        let arguments =
            self.parameters.iter().rev().map(|old| LocalSet { local: locals[old] }.into());
        program
            .replace(site, arguments.chain(zeroing).chain([Block { seq: body }.into()]).collect());
        body
    }
}

/// A local is surely set from a `local.set` to the end of that sequence, as in the validator's rule
/// for those without a default.
pub(super) fn find_locals(code: &LocalFunction) -> BTreeMap<LocalId, bool> {
    let mut locals: BTreeMap<_, _> = code.args.iter().map(|&local| (local, false)).collect();
    let mut open: Vec<(InstrSeqId, Vec<LocalId>)> = Vec::new();
    for step in walk::instructions(code, code.entry_block()) {
        let is_open = open.get(step.depth).is_some_and(|(sequence, _)| *sequence == step.sequence);
        open.truncate(step.depth + usize::from(is_open));
        open.extend((!is_open).then(|| (step.sequence, Vec::new())));
        match *step.instruction {
            Instr::LocalSet(LocalSet { local }) | Instr::LocalTee(LocalTee { local }) => {
                locals.entry(local).or_default();
                open[step.depth].1.push(local);
            }
            Instr::LocalGet(LocalGet { local }) => {
                let is_set =
                    code.args.contains(&local) || open.iter().any(|(_, set)| set.contains(&local));
                *locals.entry(local).or_default() |= !is_set;
            }
            _ => {}
        }
    }
    locals
}

pub(super) fn zero(ty: ValType) -> Instr {
    let value = match ty {
        ValType::I32 => Value::I32(0),
        ValType::I64 => Value::I64(0),
        ValType::F32 => Value::F32(0.0),
        ValType::F64 => Value::F64(0.0),
        ValType::V128 => Value::V128(0),
        ValType::Ref(ty) => return RefNull { ty }.into(),
    };
    Const { value }.into()
}

fn rename(
    instruction: &mut Instr,
    locals: &HashMap<LocalId, LocalId>,
    labels: &HashMap<InstrSeqId, InstrSeqId>,
    body: InstrSeqId,
) {
    let relabel = |label: &mut InstrSeqId| *label = labels[label];
    match instruction {
        Instr::Return(_) => *instruction = Br { block: body }.into(),
        Instr::LocalGet(LocalGet { local })
        | Instr::LocalSet(LocalSet { local })
        | Instr::LocalTee(LocalTee { local }) => {
            *local = locals[local];
        }
        Instr::Block(Block { seq: block })
        | Instr::Loop(Loop { seq: block })
        | Instr::Br(Br { block })
        | Instr::BrIf(BrIf { block })
        | Instr::BrOnNull(BrOnNull { block })
        | Instr::BrOnNonNull(BrOnNonNull { block })
        | Instr::BrOnCast(BrOnCast { block, .. })
        | Instr::BrOnCastFail(BrOnCastFail { block, .. }) => relabel(block),
        Instr::IfElse(branch) => {
            [&mut branch.consequent, &mut branch.alternative].into_iter().for_each(relabel)
        }
        Instr::BrTable(table) => {
            table.blocks.iter_mut().chain([&mut table.default]).for_each(relabel)
        }
        Instr::TryTable(guarded) => {
            relabel(&mut guarded.seq);
            for catch in &mut guarded.catches {
                let (TryTableCatch::Catch { label, .. }
                | TryTableCatch::CatchRef { label, .. }
                | TryTableCatch::CatchAll { label }
                | TryTableCatch::CatchAllRef { label }) = catch;
                relabel(label);
            }
        }
        Instr::Try(legacy) => {
            relabel(&mut legacy.seq);
            for catch in &mut legacy.catches {
                if let LegacyCatch::Catch { handler, .. } | LegacyCatch::CatchAll { handler } =
                    catch
                {
                    relabel(handler);
                }
            }
        }
        _ => {}
    }
}
