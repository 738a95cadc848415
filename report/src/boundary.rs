//! Calls and time across the boundary between JavaScript and wasm.

use crate::Report;
use crate::consumer::Consumer;
use crate::numbers::percent;
use std::cmp::Reverse;
use wasm_tally_profile::{FunctionId, JavaScriptTime, Side};

pub(crate) struct Crossing {
    pub function: FunctionId,
    /// Whether wasm called JavaScript, and not the other way.
    pub is_import: bool,
    pub calls: u64,
}

impl Crossing {
    pub fn direction(&self) -> &'static str {
        if self.is_import { "wasm > JS" } else { "JS > wasm" }
    }
}

impl<'a> Report<'a> {
    /// Returns those of the functions that pass the filter, the most called first.
    pub(crate) fn crossings(&self) -> Option<Vec<Crossing>> {
        let shown =
            self.profile.crossings()?.filter(|&(each, _)| self.shows(Consumer::Function(each)));
        let mut crossings: Vec<_> = shown
            .map(|(function, calls)| {
                let is_import = !Consumer::Function(function).is_defined(self.profile);
                Crossing { function, is_import, calls }
            })
            .collect();
        crossings.sort_by_key(|each| Reverse(each.calls));
        Some(crossings)
    }

    pub(crate) fn javascript(&self) -> Option<&'a JavaScriptTime> {
        self.profile.samples()?.javascript()
    }

    /// Returns the ways into the functions that pass the filter, the longest first.
    pub(crate) fn javascript_callers(&self) -> Vec<(&'a [String], FunctionId, u64)> {
        let all = self.javascript().into_iter().flat_map(JavaScriptTime::callers);
        let mut callers: Vec<_> =
            all.filter(|each| self.shows(Consumer::Function(each.1))).collect();
        callers.sort_by_key(|each| Reverse(each.2));
        callers
    }

    /// Returns each side's share of the threads' time, with a phrase for it.
    pub(crate) fn sides(&self) -> Vec<(String, &'static str)> {
        let sides: Vec<_> = self.javascript().into_iter().flat_map(JavaScriptTime::sides).collect();
        let all = sides.iter().fold(0, |sum: u64, each| sum.saturating_add(each.1));
        let phrase = |side| match side {
            Side::Wasm => "in this module",
            Side::OtherWasm => "in other wasm",
            Side::JavaScript => "in JavaScript",
            Side::Crossings => "in crossings",
            Side::Profiler => "in wasm-tally",
            Side::Compiling => "compiling it (estimated)",
            _ => "in the engine",
        };
        sides.into_iter().map(|(side, time)| (percent(time, all), phrase(side))).collect()
    }
}
