//! `optimize --check`: runs the old and the new module in turns, and compares what they do and how fast.

mod effects;
mod ratio;
mod scratch;

use crate::{Ending, Guest, Launch, Pipes, SignalGuard};
use anyhow::{Context, Result, bail, ensure};
use effects::{Effect, Effects};
use ratio::Ratio;
use scratch::Granted;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};
use wasm_tally_instrument::{Kinds, Options, instrument};
use wasm_tally_profile::Plan;

/// Each module runs at least this often, and goes on until the time is spent.
const LEAST_PAIRS: usize = 5;
const MOST_PAIRS: usize = 30;
const TIME_BUDGET: Duration = Duration::from_secs(30);

const STOPPED: &str = "a run was stopped, so nothing is written";

/// A comparison of a module with its optimised form.
pub struct Check<'a> {
    module: &'a Path,
    launch: Launch,
    granted: Granted,
}

impl<'a> Check<'a> {
    /// Prepares to run the `module` as `launch` says.
    ///
    /// # Errors
    ///
    /// Fails if that has a phase, or grants folders that are too large to copy.
    pub fn new(module: &'a Path, launch: Launch) -> Result<Self> {
        ensure!(
            launch.phase.is_empty(),
            "--check cannot time a phase, whose function may be inlined; use --warm-up"
        );
        Ok(Self { module, granted: Granted::survey(&launch.grants.folders)?, launch })
    }

    /// Links a module that provides the imports from `name`.
    ///
    /// # Errors
    ///
    /// Fails if it is not valid.
    pub fn preload(&mut self, name: &str, wasm: &[u8]) -> Result<()> {
        self.launch.preloads.push((name.to_owned(), uncounted(wasm)?));
        Ok(())
    }

    /// Returns a sentence about the times of the old and the new module.
    ///
    /// # Errors
    ///
    /// Fails if they behave differently, or cannot be compared.
    pub fn compare(mut self, both: [&[u8]; 2], warn: impl Fn(&str)) -> Result<String> {
        let [old, new] =
            both.map(|wasm| uncounted(wasm).with_context(|| self.module.display().to_string()));
        let plans = [old?, new?];
        let expected = self.run(&plans[0])?.0;
        expected.check_is_useful(&warn)?;
        let cure = match self.launch.grants.deterministic {
            true => "it depends on more than its arguments, its input and its files",
            false => "add --deterministic after the `--`",
        };
        // The original is its own control.
        let mut varying = BTreeSet::new();
        let (mut pairs, start) = (Vec::new(), Instant::now());
        while pairs.len() < LEAST_PAIRS
            || (pairs.len() < MOST_PAIRS && start.elapsed() < TIME_BUDGET)
        {
            // Whichever runs second may find the machine warmer.
            let first = pairs.len() % 2;
            let mut runs = [self.run(&plans[first])?, self.run(&plans[1 - first])?];
            runs.rotate_left(first);
            let [(old, old_time), (new, new_time)] = runs;
            for effect in expected.differences(&old) {
                ensure!(
                    !matches!(effect, Effect::Ending | Effect::Output),
                    "two runs of the original disagree, so nothing can be compared: {}; {cure}",
                    expected.describe(&old, &effect)
                );
                if varying.insert(effect.clone()) {
                    warn(&format!(
                        "{effect} differs between two runs of the original, so it is not compared"
                    ));
                }
            }
            if let Some(effect) =
                expected.differences(&new).find(|effect| !varying.contains(effect))
            {
                bail!(
                    "the optimised module behaves differently, so it is not written: {}",
                    expected.describe(&new, &effect)
                );
            }
            pairs.push((old_time, new_time));
        }
        Ok(format!("{}; {}", expected.describe_compared(&varying), Ratio::of(&pairs)))
    }

    fn run(&mut self, plan: &Plan) -> Result<(Effects, Duration)> {
        let pipes = Pipes::default();
        self.launch.grants.pipes = Some(pipes.clone());
        // A signal must not leave the copy behind.
        let signals = SignalGuard::new()?;
        let scratch = self.granted.copy()?;
        self.launch.grants.folders = scratch.grants();
        let guest = Guest::prepare(plan.clone(), &self.launch, None)
            .with_context(|| self.module.display().to_string())?;
        ensure!(!signals.take_ending(), STOPPED);
        let outcome = guest.run(drop).with_context(|| self.module.display().to_string())?;
        ensure!(!signals.take_ending() && !matches!(outcome.ending, Ending::TimedOut), STOPPED);
        Ok((Effects::new(&outcome.ending, pipes.written(), &scratch), outcome.duration))
    }
}

fn uncounted(wasm: &[u8]) -> Result<Plan> {
    Ok(Plan::from_instrumented(instrument(wasm, &Options::new().kinds(Kinds::NONE))?.into_wasm())?)
}
