//! Calls and time across the boundary between JavaScript and wasm.

use crate::Report;
use crate::numbers::percent;
use std::cmp::Reverse;
use wasm_tally_profile::{
    FrameId, FunctionId, JavaScriptTime, Metric, SampledStacks, Side, add_up, total,
};

const CALLERS_SHOWN: usize = 4;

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
            self.profile.crossings()?.filter(|&(each, _)| self.shows(FrameId::Function(each)));
        let mut crossings: Vec<_> = shown
            .map(|(function, calls)| {
                let is_import = !FrameId::Function(function).is_defined(self.profile);
                Crossing { function, is_import, calls }
            })
            .collect();
        crossings.sort_by_key(|each| Reverse(each.calls));
        Some(crossings)
    }

    pub(crate) fn javascript(&self) -> Option<&'a JavaScriptTime> {
        self.profile.samples()?.javascript()
    }

    /// Returns the ways into the functions that pass the filter, the longest first: the last frames of
    /// JavaScript, the function that they called, and the time with all its callees.
    pub(crate) fn javascript_callers(&self) -> Vec<((Vec<String>, FunctionId), u64)> {
        let Some((time, samples)) = self.javascript().zip(self.profile.samples()) else {
            return Vec::new();
        };
        let SampledStacks { table, shortening } = samples.stacks(false);
        let is_within = table
            .inherit(|_, node, outer| outer == Some(&true) || node.frame.id.function().is_some());
        let (totals, stored) = (table.totals(), Vec::from_iter(time.stored_callers()));
        let entries = table.iter().filter_map(|(stack, node)| {
            let entry = node
                .frame
                .id
                .function()
                .filter(|_| node.parent.is_none_or(|parent| !is_within[parent]))?;
            // Such a stack has lost its outer frames, or is of a file that has its callers apart.
            if node.parent.is_none() && (shortening.is_some() || !stored.is_empty()) {
                return None;
            }
            let callers = table.frames(stack).filter(|frame| self.frames.is_javascript(frame.id));
            let mut callers: Vec<_> =
                callers.take(CALLERS_SHOWN).map(|frame| self.frames.name(frame.id)).collect();
            callers.reverse();
            let times = totals[stack].iter().filter(|((_, metric), _)| *metric == Metric::Time);
            Some(((callers, entry), total(times.map(|(_, amount)| amount.value))))
        });
        let mut callers = Vec::from_iter(add_up(entries.chain(stored.iter().cloned())));
        callers.retain(|&((_, entry), time)| time > 0 && self.shows(entry.into()));
        callers.sort_by_key(|each| Reverse(each.1));
        callers
    }

    /// Returns each side's share of the threads' time, with a phrase for it.
    pub(crate) fn sides(&self) -> Vec<(String, &'static str)> {
        let sides: Vec<_> = self.javascript().into_iter().flat_map(JavaScriptTime::sides).collect();
        let all = total(sides.iter().map(|each| each.1));
        let phrase = |side| match side {
            Side::Wasm if self.profile.binaries().count() > 1 => "in these modules",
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
