//! A function's flow graph as it is drawn.

use super::SourceLine;
use super::framing::{Frame, Frames};
use wasm_tally_module::{Callee, EdgeKind, Terminator};
use wasm_tally_profile::{EdgeProfile, MethodProfile, Offset};

/// Unlike in the counted graph, a call that always returned does not end a block.
pub(crate) struct FlowView {
    /// By rising offset, so only a link to a loop's header leads backwards.
    pub blocks: Vec<FlowBlock>,
    pub links: Vec<FlowLink>,
}

#[derive(Default)]
pub(crate) struct FlowBlock {
    pub start: Offset,
    last: Offset,
    ends_in_branch: bool,
    pub runs: u64,
    /// The instructions in one run.
    pub length: u64,
    /// The source line of its branch, or else its first.
    pub position: Option<String>,
    pub callees: Vec<String>,
}

/// An end that is `None` is outside the function.
pub(crate) struct FlowLink {
    pub from: Option<usize>,
    pub to: Option<usize>,
    pub count: u64,
    /// Where a branch goes by it, or how an exception does; empty if control has no choice.
    pub label: String,
}

impl FlowView {
    pub fn new(frames: &Frames<'_>, method: &MethodProfile, edges: &EdgeProfile) -> Self {
        let shown =
            || edges.edges().filter(|(edge, count)| edge.kind != EdgeKind::Unwind || *count > 0);
        let mut ways = vec![(0, 0); edges.blocks().len()];
        for (edge, _) in shown() {
            edge.to.inspect(|&block| ways[block as usize].0 += 1);
            edge.from.inspect(|&block| ways[block as usize].1 += 1);
        }

        let (mut blocks, mut owner) = (Vec::<FlowBlock>::new(), Vec::new());
        let mut has_returned = false;
        for ((block, runs), (ways_in, ways_out)) in edges.blocks().zip(ways) {
            if !(has_returned && ways_in == 1) {
                blocks.push(FlowBlock { start: block.start, runs, ..FlowBlock::default() });
            }
            has_returned = matches!(block.terminator, Terminator::Call(_)) && ways_out == 1;
            owner.push(blocks.len() - 1);
            let drawn = blocks.last_mut().expect("the first block begins one");
            drawn.last = block.last;
            drawn.ends_in_branch = matches!(
                block.terminator,
                Terminator::If | Terminator::BrIf | Terminator::BrOn | Terminator::BrTable
            );
            drawn.length += u64::from(block.weight);
            drawn.callees.extend(block.terminator.callee().map(|callee| match callee {
                Callee::Direct(function) => frames.profile.name(method.module(), function),
                _ => "(indirect)".to_owned(),
            }));
        }

        let places = Place::of_each(frames, method, &blocks);
        let spell = |line| Some(frames.source?.short_line(line));
        let mut latest_branch: &[Frame] = &[];
        for (block, place) in blocks.iter_mut().zip(&places) {
            let line = if block.ends_in_branch {
                latest_branch = &place.last;
                place.last_line()
            } else {
                place.first_line_seen_from(latest_branch)
            };
            block.position = line.and_then(spell);
        }

        // Compilers often test the opposite of the source's condition, so "true" would mislead.
        let destination = |from: usize, to: usize| {
            let line = places[to].first_line_seen_from(&places[from].last);
            let file = places[from].last_line().map(|line| line.file);
            match line {
                Some(line) if Some(line.file) == file => format!("line {}", line.number),
                _ => line.and_then(spell).unwrap_or_else(|| blocks[to].start.to_string()),
            }
        };
        let links = shown().filter_map(|(edge, count)| {
            let [from, to] = [edge.from, edge.to].map(|end| Some(owner[end? as usize]));
            let label = match (edge.kind, from.zip(to)) {
                (EdgeKind::Entry | EdgeKind::Next, _) => String::new(),
                (EdgeKind::Catch { .. }, _) => "caught".to_owned(),
                (EdgeKind::Unwind, _) => "did not return".to_owned(),
                (_, Some((from, to))) => format!("to {}", destination(from, to)),
                (_, None) => "to the exit".to_owned(),
            };
            let is_within = from == to && edge.from < edge.to;
            (!is_within).then_some(FlowLink { from, to, count, label })
        });
        Self { links: links.collect(), blocks }
    }
}

/// The frames of a block's first and last operators that have a line, outermost first.
struct Place {
    first: Vec<Frame>,
    last: Vec<Frame>,
}

impl Place {
    fn of_each(frames: &Frames<'_>, method: &MethodProfile, blocks: &[FlowBlock]) -> Vec<Self> {
        let operators = frames.source.map(|source| source.operators(method)).unwrap_or_default();
        let frames_at = |&(offset, _): &(Offset, bool)| {
            let line = frames.innermost(method.id(), offset).0.line;
            line.map(|_| frames.at(method.id(), Some(offset)))
        };
        let place = |block: &FlowBlock| {
            let start = operators.partition_point(|operator| operator.0 < block.start);
            let end = operators.partition_point(|operator| operator.0 <= block.last);
            let own = operators.get(start..end).unwrap_or_default();
            // An `end` or a `block` often has the line of whatever comes before it.
            let first = own.iter().filter(|operator| operator.1).chain(own).find_map(frames_at);
            let last = own.iter().rev().find_map(frames_at);
            Self { first: first.unwrap_or_default(), last: last.unwrap_or_default() }
        };
        blocks.iter().map(place).collect()
    }

    fn last_line(&self) -> Option<SourceLine> {
        self.last.last()?.line
    }

    /// Code that was inlined is at the line of its call, unless the `branch` is in the same copy of it.
    fn first_line_seen_from(&self, branch: &[Frame]) -> Option<SourceLine> {
        let calls = self.first.windows(2).zip(branch.windows(2));
        let shared = calls.take_while(|(a, b)| a[0] == b[0] && a[1].id == b[1].id).count();
        self.first.get(shared)?.line
    }
}
