//! What a run leaves behind: its ending, its output, and the files that it changed.

use super::scratch::Scratch;
use crate::Ending;
use anyhow::{Result, bail};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

const EXCERPT: usize = 60;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effect {
    Ending,
    Output,
    Errors,
    File(PathBuf),
}

pub(super) struct Effects {
    contents: BTreeMap<Effect, Vec<u8>>,
    has_failed: bool,
}

impl Effects {
    pub fn new(ending: &Ending, [output, errors]: [Vec<u8>; 2], scratch: &Scratch<'_>) -> Self {
        let ended = match ending {
            Ending::Returned(values) if !values.is_empty() => {
                format!("returned {}", values.join(", "))
            }
            _ => ending.recorded().to_string(),
        };
        let others = [
            (Effect::Ending, ended.into_bytes()),
            (Effect::Output, output),
            (Effect::Errors, errors),
        ];
        let files = scratch.changes().map(|(path, contents)| (Effect::File(path), contents));
        Self {
            contents: files.chain(others).collect(),
            has_failed: !matches!(ending, Ending::Returned(_) | Ending::Exited(0)),
        }
    }

    /// A run that only complains of its arguments would pass any check.
    pub fn check_is_useful(&self, warn: impl Fn(&str)) -> Result<()> {
        if !self.has_failed {
            return Ok(());
        }
        let text = |effect| String::from_utf8_lossy(&self.contents[&effect]);
        let (ending, errors) = (text(Effect::Ending), text(Effect::Errors));
        let said = errors
            .lines()
            .next()
            .map(|line| format!(", and said: {line:.200}"))
            .unwrap_or_default();
        let has_result = |(effect, contents): (&Effect, &Vec<u8>)| {
            matches!(effect, Effect::Output | Effect::File(_)) && !contents.is_empty()
        };
        if !self.contents.iter().any(has_result) {
            bail!(
                "the original gave no output to compare: it {ending}{said}; check the arguments after the `--`"
            );
        }
        warn(&format!("the original {ending}{said}"));
        Ok(())
    }

    /// Says what was found to be the same, which is all but what is `varying` or empty.
    pub fn describe_compared(&self, varying: &BTreeSet<Effect>) -> String {
        let compared = self.contents.iter().filter(|(effect, _)| !varying.contains(effect));
        let (files, streams): (Vec<_>, Vec<_>) =
            compared.partition(|(effect, _)| matches!(effect, Effect::File(_)));
        let streams = streams
            .into_iter()
            .filter(|(_, contents)| !contents.is_empty())
            .map(|(effect, _)| effect.to_string());
        let files = match files[..] {
            [] => None,
            [(file, _)] => Some(file.to_string()),
            _ => Some(format!("{} files", files.len())),
        };
        match &streams.chain(files).collect::<Vec<_>>()[..] {
            [others @ .., last] if !others.is_empty() => {
                format!("{} and {last} are the same", others.join(", "))
            }
            _ => "the result is the same, and there was no output to compare".to_owned(),
        }
    }

    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Effect> {
        let all: BTreeSet<_> = self.contents.keys().chain(other.contents.keys()).collect();
        all.into_iter()
            .filter(|effect| self.contents.get(effect) != other.contents.get(effect))
            .cloned()
    }

    /// Says where `new` first differs in `effect`.
    pub fn describe(&self, new: &Self, effect: &Effect) -> String {
        let [Some(old), Some(new)] = [self, new].map(|each| each.contents.get(effect)) else {
            return format!("only one of the two writes {effect}");
        };
        let same = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        let from = same.saturating_sub(EXCERPT / 2);
        let [old, new] = [old, new]
            .map(|all| String::from_utf8_lossy(&all[from..all.len().min(from + EXCERPT)]));
        format!("{effect} differs at byte {same}, with {new:?} for {old:?}")
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ending => write!(f, "the result"),
            Self::Output => write!(f, "standard output"),
            Self::Errors => write!(f, "standard error"),
            Self::File(path) => write!(f, "the file {}", path.display()),
        }
    }
}
