//! Compares the lines of one function, which an edit may have moved.

use super::change::Change;
use crate::analysis::SourceLine;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Aligning takes the product of the numbers of lines. Beyond this, only their order counts.
const MAX_PAIRS: usize = 10_000_000;

/// Instructions, by the name of a file and a line.
pub(super) type Lines = BTreeMap<(String, u32), u64>;

#[derive(Clone, Serialize)]
pub(super) struct LineChange {
    pub file: String,
    /// In the new build, unless it is gone.
    pub line: u32,
    #[serde(flatten)]
    pub change: Change,
    /// The same line, in the original of the new build unless it is gone.
    #[serde(skip)]
    pub source: Option<SourceLine>,
}

type Line<'a> = (&'a (String, u32), &'a u64);

/// Returns the lines that changed, the largest change first.
///
/// Lines with equal counts are taken to be the same, in order. Between two such, lines are paired by
/// their distance from the first.
pub(super) fn compare(old: &Lines, new: &Lines) -> Vec<LineChange> {
    if old.values().eq(new.values()) {
        return Vec::new();
    }
    let (old, new): (Vec<_>, Vec<_>) = (old.iter().collect(), new.iter().collect());
    let (mut changes, mut next) = (Vec::new(), (0, 0));
    for (in_old, in_new) in unchanged(&old, &new).into_iter().chain([(old.len(), new.len())]) {
        changes.extend(pair_up(&old[next.0..in_old], &new[next.1..in_new]));
        next = (in_old + 1, in_new + 1);
    }
    changes.retain(|line| line.change.step() > 0);
    changes.sort_by_key(|line| Reverse(line.change.step()));
    changes
}

/// Returns the positions of a longest common subsequence of the counts.
fn unchanged(old: &[Line<'_>], new: &[Line<'_>]) -> Vec<(usize, usize)> {
    if old.len().saturating_mul(new.len()) > MAX_PAIRS {
        return Vec::new();
    }
    let mut lengths = vec![vec![0_u32; new.len() + 1]; old.len() + 1];
    for (a, b) in (0..old.len()).rev().flat_map(|a| (0..new.len()).rev().map(move |b| (a, b))) {
        lengths[a][b] = if old[a].1 == new[b].1 {
            lengths[a + 1][b + 1] + 1
        } else {
            lengths[a + 1][b].max(lengths[a][b + 1])
        };
    }
    let (mut pairs, mut a, mut b) = (Vec::new(), 0, 0);
    while a < old.len() && b < new.len() {
        let is_same = old[a].1 == new[b].1;
        pairs.extend(is_same.then_some((a, b)));
        let skips_old = lengths[a + 1][b] >= lengths[a][b + 1];
        (a, b) = (a + usize::from(is_same || skips_old), b + usize::from(is_same || !skips_old));
    }
    pairs
}

fn pair_up(old: &[Line<'_>], new: &[Line<'_>]) -> Vec<LineChange> {
    let mut rows = BTreeMap::new();
    for (is_new, lines) in [(false, old), (true, new)] {
        for of_file in lines.chunk_by(|a, b| a.0.0 == b.0.0) {
            for &((file, line), &count) in of_file {
                let row = rows.entry((file, line - of_file[0].0.1)).or_insert_with(|| LineChange {
                    file: file.clone(),
                    line: *line,
                    change: Change::default(),
                    source: None,
                });
                *(if is_new { &mut row.change.new } else { &mut row.change.old }) = count;
                row.line = *line;
            }
        }
    }
    rows.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_only_moved_are_unchanged() {
        let lines = |counts: &[(u32, u64)]| {
            counts.iter().map(|&(line, count)| (("a.c".to_owned(), line), count)).collect()
        };
        let changes = |old, new| -> Vec<_> {
            compare(&lines(old), &lines(new))
                .iter()
                .map(|each| (each.line, each.change.old, each.change.new))
                .collect()
        };
        let old = &[(3, 10), (4, 500), (5, 20), (6, 30)];
        assert_eq!(changes(old, &[(13, 10), (14, 500), (15, 20), (16, 30)]), []);
        assert_eq!(
            changes(old, &[(13, 10), (14, 900), (15, 20), (16, 7), (17, 30)]),
            [(14, 500, 900), (16, 0, 7)]
        );
        assert_eq!(
            changes(old, &[(8, 11), (9, 502)]),
            [(6, 30, 0), (5, 20, 0), (9, 500, 502), (8, 10, 11)]
        );
    }
}
