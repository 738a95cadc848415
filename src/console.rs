//! What the user sees besides the result: messages, progress, colour and width.

use anstream::{AutoStream, ColorChoice, stream::RawStream};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use wasm_tally_module::Printable;
use wasm_tally_profile::Profile;
use wasm_tally_report::Terminal;

/// From this size on, work on a module takes long enough for a spinner.
const LARGE_MODULE: usize = 1 << 20;
/// From this size on, a log deserves a line too.
const HUGE_MODULE: usize = 16 << 20;

static IS_QUIET: AtomicBool = AtomicBool::new(false);
static SPINNER: Mutex<Option<ProgressBar>> = Mutex::new(None);

pub fn set_quiet(is_quiet: bool) {
    IS_QUIET.store(is_quiet, Relaxed);
}

pub fn is_quiet() -> bool {
    IS_QUIET.load(Relaxed)
}

/// Writes one line to standard error, if that is still open.
pub fn say(level: &str, message: &str) {
    let write = || _ = writeln!(io::stderr(), "{level}: {}", Printable(message));
    match SPINNER.lock().ok().and_then(|spinner| spinner.clone()) {
        Some(spinner) => spinner.suspend(write),
        None => write(),
    }
}

/// Says what is going on, unless that is turned off.
pub fn note(message: &str) {
    if !is_quiet() {
        say("note", message);
    }
}

/// Gives advice, unless that is turned off.
pub fn hint(message: &str) {
    if !is_quiet() {
        say("hint", message);
    }
}

/// Says how to get names, if most functions that ran have none. An interpreter's would not help.
pub fn hint_at_names(profile: &Profile) {
    let is_own = |module| !profile.interpreters().contains_key(&module);
    let ran = profile.methods().filter(|method| method.ran() && is_own(method.module()));
    let (named, unnamed): (Vec<_>, Vec<_>) = ran.partition(|method| method.symbol().is_some());
    if unnamed.len() > named.len() {
        hint(
            "the module is stripped of names; build it with them (-g, or strip = false), or pass --symbols with an unstripped twin or a symbol map",
        );
    }
}

/// Does `work` on the module at `path`, and shows that it is `doing` so if its `size` is large.
pub fn with_progress<R>(doing: &str, path: &Path, size: usize, work: impl FnOnce() -> R) -> R {
    if is_quiet() || size < LARGE_MODULE {
        return work();
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let message = format!("{doing} {} ({} MB)", Printable(&name), size >> 20);
    if !io::stderr().is_terminal() {
        if size >= HUGE_MODULE {
            say("note", &message);
        }
        return work();
    }
    let style =
        ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}").expect("it is valid");
    let spinner = ProgressBar::new_spinner().with_style(style).with_message(message);
    let spinner = spinner.with_finish(ProgressFinish::AndClear);
    spinner.tick();
    spinner.enable_steady_tick(Duration::from_millis(100));
    let show = |spinner| _ = SPINNER.lock().map(|mut shown| *shown = spinner);
    show(Some(spinner));
    let result = work();
    show(None);
    result
}

/// Returns how to fit text to `stream`.
pub fn terminal_of(stream: &impl RawStream) -> Terminal {
    if !stream.is_terminal() {
        return Terminal::default();
    }
    let terminal = Terminal::default().colour(AutoStream::choice(stream) != ColorChoice::Never);
    let size = terminal_size::terminal_size();
    size.map_or(terminal, |(width, _)| terminal.columns(width.0.into()))
}

/// Passes on `warnings` about the file at `path`.
pub fn warn_about(path: &Path, warnings: &[String]) {
    warnings.iter().for_each(|warning| say("warning", &format!("{}: {warning}", path.display())));
}

/// Returns a line that names the modules in which nothing ran, if there are any.
pub fn list_idle(names: &[String]) -> String {
    if names.is_empty() {
        String::new()
    } else {
        format!("\nNothing ran in: {}\n", Printable(&names.join(", ")))
    }
}
