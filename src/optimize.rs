use crate::check::Check;
use crate::console;
use crate::files::{self, About, Output};
use crate::original_args::{SymbolArgs, warn_of_damage};
use anyhow::Result;
use clap::Args;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use wasm_tally_instrument::{Error, OptimizeOptions, optimize};
use wasm_tally_module::DebugInfo;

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

    /// Write branch hints, as is the default
    #[arg(long, hide = true)]
    branch_hints: bool,

    /// Write no new branch hints
    #[arg(long, conflicts_with = "branch_hints")]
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
    #[arg(long, value_name = "PERCENT", value_parser = crate::numbers::parse_percent)]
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
        let check = self.check.then(|| Check::new(&self.input, &self.run_arguments)).transpose()?;
        let profile = files::read_profile(&self.profile)?;
        let files = self.symbols.debug_files(&self.input, files::read_wasm(&self.input)?)?;
        let debug = DebugInfo::new(&files).about(&self.input)?;

        let options = OptimizeOptions::new()
            .branch_hints(self.branch_hints || !self.no_branch_hints)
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
        warn_of_damage(&self.input, &debug);
        let verdict =
            check.map(|check| check.compare(files.wasm(), optimized.wasm())).transpose()?;
        output.write(optimized.wasm())?;
        if !console::is_quiet() {
            _ = write!(io::stderr(), "{}", optimized.summary());
        }
        verdict.inspect(|verdict| console::say("check", verdict));
        Ok(ExitCode::SUCCESS)
    }
}
