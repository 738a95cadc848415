//! The checks that fail a build when a program has become too costly.

mod callees;
mod job;
mod spans;

use crate::analysis::{Frames, Matching, describe_cuts, paired_binaries, unpaired_binaries};
use crate::{Error, LibraryFrames, Measure, Report};
use job::ALLOW;
use wasm_tally_profile::{Caveat, FrameId, Kind, Kinds, Metric, Profile, SpanKind, total};

/// Judges a counted metric. It never passes a count that is missing, or may be too low.
#[derive(Clone, Debug)]
pub struct Gate {
    measure: Measure,
    function: Option<String>,
    allows_any_ending: bool,
}

/// What a gate demands, and whether that holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// The demand, as a phrase.
    pub demand: String,
    /// Why it does not hold.
    pub failure: Option<String>,
}

/// Amounts, with what each is of.
type Totals = Vec<(String, u64)>;

impl Gate {
    /// Judges `measure` in the `function` of this name, or else in the whole program, in runs that ended well.
    /// Each of the [parts](Metric::parts) of a metric is judged by itself.
    ///
    /// A function has the code that was inlined into it and, if a report has the original, its own inlined
    /// copies. One without a name is `func[INDEX]`, by its index in the newer build.
    ///
    /// # Errors
    ///
    /// Fails if the metric is sampled, or if it is inclusive and there is no function.
    pub fn new(measure: Measure, function: Option<&str>) -> Result<Self, Error> {
        if measure.metric.is_sampled() {
            return Err(Error::Gate(format!(
                "{} is sampled, and a gate judges only what is counted",
                measure.metric
            )));
        }
        if measure.is_inclusive && function.is_none() {
            return Err(Error::Gate("an inclusive count needs --function".to_owned()));
        }
        Ok(Self { measure, function: function.map(str::to_owned), allows_any_ending: false })
    }

    /// Also accepts runs that trapped or were stopped, requests that failed, and any exit code.
    #[must_use]
    pub fn allow_any_ending(self, allows_any_ending: bool) -> Self {
        Self { allows_any_ending, ..self }
    }

    /// Checks that each total is at most `budget`.
    ///
    /// # Errors
    ///
    /// Fails if one is not, if it was not counted or cannot be trusted, if a run exited with a code other than 0,
    /// or if no function has the name, or several different ones end in it.
    pub fn check_budget(&self, report: &Report<'_>, budget: u64) -> Result<(), Error> {
        let subjects =
            self.function.as_ref().map(|name| report.frames.find_by_name(name)).transpose()?;
        self.check_profile(report)?;
        job::check_all_counted(report.profile)?;
        let totals = self.totals(report, subjects.as_deref())?;
        if !self.allows_any_ending {
            job::check_exited_with_zero(report.profile)?;
        }
        match totals.into_iter().find(|&(_, total)| total > budget) {
            None => Ok(()),
            Some((name, total)) => {
                let (verb, excess) = (
                    if self.measure.metric == Metric::Instructions {
                        "ran"
                    } else {
                        "were counted"
                    },
                    total - budget,
                );
                Err(Error::Gate(format!(
                    "{total} {name} {verb}, which is {excess} over the budget of {budget}"
                )))
            }
        }
    }

    /// Checks that each total grew by at most `percent` from the old report to the new. Each has the name that
    /// a failure knows it by.
    ///
    /// Where both have spans, such as a server's requests, each name is judged by its mean span. Recordings are otherwise
    /// compared binary by binary. It also fails if the exit code, the phase or the routes changed, if a span is gone, and for the reasons that [`Self::check_budget`] has.
    pub fn check_growth<'a>(&self, both: [(&str, &Report<'a>); 2], percent: f64) -> Vec<Verdict> {
        let profiles = both.map(|(_, report)| report.profile);
        let (pairs, unpaired) = spans::pair(profiles);
        let unit = match () {
            () if profiles[1].requests().is_some() => " for each request",
            () if !pairs.is_empty() && self.function.is_none() => " for each span",
            () => "",
        };
        let subject = self.function.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        let demand = format!("{subject}{}{unit} grew by at most {percent}%", self.measure);
        let unfit = both.iter().filter_map(|(name, report)| {
            Some(format!("{name}: {}", self.check_profile(report).err()?))
        });
        let mut failures: Vec<_> = unfit.map(Some).collect();
        if failures.is_empty() {
            let errors = match self.check_same_job(profiles) {
                Err(error) => vec![error],
                Ok(()) => {
                    let compared = self.compare(both.map(|each| each.1), &pairs, percent).err();
                    let of_spans = pairs
                        .iter()
                        .filter_map(|pair| self.compare_spans(profiles, pair, percent).err());
                    let is_same_mix = unpaired.is_empty();
                    unpaired
                        .into_iter()
                        .chain(of_spans)
                        .chain(compared.filter(|_| is_same_mix))
                        .collect()
                }
            };
            failures.extend(errors.iter().map(|error| Some(error.to_string())));
            failures.extend(errors.is_empty().then_some(None));
        }
        let single = unpaired_binaries(profiles).into_iter();
        for (side, file) in single {
            failures.retain(Option::is_some);
            failures.push(Some(format!(
                "{file} of the {side} recording has no counterpart to be checked against"
            )));
        }
        failures.into_iter().map(|failure| Verdict { demand: demand.clone(), failure }).collect()
    }

    fn check_profile(&self, report: &Report<'_>) -> Result<(), Error> {
        let (profile, Measure { metric, is_inclusive }) = (report.profile, self.measure);
        let refuse = |why: String| {
            Err(Error::Gate(format!("its {} cannot be checked, since {why}", self.measure)))
        };
        if let Some(failure) = job::describe_failure(profile).filter(|_| !self.allows_any_ending) {
            return refuse(format!("{failure}; {ALLOW}"));
        }
        let subjects = self.function.iter().flat_map(|name| report.frames.find_by_name(name));
        let is_of_script = subjects.flatten().any(|id| id.is_script(profile));
        let needs_paths = is_inclusive || is_of_script || !metric.is_of_functions();
        let kinds: Kinds =
            metric.kind().into_iter().chain(needs_paths.then_some(Kind::Paths)).collect();
        let matters = |caveat: &&Caveat| {
            !(caveat.kinds.intersection(kinds).is_empty()
                || self.allows_any_ending && caveat.is_of_a_stopped_run())
        };
        let frames = &if is_of_script { report } else { report.without_scripts() }.frames;
        let cuts = describe_cuts(frames).filter(|_| needs_paths && self.function.is_some());
        match (profile.caveats().iter().find(matters), cuts, report.check_measure(self.measure)) {
            (Some(caveat), ..) => refuse(format!("{caveat}; record it again")),
            (_, Some(cuts), _) => refuse(cuts),
            (.., Err(why)) => refuse(format!("they were not counted: {why}")),
            _ if profile.instructions() == Some(0) => {
                refuse("none ran; record it again".to_owned())
            }
            _ => Ok(()),
        }
    }

    /// Returns the totals of some functions, or else of the whole.
    fn totals(&self, report: &Report<'_>, subjects: Option<&[FrameId]>) -> Result<Totals, Error> {
        let of = self.function.as_ref().map(|name| format!(" of {name}")).unwrap_or_default();
        if let Some(subjects) = subjects.filter(|_| self.measure.is_inclusive)
            && let Some((module, caller)) = callees::find_call_out(&report.frames, subjects)
        {
            let (measure, caller) = (self.measure, report.profile.name(module, caller));
            return Err(Error::Gate(format!(
                "the {measure}{of} cannot be checked, since they leave out its callees in another module, which {caller} may call"
            )));
        }
        let is_of_script = |id: &FrameId| id.is_script(report.profile);
        let has_script = subjects.is_some_and(|subjects| subjects.iter().any(is_of_script));
        if has_script
            && (report.profile.paths().is_none() || self.measure.metric == Metric::Backedges)
        {
            let needs = "a script's function has no backedges, and its other counts take --paths";
            return Err(Error::Gate(format!(
                "the {}{of} cannot be checked, since {needs}",
                self.measure
            )));
        }
        // What a script's function is charged does not depend on how it is shown.
        let framing = report.frames.framing.library_frames(LibraryFrames::Called);
        let folded = has_script.then(|| report.reframed(report.original, framing));
        let report = folded.as_ref().unwrap_or_else(|| report.without_scripts());
        let amount = |metric: Metric| match subjects {
            None => report.whole(metric),
            Some(subjects) if self.measure.is_inclusive => {
                let within = report
                    .stacks(metric)
                    .outermost(|frame| subjects.contains(&frame.id))
                    .into_iter();
                total(
                    within.filter(|(node, _)| subjects.contains(&node.frame.id)).map(|each| each.1),
                )
            }
            Some(subjects) if has_script => {
                total(subjects.iter().filter_map(|&id| report.own(metric, id)))
            }
            Some(subjects) if metric.is_of_functions() => {
                report.frames.amount_within(metric, subjects)
            }
            // A wasm function has what was allocated by the code that was inlined into it.
            Some(subjects) => total(subjects.iter().filter_map(|&id| {
                if id.is_inlined() { report } else { report.by_wasm_function() }.own(metric, id)
            })),
        };
        let parts = self.measure.metric.parts().iter();
        Ok(parts
            .map(|&metric| (format!("{}{of}", Measure { metric, ..self.measure }), amount(metric)))
            .collect())
    }

    fn check_same_job(&self, profiles: [&Profile; 2]) -> Result<(), Error> {
        if !self.allows_any_ending {
            job::check_same_exit_codes(profiles)?;
        }
        job::check_same_phases(profiles)
    }

    fn compare_spans(
        &self,
        profiles: [&Profile; 2],
        pair: &spans::Pair<'_>,
        percent: f64,
    ) -> Result<(), Error> {
        if !self.allows_any_ending {
            pair.check_fails_no_more()?;
        }
        self.measure.metric.parts().iter().filter(|_| self.function.is_none()).try_for_each(
            |&metric| {
                check_one_growth(
                    &format!("{} {}", metric.label(), pair.unit()),
                    pair.means(profiles, metric)?,
                    percent,
                )
            },
        )
    }

    /// Judges the function or the whole, unless spans stand for that.
    fn compare(
        &self,
        both: [&Report<'_>; 2],
        pairs: &[spans::Pair<'_>],
        percent: f64,
    ) -> Result<(), Error> {
        // The calls before a repeated one are a part of its job.
        let has_own_spans =
            !pairs.is_empty() && pairs.iter().all(|pair| pair.kind() != SpanKind::Repetition);
        if has_own_spans && self.function.is_none() {
            return Ok(());
        }
        let (profiles, [old, new]) = (both.map(|report| report.profile), Report::comparable(both));
        let subjects = self
            .function
            .as_ref()
            .map(|name| find_in_both(both, [&old.frames, &new.frames], name))
            .transpose()?;
        let [of_old, of_new] = [0, 1].map(|side| subjects.as_ref().map(|both| &both[side][..]));
        let mut totals: Vec<_> = self
            .totals(&old, of_old)?
            .into_iter()
            .zip(self.totals(&new, of_new)?)
            .map(|((name, before), (_, now))| (name, [before, now]))
            .collect();
        // A small module may have doubled its work, and the sum hardly have moved.
        if subjects.is_none()
            && self.measure.metric.is_of_functions()
            && profiles[1].binaries().count() > 1
        {
            totals.clear();
            for &metric in self.measure.metric.parts() {
                let (before, now) = (old.by_binary(metric), new.by_binary(metric));
                totals.extend(paired_binaries(profiles).into_iter().map(|[a, b]| {
                    (format!("{}: {}", now[b].0, metric.label()), [before[a].1, now[b].1])
                }));
            }
        }
        let (unit, requests) = spans::count_requests(pairs)?
            .filter(|_| !self.measure.metric.is_of_one_instance())
            .map_or(("", [1, 1]), |counts| (" for each request", counts));
        totals.into_iter().try_for_each(|(name, amounts)| {
            check_one_growth(
                &(name + unit),
                [0, 1].map(|side| amounts[side] as f64 / requests[side] as f64),
                percent,
            )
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

/// Returns the functions called `name` among the comparable frames of the old build and of the new.
fn find_in_both(
    both: [&Report<'_>; 2],
    [old, new]: [&Frames<'_>; 2],
    name: &str,
) -> Result<[Vec<FrameId>; 2], Error> {
    let has_lines = both.map(|report| report.frames.source.is_some());
    if has_lines[0] != has_lines[1] && new.framing.shows_inlined {
        let side = if has_lines[0] { "new" } else { "old" };
        return Err(Error::Gate(format!(
            "{name} cannot be checked, since its inlined copies cannot be seen in the {side} build; \
 pass that module, with debug information, as --{side}-module, or pass --no-inlined"
        )));
    }
    let now = match new.find_by_name(name) {
        Err(Error::NoSuchFunction(_)) if new.source.is_none() && old.find_by_name(name).is_ok() => {
            return Err(Error::Gate(format!(
                "the new build has no function {name}; it may have been inlined, which takes debug information to see"
            )));
        }
        found => found?,
    };
    if now[0].is_script(new.profile) {
        // Its line may have moved.
        let matching = Matching::new([old.profile, new.profile]);
        let names = Vec::from_iter(now.iter().map(|&id| matching.name(1, new, id)));
        let is_meant = |&id: &FrameId| names.contains(&matching.name(0, old, id));
        let before = Vec::from_iter(old.profile.script_functions().filter(is_meant));
        if before.is_empty() {
            return Err(Error::Gate(format!("{name} has no counterpart in the old profile")));
        }
        return Ok([before, now]);
    }
    let Some(unnamed) = now[0].method(new.profile).filter(|method| method.symbol().is_none())
    else {
        return Ok([old.find_by_name(name)?, now]);
    };
    let before = Matching::new([old.profile, new.profile]).find_old(unnamed.id());
    let before =
        before.ok_or_else(|| Error::Gate(format!("{name} has no counterpart in the old build")))?;
    Ok([vec![before.into()], now])
}
