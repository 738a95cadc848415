//! Finds where one function moves a stack pointer.

use super::scan::{Scan, Value};
use crate::Offset;
use std::collections::{BTreeMap, BTreeSet};

/// LLVM lets a function that calls nothing use so many bytes below the pointer, without moving it.
const RED_ZONE: u32 = 128;
/// A global that goes down and up by less is a counter.
const LEAST_ALIGNMENT: u32 = 4;

/// What happens to the stack at an operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// This `global.get` begins a frame of so many bytes.
    Frame(u32),
    /// This operator takes a new pointer that is on the same stack, and may be lower.
    Resize,
    /// This `global.set` may also lead to another stack, as that of a thread.
    Jump,
}

impl Move {
    /// Returns the bytes that it takes, if they are fixed.
    pub fn size(self) -> Option<u32> {
        if let Self::Frame(size) = self { Some(size) } else { None }
    }
}

impl Scan {
    /// Returns the globals that it lowers by a constant, and sets again, as it would a stack pointer.
    pub fn restored_globals(&self) -> impl Iterator<Item = u32> {
        let lowered = self.frames.values().filter(|(_, size)| size % LEAST_ALIGNMENT == 0);
        let globals = BTreeSet::from_iter(lowered.map(|each| each.0)).into_iter();
        globals.filter(|&global| self.sets.iter().filter(|set| set.1 == global).count() > 1)
    }

    /// Returns its moves, if this global is the `pointer`.
    pub fn moves(&self, pointer: u32) -> Vec<(Offset, Move)> {
        let own = self.frames.iter().filter(|(_, frame)| frame.0 == pointer);
        let mut unstored = BTreeMap::from_iter(own.map(|(&at, &(_, size))| (at, size)));
        let (has_frame, mut moves) = (!unstored.is_empty(), Vec::new());
        let (mut restores, mut unknown) = (Vec::new(), Vec::new());
        let is_frame = |read, change: i64| {
            self.frames
                .get(&read)
                .is_some_and(|&(global, size)| global == pointer && -i64::from(size) == change)
        };
        for &(at, _, value) in self.sets.iter().filter(|set| set.1 == pointer) {
            match value {
                Value::Global(global, _, 0..) if global == pointer => restores.push(at),
                Value::Higher if has_frame => restores.push(at),
                Value::Global(_, read, change) if is_frame(read, change) => {
                    match unstored.remove(&read) {
                        Some(size) => moves.push((read, Move::Frame(size))),
                        None => restores.push(at),
                    }
                }
                Value::Global(global, ..) | Value::Alloca(global) | Value::Moved(global)
                    if global == pointer =>
                {
                    moves.push((at, Move::Resize));
                }
                _ => unknown.push(at),
            }
        }
        if moves.is_empty() && restores.is_empty() && unknown.is_empty() {
            // A function that calls nothing does not move the pointer, even for an `alloca`.
            moves.extend(
                self.allocas
                    .iter()
                    .filter(|each| each.1 == pointer)
                    .map(|each| (each.0, Move::Resize)),
            );
        } else if unstored.values().any(|&size| size > RED_ZONE) {
            // A frame's address can reach the pointer by a way that is not followed, as after Asyncify.
            moves.extend(unknown.into_iter().map(|at| (at, Move::Resize)));
        } else if !unknown.is_empty() {
            // What puts the pointer back may then come from another stack.
            moves.extend(unknown.into_iter().chain(restores).map(|at| (at, Move::Jump)));
        }
        let in_red_zone = unstored.into_iter().filter(|&(_, size)| size <= RED_ZONE);
        moves.extend(in_red_zone.map(|(at, size)| (at, Move::Frame(size))));
        moves.sort_by_key(|each| each.0);
        moves
    }
}
