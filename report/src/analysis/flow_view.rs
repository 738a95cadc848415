//! A function's flow graph as it is drawn.

use super::original::Original;
use wasm_tally_module::{Callee, EdgeKind, Terminator};
use wasm_tally_profile::{EdgeProfile, MethodProfile, Offset, Profile};

/// Unlike in the counted graph, a call that always returned does not end a block.
pub(crate) struct FlowView {
    /// By rising offset, so only a link to a loop's header leads backwards.
    pub blocks: Vec<FlowBlock>,
    pub links: Vec<FlowLink>,
}

pub(crate) struct FlowBlock {
    pub start: Offset,
    pub runs: u64,
    /// The instructions in one run.
    pub length: u64,
    /// Its first source line.
    pub position: Option<String>,
    pub callees: Vec<String>,
}

/// An end that is `None` is outside the function.
pub(crate) struct FlowLink {
    pub from: Option<usize>,
    pub to: Option<usize>,
    pub count: u64,
    /// Why control takes it; empty if it has no choice.
    pub reason: String,
}

impl FlowView {
    pub fn new(
        profile: &Profile,
        original: Option<&Original<'_>>,
        method: &MethodProfile,
        edges: &EdgeProfile,
    ) -> Self {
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
                let start = block.start;
                blocks.push(FlowBlock {
                    start,
                    runs,
                    length: 0,
                    position: None,
                    callees: Vec::new(),
                });
            }
            has_returned = matches!(block.terminator, Terminator::Call(_)) && ways_out == 1;
            owner.push(blocks.len() - 1);
            let drawn = blocks.last_mut().expect("the first block begins one");
            drawn.length += u64::from(block.weight);
            drawn.position = drawn.position.take().or_else(|| {
                let original = original?;
                original
                    .short_position(method.module(), block.start)
                    .or_else(|| original.short_position(method.module(), block.last))
            });
            drawn.callees.extend(block.terminator.callee().map(|callee| match callee {
                Callee::Direct(function) => profile.name(method.module(), function),
                _ => "(indirect)".to_owned(),
            }));
        }

        let links = shown().filter_map(|(edge, count)| {
            let [from, to] = [edge.from, edge.to].map(|end| Some(owner[end? as usize]));
            let is_within = from == to && edge.from < edge.to;
            (!is_within).then(|| FlowLink { from, to, count, reason: reason(edge.kind) })
        });
        Self { links: links.collect(), blocks }
    }
}

fn reason(kind: EdgeKind) -> String {
    match kind {
        EdgeKind::Entry | EdgeKind::Next => String::new(),
        EdgeKind::Taken => "true".to_owned(),
        EdgeKind::NotTaken => "false".to_owned(),
        EdgeKind::Case { label } => format!("label {label}"),
        EdgeKind::Catch { .. } => "caught".to_owned(),
        EdgeKind::Unwind => "did not return".to_owned(),
    }
}
