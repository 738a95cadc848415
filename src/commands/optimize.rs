use super::run::Run;
use crate::args::{CallArgs, GuestArgs, SymbolArgs};
use crate::console::{self, say};
use crate::files::{self, About, Output};
use anyhow::{Result, bail};
use clap::{Args, Command, Parser};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use wasm_tally_host::Check;
use wasm_tally_instrument::{Error, OptimizeOptions, optimize};
use wasm_tally_module::DebugInfo;
use wasm_tally_runtime::Sampling;

/// Make a module faster at the work that a profile saw
#[derive(Args)]
#[command(
    visible_alias = "optimise",
    after_help = "\
Examples:
  wasm-tally run app.wasm typical-input.txt
  wasm-tally optimize app.wasm --profile app.tally -o app.fast.wasm
  wasm-tally optimize app.wasm --profile app.tally -o app.fast.wasm --check -- --dir . other-input.txt
  wasm-tally optimize app.wasm --profile app.tally -o app.hinted.wasm --hints-only --draft-hints"
)]
pub struct Optimize {
    /// The original module or component, as .wasm or .wat
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// A profile of it, or of an earlier build
    #[arg(long, value_name = "PROFILE")]
    profile: PathBuf,

    /// Where to write the optimised binary
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// Leave the code's bytes alone: promote, inline and thread nothing
    #[arg(long, conflicts_with_all = ["max_growth", "assume_fixed_tables"])]
    hints_only: bool,

    /// Write the draft call_targets, instr_freq and compilation_priority sections too
    #[arg(long)]
    draft_hints: bool,

    /// Write no new branch hints
    #[arg(long)]
    no_branch_hints: bool,

    /// Leave indirect calls as they are
    #[arg(long)]
    no_promote: bool,

    /// Inline nothing
    #[arg(long)]
    no_inline: bool,

    /// Leave the jumps of dispatch loops, such as Go's, as they are
    #[arg(long)]
    no_thread: bool,

    /// How much the code may grow [default: 10]
    #[arg(long, value_name = "PERCENT", value_parser = crate::args::parse_percent)]
    max_growth: Option<f64>,

    /// Promise that no table slot that the module fills is ever overwritten; if one is, the result misbehaves
    #[arg(long)]
    assume_fixed_tables: bool,

    /// Run both modules in turns, print the ratio of their times, and write nothing if their output differs
    #[arg(long)]
    check: bool,

    /// For --check: the flags of `run` that say what the guest gets and what is called, then its arguments
    #[arg(value_name = "RUN-ARGUMENTS", last = true, requires = "check")]
    run_arguments: Vec<String>,

    #[command(flatten)]
    symbols: SymbolArgs,
}

impl Optimize {
    pub fn execute(self) -> Result<ExitCode> {
        let symbols = self.symbols.symbols.iter();
        let inputs: Vec<_> =
            [&self.input, &self.profile].into_iter().chain(symbols).map(PathBuf::as_path).collect();
        let output = Output::check(&self.output, &inputs)?;
        let check = self.check.then(|| self.prepare_check()).transpose()?;
        let profile = files::read_profile(&self.profile)?;
        let files = self.symbols.read(&self.input)?;
        let debug = DebugInfo::new(&files).about(&self.input)?;

        let options = OptimizeOptions::new()
            .branch_hints(!self.no_branch_hints)
            .draft_hints(self.draft_hints)
            .promote(!(self.hints_only || self.no_promote))
            .inline(!(self.hints_only || self.no_inline))
            .assume_fixed_tables(self.assume_fixed_tables)
            .symbols(debug.symbols());
        let options = self.max_growth.into_iter().fold(options, OptimizeOptions::max_growth);
        let options = if self.no_thread { options.thread_jumps(false) } else { options };
        let work = || optimize(files.wasm(), &profile, &options);
        let optimized =
            match console::with_progress("optimising", &self.input, files.wasm().len(), work) {
                result @ Err(Error::UnfitProfile(_)) => result.about(&self.profile)?,
                result => result.about(&self.input)?,
            };
        console::warn_about(&self.input, &debug.warnings());
        let compare = |check: Check<'_>| {
            check.compare([files.wasm(), optimized.wasm()], |warning| say("warning", warning))
        };
        let verdict = check
            .map(|check| {
                console::with_progress("checking", &self.input, files.wasm().len(), || {
                    compare(check)
                })
            })
            .transpose()?;
        output.write(optimized.wasm())?;
        if !console::is_quiet() {
            _ = write!(io::stderr(), "{}", optimized.summary());
        }
        verdict.inspect(|verdict| console::say("check", verdict));
        Ok(ExitCode::SUCCESS)
    }

    fn prepare_check(&self) -> Result<Check<'_>> {
        let RunArgs { mut args, guest, calls } = RunArgs::parse_from(&self.run_arguments);
        let is_module = |arg: &String| {
            files::recorded_path(Path::new(arg)) == files::recorded_path(&self.input)
        };
        match args.first() {
            Some(first) if is_module(first) => drop(args.remove(0)),
            Some(first) if is_flag_of_run(first) => bail!(
                "--check does not take {first}, only the flags of `run` that say what the guest gets and what is called; if it is for the guest, put the module's name before it"
            ),
            _ => {}
        }
        let mut check = Check::new(
            &self.input,
            calls.apply(guest.launch(&self.input, &args, Sampling::default())?, args),
        )?;
        for (name, path) in calls.preloads() {
            check.preload(name, &files::read_wasm(path)?).about(path)?;
        }
        Ok(check)
    }
}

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

fn is_flag_of_run(argument: &str) -> bool {
    let name = argument.split('=').next().unwrap_or_default();
    Run::augment_args(Command::new("run")).get_arguments().any(|flag| {
        flag.get_long().is_some_and(|long| name == format!("--{long}"))
            || flag.get_short().is_some_and(|short| name == format!("-{short}"))
    })
}
