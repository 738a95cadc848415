//! Speaks the DevTools protocol with Chromium over a pair of pipes.

use super::holds::Hold;
use serde_json::{Value, json};
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver, Sender};

pub(super) enum Input {
    Message(Value),
    Hold(Hold),
    Closed,
}

pub(super) struct Connection {
    pub inputs: Receiver<Input>,
    pub input_sender: Sender<Input>,
    /// A thread writes them, since a browser that has hung would block that for ever.
    pub commands: Sender<Vec<u8>>,
    /// Our session with the browser itself. It is empty unless another client has that of the pipes.
    pub root: String,
    /// Whether it has answered at all, and so may obey when it is told to close.
    pub has_answered: bool,
    last_id: u64,
}

impl Connection {
    /// Starts the browser. `sift` gets each message first, and tells whether it is for us.
    pub fn start(
        command: Command,
        mut sift: impl FnMut(&[u8]) -> bool + Send + 'static,
    ) -> io::Result<(Self, Child)> {
        let ((input, mut pipe), (replies, output)) = (io::pipe()?, io::pipe()?);
        let process = spawn(command, input, output)?;
        let (input_sender, inputs) = mpsc::channel();
        let sender = input_sender.clone();
        std::thread::spawn(move || {
            let texts = read_messages(replies).filter(|text| sift(text));
            let messages = texts.flat_map(|text| serde_json::from_slice(&text));
            messages.map(Input::Message).chain([Input::Closed]).try_for_each(|it| sender.send(it))
        });
        let (commands, queue) = mpsc::channel::<Vec<u8>>();
        std::thread::spawn(move || {
            queue.iter().try_for_each(|text| write_message(&mut pipe, &text))
        });
        let root = String::new();
        Ok((
            Self { inputs, input_sender, commands, root, has_answered: false, last_id: 0 },
            process,
        ))
    }

    /// Sends a command to a target's `session`, or if that is empty to the browser, and returns its id.
    pub fn send(&mut self, session: &str, method: &str, parameters: Value) -> u64 {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method});
        command["params"] = parameters;
        let session = if session.is_empty() { &self.root } else { session };
        if !session.is_empty() {
            command["sessionId"] = session.into();
        }
        // That the browser is gone shows when its messages end.
        _ = self.commands.send(command.to_string().into_bytes());
        self.last_id
    }
}

pub(super) fn read_messages(pipe: impl Read) -> impl Iterator<Item = Vec<u8>> {
    BufReader::new(pipe).split(0).map_while(Result::ok)
}

pub(super) fn write_message(pipe: &mut impl Write, text: &[u8]) -> io::Result<()> {
    pipe.write_all(&[text, &[0]].concat())
}

/// Returns the flags that a recording needs. The browser reads only the last of each, so they repeat the `given` values.
pub(super) fn recording_flags(given: &[OsString], is_sampled: bool) -> Vec<String> {
    let extended = |flag: &str, separator: &str, ours: &str| {
        let given = given.iter().filter_map(|each| each.to_str()?.strip_prefix(flag));
        flag.to_owned() + &given.chain([ours]).collect::<Vec<_>>().join(separator)
    };
    let mut flags = vec![
        "--remote-debugging-pipe".to_owned(),
        // A page that is kept for the Back button would be frozen, with workers that have not saved.
        "--disable-back-forward-cache".to_owned(),
        // With these, a page is detached from us before its `pagehide` listeners run.
        extended("--disable-features=", ",", "RenderDocument,ProactivelySwapBrowsingInstance"),
        // Counters may take a module past the 8 MB that a page can otherwise instantiate synchronously.
        extended("--enable-features=", ",", "WebAssemblyUnlimitedSyncCompilation"),
    ];
    // The sampler charges a function that V8 has inlined to its caller.
    flags.extend(is_sampled.then(|| extended("--js-flags=", " ", "--no-wasm-inlining")));
    flags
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
    command.spawn()
}

#[cfg(not(unix))]
fn spawn(_: Command, _: PipeReader, _: PipeWriter) -> io::Result<Child> {
    Err(io::Error::other(
        "--browser needs Linux or macOS; see `wasm-tally js --help` for the way by hand",
    ))
}
