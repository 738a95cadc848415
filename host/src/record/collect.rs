//! Makes profiles of what a recording has left in its folder.

use super::error::RecordError;
use super::folder::{Folder, Origin, Warning};
use crate::cache::folder as cache;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::error::Error;
use std::fs;
use std::path::Path;
use wasm_tally_profile::internal::{CpuProfile, V8Samples};
use wasm_tally_profile::{Plan, Profile, Run, Tally};

/// All that was recorded.
pub struct Recorded {
    /// Those that ran, the one with the most instructions first.
    pub modules: Vec<RecordedModule>,
    /// What is missing from them, and why.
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
    samples: V8Samples,
    is_instantiated: bool,
}

type Failure = Box<dyn Error>;

pub(super) fn collect(folder: &Folder, run: &Run) -> Result<Recorded, RecordError> {
    let mut warnings = BTreeSet::new();
    let mut attempt = |what: &str, result: Result<(), Failure>| {
        warnings.extend(result.err().map(|error| format!("{what} is left out: {error}")));
    };
    let mut counted = Vec::new();
    for (name, path) in folder.files(".module.json")? {
        attempt("a module", load(folder, &name, &path).map(|module| counted.push(module)));
    }
    for (_, path) in folder.files(".dump.json")? {
        attempt("a thread's dump", add_dump(&mut counted, &path));
    }
    counted.retain(|module| module.is_instantiated);
    for (_, path) in folder.files(".cpuprofile")? {
        attempt("a thread's time", add_samples(&mut counted, &path));
    }
    let mut modules = Vec::new();
    for module in counted {
        attempt(&module.origin.place.clone(), solve(folder, module, &mut modules));
    }
    modules.iter_mut().for_each(|module| module.profile.set_run(run.clone()));
    modules
        .sort_by_key(|module| Reverse((module.profile.instructions(), module.profile.entries())));

    for (_, path) in folder.files(".warning.json")? {
        let warning = serde_json::from_slice::<Warning>(&fs::read(path)?);
        warnings.extend(warning.map(|Warning { origin, why }| {
            if origin.is_empty() {
                why
            } else {
                format!("a module from {origin} ran untouched: {why}")
            }
        }));
    }
    for (process, _) in folder.files(".running")? {
        warnings.insert(format!(
            "process {process} was killed or still runs, so its counts may be missing"
        ));
    }
    Ok(Recorded { modules, warnings })
}

fn load(folder: &Folder, name: &str, description: &Path) -> Result<Counted, Failure> {
    let cached = folder.cache.join(format!("{name}.wasm"));
    cache::mark_used(&cached);
    let plan = Plan::from_instrumented(fs::read(cached)?)?;
    let origin = serde_json::from_slice(&fs::read(description)?)?;
    Ok(Counted {
        origin,
        tally: Tally::new(&plan),
        samples: V8Samples::new(&plan),
        is_instantiated: false,
    })
}

fn add_dump(counted: &mut [Counted], path: &Path) -> Result<(), Failure> {
    let dump = fs::read_to_string(path)?;
    // A test suite leaves many dumps of many modules, and parsing is the slow part.
    let has_doubt = dump.contains("\"inexact\"");
    for module in counted {
        let is_named =
            module.tally.plan().modules().any(|plan| dump.contains(&format!("{:016x}", plan.id)));
        if is_named || has_doubt {
            module.is_instantiated |= module.tally.add_dump(dump.as_bytes())?;
        }
    }
    Ok(())
}

fn add_samples(counted: &mut [Counted], path: &Path) -> Result<(), Failure> {
    let profile = CpuProfile::parse(&fs::read(path)?)?;
    for module in counted.iter_mut().filter(|module| module.samples.is_in(&profile)) {
        module.samples.add(&profile);
    }
    Ok(())
}

fn solve(
    folder: &Folder,
    module: Counted,
    modules: &mut Vec<RecordedModule>,
) -> Result<(), Failure> {
    let mut profile = module.tally.solve()?;
    if folder.interval() > 0 {
        profile.set_samples(module.samples.finish());
    }
    let hash = &profile.source().sha256;
    // Engines of different ages may have needed both storages.
    match modules.iter_mut().find(|other| other.profile.source().sha256 == *hash) {
        Some(other) => other.profile.merge(&profile)?,
        None => {
            let original = fs::read(folder.path().join(format!("{hash}.wasm")))?;
            modules.push(RecordedModule { profile, original, origin: module.origin });
        }
    }
    Ok(())
}
