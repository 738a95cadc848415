//! Finds each function's counterpart in another build: by name, or else by its code and its calls.

use super::call_graph::CallGraph;
use super::framing::Frames;
use super::scripts::name_in_both;
use std::collections::{BTreeMap, HashMap, HashSet};
use wasm_tally_module::{demangle, module_tag, stable_name};
use wasm_tally_profile::{FrameId, FunctionId, MethodProfile, Profile, pair_binaries};

pub(crate) struct Matching<'a> {
    profiles: [&'a Profile; 2],
    is_one_build: bool,
    /// For each side, the counterpart of each function that has one.
    partners: [HashMap<FunctionId, FunctionId>; 2],
    /// The pairs whose callers and callees have not been compared.
    fresh: Vec<[FunctionId; 2]>,
    /// For each side, the names of scripts' functions, and all those together.
    script_names: [HashMap<FrameId, String>; 2],
    pub all_script_names: HashSet<String>,
}

/// Some functions of each side.
type Sides<'a> = [Vec<&'a MethodProfile>; 2];

impl<'a> Matching<'a> {
    pub fn new(profiles: [&'a Profile; 2]) -> Self {
        let is_one_build = profiles[0].is_of_same_build(profiles[1]);
        let script_names = name_in_both(profiles);
        let mut matching = Self {
            profiles,
            is_one_build,
            partners: Default::default(),
            fresh: Vec::new(),
            all_script_names: script_names.iter().flat_map(HashMap::values).cloned().collect(),
            script_names,
        };
        let all: Sides<'a> = profiles.map(|profile| profile.methods().collect());
        if is_one_build
            || all.iter().flatten().all(|method| method.symbol().is_some() || !method.ran())
        {
            return matching;
        }
        // From the surest evidence to the weakest.
        let graphs = profiles.map(CallGraph::of_wasm);
        matching.pair_by(&all, false, |_, method| method.symbol().map(stable_name));
        matching.pair_by(&all, false, |_, method| Some(shape(method)));
        matching.follow_calls(&graphs);
        matching.pair_by(&all, false, |_, method| Some(method.checksum()));
        matching.follow_calls(&graphs);
        matching.pair_by(&all, false, |_, method| {
            Some((shape(method), method.entries(), method.instructions()))
        });
        matching.pair_by(&all, true, |_, method| Some(shape(method)));
        matching.follow_calls(&graphs);
        matching.pair_neighbours(&all);
        matching
    }

    /// Returns the name by which a function of one `side` is known on both.
    pub fn name(&self, side: usize, frames: &Frames<'_>, id: FrameId) -> String {
        if let Some(name) = self.script_names[side].get(&id) {
            return name.clone();
        }
        let Some(method) = id.method(frames.profile).filter(|_| !self.is_one_build) else {
            return match id {
                FrameId::Inlined(_) => stable_name(&frames.name(id)),
                // A profile of an earlier release has no names for modules.
                FrameId::Function((module, _)) => {
                    let name = self.profiles.iter().find_map(|profile| profile.module_name(module));
                    frames.name(id) + &module_tag(module, name.filter(|_| self.is_one_build))
                }
                // A line's number moves with every edit above it.
                FrameId::External(external) => match frames.profile.external(external) {
                    Some(found) => format!("{} ({})", stable_name(&found.name), found.file),
                    None => frames.name(id),
                },
                _ => frames.name(id),
            };
        };
        // Debug information spells it as it does the inlined copies.
        let listed = frames
            .source
            .and_then(|original| original.home_of(method)?.function)
            .filter(|symbol| demangle(symbol) != symbol.as_str());
        let partner =
            self.partners[side].get(&method.id()).and_then(|&id| self.method(1 - side, id));
        if let Some(symbol) =
            listed.as_deref().or(method.symbol()).or(partner.and_then(MethodProfile::symbol))
        {
            return stable_name(symbol);
        }
        let place = |method: &MethodProfile| match method.id() {
            (module, index) if module.0 > 0 => format!("{module}:{index}"),
            (_, index) => index.to_string(),
        };
        match partner
            .map(|partner| if side == 0 { [method, partner] } else { [partner, method] }.map(place))
        {
            Some([old, new]) if old == new => format!("func[{old}]"),
            Some([old, new]) => format!("func[{old} -> {new}]"),
            None => format!("func[{}] of the {} build", place(method), ["old", "new"][side]),
        }
    }

    /// Returns the old build's counterpart of a function of the new one.
    pub fn find_old(&self, new: FunctionId) -> Option<FunctionId> {
        self.partners[1].get(&new).copied().or(self.is_one_build.then_some(new))
    }

    fn method(&self, side: usize, (module, index): FunctionId) -> Option<&'a MethodProfile> {
        self.profiles[side].method(module, index)
    }

    fn unpaired(
        &self,
        side: usize,
        functions: impl Iterator<Item = FunctionId>,
    ) -> Vec<&'a MethodProfile> {
        let mut seen = HashSet::new();
        let free = functions.filter(|function| {
            !self.partners[side].contains_key(function) && seen.insert(*function)
        });
        free.filter_map(|function| self.method(side, function)).collect()
    }

    /// Pairs the functions that are alone with their `key` on both sides or, `in_order`, as many on both.
    fn pair_by<K: Ord>(
        &mut self,
        sides: &Sides<'a>,
        in_order: bool,
        key: impl Fn(usize, &MethodProfile) -> Option<K>,
    ) {
        let mut groups = BTreeMap::<K, Sides<'a>>::new();
        for (side, methods) in sides.iter().enumerate() {
            for method in self.unpaired(side, methods.iter().map(|method| method.id())) {
                key(side, method)
                    .into_iter()
                    .for_each(|key| groups.entry(key).or_default()[side].push(method));
            }
        }
        for [old, new] in groups
            .into_values()
            .filter(|[old, new]| old.len() == new.len() && (in_order || old.len() == 1))
        {
            for (old, new) in old.into_iter().zip(new) {
                let names = old.symbol().zip(new.symbol());
                if names.is_none_or(|(old, new)| stable_name(old) == stable_name(new)) {
                    self.partners[0].insert(old.id(), new.id());
                    self.partners[1].insert(new.id(), old.id());
                    self.fresh.push([old.id(), new.id()]);
                }
            }
        }
    }

    /// Pairs what paired functions call, by the order of the calls, and what calls them.
    fn follow_calls(&mut self, graphs: &[CallGraph; 2]) {
        while let Some(pair) = self.fresh.pop() {
            let callees = [0, 1].map(|side| {
                let calls =
                    self.method(side, pair[side]).into_iter().flat_map(MethodProfile::callees);
                self.unpaired(side, calls.map(|(_, callee, _)| (pair[side].0, callee)))
            });
            self.pair_by(&callees, false, |_, method| Some(method.checksum()));
            self.pair_by(&callees, true, |_, _| Some(()));
            let callers = [0, 1].map(|side| {
                self.unpaired(side, graphs[side].callers(pair[side]).iter().map(|each| each.0))
            });
            self.pair_by(&callers, false, |_, _| Some(()));
        }
    }

    /// Linkers keep functions in order, so those between the same two pairs are each other's.
    fn pair_neighbours(&mut self, all: &Sides<'a>) {
        let gaps = [0, 1].map(|side| {
            let (mut gaps, mut before) = (HashMap::new(), None);
            for method in &all[side] {
                match self.partners[side].get(&method.id()) {
                    Some(&partner) => before = Some(if side == 0 { method.id() } else { partner }),
                    None => _ = gaps.insert(method.id(), before),
                }
            }
            gaps
        });
        self.pair_by(all, true, |side, method| gaps[side].get(&method.id()).copied());
    }
}

/// Returns the positions of each binary of the old profile and of its counterpart in the new.
pub(crate) fn paired_binaries(profiles: [&Profile; 2]) -> Vec<[usize; 2]> {
    pair_binaries(profiles.map(|profile| profile.binaries().map(|(source, _)| source).collect()))
}

/// Returns the side and the name of each binary that has no counterpart.
pub(crate) fn unpaired_binaries(profiles: [&Profile; 2]) -> Vec<(&'static str, &str)> {
    let (pairs, mut single) = (paired_binaries(profiles), Vec::new());
    for (side, name) in ["old", "new"].into_iter().enumerate() {
        let binaries = profiles[side]
            .binaries()
            .enumerate()
            .filter(|(at, _)| pairs.iter().all(|pair| pair[side] != *at));
        single.extend(binaries.map(|(_, (source, _))| (name, source.file_name())));
    }
    single
}

fn shape(method: &MethodProfile) -> (u64, u32) {
    (method.checksum(), method.body().end.0.saturating_sub(method.body().start.0))
}
