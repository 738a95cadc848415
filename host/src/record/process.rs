//! Judges each process of a command: could it run wasm that is not counted?

use serde::Deserialize;
use std::path::Path;

/// Programs that run wasm, and cannot load the recorder.
const OTHER_ENGINES: &[&str] = &[
    "bun",
    "deno",
    "workerd",
    "electron",
    "d8",
    "chrome",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google chrome",
    "google chrome for testing",
    "chrome-headless-shell",
    "headless_shell",
    "msedge",
    "brave",
    "firefox",
    "firefox-bin",
    "firefox-esr",
    "minibrowser",
    "webkitwebprocess",
    "wpewebprocess",
    "safaridriver",
    "wasmtime",
    "wasmer",
    "wazero",
    "wasmedge",
    "iwasm",
];
/// Programs that may be about to start an engine.
const LAUNCHERS: &[&str] = &[
    "sh", "bash", "dash", "zsh", "fish", "busybox", "cmd", "env", "nohup", "setsid", "timeout",
    "make", "python", "perl", "ruby",
];

/// A process, as the system shows it or as the Node that started it says.
#[derive(Clone, Deserialize, PartialEq, Eq, Hash)]
#[serde(rename_all = "camelCase")]
pub(super) struct Process {
    /// It is 0 if it is not known.
    pub id: u32,
    pub program: String,
    pub first_argument: Option<String>,
    /// Whether it loads the recorder, if it is Node.
    pub has_recorder: bool,
}

impl Process {
    /// Returns the program's name, without its folder, its extension and its version.
    fn name(&self) -> String {
        let name = Path::new(&self.program).file_stem().unwrap_or_default();
        let name = name.to_string_lossy().to_lowercase();
        match name.trim_end_matches(|each: char| each.is_ascii_digit()) {
            "node" | "nodejs" => "node".to_owned(),
            "python" => "python".to_owned(),
            _ => name,
        }
    }

    pub fn is_among(&self, names: &[String]) -> bool {
        names.iter().any(|name| name.trim().eq_ignore_ascii_case(&self.name()))
    }

    /// Says why its wasm is not counted, if it can run any.
    pub fn why_unreached(&self) -> Option<String> {
        let name = self.name();
        if matches!(self.first_argument.as_deref(), Some("--version" | "-v" | "-V")) {
            None
        } else if name == "node" && !self.has_recorder {
            let why = "a Node process ran without the recorder: its NODE_OPTIONS was replaced, or it is under the permission model";
            Some(why.to_owned())
        } else {
            OTHER_ENGINES.contains(&&*name).then(|| {
                format!("{name} ran, whose wasm cannot be recorded (if it runs none, pass --exclude-program {name})")
            })
        }
    }

    /// Says why the recording is incomplete if this still runs at its end.
    pub fn why_late(&self) -> Option<String> {
        let name = self.name();
        let may_run_wasm = name == "node" || [OTHER_ENGINES, LAUNCHERS].concat().contains(&&*name);
        may_run_wasm.then(|| format!("a process of {name} still ran when the recording ended"))
    }
}

/// Tells whether these `words` of a command turn on Node's permission model, under which loading the
/// recorder is an error. `node-children.mjs` asks the same.
pub(super) fn is_confined(words: &[&str]) -> bool {
    let is_flag = |word: &&str| matches!(*word, "--permission" | "--experimental-permission");
    words.get(1).is_some_and(is_flag)
        || (words.iter().any(is_flag) && words.iter().any(|word| word.starts_with("--allow-")))
}
