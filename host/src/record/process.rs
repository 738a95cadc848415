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
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Process {
    /// It is 0 if it is not known.
    #[cfg_attr(target_os = "linux", expect(dead_code, reason = "`/proc` tells which still run"))]
    pub id: u32,
    pub program: String,
    pub first_argument: Option<String>,
    /// Whether it loads the recorder, if it is Node.
    pub has_recorder: bool,
}

impl Process {
    /// Returns the program's name, without its folder, its extension and its version.
    fn name(&self) -> String {
        name_of(self.program.trim_end_matches(" (deleted)"))
    }

    pub fn is_among(&self, names: &[String]) -> bool {
        names.iter().any(|name| name.trim().eq_ignore_ascii_case(&self.name()))
    }

    /// Says why its wasm is not counted, if it can run any.
    pub fn why_unreached(&self) -> Option<String> {
        let name = self.name();
        let argument = self.first_argument.as_deref().unwrap_or_default();
        let tells_version =
            matches!((&*name, argument), (_, "--version" | "-V") | ("node" | "bun" | "deno", "-v"));
        let is_our_host = name == "wasm-tally" && matches!(argument, "run" | "serve");
        if tells_version {
            None
        } else if name == "node" && !self.has_recorder {
            let why = "a Node process ran without the recorder: its NODE_OPTIONS was replaced, it ran as another user, or it is under the permission model";
            Some(why.to_owned())
        } else {
            (is_our_host || OTHER_ENGINES.contains(&&*name)).then(|| {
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

fn name_of(program: &str) -> String {
    let name = Path::new(program).file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    match name.trim_end_matches(|each: char| each.is_ascii_digit() || "-.".contains(each)) {
        "node" | "nodejs" => "node".to_owned(),
        "python" => "python".to_owned(),
        _ => name,
    }
}

/// Tells whether the `words` of a command, or its `NODE_OPTIONS`, turn on Node's permission model,
/// under which loading the recorder is an error. `node-children.mjs` asks the same.
pub(super) fn is_confined<'a>(words: impl Iterator<Item = &'a str>, options: &'a str) -> bool {
    const WITH_VALUE: [&str; 6] = ["-r", "-C", "--require", "--import", "--loader", "--conditions"];
    let (mut is_option, mut is_value) = (false, false);
    words.chain(["node", options]).flat_map(str::split_whitespace).any(|word| {
        // Node's own options end at its script.
        let is_node = !word.ends_with("js") && name_of(word) == "node" || word.ends_with("nodejs");
        is_option = is_node || (is_option && (is_value || word.starts_with('-')));
        is_value = WITH_VALUE.contains(&word);
        is_option && matches!(word, "--permission" | "--experimental-permission")
    })
}
