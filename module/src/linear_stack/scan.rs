//! Follows values through one function's straight code, to see what it does with its globals and which addresses it names.

use crate::Offset;
use std::collections::{BTreeMap, HashMap};
use wasmparser::{FunctionBody, Operator};

/// What the size of an `alloca` is rounded up to.
const ALIGNMENT: i64 = 16;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Value {
    #[default]
    Unknown,
    Constant(i64),
    /// A global as it was read at an offset, plus a constant.
    Global(u32, Offset, i64),
    /// Something that was worked out from this global, before a branch.
    Near(u32),
    /// Either of those, less a [rounded](Self::Rounded) amount.
    Alloca(u32),
    /// Either of those, moved by some other amount.
    Moved(u32),
    /// A multiple of the [`ALIGNMENT`].
    Rounded,
    /// Something else plus a positive constant.
    Higher,
}

impl Value {
    /// Returns the global that it comes from.
    pub fn origin(self) -> Option<u32> {
        let (Self::Global(global, ..)
        | Self::Near(global)
        | Self::Alloca(global)
        | Self::Moved(global)) = self
        else {
            return None;
        };
        Some(global)
    }

    /// Returns what can still be assumed of a local after a branch.
    fn blurred(self) -> Self {
        let rest = if self == Self::Rounded { self } else { Self::Unknown };
        self.origin().map_or(rest, Self::Near)
    }
}

#[derive(Default)]
pub(super) struct Scan {
    /// The reads of a global that a constant is taken off, with that global and constant.
    pub frames: BTreeMap<Offset, (u32, u32)>,
    pub sets: Vec<(Offset, u32, Value)>,
    /// Where a local takes an [`Value::Alloca`] of this global.
    pub allocas: Vec<(Offset, u32)>,
    /// The constant addresses that it loads from or stores to.
    pub addresses: Vec<u64>,
    /// Its other constants and offsets, any of which may be where an array begins.
    pub bases: Vec<u64>,
}

impl Scan {
    pub fn of(body: &FunctionBody<'_>) -> Self {
        use Operator as Op;
        let (mut scan, mut stack) = (Self::default(), Vec::<Value>::new());
        // Each local's value, with the number of branches before it was set.
        let (mut locals, mut branches) = (HashMap::<u32, (Value, u32)>::new(), 0);
        let operators = body.get_operators_reader().into_iter();
        let operators =
            operators.flat_map(|all| all.into_iter_with_offsets().map_while(Result::ok));
        for (operator, at) in operators {
            let (at, mut pop) = (Offset::at(at), || stack.pop().unwrap_or_default());
            let result = match operator {
                Op::I32Const { value } => Some(scan.constant(value.into())),
                Op::I64Const { value } => Some(scan.constant(value)),
                Op::GlobalGet { global_index } => Some(Value::Global(global_index, at, 0)),
                Op::GlobalSet { global_index } => {
                    scan.sets.push((at, global_index, pop()));
                    None
                }
                Op::LocalGet { local_index } => Some(match locals.get(&local_index) {
                    Some(&(value, set_after)) if set_after == branches => value,
                    earlier => earlier.map_or(Value::Unknown, |each| each.0.blurred()),
                }),
                Op::LocalSet { local_index } | Op::LocalTee { local_index } => {
                    let mut value = pop();
                    if let Value::Alloca(global) = value {
                        scan.allocas.push((at, global));
                        value = Value::Moved(global);
                    }
                    locals.insert(local_index, (value, branches));
                    matches!(operator, Op::LocalTee { .. }).then_some(value)
                }
                Op::I32Add | Op::I64Add => Some(scan.add(pop(), pop())),
                Op::I32Sub | Op::I64Sub => Some(match (pop(), pop()) {
                    (Value::Constant(amount), left) => {
                        scan.add(left, Value::Constant(amount.wrapping_neg()))
                    }
                    (Value::Rounded, left) => left.origin().map_or(Value::Unknown, Value::Alloca),
                    (_, left) => left.origin().map_or(Value::Unknown, Value::Moved),
                }),
                Op::I32And | Op::I64And | Op::I32Mul | Op::I64Mul => Some(match (pop(), pop()) {
                    (Value::Constant(_), left @ Value::Alloca(_)) => left,
                    (Value::Constant(factor), left) if factor % ALIGNMENT == 0 => {
                        left.origin().map_or(Value::Rounded, Value::Moved)
                    }
                    _ => Value::Unknown,
                }),
                Op::I32Shl | Op::I64Shl => Some(match (pop(), pop()) {
                    (Value::Constant(bits), _) if bits >= ALIGNMENT.ilog2().into() => {
                        Value::Rounded
                    }
                    _ => Value::Unknown,
                }),
                Op::I32Load { memarg } | Op::I64Load { memarg } | Op::I32Load8U { memarg } => {
                    scan.access(pop(), memarg.offset);
                    Some(Value::Unknown)
                }
                Op::I32Store { memarg } | Op::I64Store { memarg } | Op::I32Store8 { memarg } => {
                    pop();
                    scan.access(pop(), memarg.offset);
                    None
                }
                _ => {
                    branches += u32::from(matches!(
                        operator,
                        Op::If { .. }
                            | Op::Else
                            | Op::BrIf { .. }
                            | Op::Loop { .. }
                            | Op::Catch { .. }
                            | Op::CatchAll
                            | Op::Delegate { .. }
                            | Op::End
                    ));
                    stack.clear();
                    None
                }
            };
            stack.extend(result);
        }
        scan
    }

    fn constant(&mut self, value: i64) -> Value {
        self.bases.extend(u64::try_from(value).ok().filter(|&value| value >= super::FIRST_DATA));
        Value::Constant(value)
    }

    fn add(&mut self, a: Value, b: Value) -> Value {
        use Value::{Constant, Global, Higher, Moved, Unknown};
        match (a, b) {
            (Constant(a), Constant(b)) => Constant(a.wrapping_add(b)),
            (Global(global, at, before), Constant(more))
            | (Constant(more), Global(global, at, before)) => {
                if let (0, Ok(size @ 1..)) = (before, i32::try_from(more.wrapping_neg())) {
                    self.frames.entry(at).or_insert((global, size.cast_unsigned()));
                }
                Global(global, at, before.wrapping_add(more))
            }
            (Constant(1..), _) | (_, Constant(1..)) => Higher,
            _ => a.origin().or(b.origin()).map_or(Unknown, Moved),
        }
    }

    fn access(&mut self, base: Value, offset: u64) {
        match base {
            Value::Constant(base @ 0..) => {
                self.addresses.push(base.cast_unsigned().saturating_add(offset))
            }
            _ => self.bases.extend((offset >= super::FIRST_DATA).then_some(offset)),
        }
    }
}
