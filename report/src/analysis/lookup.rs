//! Finds a function by what a person types.

use super::framing::Frames;
use crate::Error;
use std::collections::HashSet;
use wasm_tally_module::is_tail_of;
use wasm_tally_profile::{FrameId, FunctionId, MethodProfile};

const MATCHES_SHOWN: usize = 8;

impl Frames<'_> {
    /// Returns the functions, inlined or not, that [are called](Self::find_by_name) `wanted`, or have this
    /// `INDEX` or `MODULE:INDEX`, or else the one whose name contains it.
    pub fn find(&self, wanted: &str) -> Result<Vec<FrameId>, Error> {
        let has_index = |(module, index): &FunctionId| {
            [format!("{index}"), format!("{module}:{index}"), format!("func[{index}]")]
                .iter()
                .any(|form| form == wanted)
        };
        let by_index: Vec<_> = self
            .profile
            .methods()
            .map(MethodProfile::id)
            .filter(has_index)
            .map(FrameId::from)
            .collect();
        if !by_index.is_empty() {
            return Ok(by_index);
        }
        let all = self.candidates();
        match self.find_among(&all, wanted) {
            Err(Error::NoSuchFunction(_)) => {}
            found => return found,
        }
        let part = wanted.to_lowercase();
        let mut partial: Vec<_> =
            all.into_iter().filter(|&id| self.name(id).to_lowercase().contains(&part)).collect();
        prefer(&mut partial, |id| self.has_run(id));
        prefer(&mut partial, |id| !id.is_inlined());
        self.only_one(wanted, partial.len(), partial)
    }

    /// Does the same for what needs a function's code, which a script's has not.
    pub fn find_in_wasm(&self, wanted: &str) -> Result<Vec<FrameId>, Error> {
        let found = self.find(wanted)?;
        if found.iter().any(|id| id.is_script(self.profile)) {
            return Err(Error::Missing(format!(
                "{wanted} is a function of the script, so it has no wasm; `report --filter` lists its hottest lines"
            )));
        }
        Ok(found)
    }

    /// Returns those that have this name or symbol, or else the ones whose short name is it or ends in it.
    pub fn find_by_name(&self, wanted: &str) -> Result<Vec<FrameId>, Error> {
        self.find_among(&self.candidates(), wanted)
    }

    fn find_among(&self, all: &[FrameId], wanted: &str) -> Result<Vec<FrameId>, Error> {
        let those = |test: &dyn Fn(FrameId) -> bool| {
            Vec::from_iter(all.iter().copied().filter(|&id| test(id)))
        };
        let mut exact =
            those(&|id| self.symbol(id).as_deref() == Some(wanted) || self.name(id) == wanted);
        prefer(&mut exact, |id| !id.is_script(self.profile));
        if !exact.is_empty() {
            return Ok(exact);
        }
        let mut found = those(&|id| is_tail_of(&self.short_name(id), wanted));
        if found.is_empty() {
            // With its tags, or cut to fit a terminal.
            found = those(&|id| self.is_shown_as(id, wanted));
        }
        prefer(&mut found, |id| *self.short_name(id) == *wanted);
        prefer(&mut found, |id| self.has_run(id));
        let names: HashSet<_> = found.iter().map(|&id| self.short_name(id)).collect();
        self.only_one(wanted, names.len(), found)
    }

    fn candidates(&self) -> Vec<FrameId> {
        self.profile
            .methods()
            .map(|method| method.id().into())
            .chain(self.hosts_of_inlined().into_keys())
            .chain(self.profile.script_functions().filter(|_| self.shows_scripts()))
            .collect()
    }

    fn has_run(&self, id: FrameId) -> bool {
        id.method(self.profile).is_none_or(MethodProfile::ran)
    }

    /// Returns what was `found`, if that is one `distinct` function.
    fn only_one(
        &self,
        wanted: &str,
        distinct: usize,
        found: Vec<FrameId>,
    ) -> Result<Vec<FrameId>, Error> {
        let describe = |&id: &FrameId| match id {
            FrameId::Function((_, index)) => format!("{} ({index})", self.name(id)),
            FrameId::Inlined(_) => format!("{} (inlined)", self.name(id)),
            _ => self.name(id),
        };
        let names: Vec<_> = found.iter().take(MATCHES_SHOWN).map(describe).collect();
        match distinct {
            0 => Err(Error::NoSuchFunction(wanted.to_owned())),
            1 => Ok(found),
            _ => Err(Error::AmbiguousFunction(
                names.join(", ") + if found.len() > MATCHES_SHOWN { ", …" } else { "" },
            )),
        }
    }
}

/// Keeps only those that pass `test`, if any does.
fn prefer(found: &mut Vec<FrameId>, test: impl Fn(FrameId) -> bool) {
    if found.iter().any(|&each| test(each)) {
        found.retain(|&each| test(each));
    }
}
