//! Makes a profile small enough for Pyroscope, by merging its lightest stacks into their parents.

use super::{File, Sample};
use prost::Message;
use std::collections::{BTreeMap, HashSet};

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

/// A stack without its innermost frame is its parent.
#[derive(Default)]
struct Node {
    parent: usize,
    location: u64,
    own: Vec<i64>,
    /// Its largest share of any sample type, with all its descendants.
    weight: f64,
}

/// Keeps the heaviest `room` nodes of the tree of stacks, and gives the others' values to their nearest ancestors.
fn merge_lightest(samples: &[Sample], room: usize) -> Vec<Sample> {
    let types = samples.first().map_or(0, |sample| sample.values.len());
    let mut nodes = vec![Node { own: vec![0; types], ..Node::default() }];
    let mut children = BTreeMap::new();
    for sample in samples {
        let leaf = sample.locations.iter().rev().fold(0, |parent, &location| {
            *children.entry((parent, location)).or_insert_with(|| {
                nodes.push(Node { parent, location, own: vec![0; types], weight: 0.0 });
                nodes.len() - 1
            })
        });
        add(&mut nodes[leaf].own, &sample.values);
    }
    let mut totals: Vec<_> = nodes.iter().map(|node| node.own.clone()).collect();
    for position in (1..nodes.len()).rev() {
        let total = totals[position].clone();
        add(&mut totals[nodes[position].parent], &total);
    }
    for (node, total) in nodes.iter_mut().zip(&totals) {
        let shares =
            total.iter().zip(&totals[0]).map(|(&part, &whole)| part as f64 / whole.max(1) as f64);
        node.weight = shares.fold(0.0, f64::max);
    }

    // A parent is no lighter than its child, and comes first among equals.
    let mut ranked = Vec::from_iter(0..nodes.len());
    ranked.sort_by(|&a, &b| nodes[b].weight.total_cmp(&nodes[a].weight));
    let mut lightest = ranked.split_off(room.min(ranked.len()));
    lightest.sort_unstable();
    for position in lightest.into_iter().rev() {
        let (own, parent) = (std::mem::take(&mut nodes[position].own), nodes[position].parent);
        add(&mut nodes[parent].own, &own);
    }
    let sample = |position: usize| {
        let path = std::iter::successors(Some(position), |&at| Some(nodes[at].parent));
        let locations = path.take_while(|&at| at > 0).map(|at| nodes[at].location).collect();
        Sample { locations, values: nodes[position].own.clone() }
    };
    ranked
        .into_iter()
        .filter(|&at| nodes[at].own.iter().any(|&value| value != 0))
        .map(sample)
        .collect()
}

fn add(sums: &mut [i64], values: &[i64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum = sum.saturating_add(*value));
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
