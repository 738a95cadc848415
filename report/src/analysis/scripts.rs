//! What is particular to the functions of an interpreter's script: their calls, their lines and their sources.

use super::costs::Sort;
use crate::Report;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use wasm_tally_profile::{Amount, External, FrameId, Interpreter, Metric, Offset, Profile, add_up};

/// Decorators come between a function's first line and its name.
const LINES_BEFORE_NAME: usize = 12;
/// A minified script is one line. In characters.
const LINE_SHOWN: usize = 120;

/// A line of a script, with the time in it and in all that it had the interpreter do.
pub(crate) struct ScriptLine {
    pub function: FrameId,
    pub number: u32,
    pub time: Amount,
    pub text: Option<String>,
}

/// Returns the calls of each script's function that is on a call path.
pub(crate) fn script_calls(profile: &Profile) -> BTreeMap<FrameId, u64> {
    let nodes = profile.paths().into_iter().flat_map(|paths| paths.table().nodes());
    let of_scripts = nodes.filter(|node| node.frame.id.is_script(profile));
    add_up(of_scripts.map(|node| (node.frame.id, node.own[Metric::Calls])))
}

/// Returns the same by the script's function that made them, through whatever wasm.
pub(crate) fn calls_among_scripts(profile: &Profile) -> BTreeMap<(FrameId, FrameId), u64> {
    let mut calls = Vec::new();
    if let Some(paths) = profile.paths() {
        paths.table().inherit(|_, node, outer: Option<&Option<FrameId>>| {
            let (caller, id) = (outer.copied().flatten(), node.frame.id);
            let callee = id.is_script(profile).then_some(id);
            calls.extend(caller.zip(callee).map(|pair| (pair, node.own[Metric::Calls])));
            callee.or(caller)
        });
    }
    add_up(calls.into_iter().filter(|&(_, calls)| calls > 0))
}

/// Returns the name by which each function of a script is known in both profiles. Some share a name and a file, as all of Lua's
/// do. If both have as many of those, they pair in order and go by their new lines; otherwise only those on the same line pair.
pub(super) fn name_in_both(profiles: [&Profile; 2]) -> [HashMap<FrameId, String>; 2] {
    let mut groups = BTreeMap::<_, [Vec<_>; 2]>::new();
    for (side, profile) in profiles.into_iter().enumerate() {
        for id in profile.script_functions() {
            let FrameId::External(external) = id else { continue };
            let Some(External { name, file, line, .. }) = profile.external(external) else {
                continue;
            };
            groups.entry((name, file)).or_default()[side].push((line.unwrap_or(0), id));
        }
    }
    let mut names = [HashMap::new(), HashMap::new()];
    for ((name, file), mut sides) in groups {
        let is_alone = sides.iter().all(|side| side.len() < 2);
        sides.iter_mut().for_each(|side| side.sort_unstable());
        for (own, names) in sides.iter().zip(&mut names) {
            let lines = if sides[0].len() == sides[1].len() { &sides[1] } else { own };
            for (&(_, id), (line, _)) in own.iter().zip(lines) {
                let place = if is_alone { String::new() } else { format!(" at line {line}") };
                names.insert(id, format!("{name}{place} ({file})"));
            }
        }
    }
    names
}

impl Report<'_> {
    /// Tells whether a script's functions are on the samples' stacks. V8's sampler does not see them.
    pub(crate) fn has_sampled_scripts(&self) -> bool {
        let mut nodes = self.frames.sampled().into_iter().flat_map(|stacks| stacks.table.nodes());
        self.frames.shows_scripts() && nodes.any(|node| node.frame.id.is_script(self.profile))
    }

    /// Tells whether counts come before time, since only they have the script's functions.
    pub(crate) fn counts_lead(&self) -> bool {
        !self.script_calls().is_empty() && !self.has_sampled_scripts()
    }

    /// Returns the functions of scripts that pass the filter, in order. Without call paths, that is by time.
    pub(crate) fn script_functions(&self) -> Vec<FrameId> {
        let sort = match self.sort {
            Sort::By(key) if self.profile.paths().is_none() && !key.metric.is_sampled() => {
                Sort::By(Metric::Time.into())
            }
            sort => sort,
        };
        let ids = self.frame_ids().into_iter();
        self.in_order(sort, ids.filter(|&id| id.is_script(self.profile) && self.shows(id)))
    }

    /// Returns the sampled lines of the functions that pass the filter, the hottest first.
    pub(crate) fn script_lines(&self) -> Vec<ScriptLine> {
        let Some(samples) = self.profile.samples().filter(|_| self.has_sampled_scripts()) else {
            return Vec::new();
        };
        let stacks = samples.stacks(true);
        let innermost =
            stacks.table.inherit(|_, node, outer: Option<&Option<(FrameId, Offset)>>| {
                let caller = stacks.table[node.parent?].frame.id;
                match caller.is_script(self.profile) {
                    true => node.frame.site.map(|line| (caller, line)),
                    false => *outer?,
                }
            });
        let rows = stacks.rows().filter(|row| row.metric == Metric::Time);
        let lines = add_up(rows.filter_map(|row| Some((innermost[row.stack]?, row.amount))));
        let mut sources = HashMap::new();
        let line = |((function, Offset(number)), time)| {
            let path = self.frames.external(function).and_then(|each| each.script.as_deref());
            let source = sources.entry(path).or_insert_with(|| self.find_script(path?));
            let text =
                source.as_ref().and_then(|lines| lines.get((number as usize).checked_sub(1)?));
            ScriptLine {
                function,
                number,
                time,
                text: text.map(|text| text.trim().chars().take(LINE_SHOWN).collect()),
            }
        };
        let mut lines =
            Vec::from_iter(lines.into_iter().filter(|each| self.shows(each.0.0)).map(line));
        lines.sort_by_key(|line| Reverse(line.time.value));
        lines
    }

    /// Returns the lines of the script at a guest's `path`. Its folders are the guest's own, so any end of it may be
    /// the file here, if that has the functions where the guest had them.
    fn find_script(&self, path: &str) -> Option<Vec<String>> {
        let functions = self.profile.script_functions().filter_map(|id| self.frames.external(id));
        let named =
            Vec::from_iter(functions.filter_map(|External { name, line, script, .. }| {
                let word = name.rsplit(['.', ' ']).next()?;
                let is_word =
                    word.chars().all(|each| each.is_alphanumeric() || "_$#".contains(each));
                let start = (*line)?.checked_sub(1)? as usize;
                (is_word && script.as_deref() == Some(path)).then_some((word, start))
            }));
        let ends = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
        let mut candidates = [path].into_iter().chain(ends.filter(|_| !named.is_empty()));
        candidates.find_map(|end| {
            let lines =
                Vec::from_iter(self.original?.sources.read(end)?.lines().map(str::to_owned));
            let has_function = |&(word, start): &(&str, usize)| {
                lines.iter().skip(start).take(LINES_BEFORE_NAME).any(|line| line.contains(word))
            };
            named.iter().all(has_function).then_some(lines)
        })
    }

    /// Says what each interpreter is whose script cannot be seen, or not by every metric.
    pub(crate) fn interpreter_remarks(&self) -> Vec<String> {
        let is_in_v8 = self.javascript().is_some();
        let remark = |Interpreter { name, obstacle, eval, .. }: &Interpreter| {
            let is_sampled = eval.is_some() && !is_in_v8 && self.has(Metric::Time);
            Some(match (obstacle, self.profile.paths()) {
                (Some(why), _) => {
                    format!("this is {name}; its script's functions cannot be shown, since {why}")
                }
                _ if is_sampled => return None,
                (None, None) => {
                    format!("this is {name}; add --paths to see its script's functions")
                }
                (None, Some(_)) if is_in_v8 => {
                    format!(
                        "V8 cannot sample the script's functions in {name}, so go by their instructions"
                    )
                }
                (None, Some(_)) => return None,
            })
        };
        self.profile.interpreters().values().filter_map(remark).collect()
    }
}
