//! Whether a function's call paths hold all its callees. Unless they were linked, they end where a call leaves the core module.

use crate::analysis::Frames;
use std::collections::BTreeSet;
use wasm_tally_profile::{FrameId, FunctionId, MethodProfile, Profile};

/// Returns a function under `subjects` with a call that may have run wasm of another module.
pub(super) fn find_call_out(frames: &Frames<'_>, subjects: &[FrameId]) -> Option<FunctionId> {
    let profile = frames.profile;
    let modules_that_ran: BTreeSet<_> =
        profile.methods().filter(|method| method.ran()).map(MethodProfile::module).collect();
    if profile.has_whole_paths() || (modules_that_ran.len() < 2 && !profile.calls_other_modules()) {
        return None;
    }
    let hosts = frames.hosts_of_inlined();
    let holders = subjects.iter().flat_map(|subject| match *subject {
        FrameId::Function(function) => vec![function],
        inlined => hosts.get(&inlined).cloned().unwrap_or_default(),
    });
    let holders: BTreeSet<_> = holders.collect();

    let (paths, mut callees) = (profile.paths()?.table(), BTreeSet::new());
    paths.inherit(|_, node, outer| {
        let function = node.frame.id.function();
        let is_under =
            outer == Some(&true) || function.is_some_and(|function| holders.contains(&function));
        callees.extend(function.filter(|_| is_under));
        is_under
    });
    callees.into_iter().find(|&function| calls_out(profile, function))
}

fn calls_out(profile: &Profile, (module, function): FunctionId) -> bool {
    let Some(method) = profile.method(module, function) else { return false };
    let is_import = |callee| profile.method(module, callee).is_none();
    let mut calls = method.edges().into_iter().flat_map(|edges| edges.calls());
    let sites = method.call_sites();
    // Without value counters, an indirect call may have gone anywhere.
    calls.any(|call| call.count > 0 && call.callee.map_or(sites.is_none(), is_import))
        || sites.into_iter().flatten().any(|site| {
            site.not_recorded() > 0 || site.targets().iter().any(|each| is_import(each.function))
        })
}
