//! Finds the memory accesses that cannot be out of bounds, because an earlier one reached as far.
//!
//! Cranelift removes such a load, as it does with most reads of a variable in a debug build. The
//! machine code then fits two alignments, and this tells which of them cannot have trapped. It
//! numbers values, so that equal numbers mean equal addresses.

use std::collections::HashMap;
use wasm_tally_module::internal::{Access, memory_operand, mnemonic};
use wasmparser::{
    BlockType, ContType, FrameKind, FuncType, MemArg, ModuleArity, Operator, RefType, SubType,
};

/// A position among the function's operators.
type Time = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Value {
    Constant(u64),
    Numbered(usize),
}

/// An access that has succeeded on every path to the present operator.
struct Reach {
    time: Time,
    memory: u32,
    base: Value,
    /// How far from `base` it reached. A memory never shrinks, and has no holes.
    end: u64,
}

struct Label {
    is_loop: bool,
    /// What is learnt after this does not hold on every path to the label's end.
    first_branch: Option<Time>,
}

#[derive(Default)]
struct Walk {
    time: Time,
    numbers: usize,
    /// The top of the operand stack, as far as it is known.
    stack: Vec<Value>,
    locals: HashMap<u32, (Value, Time)>,
    last_assignments: HashMap<u32, Time>,
    /// The results of operators that depend on their operands alone.
    results: HashMap<(&'static str, Vec<Value>), Value>,
    /// What each load or `global.get` would give, until something is written.
    contents: HashMap<(&'static str, Value, u32, u64), Value>,
    reaches: Vec<Reach>,
    labels: Vec<Label>,
}

/// Tells for each operator of a function whether it is an access that cannot be out of bounds.
pub(super) fn find(operators: &[&Operator<'_>]) -> Vec<bool> {
    let mut walk = Walk::default();
    for (time, operator) in operators.iter().enumerate() {
        if let Operator::LocalSet { local_index } | Operator::LocalTee { local_index } = operator {
            walk.last_assignments.insert(*local_index, time);
        }
    }
    operators.iter().map(|operator| walk.step(operator)).collect()
}

impl Walk {
    fn step(&mut self, operator: &Operator<'_>) -> bool {
        use Operator as Op;
        let time = self.time;
        let mut is_in_bounds = false;
        match *operator {
            Op::I32Const { value } => {
                self.stack.push(Value::Constant(value.cast_unsigned().into()))
            }
            Op::I64Const { value } => self.stack.push(Value::Constant(value.cast_unsigned())),
            Op::LocalGet { local_index } => {
                let unknown = self.fresh();
                self.stack.push(self.locals.entry(local_index).or_insert((unknown, time)).0);
            }
            Op::LocalSet { local_index } | Op::LocalTee { local_index } => {
                let value = self.pop();
                self.locals.insert(local_index, (value, time));
                self.stack.extend(matches!(operator, Op::LocalTee { .. }).then_some(value));
            }
            Op::GlobalGet { global_index } => {
                self.read(("global", Value::Constant(0), global_index, 0))
            }
            _ if self.follow_control(operator) => self.stack.clear(),
            _ => is_in_bounds = self.compute(operator),
        }
        self.time += 1;
        is_in_bounds
    }

    fn compute(&mut self, operator: &Operator<'_>) -> bool {
        let name = mnemonic(operator);
        let Some((params, results)) = operator.operator_arity(&NoModule) else {
            // A call, or another operator that needs the module's types.
            self.contents.clear();
            self.stack.clear();
            return false;
        };
        let mut operands: Vec<Value> = (0..params).map(|_| self.pop()).collect();
        operands.reverse();
        let is_integer = name.starts_with("i32_") || name.starts_with("i64_");
        let is_plain = !name.contains("atomic") && !name.contains("lane");
        let memarg = memory_operand(operator);
        match (Access::of(operator), memarg) {
            (Some(Access::Load), Some(at)) if is_plain => {
                self.read((name, operands[0], at.memory, at.offset))
            }
            (None, None) if is_integer && results == 1 && params > 0 => {
                let unknown = self.fresh();
                self.stack.push(*self.results.entry((name, operands.clone())).or_insert(unknown));
            }
            _ => {
                let is_harmless = ["f32_", "f64_", "drop", "nop", "select"]
                    .iter()
                    .any(|start| name.starts_with(start));
                if memarg.is_some() || !is_harmless {
                    self.contents.clear();
                }
                let load = [("i32_store", "i32_load"), ("i64_store", "i64_load")]
                    .into_iter()
                    .find(|pair| pair.0 == name);
                if let Some(((_, load), at)) = load.zip(memarg) {
                    self.contents.insert((load, operands[0], at.memory, at.offset), operands[1]);
                }
                for _ in 0..results {
                    let unknown = self.fresh();
                    self.stack.push(unknown);
                }
            }
        }
        memarg.is_some_and(|memarg| self.reach(operands[0], memarg))
    }

    /// Notes an access, and tells whether an earlier one covers it.
    fn reach(&mut self, address: Value, memarg: MemArg) -> bool {
        let (base, start) = match address {
            Value::Constant(start) => (Value::Constant(0), start),
            base => (base, 0),
        };
        let end = start.saturating_add(memarg.offset).saturating_add(1 << memarg.max_align);
        let covers = |earlier: &Reach| {
            (earlier.memory, earlier.base) == (memarg.memory, base) && earlier.end >= end
        };
        let is_covered = self.reaches.iter().rev().any(covers);
        self.reaches.extend((!is_covered).then_some(Reach {
            time: self.time,
            memory: memarg.memory,
            base,
            end,
        }));
        is_covered
    }

    /// Tells whether `operator` begins, ends or branches to a label, and allows for it.
    fn follow_control(&mut self, operator: &Operator<'_>) -> bool {
        use Operator as Op;
        let (time, name) = (self.time, mnemonic(operator));
        match operator {
            Op::Block { .. } => self.labels.push(Label { is_loop: false, first_branch: None }),
            Op::If { .. } => self.labels.push(Label { is_loop: false, first_branch: Some(time) }),
            Op::Loop { .. } => {
                self.labels.push(Label { is_loop: true, first_branch: None });
                self.locals.retain(|local, _| {
                    self.last_assignments.get(local).is_none_or(|&last| last < time)
                });
                self.contents.clear();
            }
            Op::Else => self.forget_since(self.labels.last().and_then(|label| label.first_branch)),
            Op::End => {
                let label = self.labels.pop().filter(|label| !label.is_loop);
                self.forget_since(label.and_then(|label| label.first_branch));
            }
            Op::Br { relative_depth } | Op::BrIf { relative_depth } => {
                self.branch([*relative_depth])
            }
            Op::BrTable { targets } => {
                self.branch(targets.targets().flatten().chain([targets.default()]))
            }
            _ if name.starts_with("br_on") || name == "try_table" => {
                self.branch(0..self.labels.len() as u32);
                self.labels.extend(
                    (name == "try_table").then_some(Label { is_loop: false, first_branch: None }),
                );
            }
            _ => return false,
        }
        true
    }

    fn branch(&mut self, depths: impl IntoIterator<Item = u32>) {
        for depth in depths {
            if let Some(label) = self.labels.iter_mut().nth_back(depth as usize) {
                label.first_branch.get_or_insert(self.time);
            }
        }
    }

    fn forget_since(&mut self, since: Option<Time>) {
        let Some(since) = since else { return };
        self.reaches.truncate(self.reaches.partition_point(|reach| reach.time < since));
        self.locals.retain(|_, (_, assigned)| *assigned < since);
        self.contents.clear();
    }

    fn read(&mut self, place: (&'static str, Value, u32, u64)) {
        let unknown = self.fresh();
        self.stack.push(*self.contents.entry(place).or_insert(unknown));
    }

    fn pop(&mut self) -> Value {
        self.stack.pop().unwrap_or_else(|| self.fresh())
    }

    fn fresh(&mut self) -> Value {
        self.numbers += 1;
        Value::Numbered(self.numbers)
    }
}

/// Knows no types, so only operators with a fixed arity have one.
struct NoModule;

impl ModuleArity for NoModule {
    fn sub_type_at(&self, _: u32) -> Option<&SubType> {
        None
    }

    fn tag_type_arity(&self, _: u32) -> Option<(u32, u32)> {
        None
    }

    fn type_index_of_function(&self, _: u32) -> Option<u32> {
        None
    }

    fn func_type_of_cont_type(&self, _: &ContType) -> Option<&FuncType> {
        None
    }

    fn sub_type_of_ref_type(&self, _: &RefType) -> Option<&SubType> {
        None
    }

    fn control_stack_height(&self) -> u32 {
        0
    }

    fn label_block(&self, _: u32) -> Option<(BlockType, FrameKind)> {
        None
    }
}
