//! Ranks places in the code, and names them.

use crate::Report;
use crate::report::Named;
use std::cmp::Reverse;
use wasm_tally_profile::{MethodProfile, Offset};

impl Report<'_> {
    pub(super) fn place(&self, function: &Named<'_>, offset: Offset) -> String {
        self.place_with_line_of(function, offset, Some(offset))
    }

    pub(super) fn place_of_loop(&self, function: &Named<'_>, offset: Offset) -> String {
        let body =
            self.original.and_then(|original| original.next_with_line(function.method, offset));
        self.place_with_line_of(function, offset, body)
    }

    fn place_with_line_of(
        &self,
        function: &Named<'_>,
        offset: Offset,
        operator: Option<Offset>,
    ) -> String {
        let frame =
            self.frames.at(function.id(), operator).into_iter().rfind(|frame| frame.line.is_some());
        let position = self.original.zip(frame).and_then(|(original, frame)| {
            let inlined = frame
                .consumer
                .is_inlined()
                .then(|| format!(" in {}", self.frames.name_in_path(frame.consumer)));
            Some(format!(" ({}{})", original.short_line(frame.line?), inlined.unwrap_or_default()))
        });
        format!("{} @ {offset}{}", self.label(function), position.unwrap_or_default())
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
