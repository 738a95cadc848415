//! Puts the script into each page, frame and worker, before any of its own.

use super::super::folder::Folder;
use super::connection::Connection;
use super::protocol::TargetInfo;
use super::questions::REQUEST_PATH;
use serde_json::json;
use std::collections::HashMap;
use wasm_tally_js::BROWSER_RECORDER;

pub(super) struct Targets {
    script: String,
    interval: u32,
    /// The id and the type of each session's target.
    attached: HashMap<String, (String, String)>,
}

impl Targets {
    pub fn new(browser: &mut Connection, folder: &Folder) -> Self {
        attach_children(browser, "");
        let settings = folder.script_settings();
        let script = format!(
            "globalThis.wasmTallySettings = {settings};\n{BROWSER_RECORDER}\n//# sourceURL=wasm-tally.js"
        );
        Self { script, interval: folder.interval(), attached: HashMap::new() }
    }

    pub fn has_page(&self) -> bool {
        self.attached.values().any(|(_, kind)| kind == "page")
    }

    /// Tells whether `frame` is the outermost one of a session.
    pub fn is_outermost(&self, session: &str, frame: &str) -> bool {
        self.attached.get(session).is_some_and(|(id, _)| id == frame)
    }

    pub fn is_document(&self, session: &str) -> bool {
        self.attached.get(session).is_some_and(|(_, kind)| kind == "page" || kind == "iframe")
    }

    pub fn is_worker(&self, session: &str) -> bool {
        self.attached.get(session).is_some_and(|(_, kind)| kind == "worker")
    }

    /// Takes a `Target.attachedToTarget`, and returns the id of the last command that prepares the target.
    pub fn attach(&mut self, browser: &mut Connection, session: &str, target: TargetInfo) -> u64 {
        let (id, kind, url) = (&*target.target_id, &*target.kind, &target.url);
        let is_document = matches!(kind, "page" | "iframe");
        let is_worker = kind.contains("work") && !url.starts_with("chrome");
        // Both the browser and a page attach to a service worker.
        if (is_document || is_worker) && self.attached.values().all(|known| known.0 != id) {
            self.attached.insert(session.to_owned(), (id.to_owned(), kind.to_owned()));
            let mut send = |method, parameters| browser.send(session, method, parameters);
            send("Runtime.enable", json!({}));
            send("Runtime.addBinding", json!({"name": "wasmTallySend"}));
            if self.interval > 0 {
                send("Profiler.enable", json!({}));
                send("Profiler.setSamplingInterval", json!({"interval": self.interval}));
            }
            if is_document {
                send("Page.enable", json!({}));
                send("Inspector.enable", json!({}));
                // A test may fill the empty document that a page begins with.
                let script = json!({"source": self.script, "runImmediately": true});
                send("Page.addScriptToEvaluateOnNewDocument", script);
                let ours = json!({"urlPattern": format!("*{REQUEST_PATH}*")});
                send("Fetch.enable", json!({"patterns": [ours, {"resourceType": "Document"}]}));
            } else {
                send("Runtime.evaluate", json!({"expression": self.script}));
            }
            attach_children(browser, session);
        }
        browser.send(session, "Runtime.runIfWaitingForDebugger", json!({}))
    }

    pub fn detach(&mut self, session: &str) {
        self.attached.remove(session);
    }
}

fn attach_children(browser: &mut Connection, session: &str) {
    let parameters = json!({"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true});
    browser.send(session, "Target.setAutoAttach", parameters);
}
