//! The callers of the Go function that was resumed last, which the wasm stack lacks.
//!
//! The region holds two addresses, a flag, padding, and then frames, innermost first. The frames between those
//! addresses are the callers.

use crate::part::{Part, Placed};
use serde::{Deserialize, Serialize};
use wasm_tally_module::FunctionIndex;

/// Where the stack of a Go module is followed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GoStack {
    /// The functions that resume others.
    pub resumers: Vec<FunctionIndex>,
}

impl GoStack {
    /// A deeper stack loses its outermost frames.
    pub const DEPTH: u32 = 1024;
    /// The cells of a frame. The first has its return address and, above that, its function. The
    /// second has its stack pointer, and the record of its call path.
    pub const FRAME_SIZE: u32 = 2;
    /// The bits of a return address.
    pub const ADDRESS_BITS: u32 = 40;
}

impl Part for GoStack {
    const TAG: &str = "go-stack";
    const IS_INDEXED: bool = true;

    fn cell_count(&self) -> u64 {
        (4 + Self::DEPTH * Self::FRAME_SIZE).into()
    }

    fn fits(&self, _: usize) -> bool {
        true
    }
}

impl Placed<GoStack> {
    /// Returns the cells that hold the address of the innermost caller, and that after the outermost.
    pub fn bounds(&self) -> [u32; 2] {
        [self.first_cell, self.first_cell + 1]
    }

    /// Returns the cell that counts the stacks which were deeper than [`GoStack::DEPTH`].
    pub fn too_deep(&self) -> u32 {
        self.first_cell + 2
    }

    /// Returns the cells that frames may take up.
    pub fn frames(&self) -> std::ops::Range<u32> {
        self.first_cell + 4..self.first_cell + self.cell_count() as u32
    }
}
