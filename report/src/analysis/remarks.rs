//! What a reader must know besides the figures.

use super::Frames;
use super::heap::heap_warning;
use crate::Report;
use crate::numbers::{counted, grouped, moment, percent};
use wasm_tally_profile::{Endings, FrameId, Metric, PathCounts, Profile, total};

/// How many calls away an import may be, and still say something about a function.
const IMPORT_DISTANCE: usize = 3;
const IMPORTS_SHOWN: usize = 3;

impl Report<'_> {
    /// Returns the module's file name, with a warning if the counts are not exact or a run failed.
    pub(crate) fn title(&self) -> String {
        let ending = abnormal_endings(self.profile).map(|endings| format!(" ({endings})"));
        file_name(self.profile)
            + if self.profile.is_exact() { "" } else { " (NOT EXACT)" }
            + if describe_cuts(&self.frames).is_some() { " (some call paths are cut)" } else { "" }
            + &ending.unwrap_or_default()
    }

    /// Returns what a reader must know, for a format that has no place for it: counts that are not
    /// exact, runs that did not end normally or were counted in part, stacks that were shortened or
    /// cut, and allocators that were not found.
    pub fn warnings(&self) -> Vec<String> {
        let caveats = self.profile.caveats().iter().map(ToString::to_string);
        let shortening = self.frames.sampled().and_then(|stacks| stacks.shortening);
        caveats
            .chain(abnormal_endings(self.profile))
            .chain(parts_counted(self.profile))
            .chain(self.describe_stretch())
            .chain(super::span_remarks(self.profile))
            .chain(shortening.map(|each| each.to_string()))
            .chain(describe_cuts(&self.frames))
            .chain(heap_warning(self.profile))
            .chain(self.describe_repeated_time())
            .collect()
    }

    /// Returns the warnings, and how the runs ended even if that was normally.
    pub(crate) fn remarks(&self) -> Vec<String> {
        let normal = self.profile.endings().filter(Endings::are_normal);
        let remarks = self.warnings().into_iter().chain(self.interpreter_remarks());
        remarks.chain(normal.map(|endings| endings.to_string())).collect()
    }

    fn describe_stretch(&self) -> impl Iterator<Item = String> {
        let stretch = self.profile.stretch().map(|times| {
            let end = if times.end == u64::MAX { "the end".to_owned() } else { moment(times.end) };
            format!("the samples from {} to {end}; exact counts are for the whole run or a span, and are left out", moment(times.start))
        });
        let remarks = stretch.as_ref().map(|_| self.timeline_remarks());
        stretch.into_iter().chain(remarks.unwrap_or_default())
    }

    /// The samples of an old recording do not say which other module was running.
    fn describe_repeated_time(&self) -> Option<String> {
        let is_old = self.javascript()?.stored_callers().next().is_some();
        let remark = "an earlier release recorded it, so time in a call from one module to another is in both; report on one profile, or record it again";
        (is_old && self.profile.binaries().count() > 1).then(|| remark.to_owned())
    }

    /// Says what a reader needs besides a function's name: where it was inlined, or what it calls.
    pub(crate) fn describe(&self, id: FrameId) -> Option<String> {
        if !id.is_inlined() {
            return self.describe_unnamed(id);
        }
        Some(match self.breakdown().hosts(id).collect::<Vec<_>>()[..] {
            [] => "inlined".to_owned(),
            [(host, _)] => format!("inlined into {}", self.frames.name_in_path(host.into())),
            ref hosts => format!("inlined into {} functions", hosts.len()),
        })
    }

    /// Says which imports a function without a name calls, which is often all that tells what it does.
    fn describe_unnamed(&self, id: FrameId) -> Option<String> {
        let method = id.method(self.profile).filter(|method| method.symbol().is_none())?;
        let (distance, imports) =
            self.call_graph().nearest_imports(self.profile, method.id(), IMPORT_DISTANCE)?;
        let names = imports.iter().take(IMPORTS_SHOWN).map(|&(module, import)| {
            let name = self.profile.name(module, import);
            name.strip_prefix("wasi_snapshot_preview1.").unwrap_or(&name).to_owned()
        });
        let more = (imports.len() > IMPORTS_SHOWN).then(|| "…".to_owned());
        let verb = if distance == 1 { "calls" } else { "leads to" };
        Some(format!("{verb} {}", names.chain(more).collect::<Vec<_>>().join(", ")))
    }
}

/// Returns the last part of the path of a profile's first binary, and says if there are others.
pub(crate) fn file_name(profile: &Profile) -> String {
    let first = profile.source().file_name();
    match profile.binaries().count() as u64 - 1 {
        0 => first.to_owned(),
        others => format!("{first} and {}", counted(others, "more module", "more modules")),
    }
}

/// Says how a profile's runs ended, unless all ended normally.
pub(crate) fn abnormal_endings(profile: &Profile) -> Option<String> {
    profile.endings().filter(|endings| !endings.are_normal()).map(|endings| endings.to_string())
}

/// Says which stretches of its runs and how many of its requests a profile is of, unless it is of all.
pub(crate) fn parts_counted(profile: &Profile) -> impl Iterator<Item = String> {
    let share = profile.requests().filter(|all| all.uncounted > 0).map(|all| {
        let [counted, all] = [all.counted(), all.count].map(grouped);
        format!("counted {counted} of {all} requests, and sampled all")
    });
    profile.phases().map(|phase| format!("counted {phase}")).chain(share)
}

/// Says how much is on paths that were cut, if any were. A script's function has all that was cut below it, unless
/// the tree was full.
pub(crate) fn describe_cuts(frames: &Frames<'_>) -> Option<String> {
    let (profile, paths) = (frames.profile, frames.profile.paths()?);
    let is_whole = frames.charges_cuts_to_scripts();
    let table = paths.table();
    let are_charged = table.inherit(|_, node, outer| {
        outer == Some(&true) || (is_whole && node.frame.id.is_script(profile))
    });
    let cuts =
        table.iter().filter(|(path, node)| node.frame.id == FrameId::Cut && !are_charged[*path]);
    let cut: PathCounts = total(cuts.map(|(_, node)| node.own));
    let [calls, instructions, allocations] =
        [Metric::Calls, Metric::Instructions, Metric::Allocations].map(|metric| cut[metric]);
    let share = percent(instructions, paths.total(Metric::Instructions).unwrap_or(0));
    let is_cut = calls.max(instructions).max(allocations) > 0;
    let [calls, instructions] = [calls, instructions].map(grouped);
    is_cut.then(|| format!(
        "there was no room for all call paths: {instructions} instructions ({share}) and {calls} calls are charged to a prefix marked as cut, so inclusive counts may be too low; raise --max-paths"
    ))
}
