//! Compares functions that have the same name.

use super::change::{Changes, Costs, Measure, add, costs, zeroed};
use super::lines::{self, LineChange, Lines};
use crate::breakdown::Breakdown;
use crate::call_graph::CallGraph;
use crate::consumer::Consumer;
use crate::frames::Frames;
use crate::matching::Matching;
use crate::original::SourceLine;
use crate::timing::Timing;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use wasm_tally_profile::{MethodProfile, Profile, Samples};

#[derive(Clone, Serialize)]
pub(super) struct Function {
    pub name: String,
    #[serde(flatten)]
    pub changes: Changes,
    /// Whether all its copies are inlined, in each profile that has it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub inlined: bool,
    /// Those whose instructions changed, the largest change first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<LineChange>,
}

/// All the functions of one name in one profile.
struct Side {
    costs: Costs,
    is_inlined: bool,
    lines: Lines,
    sources: HashMap<(String, u32), SourceLine>,
}

impl Side {
    fn new(costs: Costs) -> Self {
        Self { costs, is_inlined: true, lines: Lines::new(), sources: HashMap::new() }
    }
}

pub(super) fn totals(profile: &Profile) -> Costs {
    let time = profile.samples().map(|samples| samples.total(Samples::TIME).value);
    costs(profile.instructions(), profile.entries(), time, profile.bytes())
}

/// Returns those that ran in either profile, the largest change first.
pub(super) fn compare(
    both: &[Frames<'_>; 2],
    matching: &Matching<'_>,
    measure: Measure,
) -> Vec<Function> {
    let [old, new] = [0, 1]
        .map(|side| by_name(&both[side], |consumer| matching.name(side, &both[side], consumer)));
    let nothing = both.each_ref().map(|frames| Side::new(zeroed(totals(frames.profile))));
    let compare = |name: &String| {
        let (old, new) =
            (old.get(name).unwrap_or(&nothing[0]), new.get(name).unwrap_or(&nothing[1]));
        let mut lines = lines::compare(&old.lines, &new.lines);
        for line in &mut lines {
            let side = if line.change.new > 0 { new } else { old };
            line.source = side.sources.get(&(line.file.clone(), line.line)).copied();
        }
        Function {
            name: name.clone(),
            changes: Changes::between(old.costs, new.costs),
            inlined: old.is_inlined && new.is_inlined,
            lines,
        }
    };
    let mut functions: Vec<_> =
        old.keys().chain(new.keys().filter(|name| !old.contains_key(*name))).map(compare).collect();
    functions
        .sort_by_key(|function| Reverse(function.changes.of(measure).map(|change| change.step())));
    functions
}

fn by_name(frames: &Frames<'_>, name_of: impl Fn(Consumer) -> String) -> BTreeMap<String, Side> {
    let profile = frames.profile;
    let graph = if frames.folds_calls() { CallGraph::new(profile) } else { CallGraph::default() };
    let (timing, breakdown, nothing) =
        (Timing::new(frames), Breakdown::new(frames, &graph), zeroed(totals(profile)));
    let ran = profile
        .methods()
        .filter(|method| method.ran())
        .map(|method| Consumer::Function(method.id()));
    let consumers: BTreeSet<_> =
        ran.chain(timing.consumers()).chain(breakdown.consumers()).collect();

    let (mut sides, mut names) = (BTreeMap::new(), HashMap::new());
    for consumer in consumers {
        let (part, name) = (breakdown.of(consumer), name_of(consumer));
        let entries = consumer.method(profile).and_then(MethodProfile::entries);
        let time = timing.cost(consumer, Samples::TIME).own.value;
        let side = sides.entry(name.clone()).or_insert_with(|| Side::new(nothing));
        add(&mut side.costs, costs(Some(part.instructions), entries, Some(time), Some(part.bytes)));
        side.is_inlined &= consumer.is_inlined();
        names.insert(consumer, name);
    }
    for (line, parts) in breakdown.lines() {
        for (consumer, part) in parts.iter().filter(|(_, part)| part.instructions > 0) {
            if let Some((original, side)) = frames.source.zip(sides.get_mut(&names[consumer])) {
                let key = (original.file_name(line), line.number);
                side.sources.insert(key.clone(), line);
                let sum = side.lines.entry(key).or_default();
                *sum = sum.saturating_add(part.instructions);
            }
        }
    }
    sides
}
