//! Finds what a function loads and stores, in terms of its parameters, so that a stripped interpreter gives away its layout.
//!
//! The code is read once from the top, and a local holds what was last written to it there. That can be wrong after a
//! branch, which is one reason why the probes check what they read.

use super::Switch;
use crate::flow_builder::is_plain;
use crate::{CoreModule, FunctionIndex, Offset};
use std::collections::HashMap;
use wasmparser::{BlockType, Operator, ValType};

/// What an address is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Base {
    Zero,
    Parameter(u32),
    /// What the `global.get` at this offset gave.
    Global(usize),
    /// What the load at this position gave.
    Loaded(usize),
    /// Something that was computed from that and from constants alone.
    Derived(usize),
    /// What the operator at this offset gave.
    Other(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Term {
    pub base: Base,
    pub offset: i32,
}

#[derive(Clone, Copy)]
pub(super) struct Load {
    pub at: usize,
    pub address: Term,
    /// In bytes.
    pub size: u8,
}

/// An `i32.store`.
#[derive(Clone, Copy)]
pub(super) struct Store {
    pub at: usize,
    pub address: Term,
    pub value: Term,
}

pub(super) struct Trace<'a> {
    module: &'a CoreModule<'a>,
    position: usize,
    pub loads: Vec<Load>,
    pub stores: Vec<Store>,
    /// The first global that it sets.
    pub stack_pointer: Option<u32>,
    /// The operand of each `br_table`, with its number of cases.
    dispatches: Vec<(Term, u32)>,
    /// The operands within the innermost block, and those outside each block with its number of results.
    stack: Vec<Term>,
    outside: Vec<(Vec<Term>, usize)>,
    variables: HashMap<u32, Term>,
    /// Without optimisation, variables are on the stack in memory.
    spilled: HashMap<Term, Term>,
}

impl From<Base> for Term {
    fn from(base: Base) -> Self {
        Self { base, offset: 0 }
    }
}

impl Term {
    pub fn plus(self, more: i32) -> Self {
        Self { offset: self.offset.wrapping_add(more), ..self }
    }
}

impl<'a> Trace<'a> {
    /// Traces the function of this signature that has the largest `br_table`, if that has so many `cases`.
    pub fn of_dispatcher(
        module: &'a CoreModule<'a>,
        (params, results): (&[ValType], &[ValType]),
        cases: u32,
    ) -> Option<Self> {
        /// The code of a case is no shorter, on average.
        const CASE_BYTES: usize = 60;
        let types = &module.function_types[module.imported_function_count() as usize..];
        let candidates = (0..module.bodies.len()).filter(|&position| {
            let signature = module.signature(types[position]);
            module.bodies[position].len() >= cases as usize * CASE_BYTES
                && signature.is_some_and(|ty| ty.params() == params && ty.results() == results)
        });
        let widths = candidates.filter_map(|position| {
            let tables = module.operators(position).filter_map(|operator| match operator {
                Operator::BrTable { targets } => Some(targets.len()),
                _ => None,
            });
            Some((tables.max().filter(|&most| most >= cases)?, position))
        });
        widths.max().map(|(_, position)| Self::of(module, position))
    }

    pub fn of(module: &'a CoreModule<'a>, position: usize) -> Self {
        let mut trace = Self {
            module,
            position,
            loads: Vec::new(),
            stores: Vec::new(),
            stack_pointer: None,
            dispatches: Vec::new(),
            stack: Vec::new(),
            outside: Vec::new(),
            variables: HashMap::new(),
            spilled: HashMap::new(),
        };
        trace.operators().for_each(|(operator, at)| trace.step(&operator, at));
        trace
    }

    pub fn function(&self) -> FunctionIndex {
        FunctionIndex(self.module.imported_function_count() + self.position as u32)
    }

    /// Returns the address that the base of `term` was loaded from.
    pub fn source_of(&self, term: Term) -> Option<Term> {
        if let Base::Loaded(load) = term.base { Some(self.loads[load].address) } else { None }
    }

    /// Returns the loads of the opcodes on which tables of so many `cases` dispatch.
    pub fn opcode_loads(&self, cases: u32) -> Vec<Offset> {
        let operands = self.dispatches.iter().filter(|each| each.1 >= cases);
        let loads = operands.filter_map(|&(operand, _)| {
            let (Base::Loaded(load) | Base::Derived(load)) = operand.base else { return None };
            // A computed `goto` looks its opcode up first.
            match self.loads[load].address.base {
                Base::Derived(opcode) if self.loads[load].size == 4 => Some(self.loads[opcode]),
                _ => Some(self.loads[load]),
            }
        });
        let mut offsets = Vec::from_iter(loads.map(|load| Offset::at(load.at)));
        offsets.sort_unstable();
        offsets.dedup();
        offsets
    }

    /// Returns a switch for each of the `sites`, which rise, with whether it is a call. It comes at the
    /// end of the straight code there, since that may go on filling in the frame.
    pub fn switches(&self, sites: impl IntoIterator<Item = (usize, bool)>) -> Vec<Switch> {
        let (mut sites, mut switches) = (sites.into_iter().peekable(), Vec::new());
        let (mut pending, mut previous) = (None, 0);
        for (_, at) in self.operators() {
            if !is_plain(self.module.file[at]) {
                switches
                    .extend(pending.take().map(|is_call| Switch { after: previous..at, is_call }));
            }
            pending = sites.next_if(|site| site.0 == at).map(|site| site.1).or(pending);
            previous = at;
        }
        switches
    }

    fn operators(&self) -> impl Iterator<Item = (Operator<'a>, usize)> + use<'a> {
        let reader = self.module.body(self.position).get_operators_reader();
        reader.into_iter().flat_map(|all| all.into_iter_with_offsets()).map_while(Result::ok)
    }

    fn pop(&mut self, at: usize) -> Term {
        self.stack.pop().unwrap_or(Base::Other(at).into())
    }

    fn step(&mut self, operator: &Operator<'_>, at: usize) {
        use Operator as Op;
        let other = Term::from(Base::Other(at));
        let result = match *operator {
            Op::LocalGet { local_index } => {
                let first = Base::Parameter(local_index).into();
                self.variables.get(&local_index).copied().unwrap_or(first)
            }
            Op::LocalSet { local_index } | Op::LocalTee { local_index } => {
                let value = self.pop(at);
                self.variables.insert(local_index, value);
                self.stack.extend(matches!(operator, Op::LocalTee { .. }).then_some(value));
                return;
            }
            Op::GlobalGet { .. } => Base::Global(at).into(),
            Op::GlobalSet { global_index } => {
                self.stack_pointer.get_or_insert(global_index);
                self.pop(at);
                return;
            }
            Op::I32Const { value } => Term { base: Base::Zero, offset: value },
            Op::I32WrapI64 => self.pop(at),
            Op::I32Load { memarg } | Op::I32Load16U { memarg } | Op::I32Load8U { memarg } => {
                let address = self.pop(at).plus(memarg.offset as i32);
                if let Some(&value) = self.spilled.get(&address) {
                    return self.stack.push(value);
                }
                self.loads.push(Load { at, address, size: 1 << memarg.max_align });
                Base::Loaded(self.loads.len() - 1).into()
            }
            Op::I32Store { memarg } => {
                let (value, address) = (self.pop(at), self.pop(at).plus(memarg.offset as i32));
                if let Base::Global(_) = address.base {
                    self.spilled.insert(address, value);
                }
                return self.stores.push(Store { at, address, value });
            }
            Op::I32Add | Op::I32Sub | Op::I32And | Op::I32Shl => {
                let (right, left) = (self.pop(at), self.pop(at));
                match (operator, left.base, right.base) {
                    (Op::I32Add, _, Base::Zero) => left.plus(right.offset),
                    (Op::I32Add, Base::Zero, _) => right.plus(left.offset),
                    (Op::I32Sub, _, Base::Zero) => left.plus(right.offset.wrapping_neg()),
                    (_, Base::Loaded(load) | Base::Derived(load), Base::Zero) => {
                        Base::Derived(load).into()
                    }
                    _ => other,
                }
            }
            Op::BrTable { ref targets } => {
                let operand = self.pop(at);
                self.dispatches.push((operand, targets.len()));
                return self.stack.clear();
            }
            _ => return self.pass_over(operator, at),
        };
        self.stack.push(result);
    }

    /// Keeps the operands in step, at an operator whose results are not followed.
    fn pass_over(&mut self, operator: &Operator<'_>, at: usize) {
        use Operator as Op;
        let module = self.module;
        let sizes = |ty| module.signature(ty).map(|ty| (ty.params().len(), ty.results().len()));
        let effect = match *operator {
            Op::Block { blockty } | Op::Loop { blockty } | Op::Try { blockty } => {
                return self.open_block(blockty);
            }
            Op::TryTable { ref try_table } => return self.open_block(try_table.ty),
            Op::If { blockty } => {
                self.pop(at);
                return self.open_block(blockty);
            }
            Op::End | Op::Delegate { .. } => {
                let results;
                (self.stack, results) = self.outside.pop().unwrap_or_default();
                Some((0, results))
            }
            Op::Call { function_index } => {
                module.function_types.get(function_index as usize).copied().and_then(sizes)
            }
            Op::CallIndirect { type_index, .. } => {
                sizes(type_index).map(|(operands, results)| (operands + 1, results))
            }
            _ => arity(module.file[at]),
        };
        let (operands, results) = effect.unwrap_or((self.stack.len(), 0));
        self.stack.truncate(self.stack.len().saturating_sub(operands));
        self.stack.extend(std::iter::repeat_n(Term::from(Base::Other(at)), results));
    }

    fn open_block(&mut self, ty: BlockType) {
        let (parameters, results) = match ty {
            BlockType::Empty => (0, 0),
            BlockType::Type(_) => (0, 1),
            BlockType::FuncType(ty) => (self.module.signature(ty))
                .map_or((0, 0), |ty| (ty.params().len(), ty.results().len())),
        };
        let inside = self.stack.split_off(self.stack.len().saturating_sub(parameters));
        self.outside.push((std::mem::replace(&mut self.stack, inside), results));
    }
}

/// Returns the operands that a simple operator takes, and the results that it has.
fn arity(opcode: u8) -> Option<(usize, usize)> {
    Some(match opcode {
        0x0d | 0x1a => (1, 0),
        0x1b => (3, 1),
        0x36..=0x3e => (2, 0),
        0x41..=0x44 => (0, 1),
        0x28..=0x35 | 0x45 | 0x50 | 0x67..=0x69 | 0x79..=0x7b => (1, 1),
        0x8b..=0x91 | 0x99..=0x9f | 0xa7..=0xc4 => (1, 1),
        0x46..=0xa6 => (2, 1),
        _ => return None,
    })
}

/// Returns the item that comes most often, with how often that is.
pub(super) fn commonest<T: Copy + Eq + std::hash::Hash>(
    items: impl IntoIterator<Item = T>,
) -> Option<(T, usize)> {
    let (mut counts, mut best) = (HashMap::<T, usize>::new(), None);
    for item in items {
        let count = *counts.entry(item).and_modify(|count| *count += 1).or_insert(1);
        best = best.filter(|&(_, most)| most >= count).or(Some((item, count)));
    }
    best
}
