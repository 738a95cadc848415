//! Finds Chromium, and starts it for `record --browser`.

use super::super::error::RecordError;
use super::connection::{Connection, recording_flags};
use serde_json::json;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

const USUAL_PATHS: &[&str] = &[
    "google-chrome",
    "google-chrome-stable",
    "chromium",
    "chromium-browser",
    "microsoft-edge",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
];
const CLOSING_GRACE: Duration = Duration::from_secs(5);

/// How to run the browser.
pub struct BrowserOptions {
    /// The page: a URL, with or without `http://`, or a file.
    pub page: String,
    /// The browser, if it is not in a usual place.
    pub path: Option<PathBuf>,
    /// Whether it has no window. The recording then also ends at `wasmTally.stop()`.
    pub is_headless: bool,
    /// Whether its sandbox is on.
    pub is_sandboxed: bool,
    /// When to end, from the opening of the page.
    pub duration: Option<Duration>,
    /// Further flags for it.
    pub flags: Vec<OsString>,
}

impl BrowserOptions {
    pub(super) fn url(&self) -> String {
        let file = Path::new(&self.page).canonicalize().ok().filter(|path| path.is_file());
        match file.and_then(|path| url::Url::from_file_path(path).ok()) {
            Some(url) => url.into(),
            None if self.page.contains("://") => self.page.clone(),
            None => format!("http://{}", self.page),
        }
    }

    fn find(&self) -> Result<PathBuf, RecordError> {
        let search = std::env::var_os("PATH").unwrap_or_default();
        let usual = USUAL_PATHS
            .iter()
            .flat_map(|name| std::env::split_paths(&search).map(move |folder| folder.join(name)));
        self.path.clone().or_else(|| { usual }.find(|path| path.is_file())).ok_or_else(|| {
            RecordError::Browser(
                "cannot find Chrome or Chromium; name it with --browser-path".to_owned(),
            )
        })
    }
}

/// A running browser, which is closed when this is dropped.
pub(super) struct Browser {
    pub connection: Connection,
    process: Child,
    home: tempfile::TempDir,
}

impl Browser {
    pub fn start(options: &BrowserOptions, is_sampled: bool) -> Result<Self, RecordError> {
        let (path, home) = (options.find()?, crate::private::temporary_folder()?);
        let mut user_data = OsString::from("--user-data-dir=");
        user_data.push(home.path().join("data"));
        let mut command = Command::new(&path);
        command.arg(user_data).args(["--no-first-run", "--no-default-browser-check"]);
        command.args(options.is_headless.then_some("--headless"));
        command.args((!options.is_sandboxed).then_some("--no-sandbox"));
        command.args(&options.flags).args(recording_flags(&options.flags, is_sampled));
        command.arg("about:blank");
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(home.path().join("log"))?);

        // Ctrl-C must not end it before its pages have saved.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let (connection, process) = Connection::start(command, |_| true)
            .map_err(|error| RecordError::Start(path, error))?;
        Ok(Self { connection, process, home })
    }

    /// Says why the browser has shown no page.
    pub fn explain_silence(&self) -> RecordError {
        let log = std::fs::read_to_string(self.home.path().join("log")).unwrap_or_default();
        let cure = if log.contains("sandbox") {
            "its sandbox cannot be used here; if you trust the page, pass --no-sandbox"
        } else if log.contains("DISPLAY") {
            "there is no display; pass --headless"
        } else {
            log.lines().last().unwrap_or("check that it is Chrome or Chromium")
        };
        RecordError::Browser(format!("the browser did not start: {cure}"))
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.connection.send("", "Browser.close", json!({}));
        let asked = Instant::now();
        while self.connection.has_answered
            && matches!(self.process.try_wait(), Ok(None))
            && asked.elapsed() < CLOSING_GRACE
        {
            std::thread::sleep(Duration::from_millis(10));
        }
        kill_with_children(&mut self.process);
        _ = self.process.wait();
    }
}

/// Ends the browser's group of processes, unless the browser has ended by itself.
fn kill_with_children(browser: &mut Child) {
    #[cfg(unix)]
    if matches!(browser.try_wait(), Ok(None)) {
        // SAFETY: the call takes no pointers. The group has the id of our child, which has not been waited for.
        #[expect(unsafe_code)]
        unsafe {
            libc::killpg(browser.id().cast_signed(), libc::SIGKILL)
        };
    }
    _ = browser.kill();
}
