//! Finds Chromium, starts it, and speaks the DevTools protocol with it over a pair of pipes.

use super::super::error::RecordError;
use serde_json::{Value, json};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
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

    /// Returns a `flag` with the user's values and `ours`, since the browser reads only its last one.
    fn extended(&self, flag: &str, separator: &str, ours: &str) -> String {
        let given = self.flags.iter().filter_map(|each| each.to_str()?.strip_prefix(flag));
        flag.to_owned() + &given.chain([ours]).collect::<Vec<_>>().join(separator)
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
    pub messages: Receiver<Value>,
    /// A thread writes them, since a browser that has hung would block that for ever.
    commands: Sender<String>,
    /// Whether it has answered at all, and so may obey when it is told to close.
    pub has_answered: bool,
    last_id: u64,
    process: Child,
    home: tempfile::TempDir,
}

impl Browser {
    pub fn start(options: &BrowserOptions, is_sampled: bool) -> Result<Self, RecordError> {
        let (path, home) = (options.find()?, crate::private::temporary_folder()?);
        let mut user_data = OsString::from("--user-data-dir=");
        user_data.push(home.path().join("data"));
        let mut command = Command::new(&path);
        command.arg(user_data).args([
            "--remote-debugging-pipe",
            "--no-first-run",
            "--no-default-browser-check",
        ]);
        // A page that is kept for the Back button would be frozen, with workers that have not saved.
        command.arg("--disable-back-forward-cache");
        command.args(options.is_headless.then_some("--headless"));
        command.args((!options.is_sandboxed).then_some("--no-sandbox"));
        command.args(&options.flags);
        // With these, a page is detached from us before its `pagehide` listeners run.
        command.arg(options.extended(
            "--disable-features=",
            ",",
            "RenderDocument,ProactivelySwapBrowsingInstance",
        ));
        // Counters may take a module past the 8 MB that a page can otherwise instantiate synchronously.
        command.arg(options.extended(
            "--enable-features=",
            ",",
            "WebAssemblyUnlimitedSyncCompilation",
        ));
        // The sampler charges a function that V8 has inlined to its caller.
        command
            .args(is_sampled.then(|| options.extended("--js-flags=", " ", "--no-wasm-inlining")));
        command.arg("about:blank");
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(home.path().join("log"))?);

        let ((input, mut pipe), (replies, output)) = (io::pipe()?, io::pipe()?);
        let process =
            spawn(command, input, output).map_err(|error| RecordError::Start(path, error))?;
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            let texts = BufReader::new(replies).split(0).map_while(Result::ok);
            texts
                .flat_map(|text| serde_json::from_slice(&text))
                .try_for_each(|message| sender.send(message))
        });
        let (commands, queue) = mpsc::channel::<String>();
        std::thread::spawn(move || {
            queue.iter().try_for_each(|text| pipe.write_all(text.as_bytes()))
        });
        Ok(Self { messages, commands, has_answered: false, last_id: 0, process, home })
    }

    /// Sends a command to a target's `session`, or if that is empty to the browser, and returns its id.
    pub fn send(&mut self, session: &str, method: &str, parameters: Value) -> u64 {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method});
        command["params"] = parameters;
        if !session.is_empty() {
            command["sessionId"] = session.into();
        }
        // That the browser is gone shows when its messages end.
        _ = self.commands.send(format!("{command}\0"));
        self.last_id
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
        self.send("", "Browser.close", json!({}));
        let asked = Instant::now();
        while self.has_answered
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

/// Starts `command` with the pipes as descriptors 3 and 4.
#[cfg(unix)]
#[expect(unsafe_code)]
fn spawn(mut command: Command, input: PipeReader, output: PipeWriter) -> io::Result<Child> {
    use std::os::fd::AsRawFd;
    use std::os::unix::process::CommandExt;
    let pipes = [input.as_raw_fd(), output.as_raw_fd()];
    // SAFETY: `fcntl` and `dup2` may be called between `fork` and `exec`, and take no pointers.
    unsafe {
        command.pre_exec(move || {
            // Either pipe may be at 3 or 4 already.
            let moved = pipes.map(|pipe| libc::fcntl(pipe, libc::F_DUPFD_CLOEXEC, 5));
            let is_placed = libc::dup2(moved[0], 3) >= 0 && libc::dup2(moved[1], 4) >= 0;
            if is_placed { Ok(()) } else { Err(io::Error::last_os_error()) }
        });
    }
    // Ctrl-C must not end it before its pages have saved.
    command.process_group(0).spawn()
}

#[cfg(not(unix))]
fn spawn(_: Command, _: PipeReader, _: PipeWriter) -> io::Result<Child> {
    Err(io::Error::other(
        "--browser needs Linux or macOS; see `wasm-tally js --help` for the way by hand",
    ))
}
