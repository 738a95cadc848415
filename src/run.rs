use crate::counter_args::{CounterArgs, instrument_file};
use crate::files::{self, About, Output};
use crate::hot_args::HotArgs;
use crate::report::TEXT_ROWS;
use crate::say;
use crate::wasmtime_args::GuestArgs;
use anyhow::{Result, anyhow};
use clap::Args;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::time::{SystemTime, UNIX_EPOCH};
use wasm_tally_module::Printable;
use wasm_tally_profile::{Plan, Profile};
use wasm_tally_report::Report;
use wasm_tally_runtime::host::{Ending, Guest};

const SUMMARY_ROWS: usize = 5;
/// As after `abort()`, and as wasmtime exits.
const TRAP_CODE: u8 = 134;
/// As `timeout` exits.
const TIMEOUT_CODE: u8 = 124;

/// Run a WASI program or an exported function, and write its profile
#[derive(Args)]
#[command(after_help = "\
Examples:
  wasm-tally run --dir . app.wasm input.txt
  wasm-tally run --invoke fib math.wat 30
  CARGO_TARGET_WASM32_WASIP1_RUNNER='wasm-tally run -o profiles/' cargo test --target wasm32-wasip1")]
pub struct Run {
    /// The profile; DIR/ gives each process a file of its own [default: <module stem>.tally]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,

    /// Print the whole report at exit, not the summary
    #[arg(long)]
    report: bool,

    /// Print no summary
    #[arg(short, long, conflicts_with = "report")]
    quiet: bool,

    /// The module or component (.wasm or .wat, instrumented or not), then the guest's arguments
    #[arg(value_name = "MODULE [ARG]", required = true, trailing_var_arg = true)]
    module_and_args: Vec<OsString>,

    #[command(flatten)]
    counters: CounterArgs,

    #[command(flatten)]
    guest: GuestArgs,

    #[command(flatten)]
    hot: HotArgs,
}

impl Run {
    pub fn execute(self) -> Result<ExitCode> {
        let module = Path::new(&self.module_and_args[0]);
        let text = |arg: &OsString| {
            arg.to_str()
                .map(str::to_owned)
                .ok_or_else(|| anyhow!("the argument {arg:?} is not UTF-8, as WASI requires"))
        };
        let args: Vec<String> =
            self.module_and_args[1..].iter().map(text).collect::<Result<_>>()?;
        let launch = self.guest.launch(module, &args)?;
        let wasm = files::read_wasm(module)?;
        let output = Output::check(&self.profile_path(module)?, &[module])?;

        let is_original = !Plan::is_instrumented(&wasm);
        let guest = Guest::prepare(self.plan(module, wasm, is_original)?, &launch).about(module)?;
        let scan = self.hot.watch(guest.profiler()).about(module)?;
        let (ending, mut profile) = guest.run().about(module)?;
        drop(scan);
        if is_original {
            profile.set_source_path(files::recorded_path(module));
        }

        let code = announce(module, &ending);
        output.write(&profile.to_bytes())?;
        // The exit code is the guest's, even if nobody reads the summary.
        _ = self.summarise(&profile, &output.path);
        Ok(ExitCode::from(code))
    }

    fn plan(&self, module: &Path, wasm: Vec<u8>, is_original: bool) -> Result<Plan> {
        if is_original {
            return Plan::from_instrumented(instrument_file(
                module,
                &wasm,
                &self.hot.prepare(self.counters.options()),
            )?)
            .about(module);
        }
        let plan = Plan::from_instrumented(wasm).about(module)?;
        if self.counters.any_given() {
            say(
                "warning",
                &format!(
                    "{} is already instrumented, so it counts what it was made to: {}",
                    module.display(),
                    plan.kinds()
                ),
            );
        }
        Ok(plan)
    }

    fn profile_path(&self, module: &Path) -> Result<PathBuf> {
        let mut name = module.file_stem().unwrap_or_default().to_owned();
        let folder = match &self.output {
            None => Path::new(""),
            Some(path) if path.is_dir() || path.to_string_lossy().ends_with(path::is_separator) => {
                std::fs::create_dir_all(path).about(path)?;
                // Process ids repeat, in containers above all.
                name.push(format!(
                    "-{}-{:x}",
                    std::process::id(),
                    SystemTime::now().duration_since(UNIX_EPOCH)?.as_nanos()
                ));
                path
            }
            Some(path) => return Ok(path.clone()),
        };
        name.push(".tally");
        Ok(folder.join(name))
    }

    fn summarise(&self, profile: &Profile, path: &Path) -> io::Result<()> {
        let out = &mut io::BufWriter::new(io::stderr());
        if self.quiet {
            return Ok(());
        }
        writeln!(out)?;
        if self.report {
            Report::new(profile).top(TEXT_ROWS).write_text(out)?;
        } else {
            Report::new(profile).top(SUMMARY_ROWS).write_summary(out)?;
        }
        writeln!(
            out,
            "\nThe profile is in {}; read it with `wasm-tally report`.",
            Printable(&path.to_string_lossy())
        )?;
        out.flush()
    }
}

/// Says how the guest ended, and returns the code to exit with.
fn announce(module: &Path, ending: &Ending) -> u8 {
    match ending {
        Ending::Returned(values) => {
            _ = values.iter().try_for_each(|value| writeln!(io::stdout(), "{value}"));
            0
        }
        Ending::Exited(code) => *code as u8,
        Ending::Crashed(crash) => {
            _ = writeln!(io::stderr(), "error: {}: {crash}", Printable(&module.to_string_lossy()));
            TRAP_CODE
        }
        Ending::Signalled(signal) => 128 + *signal as u8,
        Ending::TimedOut => {
            say("error", &format!("{}: stopped, because its time was up", module.display()));
            TIMEOUT_CODE
        }
    }
}
