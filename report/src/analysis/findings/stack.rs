//! Findings about the stack in linear memory, whose overflow overwrites data without a word.

use super::{Evidence, Finding, Phrase, Share};
use crate::Report;
use crate::numbers::{counted, grouped};
use wasm_tally_module::linear_stack::LinearStack;
use wasm_tally_profile::{Ending, FrameId, Kind, MethodProfile, add_up, total};

/// The signs fit if they explain so much of the stack.
const NEARLY_FULL: f64 = 0.75;

pub(super) fn overflow(report: &Report<'_>) -> Option<Finding> {
    let stack = report.profile.stack()?;
    let first = stack.overflow.as_ref()?;
    let known = first.frames.iter().filter_map(|run| Some((run.function?, [run.bytes, run.count])));
    let (function, [bytes, count]) = add_up(known).into_iter().max_by_key(|each| each.1)?;
    let wanted =
        stack.peak.bytes.saturating_add(stack.peak.bytes / 4).checked_next_power_of_two()?;
    let of_size = stack.size.map(|size| format!(" of {} bytes", grouped(size))).unwrap_or_default();
    Some(Finding {
        kind: "stack_overflow",
        share: Share { part: bytes, whole: first.bytes, of: "the stack" },
        sentence: vec![
            Phrase::Function(function.into()),
            format!(
                " overflowed the stack in linear memory{of_size}, with {} of {} bytes, so whatever followed may be wrong. \
                 Link with -z stack-size={wanted} (clang: -Wl,-z,stack-size={wanted}; rustc: -C link-arg=-zstack-size={wanted}; emcc: -sSTACK_SIZE={wanted}).",
                counted(count, "frame", "frames"),
                grouped(bytes / count.max(1)),
            )
            .into(),
        ],
        advice: "Or put large arrays on the heap, and recur less deeply.",
        evidence: Evidence::Memory,
    })
}

/// Looks, after a trap in a run whose stack was not watched, for frames that can have filled it.
pub(super) fn signs_of_overflow(report: &Report<'_>) -> Option<Finding> {
    let profile = report.profile;
    let traps = profile
        .endings()?
        .iter()
        .filter(|each| matches!(each.0, Ending::Trap { .. }))
        .map(|each| each.1)
        .reduce(u64::saturating_add)?;
    let modules =
        report.original.filter(|_| !profile.kinds().contains(Kind::Stack))?.core_modules();
    modules.into_iter().find_map(|(index, module)| {
        let stack = LinearStack::of(module)?;
        let (size, methods) = (stack.size?, profile.methods().filter(|method| method.module() == index));
        let framed = methods.zip(0..stack.moves.len()).map(|(method, position)| (method, u64::from(stack.frame_size(position))));
        let framed = Vec::from_iter(framed.filter(|&(method, frame)| frame > 0 && method.ran()));
        // An exception also leaves calls that did not return.
        let has_caught = profile.methods().filter_map(MethodProfile::edges).any(|edges| edges.handlers().any(|each| each.caught > 0));
        let at_trap = framed.iter().map(|&(method, frame)| (method, frame, frame.saturating_mul(unreturned(method) / traps)));
        let at_trap = Vec::from_iter(at_trap.filter(|_| !has_caught));
        let in_recursion = framed.iter().map(|&(method, frame)| (method, frame, frame.saturating_mul(mean_depth(method))));
        let is_full = |bytes: u64| bytes as f64 >= size as f64 * NEARLY_FULL;
        let (method, frame, bytes) = match is_full(total(at_trap.iter().map(|each| each.2))) {
            true => at_trap.into_iter().max_by_key(|each| each.2),
            false => in_recursion.filter(|each| is_full(each.2)).max_by_key(|each| each.2),
        }?;
        let function = FrameId::Function(method.id());
        Some(Finding {
            kind: "possible_stack_overflow",
            share: Share { part: bytes.min(size), whole: size, of: "the stack" },
            sentence: vec![
                format!("The trap may follow from an overflow of the stack in linear memory, which has {} bytes: ", grouped(size)).into(),
                Phrase::Function(function),
                format!(" had about {} of {} bytes.", counted(bytes / frame, "frame", "frames"), grouped(frame)).into(),
            ],
            advice: "Run it again with --stack to be sure.",
            evidence: Evidence::Code(function, None),
        })
    })
}

/// Returns how many of its frames were still in a call at the end.
fn unreturned(method: &MethodProfile) -> u64 {
    total(
        method.edges().into_iter().flat_map(|edges| edges.calls()).map(|call| call.did_not_return),
    )
}

/// Returns its frames for each call from elsewhere, if it calls itself in only one place, and otherwise 1.
fn mean_depth(method: &MethodProfile) -> u64 {
    let calls = method.edges().into_iter().flat_map(|edges| edges.calls());
    let own =
        Vec::from_iter(calls.filter(|call| call.callee == Some(method.index()) && call.count > 0));
    match (&own[..], method.entries()) {
        ([only], Some(entries)) => entries / entries.saturating_sub(only.count).max(1),
        _ => 1,
    }
}
