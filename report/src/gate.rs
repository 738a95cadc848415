//! The checks that fail a build when a program has become too costly.

use crate::error::Error;
use std::collections::BTreeSet;
use wasm_tally_profile::{Caveat, Kind, Profile};

const ALLOW: &str = "pass --allow-any-ending if that is expected";

/// What a [`Gate`] can judge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gated {
    /// Instructions executed.
    Instructions,
    /// The bytes copied, those filled and those grown, each by itself.
    Bytes,
}

/// Totals with their names.
type Totals = Vec<(&'static str, u64)>;

impl Gated {
    /// Returns its name, the kind that counts it, and its totals in `profile`.
    fn read(self, profile: &Profile) -> (&'static str, Kind, Option<Totals>) {
        match self {
            Self::Instructions => (
                "instructions",
                Kind::Edge,
                profile.instructions().map(|all| vec![("instructions", all)]),
            ),
            Self::Bytes => {
                let totals = profile.bytes().map(|bytes| {
                    vec![
                        ("bytes copied", bytes.copied),
                        ("bytes filled", bytes.filled),
                        ("bytes grown", bytes.grown),
                    ]
                });
                ("bytes", Kind::Bytes, totals)
            }
        }
    }
}

/// Judges totals of a profile. It never passes a count that is missing, or may be too low.
#[derive(Clone, Copy, Debug)]
pub struct Gate {
    gated: Gated,
    allows_any_ending: bool,
}

impl Gate {
    /// Judges `gated`, in runs that ended by themselves.
    pub fn new(gated: Gated) -> Self {
        Self { gated, allows_any_ending: false }
    }

    /// Also accepts runs that trapped or were stopped, and an exit code that changed.
    #[must_use]
    pub fn allow_any_ending(self, allows_any_ending: bool) -> Self {
        Self { allows_any_ending, ..self }
    }

    /// Checks that `profile` can be judged.
    ///
    /// # Errors
    ///
    /// Fails if its totals were not counted, or cannot be trusted.
    pub fn check_profile(&self, profile: &Profile) -> Result<(), Error> {
        self.totals(profile).map(drop)
    }

    fn totals(&self, profile: &Profile) -> Result<Totals, Error> {
        let (name, kind, total) = self.gated.read(profile);
        let refuse =
            |why: String| Err(Error::Gate(format!("its {name} cannot be checked, since {why}")));
        if let Some(endings) = profile.endings().filter(|_| !self.allows_any_ending)
            && endings.iter().any(|(ending, _)| ending.exit_code().is_none())
        {
            return refuse(format!("{endings}; {ALLOW}"));
        }
        let matters = |caveat: &&Caveat| {
            caveat.kinds.contains(kind) && !(self.allows_any_ending && caveat.is_of_a_stopped_run())
        };
        match (profile.caveats().iter().find(matters), total) {
            (Some(caveat), _) => refuse(format!("{caveat}; record it again")),
            (_, None) => refuse(format!(
                "they were not counted; record it again with {} counters",
                kind.name()
            )),
            _ if profile.instructions() == Some(0) => {
                refuse("none ran; record it again".to_owned())
            }
            (_, Some(total)) => Ok(total),
        }
    }

    /// Checks that each total is at most `budget`.
    ///
    /// # Errors
    ///
    /// Fails if one is not, or as [`Self::check_profile`] does.
    pub fn check_budget(&self, profile: &Profile, budget: u64) -> Result<(), Error> {
        match self.totals(profile)?.into_iter().find(|&(_, total)| total > budget) {
            None => Ok(()),
            Some((name, total)) => Err(Error::Gate(format!(
                "{total} {name} ran, which is {} over the budget of {budget}",
                total - budget
            ))),
        }
    }

    /// Checks that each total grew by at most `percent`.
    ///
    /// # Errors
    ///
    /// Fails if one grew by more, if the exit code changed, or as [`Self::check_profile`] does.
    pub fn check_growth(&self, old: &Profile, new: &Profile, percent: f64) -> Result<(), Error> {
        let totals = self.totals(old)?.into_iter().zip(self.totals(new)?);
        if !self.allows_any_ending {
            check_same_exit_codes([old, new])?;
        }
        for ((name, before), (_, now)) in totals {
            let excess = 100.0 * now.saturating_sub(before) as f64;
            if excess > percent * before as f64 {
                let share = if before > 0 {
                    format!(", by {:.2}%", excess / before as f64)
                } else {
                    String::new()
                };
                return Err(Error::Gate(format!(
                    "{name} grew from {before} to {now}{share}, which is above {percent}%"
                )));
            }
        }
        Ok(())
    }
}

/// A program that gives up early is cheap. A profile that records no ending is taken as it is.
fn check_same_exit_codes(profiles: [&Profile; 2]) -> Result<(), Error> {
    let [Some(old), Some(new)] = profiles.map(Profile::endings) else { return Ok(()) };
    let [old_codes, new_codes] = [&old, &new].map(|endings| {
        endings.iter().map(|(ending, _)| ending.exit_code()).collect::<BTreeSet<_>>()
    });
    if old_codes == new_codes {
        return Ok(());
    }
    Err(Error::Gate(format!("the exit code changed: before, {old}; now, {new}; {ALLOW}")))
}
