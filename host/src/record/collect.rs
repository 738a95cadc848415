//! Makes profiles of what a recording has left in its folder.

use super::folder::{Folder, Missed, Origin};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::error::Error;
use std::fs;
use std::path::Path;
use wasm_tally_profile::{CpuProfile, Dump, SpanTimes, V8Samples};
use wasm_tally_profile::{Ending, Kinds, Plan, Profile, Run, Tally, Timeline};

/// All that was recorded.
pub struct Recorded {
    /// Those that had an instance, the one with the most instructions first.
    pub modules: Vec<RecordedModule>,
    /// Why wasm may have run without being counted. Each is a caveat of every profile.
    pub missed: BTreeSet<String>,
    /// Why samples are missing.
    pub warnings: BTreeSet<String>,
}

/// One module, over all processes and threads.
pub struct RecordedModule {
    /// What it did.
    pub profile: Profile,
    /// The module as the program gave it to the engine.
    pub original: Vec<u8>,
    /// Where the program had it from.
    pub origin: Origin,
}

/// A module with one storage.
struct Counted {
    origin: Origin,
    tally: Tally,
    /// Without the samples.
    timeline: Timeline,
    is_instantiated: bool,
}

type Failure = Box<dyn Error>;

/// `run` is that of the command, and `missed` what is known to be lacking already.
pub(super) fn collect(folder: &Folder, run: &Run, mut missed: BTreeSet<String>) -> Recorded {
    missed.extend(folder.files(".missed.json").iter().map(|(_, path)| read_missed(path)));
    if folder.was_cleared() {
        missed.insert("something cleared the recording's temporary folder".to_owned());
    }
    let mut counted = Vec::new();
    for (name, path) in folder.files(".module.json") {
        match load(folder, &name, &path) {
            Ok(module) => counted.push(module),
            Err(error) => _ = missed.insert(format!("a module is left out: {error}")),
        }
    }
    let (mut cut_short, mut spans) = (BTreeSet::new(), Vec::new());
    for (_, path) in folder.files(".dump.json") {
        match add_dump(&mut counted, &path, &mut missed, &mut cut_short) {
            Ok(times) => spans.extend(times),
            Err(error) => _ = missed.insert(format!("a thread's dump is left out: {error}")),
        }
    }
    counted.retain(|module| module.is_instantiated);
    let (mut warnings, plans) =
        (BTreeSet::new(), Vec::from_iter(counted.iter().map(|module| module.tally.plan().clone())));
    let mut samples = V8Samples::for_each(&plans);
    for (_, path) in folder.files(".cpuprofile") {
        if let Err(error) = add_samples(&mut samples, &path, &spans) {
            warnings.insert(format!("a thread's time is left out: {error}"));
        }
    }
    let mut modules = Vec::new();
    for (module, samples) in counted.into_iter().zip(samples) {
        let place = module.origin.place();
        if let Err(error) = solve(folder, module, samples, &mut modules) {
            missed.insert(format!("{place} is left out: {error}"));
        }
    }

    // What cut a process short is the run's ending, even if the command went on and succeeded.
    let is_trap = |ending: &&Ending| matches!(ending, Ending::Trap { .. });
    let signal = cut_short.first().filter(|_| run.ending().exit_code() == Some(0));
    let ending = cut_short.iter().find(is_trap).or(signal).unwrap_or(run.ending());
    for RecordedModule { profile, .. } in &mut modules {
        profile.set_run(Run::new(run.started(), run.duration(), ending.clone()));
        profile.start_timeline_at(Some(run.started()));
        missed.iter().for_each(|why| profile.mark_inexact(Kinds::AVAILABLE, why));
    }
    modules
        .sort_by_key(|module| Reverse((module.profile.instructions(), module.profile.entries())));
    Recorded { modules, missed, warnings }
}

/// On a full disk, a thread can still make the file, but not fill it.
fn read_missed(path: &Path) -> String {
    match fs::read(path).ok().and_then(|json| serde_json::from_slice(&json).ok()) {
        Some(Missed { module: Some(origin), why }) => {
            format!("a module from {} ran untouched: {why}", origin.place())
        }
        Some(Missed { module: None, why }) => why,
        None => "a thread could not write to the recording's temporary folder".to_owned(),
    }
}

fn load(folder: &Folder, name: &str, description: &Path) -> Result<Counted, Failure> {
    let plan = Plan::from_instrumented(fs::read(folder.path().join(format!("{name}.wasm")))?)?;
    let origin = serde_json::from_slice(&fs::read(description)?)?;
    Ok(Counted {
        origin,
        tally: Tally::new(&plan),
        timeline: Timeline::default(),
        is_instantiated: false,
    })
}

fn add_dump(
    counted: &mut [Counted],
    path: &Path,
    missed: &mut BTreeSet<String>,
    cut_short: &mut BTreeSet<Ending>,
) -> Result<Vec<SpanTimes>, Failure> {
    let dump = Dump::parse(&fs::read(path)?)?;
    cut_short.extend(dump.ending().filter(|ending| ending.exit_code().is_none()).cloned());
    missed.extend(dump.doubt().map(str::to_owned));
    let is_known = |id| counted.iter().any(|module| module.tally.plan().find_module(id).is_some());
    if !dump.ids().all(is_known) {
        missed.insert(
            "a module ran that the recording did not instrument; record its original".into(),
        );
    }
    let (are_in, times) =
        dump.add_to(&mut Vec::from_iter(counted.iter_mut().map(|module| &mut module.tally)))?;
    let plans = Vec::from_iter(counted.iter().map(|module| module.tally.plan().clone()));
    for (module, _) in counted.iter_mut().zip(are_in).filter(|&(_, is_in)| is_in) {
        module.is_instantiated = true;
        module.timeline.merge(&dump.timeline(module.tally.plan(), &plans));
    }
    Ok(times)
}

fn add_samples(modules: &mut [V8Samples], path: &Path, spans: &[SpanTimes]) -> Result<(), Failure> {
    let (thread, mut is_known) = (CpuProfile::parse(&fs::read(path)?)?, false);
    for samples in modules {
        is_known |= samples.add(&thread, is_known, spans);
    }
    Ok(())
}

fn solve(
    folder: &Folder,
    module: Counted,
    samples: V8Samples,
    modules: &mut Vec<RecordedModule>,
) -> Result<(), Failure> {
    let mut profile = module.tally.solve()?;
    // Not every engine has a sampler.
    if !folder.files(".cpuprofile").is_empty() {
        samples.finish(&mut profile);
        profile.add_timeline(&module.timeline);
    }
    let hash = &profile.source().sha256;
    // Engines of different ages may have needed both storages.
    match modules.iter_mut().find(|other| other.profile.source().sha256 == *hash) {
        Some(other) => other.profile.merge(&profile)?,
        None => {
            let original = fs::read(folder.path().join(format!("{hash}.wasm")))?;
            if wasm_tally_plan::sha256(&original) != *hash {
                return Err("the copy of its original is damaged".into());
            }
            modules.push(RecordedModule { profile, original, origin: module.origin });
        }
    }
    Ok(())
}
