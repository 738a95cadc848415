//! The checks that fail a build when a program has become too costly.

mod callees;
mod job;

use crate::call_graph::CallGraph;
use crate::consumer::Consumer;
use crate::error::Error;
use crate::frames::Frames;
use crate::inclusive::describe_cuts;
use crate::matching::Matching;
use crate::metrics::Metric;
use crate::report::file_name;
use crate::stacks::Detail;
use crate::{Report, lookup};
use job::ALLOW;
use wasm_tally_profile::{Caveat, Distribution, Kind, PathMetric, Profile};

/// What a [`Gate`] can judge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gated {
    /// Instructions executed.
    Instructions,
    /// The bytes copied, those filled and those grown, each by itself.
    Bytes,
    /// A function's instructions with those of its callees, which takes call paths.
    Inclusive,
}

/// Totals with their names.
type Totals = Vec<(String, u64)>;

/// A name as it was typed, with the functions that have it.
type Subject<'a> = (&'a str, Vec<Consumer>);

impl Gated {
    /// Returns its name, the kind that counts it, and the metrics that it is made of.
    fn describe(self) -> (&'static str, Kind, &'static [(&'static str, PathMetric)]) {
        const BYTES: &[(&str, PathMetric)] = &[
            ("bytes copied", PathMetric::Copied),
            ("bytes filled", PathMetric::Filled),
            ("bytes grown", PathMetric::Grown),
        ];
        match self {
            Self::Instructions => {
                ("instructions", Kind::Edge, &[("instructions", PathMetric::Instructions)])
            }
            Self::Inclusive => (
                "inclusive instructions",
                Kind::Paths,
                &[("inclusive instructions", PathMetric::Instructions)],
            ),
            Self::Bytes => ("bytes", Kind::Bytes, BYTES),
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
    /// Judges `gated`, in runs that ended well.
    pub fn new(gated: Gated) -> Self {
        Self { gated, allows_any_ending: false }
    }

    /// Also accepts runs that trapped or were stopped, requests that failed, and any exit code.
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
        let (name, kind, _) = self.gated.describe();
        let refuse =
            |why: String| Err(Error::Gate(format!("its {name} cannot be checked, since {why}")));
        if let Some(failure) = job::describe_failure(profile).filter(|_| !self.allows_any_ending) {
            return refuse(format!("{failure}; {ALLOW}"));
        }
        let matters = |caveat: &&Caveat| {
            caveat.kinds.contains(kind) && !(self.allows_any_ending && caveat.is_of_a_stopped_run())
        };
        let cuts = describe_cuts(profile).filter(|_| self.gated == Gated::Inclusive);
        match (profile.caveats().iter().find(matters), cuts) {
            (Some(caveat), _) => refuse(format!("{caveat}; record it again")),
            (_, Some(cuts)) => refuse(cuts),
            _ if !profile.kinds().contains(kind) => {
                let how = if kind == Kind::Paths {
                    "--paths".to_owned()
                } else {
                    format!("{} counters", kind.name())
                };
                refuse(format!("they were not counted; record it again with {how}"))
            }
            _ if profile.instructions() == Some(0) => {
                refuse("none ran; record it again".to_owned())
            }
            _ => Ok(()),
        }
    }

    /// Returns the totals of a function, or else of the whole.
    fn totals(&self, frames: &Frames<'_>, subject: Option<&Subject<'_>>) -> Result<Totals, Error> {
        let profile = frames.profile;
        self.check_profile(profile)?;
        if let Some((name, subjects)) = subject.filter(|_| self.gated == Gated::Inclusive)
            && let Some((module, caller)) = callees::find_call_out(frames, subjects)
        {
            return Err(Error::Gate(format!(
                "the inclusive instructions of {name} cannot be checked, since they leave out its callees in another module, which {} may call",
                profile.name(module, caller)
            )));
        }
        let total = |&(name, id): &(&str, PathMetric)| {
            let metric = Metric::of(profile, id)?;
            let counted = metric.counted()?;
            let own = counted.by_function.as_ref()?.own;
            Some(match subject {
                None => (
                    name.to_owned(),
                    profile.methods().filter_map(own).fold(0, u64::saturating_add),
                ),
                Some((function, subjects)) => {
                    let total = match self.gated {
                        Gated::Inclusive => metric
                            .tree(frames, &CallGraph::default(), Detail::Functions)
                            .total_within(subjects),
                        _ => counted.within(frames, profile.methods(), subjects),
                    };
                    (format!("{name} of {function}"), total)
                }
            })
        };
        Ok(self.gated.describe().2.iter().filter_map(total).collect())
    }

    /// Checks that each total is at most `budget`.
    ///
    /// # Errors
    ///
    /// Fails if one is not, if a run exited with a code other than 0, or as [`Self::check_profile`] does.
    pub fn check_budget(&self, profile: &Profile, budget: u64) -> Result<(), Error> {
        Self::compare_with_budget(self.totals_for_budget(&Frames::plain(profile), None)?, budget)
    }

    /// Does what [`Self::check_budget`] does, for the sum over the modules of a recording.
    ///
    /// # Errors
    ///
    /// As for that, in any of them.
    pub fn check_budget_of_all(&self, profiles: &[&Profile], budget: u64) -> Result<(), Error> {
        let mut sums = Totals::new();
        for profile in profiles {
            let totals = self
                .totals_for_budget(&Frames::plain(profile), None)
                .map_err(|error| Error::Gate(format!("{}: {error}", file_name(profile))))?;
            sums.resize(totals.len(), Default::default());
            for (sum, (name, total)) in sums.iter_mut().zip(totals) {
                *sum = (name, sum.1.saturating_add(total));
            }
        }
        Self::compare_with_budget(sums, budget)
    }

    /// Tells whether a module of a recording has nothing to judge, as with a test for a feature.
    pub fn can_pass_over(profile: &Profile) -> bool {
        profile.instructions() == Some(0) && profile.is_exact()
    }

    fn totals_for_budget(
        &self,
        frames: &Frames<'_>,
        subject: Option<&Subject<'_>>,
    ) -> Result<Totals, Error> {
        let totals = self.totals(frames, subject)?;
        if !self.allows_any_ending {
            job::check_exited_with_zero(frames.profile)?;
        }
        Ok(totals)
    }

    /// Does what [`Self::check_budget`] does, for the function of this name. That has the code which
    /// was inlined into it and, if `report` has the original, its own inlined copies.
    ///
    /// # Errors
    ///
    /// Also fails if no function has the name, or if several different ones end in it.
    pub fn check_function_budget(
        &self,
        report: &Report<'_>,
        function: &str,
        budget: u64,
    ) -> Result<(), Error> {
        let subject = (function, find_subjects(&report.frames, function)?);
        Self::compare_with_budget(self.totals_for_budget(&report.frames, Some(&subject))?, budget)
    }

    fn compare_with_budget(totals: Totals, budget: u64) -> Result<(), Error> {
        match totals.into_iter().find(|&(_, total)| total > budget) {
            None => Ok(()),
            Some((name, total)) => Err(Error::Gate(format!(
                "{total} {name} ran, which is {} over the budget of {budget}",
                total - budget
            ))),
        }
    }

    /// Checks that each total grew by at most `percent`. Servers are compared by the mean request of each route.
    ///
    /// # Errors
    ///
    /// Fails if one grew by more, if the exit code, the phase or the routes changed, or as [`Self::check_profile`] does.
    pub fn check_growth(&self, old: &Profile, new: &Profile, percent: f64) -> Result<(), Error> {
        self.compare([old, new].map(Frames::plain), [None, None], percent)
    }

    /// Does what [`Self::check_growth`] does, for a function as [`Self::check_function_budget`] takes it.
    /// A function without a name is `func[INDEX]`, by its index in the new build.
    ///
    /// # Errors
    ///
    /// As for those two, and if inlined copies could be seen in only one of the builds.
    pub fn check_function_growth<'a>(
        &self,
        old: &Report<'a>,
        new: &Report<'a>,
        function: &str,
        percent: f64,
    ) -> Result<(), Error> {
        let has_lines = [old, new].map(|report| report.frames.source.is_some());
        if has_lines[0] != has_lines[1] && new.frames.framing.shows_inlined {
            let side = if has_lines[0] { "new" } else { "old" };
            return Err(Error::Gate(format!(
                "{function} cannot be checked, since its inlined copies cannot be seen in the {side} build; \
                 pass that module, with debug information, as --{side}-module, or pass --no-inlined"
            )));
        }
        let frames = Frames::comparable([&old.frames, &new.frames]);
        let subjects = find_in_both(&frames, function)?.map(|found| Some((function, found)));
        self.compare(frames, subjects, percent)
    }

    fn compare(
        &self,
        [old, new]: [Frames<'_>; 2],
        [of_old, of_new]: [Option<Subject<'_>>; 2],
        percent: f64,
    ) -> Result<(), Error> {
        let totals = self
            .totals(&old, of_old.as_ref())?
            .into_iter()
            .zip(self.totals(&new, of_new.as_ref())?);
        let profiles = [old.profile, new.profile];
        if !self.allows_any_ending {
            job::check_same_exit_codes(profiles)?;
        }
        job::check_same_phases(profiles)?;
        let routes = job::pair_routes(profiles)?;
        if !routes.is_empty() && self.gated == Gated::Instructions && of_new.is_none() {
            return routes.iter().try_for_each(|(route, counts)| {
                let means = counts.map(|each| each.instructions.as_ref().map(Distribution::mean));
                let name = format!("instructions for each request of {route}");
                check_one_growth(&name, means.map(Option::unwrap_or_default), percent)
            });
        }
        let (unit, [old_requests, new_requests]) = match routes.is_empty() {
            true => ("", [1, 1]),
            false => (" for each request", job::count_requests(&routes)?),
        };
        totals.into_iter().try_for_each(|((name, before), (_, now))| {
            let means = [before as f64 / old_requests as f64, now as f64 / new_requests as f64];
            check_one_growth(&(name + unit), means, percent)
        })
    }
}

fn check_one_growth(name: &str, [before, now]: [f64; 2], percent: f64) -> Result<(), Error> {
    let excess = 100.0 * (now - before);
    if excess <= percent * before {
        return Ok(());
    }
    let share = if before > 0.0 { format!(", by {:.2}%", excess / before) } else { String::new() };
    let [before, now] = [before, now].map(|count| (count * 10.0).round() / 10.0);
    Err(Error::Gate(format!(
        "{name} grew from {before} to {now}{share}, which is above {percent}%"
    )))
}

fn find_subjects(frames: &Frames<'_>, name: &str) -> Result<Vec<Consumer>, Error> {
    lookup::find_by_name(frames, frames.hosts_of_inlined().into_keys(), name)
}

/// Returns the functions called `name` in the old build and in the new.
fn find_in_both([old, new]: &[Frames<'_>; 2], name: &str) -> Result<[Vec<Consumer>; 2], Error> {
    let now = match find_subjects(new, name) {
        Err(Error::NoSuchFunction(_))
            if new.source.is_none() && find_subjects(old, name).is_ok() =>
        {
            return Err(Error::Gate(format!(
                "the new build has no function {name}; it may have been inlined, which takes debug information to see"
            )));
        }
        found => found?,
    };
    let Some(unnamed) = now[0].method(new.profile).filter(|method| method.symbol().is_none())
    else {
        return Ok([find_subjects(old, name)?, now]);
    };
    let before = Matching::new([old.profile, new.profile]).find_old(unnamed.id());
    let before =
        before.ok_or_else(|| Error::Gate(format!("{name} has no counterpart in the old build")))?;
    Ok([vec![Consumer::Function(before)], now])
}
