//! What each pass of the optimiser is given.

use super::facts::{Facts, Spots};
use super::options::OptimizeOptions;
use wasm_tally_module::CoreModule;

/// A core module to optimise.
pub(super) struct Job<'a> {
    pub module: &'a CoreModule<'a>,
    pub facts: &'a Facts,
    pub options: &'a OptimizeOptions,
    pub is_in_component: bool,
}

/// A module with new code, and for each of its functions the places that can take a hint.
pub(super) type Restructured = (Vec<u8>, Vec<Spots>);

pub(super) fn code_size(modules: &[CoreModule<'_>]) -> usize {
    modules.iter().flat_map(|module| &module.bodies).map(ExactSizeIterator::len).sum()
}
