//! A running `wasm-tally serve`.

use super::Folder;
use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStderr, Stdio};

pub struct Served<'a> {
    folder: &'a Folder,
    child: Child,
    messages: Lines<BufReader<ChildStderr>>,
    pub port: u16,
}

impl Folder {
    /// Returns once the server answers. Its profile will be `s.tally`.
    #[track_caller]
    pub fn serve(&self, args: &[&str]) -> Served<'_> {
        let args = [&["serve", "--addr", "127.0.0.1:0", "-o", "s.tally"], args].concat();
        let mut child = self.command(&args).stderr(Stdio::piped()).spawn().unwrap();
        let messages = BufReader::new(child.stderr.take().unwrap()).lines();
        let mut served = Served { folder: self, child, messages, port: 0 };
        let line = served.wait_for("Serving HTTP on http://127.0.0.1:");
        served.port = line.trim_end_matches('/').rsplit(':').next().unwrap().parse().unwrap();
        served
    }

    /// Sends a signal, such as `INT`, to a `child`.
    pub fn signal(&self, child: &Child, name: &str) {
        self.tool("sh", &["-c", &format!("kill -{name} {}", child.id())]);
    }
}

impl Served<'_> {
    #[track_caller]
    pub fn get(&self, path: &str) -> (u16, String) {
        wasm_tally_bench::get(self.port, path).unwrap()
    }

    pub fn signal(&self, name: &str) {
        self.folder.signal(&self.child, name);
    }

    /// Returns the next message that has `text`.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> String {
        let mut others = String::new();
        for line in self.messages.by_ref().map(Result::unwrap) {
            if line.contains(text) {
                return line;
            }
            others += &line;
        }
        panic!("the server ended without saying {text:?}: {others}");
    }

    /// Returns the memory that is resident and not from a file, in kB.
    pub fn memory(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let (_, rest) = status.split_once("RssAnon:").unwrap();
        rest.split_whitespace().next().unwrap().parse().unwrap()
    }

    /// Does as Ctrl-C does, and returns the remaining messages.
    #[track_caller]
    pub fn stop(self) -> String {
        self.signal("INT");
        self.wait()
    }

    /// Waits until it has ended well, and returns the remaining messages.
    #[track_caller]
    pub fn wait(mut self) -> String {
        let messages: String = self.messages.by_ref().map(|line| line.unwrap() + "\n").collect();
        assert!(self.child.wait().unwrap().success(), "{messages}");
        messages
    }
}

impl Drop for Served<'_> {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
