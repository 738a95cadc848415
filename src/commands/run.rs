use super::hosted::{Hosted, HostedArgs, warn_of_lost_samples};
use crate::args::CallArgs;
use crate::console::say;
use crate::files::{self, About};
use anyhow::{Result, anyhow};
use clap::Args;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;
use wasm_tally_host::{Ending, Guest, Outcome};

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
  wasm-tally run --start-after load_model --dir . app.wasm input.txt
  CARGO_TARGET_WASM32_WASIP1_RUNNER='wasm-tally run -o profiles/' cargo test --target wasm32-wasip1")]
pub struct Run {
    /// The module or component (.wasm or .wat, instrumented or not), then the guest's arguments
    #[arg(value_name = "MODULE [ARG]", required = true, trailing_var_arg = true)]
    module_and_args: Vec<OsString>,

    #[command(flatten)]
    hosted: HostedArgs,

    #[command(flatten)]
    calls: CallArgs,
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
        let is_benchmark =
            args.iter().any(|arg| arg == "--bench") && !args.iter().any(|arg| arg == "--test");
        let mut launch = self.calls.apply(self.hosted.launch(module, &args)?, args);
        let hosted = self.hosted.load(module, &mut launch, self.calls.preloads())?;
        if is_benchmark && hosted.has_function(|name| name.contains("Bencher")) {
            warn_of_timed_rounds(launch.grants.deterministic);
        }
        let guest = hosted.compile(|plan| Guest::prepare(plan, &launch, hosted.cached.as_ref()))?;
        let scan = hosted.announce(guest.profiler())?;
        let Outcome { ending, mut profile, lost_samples, warning, signals, .. } =
            guest.run(|snapshot| hosted.save_snapshot(snapshot)).about(module)?;

        // Any message may have to wait for its reader, so the profile comes first.
        let written = hosted.save(&mut profile);
        drop(signals);
        let code = exit_code(&ending);
        if matches!(ending, Ending::TimedOut | Ending::Signalled(_)) {
            exit_if_stalled(if written.is_ok() { code } else { 1 });
        }
        drop(scan);

        tell_ending(&hosted, ending);
        warning.inspect(|warning| say("warning", warning));
        warn_of_lost_samples(lost_samples);
        hosted.print_summary(&profile, &written?);
        // Freeing these takes a tenth of a second for a large module.
        std::mem::forget((hosted, profile));
        Ok(ExitCode::from(code))
    }
}

/// `cargo bench` passes `--bench`, and its harnesses go on until their clock says that it is enough.
fn warn_of_timed_rounds(is_deterministic: bool) {
    let effect = if is_deterministic {
        "under --deterministic it may never end"
    } else {
        "its counts differ from run to run"
    };
    say(
        "warning",
        &format!(
            "`cargo bench` chooses its rounds by the clock, so {effect}; run `cargo test --release --benches`, which calls each benchmark once, with --span tests or --span 'bench_*'"
        ),
    );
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

fn tell_ending(hosted: &Hosted<'_>, ending: Ending) {
    let module = hosted.module.to_string_lossy();
    match ending {
        Ending::Returned(values) => {
            _ = values.iter().try_for_each(|value| writeln!(io::stdout(), "{value}"));
        }
        Ending::Crashed(mut crash) => hosted.print_crash(&module, &mut crash),
        Ending::TimedOut => say("error", &format!("{module}: stopped, because its time was up")),
        Ending::Exited(_) | Ending::Signalled(_) => {}
    }
}
