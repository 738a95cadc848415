//! `optimize --check`: runs the old and the new module in turns, and compares what they do and how fast.

mod effects;
mod ratio;
mod scratch;

use crate::call_args::CallArgs;
use crate::console::{say, with_progress};
use crate::files::{self, About};
use crate::run::Run;
use crate::wasmtime_args::GuestArgs;
use anyhow::{Result, bail, ensure};
use clap::{Args, Command, Parser};
use effects::{Effect, Effects};
use ratio::Ratio;
use scratch::Granted;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};
use wasm_tally_host::{Ending, Guest, Launch, Pipes, SignalGuard};
use wasm_tally_instrument::{Kinds, Options, instrument};
use wasm_tally_profile::Plan;
use wasm_tally_runtime::Sampling;

/// Each module runs at least this often, and goes on until the time is spent.
const LEAST_PAIRS: usize = 5;
const MOST_PAIRS: usize = 30;
const TIME_BUDGET: Duration = Duration::from_secs(30);

/// What may follow the `--` of `optimize --check`
#[derive(Parser)]
#[command(name = "wasm-tally optimize --check --", no_binary_name = true)]
struct RunArgs {
    /// The guest's arguments; as with `run`, the module may come first
    #[arg(value_name = "ARG", trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<String>,

    #[command(flatten)]
    guest: GuestArgs,

    #[command(flatten)]
    calls: CallArgs,
}

const STOPPED: &str = "a run was stopped, so nothing is written";

pub struct Check<'a> {
    module: &'a Path,
    launch: Launch,
    granted: Granted,
}

impl<'a> Check<'a> {
    pub fn new(module: &'a Path, arguments: &[String]) -> Result<Self> {
        let RunArgs { mut args, guest, calls } = RunArgs::parse_from(arguments);
        let is_module =
            |arg: &String| files::recorded_path(Path::new(arg)) == files::recorded_path(module);
        match args.first() {
            Some(first) if is_module(first) => drop(args.remove(0)),
            Some(first) if is_flag_of_run(first) => bail!(
                "--check does not take {first}, only the flags of `run` that say what the guest gets and what is called; if it is for the guest, put the module's name before it"
            ),
            _ => {}
        }
        let launch = calls.apply(guest.launch(module, &args, Sampling::default())?, args)?;
        ensure!(
            launch.phase.is_empty(),
            "--check cannot time a phase, whose function may be inlined; use --warm-up"
        );
        Ok(Self { module, granted: Granted::survey(&launch.grants.folders)?, launch })
    }

    /// Returns a sentence about their times, if they do the same.
    pub fn compare(mut self, old: &[u8], new: &[u8]) -> Result<String> {
        let plan = |wasm| {
            let bare = instrument(wasm, &Options::new().kinds(Kinds::NONE)).about(self.module)?;
            Plan::from_instrumented(bare.into_wasm()).about(self.module)
        };
        let plans = [plan(old)?, plan(new)?];
        with_progress("checking", self.module, old.len(), || self.take_turns(&plans))
    }

    fn take_turns(&mut self, plans: &[Plan; 2]) -> Result<String> {
        let expected = self.run(&plans[0])?.0;
        expected.check_is_useful()?;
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
                    say(
                        "warning",
                        &format!(
                            "{effect} differs between two runs of the original, so it is not compared"
                        ),
                    );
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
        let guest = Guest::prepare(plan.clone(), &self.launch, None).about(self.module)?;
        ensure!(!signals.take_ending(), STOPPED);
        let outcome = guest.run(drop).about(self.module)?;
        ensure!(!signals.take_ending() && !matches!(outcome.ending, Ending::TimedOut), STOPPED);
        Ok((Effects::new(&outcome.ending, pipes.written(), &scratch), outcome.duration))
    }
}

fn is_flag_of_run(argument: &str) -> bool {
    let name = argument.split('=').next().unwrap_or_default();
    Run::augment_args(Command::new("run")).get_arguments().any(|flag| {
        flag.get_long().is_some_and(|long| name == format!("--{long}"))
            || flag.get_short().is_some_and(|short| name == format!("-{short}"))
    })
}
