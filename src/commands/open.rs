use crate::args::{FramingArgs, Need, OriginalArgs, SpanArgs};
use crate::console::say;
use crate::files::{self, Output};
use anyhow::{Context, Result, ensure};
use clap::Args;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use wasm_tally_profile::folder::{LIST, PAGE};
use wasm_tally_report::PathFilter;

/// An opener that still runs by then is taken for the browser itself.
const OPENER_GRACE: Duration = Duration::from_secs(1);

/// Write a profile's page beside it, and open that in a browser
#[derive(Args, Default)]
#[command(after_help = "\
BROWSER names the program to open it with.

Examples:
  wasm-tally open
  wasm-tally open app.tally")]
pub struct Open {
    /// A profile, or a folder of them [default: the newest profile or recording here]
    profile: Option<PathBuf>,

    #[command(flatten)]
    spans: SpanArgs,

    #[command(flatten)]
    framing: FramingArgs,

    #[command(flatten)]
    original: OriginalArgs,
}

impl Open {
    pub fn execute(self) -> Result<ExitCode> {
        let path = self.profile.clone().map_or_else(newest, Ok)?;
        let mut recording = files::read_recording(std::slice::from_ref(&path), None)?;
        self.spans.narrow(&mut recording)?;
        let page = if path.is_dir() { path.join(PAGE) } else { path.with_added_extension("html") };
        let output = Output::check(&page, &[])?;
        self.original.with(recording, Need::Strong, |profile, original| {
            let report = self.framing.report(profile, original);
            files::deliver(Some(&output), |out| Ok(report.write_html(out, PathFilter::default())?))
        })?;
        launch(&page).with_context(|| {
            format!(
                "{} is written, but no browser opens it; open it yourself, or set BROWSER",
                page.display()
            )
        })?;
        crate::console::hint(&format!("the page is {}", page.display()));
        Ok(ExitCode::SUCCESS)
    }
}

/// Opens a profile for a command whose exit code is another program's.
pub fn show_or_warn(profile: &Path) {
    if let Err(error) = (Open { profile: Some(profile.to_owned()), ..Open::default() }).execute() {
        say("warning", &format!("{error:#}"));
    }
}

/// Returns the profile or the recording in the current folder that was written last.
pub fn newest() -> Result<PathBuf> {
    let written = |path: &Path| {
        let is_profile = path.is_file() && files::extension(path).as_deref() == Some("tally");
        if is_profile { path.metadata() } else { path.join(LIST).metadata() }.ok()?.modified().ok()
    };
    let names = std::fs::read_dir(".")?.flatten().map(|entry| PathBuf::from(entry.file_name()));
    let newest = names.filter_map(|path| Some((written(&path)?, path))).max();
    newest.map(|(_, path)| path).context("there is no profile here; name one, or make one with `wasm-tally run` or `wasm-tally record`")
}

fn launch(page: &Path) -> Result<()> {
    let usual = match std::env::consts::OS {
        "macos" => "open",
        "windows" => "explorer",
        _ => "xdg-open",
    };
    let opener = std::env::var_os("BROWSER")
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| OsString::from(usual));
    let mut command = Command::new(&opener);
    command
        .arg(std::path::absolute(page)?)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut process = command.spawn().with_context(|| opener.display().to_string())?;
    let started = Instant::now();
    while started.elapsed() < OPENER_GRACE {
        if let Some(status) = process.try_wait()? {
            // Explorer exits with 1 whatever happens.
            ensure!(status.success() || cfg!(windows), "{}: {status}", opener.display());
            break;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}
