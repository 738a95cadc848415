//! Counts raw samples by their stack of functions and their innermost address.

use super::stacks::Stacks;
use crate::Profiler;
use crate::address_map::{Compiled, compiled_functions};

/// Its size depends on the distinct stacks, not on the samples. Callers are kept as functions,
/// not as return addresses, of which a recursion has exponentially many sequences.
pub(super) struct Histogram {
    pub functions: Vec<Compiled>,
    load_address: usize,
    /// A frame is a position in `functions`.
    pub stacks: Stacks<Leaf>,
    pub lost: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Leaf {
    pub metric: usize,
    /// An offset in the machine code of the stack's innermost function; 0 if it has none.
    pub address: usize,
    pub depth: Depth,
}

/// How the thread stood to the innermost function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Depth {
    Inside,
    /// In a helper that it had called.
    InHelper,
    /// In other code that it had called.
    Beyond,
}

impl Histogram {
    pub fn new(profiler: &Profiler) -> Self {
        let (plan, code) = (&profiler.0.plan, &profiler.0.code);
        Self {
            functions: compiled_functions(plan, code),
            load_address: code.text().as_ptr().addr(),
            stacks: Stacks::new(),
            lost: 0,
        }
    }

    /// Adds `samples` with these addresses: the program counter, and then return addresses.
    pub fn add(&mut self, metric: usize, samples: u64, addresses: &[usize]) {
        let mut leaf = Leaf { metric, address: 0, depth: Depth::Inside };
        let mut stack = Vec::new();
        for (frame, &address) in addresses.iter().enumerate() {
            // A return address belongs to the call before it.
            let offset = address.wrapping_sub(self.load_address).wrapping_sub(frame.min(1));
            match self.find_function(offset) {
                Some(position) if !self.functions[position].is_helper => {
                    leaf.address = if stack.is_empty() { offset } else { leaf.address };
                    stack.push(position as u32);
                }
                _ if !stack.is_empty() => {}
                Some(_) => leaf.depth = Depth::InHelper,
                None => leaf.depth = Depth::Beyond,
            }
        }
        stack.reverse();
        self.stacks.add(stack, leaf, samples);
    }

    fn find_function(&self, offset: usize) -> Option<usize> {
        let position = self.functions.partition_point(|function| function.text.end <= offset);
        self.functions.get(position)?.text.contains(&offset).then_some(position)
    }
}
