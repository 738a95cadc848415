//! Makes a hot indirect call test for its usual slots, and call their functions directly.

use super::program::{Program, Site, offset_of};
use crate::optimize::Summary;
use crate::optimize::facts::Fact;
use crate::tables;
use std::collections::{HashMap, HashSet};
use walrus::ir::{
    BinaryOp, Binop, Call, CallIndirect, Const, IfElse, Instr, InstrSeqId, InstrSeqType, LocalGet,
    LocalSet, ReturnCall, ReturnCallIndirect, Unreachable, Value,
};
use walrus::{FunctionId, LocalId, TypeId, ValType};
use wasm_tally_module::{CoreModule, FunctionIndex};
use wasmparser::ElementKind;

/// A call is hot if it runs once in this many instructions.
const HOT_INTERVAL: f64 = 500_000.0;
const MAX_GUARDS: usize = 4;
/// The least share, of the calls that reach a guard, that it must catch.
const LEAST_GUARD_SHARE: f64 = 0.3;
/// A profile has a call's target, not its slot, so a guard tests all that hold the target.
const MAX_SLOTS: usize = 4;
/// The bytes of a guard or of the fallback, and those for each argument in it.
const ARM_SIZE: (usize, usize) = (14, 4);

/// The slots of each function in a table, or why none can be relied on.
type Slots = Result<HashMap<u32, Vec<u32>>, &'static str>;

struct Guard {
    slots: Vec<u32>,
    target: FunctionIndex,
    calls: f64,
}

pub(super) fn promote(program: &mut Program<'_>, summary: &mut Summary) -> wasmparser::Result<()> {
    let ids = program.module.tables.iter().map(|table| table.id());
    let tables: HashMap<_, Slots> = ids.zip(trusted_slots(program)?).collect();
    let indirect = program
        .live_sites()
        .filter(|(_, call)| !matches!(call, Instr::Call(_) | Instr::ReturnCall(_)));
    let is_hot = |site| program.count(site) * HOT_INTERVAL >= program.job.facts.total;
    let mut hot: Vec<_> = indirect
        .filter(|&(site, _)| is_hot(site))
        .map(|(site, call)| (site, call.clone()))
        .collect();
    hot.sort_by(|a, b| program.count(b.0).total_cmp(&program.count(a.0)));

    for (site, call) in hot {
        let outcome = match call {
            Instr::CallIndirect(CallIndirect { ty, table })
            | Instr::ReturnCallIndirect(ReturnCallIndirect { ty, table }) => {
                choose_guards(program, site, ty, &tables[&table])
                    .and_then(|guards| guard(program, site, call, ty, &guards))
            }
            _ => Err("they go through a reference, and wasm cannot compare those"),
        };
        match outcome {
            Ok(()) => summary.promoted_calls += 1,
            Err(why) => summary.leave("hot indirect calls", why),
        }
    }
    Ok(())
}

fn trusted_slots(program: &Program<'_>) -> wasmparser::Result<Vec<Slots>> {
    let module = program.job.module;
    let mut written = HashSet::new();
    for position in 0..module.bodies.len() {
        for operator in module.body(position).get_operators_reader()? {
            written.extend(tables::written_table(&operator?));
        }
    }
    let may_leak = fills_an_imported_table(module);
    let of_table = |table| {
        let is_fixed = tables::is_private(module, table) && !written.contains(&table) && !may_leak;
        Ok(match tables::initial_slots(module, table)? {
            None => Err(
                "their table is 64-bit, has an initialiser, or has segments that are not constant",
            ),
            Some(_) if !is_fixed && !program.job.options.assumes_fixed_tables => {
                Err("the module or its host could change their table (see --assume-fixed-tables)")
            }
            Some(slots) => {
                let mut by_function = HashMap::<_, Vec<_>>::new();
                slots.into_iter().for_each(|(slot, function)| {
                    by_function.entry(function).or_default().push(slot)
                });
                Ok(by_function)
            }
        })
    };
    (0..module.table_types.len() as u32).map(of_table).collect()
}

/// If instantiation then fails, its functions can be called while its own tables are still empty.
fn fills_an_imported_table(module: &CoreModule<'_>) -> bool {
    module.elements.iter().any(|element| {
        matches!(element.kind, ElementKind::Active { table_index, .. }
            if table_index.unwrap_or(0) < module.imported_table_count())
    })
}

fn choose_guards(
    program: &Program<'_>,
    site: Site,
    ty: TypeId,
    slots: &Slots,
) -> Result<Vec<Guard>, &'static str> {
    let slots = slots.as_ref().map_err(|why| *why)?;
    let (mut guards, mut rest) = (Vec::new(), program.count(site));
    let Some(Fact::Runs { targets, .. }) = program.fact(site.origin) else {
        unreachable!("it is hot")
    };
    let mut why_none =
        if targets.is_empty() { "no target was recorded" } else { "no target stands out" };
    for &(target, calls) in targets.iter().take(MAX_GUARDS) {
        if calls < LEAST_GUARD_SHARE * rest {
            break;
        }
        // A call of another type must still trap.
        let fits = program.module.funcs.get(program.ids[target.as_usize()]).ty() == ty;
        match slots.get(&target.0) {
            _ if !fits => why_none = "the target's type is not the call's own",
            Some(slots) if slots.len() <= MAX_SLOTS => {
                guards.push(Guard { slots: slots.clone(), target, calls });
                rest -= calls;
            }
            _ => why_none = "the target is in too many slots, or in none that is known",
        }
    }
    if guards.is_empty() { Err(why_none) } else { Ok(guards) }
}

/// Replaces `call` by a chain of `guards` that ends in it. Operands wait in locals, since a block
/// with parameters would need a feature that the module may not use.
fn guard(
    program: &mut Program<'_>,
    site: Site,
    call: Instr,
    ty: TypeId,
    guards: &[Guard],
) -> Result<(), &'static str> {
    let (parameters, results) = program.module.types.params_results(ty);
    let (parameters, results) = (parameters.to_vec(), results.to_vec());
    let tests: usize = guards.iter().map(|guard| guard.slots.len()).sum();
    let size = (tests + 2) * (ARM_SIZE.0 + ARM_SIZE.1 * parameters.len());
    program.grow(site.function, size, parameters.len() + 1)?;

    let is_tail = matches!(call, Instr::ReturnCallIndirect(_));
    let operand_types = parameters.iter().copied().chain([ValType::I32]);
    let operands: Vec<LocalId> = operand_types.map(|ty| program.module.locals.add(ty)).collect();
    let (&slot, arguments) = operands.split_last().expect("there is a slot");
    let get = |locals: &[LocalId]| {
        locals.iter().map(|&local| LocalGet { local }.into()).collect::<Vec<Instr>>()
    };
    let arm_type =
        InstrSeqType::new(&mut program.module.types, &[], if is_tail { &[] } else { &results });
    let count = program.count(site);
    let direct = |func: FunctionId| {
        if is_tail { ReturnCall { func }.into() } else { Instr::from(Call { func }) }
    };

    let mut rest = (count - guards.iter().map(|guard| guard.calls).sum::<f64>()).max(0.0);
    record_fallback(program, site, guards, rest);
    let mut chain = [get(&operands), vec![call]].concat();
    for guard in guards.iter().rev() {
        let call = [get(arguments), vec![direct(program.ids[guard.target.as_usize()])]].concat();
        let consequent = add_arm(program, site, arm_type, call, guard.calls / count);
        let alternative = add_arm(program, site, arm_type, chain, rest / count);
        rest += guard.calls;
        chain = is_among(slot, &guard.slots);
        chain.push(IfElse { consequent, alternative }.into());
    }
    let spill = operands.iter().rev().map(|&local| LocalSet { local }.into());
    program
        .replace(site, spill.chain(chain).chain(is_tail.then(|| Unreachable {}.into())).collect());
    Ok(())
}

/// Returns code that tests whether `local` holds one of `slots`.
fn is_among(local: LocalId, slots: &[u32]) -> Vec<Instr> {
    let tests = slots.iter().flat_map(|slot| {
        let slot = Const { value: Value::I32(slot.cast_signed()) };
        [LocalGet { local }.into(), slot.into(), Binop { op: BinaryOp::I32Eq }.into()]
    });
    tests.chain(slots[1..].iter().map(|_| Binop { op: BinaryOp::I32Or }.into())).collect()
}

fn add_arm(
    program: &mut Program<'_>,
    site: Site,
    ty: InstrSeqType,
    code: Vec<Instr>,
    share: f64,
) -> InstrSeqId {
    let function = program.code_mut(site.function);
    let id = function.builder_mut().dangling_instr_seq(ty).id();
    let arm = function.block_mut(id);
    arm.instrs.extend(code.into_iter().map(|instruction| (instruction, site.origin)));
    arm.end = site.origin;
    program.shares.insert(id, share);
    id
}

fn record_fallback(program: &mut Program<'_>, site: Site, guards: &[Guard], count: f64) {
    if let Some((origin, Fact::Runs { targets, .. })) =
        offset_of(site.origin).zip(program.fact(site.origin))
    {
        let others =
            targets.iter().filter(|(target, _)| guards.iter().all(|guard| guard.target != *target));
        program.fallbacks.insert(origin, Fact::Runs { count, targets: others.copied().collect() });
    }
}
