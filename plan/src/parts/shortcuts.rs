//! The counters that have a cell and no code, since the solver can tell their counts.

use crate::part::Part;
use serde::{Deserialize, Serialize};

/// The functions that need fewer increments, by their positions among the defined ones.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shortcuts {
    /// Those whose entries are the sum of their calls. Each comes after any of them that calls it.
    pub derived: Vec<u32>,
    /// Those that come back unless they trap, in order. A trap's frames say which of their calls did not.
    pub quiet: Vec<u32>,
}

impl Shortcuts {
    /// Tells whether the `position`-th function is quiet.
    pub fn is_quiet(&self, position: usize) -> bool {
        self.quiet.binary_search(&(position as u32)).is_ok()
    }

    /// Tells for each of so many `functions` whether its entries are derived.
    pub fn are_derived(&self, functions: usize) -> Vec<bool> {
        let mut are_derived = vec![false; functions];
        self.derived.iter().for_each(|&position| are_derived[position as usize] = true);
        are_derived
    }
}

impl Part for Shortcuts {
    const TAG: &str = "shortcuts";

    fn fits(&self, functions: usize) -> bool {
        self.derived.len() <= functions
            && self.derived.iter().all(|&position| (position as usize) < functions)
    }
}
