use crate::args::{
    BrowserArgs, CounterArgs, DEFAULT_RATE, Need, OriginalArgs, SummaryArgs, parse_rate,
};
use crate::console::{self, say};
use crate::files::{self, About};
use anyhow::Result;
use clap::Args;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use wasm_tally_host::record::{ProfileFolder, Recorded, Recorder, Settings, end_as};
use wasm_tally_module::Printable;
use wasm_tally_profile::folder::listed_files;
use wasm_tally_profile::{Ending, Recording, SpanKind};

/// Profile all the wasm in a command of Node, Deno or Bun, or in a web page
#[derive(Args)]
#[command(after_help = "\
Examples:
  wasm-tally record -- node app.js
  wasm-tally record --paths --open -- npx vitest run
  wasm-tally record -- npx playwright test
  wasm-tally record -- npx wrangler dev
  wasm-tally record -- deno test -A
  wasm-tally record --browser http://localhost:5173")]
pub struct Record {
    /// The folder that gets a profile of each module; an earlier recording in it is replaced
    #[arg(short, long, value_name = "DIR", default_value = "tally")]
    output: PathBuf,

    /// Count only modules whose path or URL contains TEXT, in any letter case; an inlined module has its script's. Tools' own modules are counted only if it names them
    #[arg(long, value_name = "TEXT")]
    include: Vec<String>,
    /// Leave those modules untouched
    #[arg(long, value_name = "TEXT")]
    exclude: Vec<String>,

    /// Take it that this program, such as firefox, runs no wasm that matters; one that cannot be recorded otherwise makes the recording inexact
    #[arg(long, value_name = "NAME", conflicts_with = "browser")]
    exclude_program: Vec<String>,

    /// Samples per second; 0 or `off` for none
    #[arg(long, value_name = "HZ", value_parser = parse_rate, default_value_t = DEFAULT_RATE)]
    sample_rate: u32,

    #[command(flatten)]
    summary: SummaryArgs,

    /// The command and its arguments
    #[arg(value_name = "COMMAND", trailing_var_arg = true, required_unless_present = "browser")]
    command: Vec<OsString>,

    #[command(flatten)]
    browser: BrowserArgs,

    #[command(flatten)]
    counters: CounterArgs,
}

impl Record {
    pub fn execute(self) -> Result<ExitCode> {
        let folder = ProfileFolder::check(&self.output).about(&self.output)?;
        let mut recorder = Recorder::new(self.settings()?)?;
        let ending = match self.browser.options() {
            Some(options) => {
                let how = if options.is_headless {
                    "press Ctrl-C"
                } else {
                    "close the window or press Ctrl-C"
                };
                console::hint(&format!("recording; to end, {how}"));
                recorder.run_browser(&options)?
            }
            None => recorder.run_command(&self.command)?,
        };
        let Recorded { modules, missed, warnings } = recorder.finish(ending.clone());
        // A page has no exit code to pass on.
        let ending = if self.command.is_empty() { Ending::Exit { code: 0 } } else { ending };
        let has_counted = modules.iter().any(|module| !module.profile.is_idle());
        // Zeros that are not exact tell what was lost, which is worth less than an earlier recording.
        let is_news = has_counted
            || (listed_files(&self.output).is_empty()
                && modules.iter().any(|module| !module.profile.is_exact()));
        let profiles =
            if is_news { folder.write(modules).about(&self.output)? } else { Recording::default() };
        drop(recorder);

        missed.iter().chain(&warnings).for_each(|warning| say("warning", warning));
        if !has_counted {
            let effect = if is_news { "" } else { ", so nothing is written" };
            let cause = if missed.is_empty() { self.likely_cause() } else { "see the warnings" };
            say("error", &format!("no wasm was counted{effect}; {cause}"));
            let is_success = ending == Ending::Exit { code: 0 };
            return Ok(if is_success { ExitCode::FAILURE } else { end_as(&ending) });
        }
        let made = profiles.spans().values().filter(|each| each.kind != SpanKind::Marked).count();
        if made < self.counters.span.len() {
            say(
                "warning",
                "a --span made no span; check the name, and that the function is called and not inlined",
            );
        }
        // The exit code is the command's, even if nobody reads the summary.
        _ = self.summarise(profiles);
        self.summary.open_if_asked(&self.output);
        Ok(end_as(&ending))
    }

    fn settings(&self) -> Result<Settings> {
        let program = std::env::current_exe()?.display().to_string();
        let start = [program, "rewrite".to_owned()];
        Ok(Settings {
            options: self.counters.options()?,
            instrumenter: start.into_iter().chain(self.counters.to_flags()).collect(),
            further_input: self
                .counters
                .guide
                .as_deref()
                .map(files::read)
                .transpose()?
                .unwrap_or_default(),
            include: self.include.clone(),
            exclude: self.exclude.clone(),
            excluded_programs: self.exclude_program.clone(),
            has_test_spans: self.counters.has_test_spans(),
            sample_rate: self.sample_rate,
        })
    }

    fn likely_cause(&self) -> &'static str {
        if !(self.include.is_empty() && self.exclude.is_empty()) {
            "check --include and --exclude"
        } else if self.command.is_empty() {
            "check that the page runs some before the recording ends"
        } else {
            "check that it runs some; for engines that cannot be recorded, see `wasm-tally js --help`"
        }
    }

    fn summarise(&self, mut profiles: Recording) -> Result<()> {
        if !self.summary.prints() {
            return Ok(());
        }
        let (out, count, idle) = (
            &mut io::BufWriter::new(io::stderr()),
            profiles.profiles().len(),
            profiles.remove_idle(),
        );
        OriginalArgs::default().with(profiles, Need::Slight, |profile, original| {
            Ok(self.summary.write(profile, original, out)?)
        })?;
        write!(out, "{}", console::list_idle(&idle))?;
        let subject = if count == 1 {
            "The profile is".to_owned()
        } else {
            format!("The profiles of {count} modules are")
        };
        let folder = self.output.to_string_lossy();
        Ok(writeln!(
            out,
            "\n{subject} in {}; next, `wasm-tally open` or `wasm-tally report`.",
            Printable(&folder)
        )?)
    }
}
