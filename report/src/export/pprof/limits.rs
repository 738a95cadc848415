//! Makes a profile small enough for Pyroscope, by merging its lightest stacks into their parents.

use super::messages::{File, Sample};
use prost::Message;
use std::cmp::Reverse;
use std::collections::HashSet;
use wasm_tally_profile::{StackId, StackTable, add_up};

/// The defaults of `-validation.max-profile-stacktrace-samples` and `-validation.max-profile-size-bytes`.
const MAX_SAMPLES: usize = 16_000;
const MAX_SIZE: usize = 4 << 20;

/// Every total stays as it is.
pub(super) fn keep_within(file: &mut File) {
    let mut room = MAX_SAMPLES;
    while room > 0 && (file.samples.len() > MAX_SAMPLES || file.encoded_len() > MAX_SIZE) {
        room = room.min(file.samples.len() * 3 / 4);
        file.samples = merge_lightest(&file.samples, room.max(1));
        drop_unused(file);
    }
}

/// Keeps the heaviest stacks, and gives the others' values to their nearest ancestors.
fn merge_lightest(samples: &[Sample], room: usize) -> Vec<Sample> {
    // All stacks begin with location 0, which is none.
    let mut tree = StackTable::<u64, Vec<u64>>::default();
    for sample in samples {
        let stack =
            tree.extend(None, [0].into_iter().chain(sample.locations.iter().rev().copied()));
        tree.add(stack, &sample.values.iter().map(|value| value.unsigned_abs()).collect());
    }
    let (totals, whole) = (tree.totals(), tree.whole());
    // A stack weighs its largest share of any sample type. A parent is no lighter than its child.
    let weight = |stack: StackId| {
        totals[stack]
            .iter()
            .zip(&whole)
            .map(|(&part, &all)| part as f64 / all.max(1) as f64)
            .fold(0.0, f64::max)
    };
    let mut ranked = Vec::from_iter(tree.iter().map(|(stack, _)| stack));
    ranked.sort_by_cached_key(|&stack| Reverse(weight(stack).to_bits()));
    let kept: HashSet<_> = ranked.into_iter().take(room).collect();
    let targets = tree
        .inherit(|stack, _, parent| *parent.filter(|_| !kept.contains(&stack)).unwrap_or(&stack));
    let sums = add_up(tree.iter().map(|(stack, node)| (targets[stack], node.own.clone())));
    let sample = |(stack, values): (StackId, Vec<u64>)| Sample {
        locations: tree.frames(stack).filter(|&location| location != 0).collect(),
        values: values.into_iter().map(super::signed).collect(),
    };
    sums.into_iter()
        .filter(|(_, values)| values.iter().any(|&value| value > 0))
        .map(sample)
        .collect()
}

/// Texts are known by their positions, so those of functions that go are only emptied.
fn drop_unused(file: &mut File) {
    let locations: HashSet<_> = file.samples.iter().flat_map(|sample| &sample.locations).collect();
    file.locations.retain(|location| locations.contains(&location.id));
    let lines = file.locations.iter().flat_map(|location| &location.lines);
    let functions: HashSet<_> = lines.map(|line| line.function).collect();
    let gone: Vec<_> =
        file.functions.extract_if(.., |function| !functions.contains(&function.id)).collect();
    let used: HashSet<_> =
        (file.functions.iter().flat_map(|function| [function.name, function.file]))
            .chain(file.sample_types.iter().flat_map(|each| [each.name, each.unit]))
            .chain(file.mappings.iter().map(|mapping| mapping.file))
            .chain(file.comments.iter().copied())
            .collect();
    for text in gone
        .iter()
        .flat_map(|function| [function.name, function.file])
        .filter(|text| !used.contains(text))
    {
        file.strings[text as usize].clear();
    }
}
