//! The flags of `record` for a browser.

use clap::Args;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;
use wasm_tally_host::record::BrowserOptions;

#[derive(Args)]
#[command(next_help_heading = "Browser")]
pub struct BrowserArgs {
    /// Record this page in Chrome or Chromium, until the window is closed or Ctrl-C. To record a part, call wasmTally.start() and wasmTally.stop() in the page or its console
    #[arg(long, value_name = "URL", conflicts_with = "command")]
    browser: Option<String>,

    /// Show no window; wasmTally.stop() then ends the recording
    #[arg(long, conflicts_with = "command")]
    headless: bool,

    /// End after this long, such as 10s
    #[arg(long, value_name = "TIME", conflicts_with = "command", value_parser = humantime::parse_duration)]
    duration: Option<Duration>,

    /// The browser to start
    #[arg(long, value_name = "FILE", conflicts_with = "command")]
    browser_path: Option<PathBuf>,

    /// Turn the browser's sandbox off, as containers may need; only for pages that you trust
    #[arg(long, conflicts_with = "command")]
    no_sandbox: bool,

    /// Pass a flag to the browser; may be repeated
    #[arg(long, value_name = "FLAG", conflicts_with = "command", allow_hyphen_values = true)]
    browser_arg: Vec<OsString>,
}

impl BrowserArgs {
    pub fn options(&self) -> Option<BrowserOptions> {
        Some(BrowserOptions {
            page: self.browser.clone()?,
            path: self.browser_path.clone(),
            is_headless: self.headless,
            is_sandboxed: !self.no_sandbox,
            duration: self.duration,
            flags: self.browser_arg.clone(),
        })
    }
}
