use crate::console::{self, say};
use crate::counter_args::CounterArgs;
use crate::files::{self, About, Output};
use crate::hot_args::HotArgs;
use crate::native_args::NativeArgs;
use crate::original_args::SymbolArgs;
use crate::report::{SUMMARY_ROWS, TEXT_ROWS};
use crate::wasmtime_args::GuestArgs;
use anyhow::{Result, anyhow};
use clap::Args;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use wasm_tally_host::{Ending, Guest, Outcome};
use wasm_tally_module::{DebugFiles, DebugInfo, Printable};
use wasm_tally_profile::{Plan, Profile, Source};
use wasm_tally_report::{Original, Report, SourceFiles};

/// As after `abort()`, and as wasmtime exits.
const TRAP_CODE: u8 = 134;
/// As `timeout` exits.
const TIMEOUT_CODE: u8 = 124;
const MESSAGE_GRACE: Duration = Duration::from_secs(5);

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
    /// Open the report in a browser at exit
    #[arg(long)]
    open: bool,

    /// The module or component (.wasm or .wat, instrumented or not), then the guest's arguments
    #[arg(value_name = "MODULE [ARG]", required = true, trailing_var_arg = true)]
    module_and_args: Vec<OsString>,

    #[command(flatten)]
    symbols: SymbolArgs,

    #[command(flatten)]
    counters: CounterArgs,

    #[command(flatten)]
    guest: GuestArgs,

    #[command(flatten)]
    native: NativeArgs,

    #[command(flatten)]
    hot: HotArgs,
}

impl Run {
    pub fn execute(self) -> Result<ExitCode> {
        let module = Path::new(&self.module_and_args[0]);
        let module = if files::is_dash(module) { Path::new("/dev/stdin") } else { module };
        let text = |arg: &OsString| {
            arg.to_str()
                .map(str::to_owned)
                .ok_or_else(|| anyhow!("the argument {arg:?} is not UTF-8, as WASI requires"))
        };
        let args: Vec<String> =
            self.module_and_args[1..].iter().map(text).collect::<Result<_>>()?;
        let launch = self.guest.launch(module, &args, self.native.sampling()?)?;
        let wasm = files::read_wasm(module)?;
        let symbols = self.symbols.symbols.iter().map(PathBuf::as_path);
        let mut inputs: Vec<_> =
            [module].into_iter().chain(self.guest.preloaded_files()).chain(symbols).collect();
        let output = Output::check_beside_guest(&self.profile_path(module)?, &inputs)?;
        // The new profile may replace its guide, but nothing else may.
        inputs.extend(self.counters.guide.as_deref().into_iter().chain([&*output.path]));
        let map_output = self.native.check_output(&inputs)?;

        let (is_original, size) = (!Plan::is_instrumented(&wasm), wasm.len());
        let (plan, original) =
            if is_original { self.instrument(module, wasm)? } else { self.load(module, wasm)? };
        let guest =
            console::with_progress("compiling", module, size, || Guest::prepare(plan, &launch))
                .about(module)?;
        let debug = original
            .as_deref()
            .filter(|_| self.native.describes() || !is_original)
            .map(DebugInfo::new)
            .transpose()
            .about(module)?;
        if self.native.describes() {
            self.native.describe(map_output.as_ref(), guest.profiler(), debug.as_ref())?;
        }
        let scan = self.hot.watch(guest.profiler()).about(module)?;
        let Outcome { mut ending, mut profile, lost_samples, signals } =
            guest.run().about(module)?;
        if is_original {
            profile.set_source_path(files::recorded_path(module));
        } else if let Some(debug) = &debug {
            profile.set_symbols(|module, function| debug.find_symbol(module, function));
        }

        // Any message may have to wait for its reader, so the profile comes first.
        let written = output.write(&profile.to_bytes());
        drop(signals);
        let code = exit_code(&ending);
        if matches!(ending, Ending::TimedOut | Ending::Signalled(_)) {
            exit_if_stalled(if written.is_ok() { code } else { 1 });
        }
        drop(scan);

        let is_read = matches!(ending, Ending::Crashed(_)) || self.summarises();
        let files = is_read
            .then(|| original.or_else(|| self.find_original(profile.source()).ok().flatten()))
            .flatten();
        let original = files
            .as_ref()
            .and_then(|files| Original::new(&profile, files, SourceFiles::new()).ok());
        if let (Ending::Crashed(crash), Some(original)) = (&mut ending, &original) {
            crash.add_lines(original.debug());
        }
        announce(module, &ending);
        if lost_samples > 0 {
            say(
                "warning",
                &format!("{lost_samples} samples came too fast and were lost; sample less often"),
            );
        }
        written?;
        // The exit code is the guest's, even if nobody reads the summary.
        _ = self.summarise(&profile, original.as_ref(), &output.path);
        if self.open {
            crate::open::show_or_warn(&output.path);
        }
        Ok(ExitCode::from(code))
    }

    fn instrument(&self, module: &Path, wasm: Vec<u8>) -> Result<(Plan, Option<Arc<DebugFiles>>)> {
        let files = self.symbols.debug_files(module, wasm)?.into();
        let instrumented =
            self.counters.instrument(module, &files, self.hot.prepare(self.counters.options()?))?;
        Ok((Plan::from_instrumented(instrumented).about(module)?, Some(files)))
    }

    /// Takes an instrumented file, and its original if that is of use and is where it was.
    fn load(&self, module: &Path, wasm: Vec<u8>) -> Result<(Plan, Option<Arc<DebugFiles>>)> {
        let plan = Plan::from_instrumented(wasm).about(module)?;
        if self.counters.any_given() {
            say(
                "warning",
                &format!(
                    "{} is already instrumented, so --counters, --paths and the other counter flags are ignored; it counts {}",
                    module.display(),
                    plan.kinds()
                ),
            );
        }
        if !self.native.describes() && self.symbols.symbols.is_empty() {
            return Ok((plan, None));
        }
        let files = self.find_original(plan.source())?;
        if files.is_none() {
            let (module, path) =
                (module.display(), plan.source().path.as_deref().unwrap_or_default());
            say(
                "warning",
                &format!(
                    "{module}: its original is no longer at {path}, so symbols and lines are not used"
                ),
            );
        }
        Ok((plan, files))
    }

    fn find_original(&self, source: &Source) -> Result<Option<Arc<DebugFiles>>> {
        let path = Path::new(source.path.as_deref().unwrap_or_default());
        let original = files::read_wasm(path)
            .ok()
            .filter(|original| Original::check(source, original).is_ok());
        original.map(|original| self.symbols.debug_files(path, original).map(Arc::new)).transpose()
    }

    fn profile_path(&self, module: &Path) -> Result<PathBuf> {
        let mut name = module.file_stem().unwrap_or_default().to_owned();
        let folder = match &self.output {
            None => Path::new(""),
            Some(path) if files::is_dash(path) => return Ok(path.clone()),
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

    fn summarises(&self) -> bool {
        self.report || !console::is_quiet()
    }

    fn summarise<'a>(
        &self,
        profile: &'a Profile,
        original: Option<&'a Original<'a>>,
        path: &Path,
    ) -> io::Result<()> {
        let out = &mut io::BufWriter::new(io::stderr());
        if !self.summarises() {
            return Ok(());
        }
        writeln!(out)?;
        let report = Report::new(profile).terminal(console::terminal_of(&io::stderr()));
        let report = original.into_iter().fold(report, Report::original);
        if self.report {
            report.top(TEXT_ROWS).write_text(out)?;
        } else {
            report.top(SUMMARY_ROWS).write_summary(out)?;
        }
        writeln!(
            out,
            "\nThe profile is in {}; read it with `wasm-tally report`.",
            Printable(&path.to_string_lossy())
        )?;
        out.flush()?;
        console::hint_at_names(profile);
        Ok(())
    }
}

fn exit_code(ending: &Ending) -> u8 {
    match ending {
        Ending::Returned(_) => 0,
        Ending::Exited(code) => *code as u8,
        Ending::Crashed(_) => TRAP_CODE,
        Ending::Signalled(signal) => 128 + *signal as u8,
        Ending::TimedOut => TIMEOUT_CODE,
    }
}

/// A run that was told to stop must end, even if nobody reads its messages.
fn exit_if_stalled(code: u8) {
    std::thread::spawn(move || {
        std::thread::sleep(MESSAGE_GRACE);
        std::process::exit(code.into());
    });
}

/// Says how the guest ended.
fn announce(module: &Path, ending: &Ending) {
    match ending {
        Ending::Returned(values) => {
            _ = values.iter().try_for_each(|value| writeln!(io::stdout(), "{value}"));
        }
        Ending::Crashed(crash) => {
            _ = writeln!(io::stderr(), "error: {}: {crash}", Printable(&module.to_string_lossy()));
        }
        Ending::TimedOut => {
            say("error", &format!("{}: stopped, because its time was up", module.display()));
        }
        Ending::Exited(_) | Ending::Signalled(_) => {}
    }
}
