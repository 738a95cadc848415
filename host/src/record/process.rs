//! Judges each process of a command: could it run wasm that is not counted?

use super::folder::Folder;
use serde::Deserialize;
use std::path::Path;
use std::process::Command;

const CHROMIUMS: &[&str] = &[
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
];
/// Programs that run wasm, and cannot load the recorder.
const OTHER_ENGINES: &[&str] = &[
    "electron",
    "d8",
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
/// Deno's commands that run no program in their own process.
const DENO_TOOLS: &[&str] = &[
    "add",
    "audit",
    "bundle",
    "cache",
    "check",
    "clean",
    "compile",
    "coverage",
    "doc",
    "fmt",
    "help",
    "i",
    "info",
    "init",
    "install",
    "lint",
    "outdated",
    "publish",
    "remove",
    "task",
    "types",
    "uninstall",
    "update",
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
    pub id: u32,
    pub program: String,
    pub first_argument: Option<String>,
    /// Whether its variables name the recorder, if it is Node or Bun.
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

    pub fn is_engine(&self) -> bool {
        let name = self.name();
        let engines = [&["node", "deno", "bun", "workerd"], CHROMIUMS, OTHER_ENGINES];
        let is_our_host =
            name == "wasm-tally" && matches!(self.first_argument.as_deref(), Some("run" | "serve"));
        is_our_host || engines.iter().any(|names| names.contains(&&*name))
    }

    /// Says why the wasm of an engine that has ended is not counted.
    pub fn why_unreached(&self, folder: &Folder) -> Option<String> {
        let name = self.name();
        let argument = self.first_argument.as_deref().unwrap_or_default();
        let tells_version =
            matches!((&*name, argument), (_, "--version" | "-V") | ("node" | "bun" | "deno", "-v"));
        let is_reached = folder.has_reached(self.id, &name);
        let why = match &*name {
            _ if tells_version => return None,
            "node" if self.has_recorder => return None,
            "node" => {
                let why = "a Node process ran without the recorder: its NODE_OPTIONS was replaced, it ran as another user, or it is under the permission model";
                return Some(why.to_owned());
            }
            "wasm-tally" => "whose wasm cannot be recorded",
            name if OTHER_ENGINES.contains(&name) => "whose wasm cannot be recorded",
            _ if is_reached => return None,
            "deno" if DENO_TOOLS.contains(&argument) => return None,
            "deno" => "but without the recorder, which needs Deno 2.9, -A and its NODE_OPTIONS",
            // It loads nothing to install packages, or to run a package's script.
            "bun" if self.has_recorder && self.reads_bun_options() => return None,
            "bun" => "but without the recorder, which needs Bun 1.3 and its BUN_OPTIONS",
            "workerd" => "but not under a Miniflare that can be recorded",
            _ => "but not under Playwright or Puppeteer",
        };
        Some(format!("{name} ran, {why} (if it runs no wasm, pass --exclude-program {name})"))
    }

    fn reads_bun_options(&self) -> bool {
        let output = Command::new(&self.program).arg("--version").output();
        let version = output.map(|output| output.stdout).unwrap_or_default();
        let version = String::from_utf8_lossy(&version);
        version.split('.').map_while(|part| part.parse::<u32>().ok()).ge([1, 3])
    }

    /// Says why the recording is incomplete if this still runs at its end.
    pub fn why_late(&self) -> Option<String> {
        let name = self.name();
        let may_run_wasm = self.is_engine() || LAUNCHERS.contains(&&*name);
        may_run_wasm.then(|| format!("a process of {name} still ran when the recording ended"))
    }
}

pub(super) fn name_of(program: &str) -> String {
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
