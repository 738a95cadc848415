//! Ranks places in the code, and names them.

use crate::Report;
use crate::report::Named;
use std::cmp::Reverse;
use wasm_tally_profile::{MethodProfile, Offset};

impl Report<'_> {
    pub(super) fn place(&self, function: &Named<'_>, offset: Offset) -> String {
        format!("{} @ {offset}{}", self.label(function), self.position(Some(offset)))
    }

    pub(super) fn place_of_loop(&self, function: &Named<'_>, offset: Offset) -> String {
        let body =
            self.original.and_then(|original| original.next_with_line(function.method, offset));
        format!("{} @ {offset}{}", self.label(function), self.position(body))
    }

    fn position(&self, offset: Option<Offset>) -> String {
        let position = self
            .original
            .zip(offset)
            .and_then(|(original, offset)| original.short_position(offset));
        position.map(|position| format!(" ({position})")).unwrap_or_default()
    }
}

/// Returns those `items` of all functions whose `count` is not zero, the largest first.
pub(super) fn ranked<'f, 'p, I: IntoIterator>(
    functions: &'f [Named<'p>],
    items: impl Fn(&'p MethodProfile) -> I,
    count: impl Fn(&I::Item) -> u64,
) -> Vec<(&'f Named<'p>, I::Item)> {
    let all = functions
        .iter()
        .flat_map(|function| items(function.method).into_iter().map(move |item| (function, item)));
    let mut rows: Vec<_> = all.filter(|(_, item)| count(item) > 0).collect();
    rows.sort_by_key(|(_, item)| Reverse(count(item)));
    rows
}
