//! A program of the corpus, as `corpus/programs.toml` describes it.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Returns the folder of the corpus's manifest and scripts.
pub fn corpus_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus")
}

/// Returns the folder that holds all that was fetched or made for the corpus.
pub fn corpus_cache() -> PathBuf {
    let usual = || std::env::home_dir().unwrap_or_default().join(".cache/wasm-corpus");
    std::env::var_os("WASM_CORPUS").map_or_else(usual, PathBuf::from)
}

/// A real WASI program with a known result.
#[derive(Clone, Default, Deserialize)]
pub struct Program {
    /// Its name in the manifest.
    #[serde(skip)]
    pub name: String,
    /// Its module, once fetched; in the manifest, the path within its package.
    pub module: PathBuf,
    pub(crate) argv: Vec<String>,
    /// A training run has none.
    sha256: Option<String>,
    #[serde(default)]
    dirs: Vec<String>,
    stdin: Option<String>,
    output: Option<String>,
    #[serde(default)]
    exit: i32,
    training: Option<Training>,
}

/// How a run on another input differs.
#[derive(Clone, Default, Deserialize)]
struct Training {
    argv: Option<Vec<String>>,
    stdin: Option<String>,
}

impl Program {
    /// Takes a file as a WASI command that needs no input, and that checks its own result.
    pub fn from_file(path: &str) -> Self {
        Self {
            name: path.to_owned(),
            module: path.into(),
            training: Some(Training::default()),
            ..Self::default()
        }
    }

    /// Downloads or builds the program called `name`, unless that has been done.
    pub fn fetch(name: &str) -> Result<Self> {
        let manifest = fs::read_to_string(corpus_folder().join("programs.toml"))?;
        let mut programs: BTreeMap<String, Self> = toml::from_str(&manifest)?;
        let program =
            programs.remove(name).with_context(|| format!("the corpus has no program {name:?}"))?;

        let mut fetch = Command::new("python3");
        let fetched = fetch
            .arg(corpus_folder().join("corpus.py"))
            .args(["fetch", name])
            .env("WASM_CORPUS", corpus_cache())
            .stderr(Stdio::inherit())
            .output()?;
        ensure!(fetched.status.success(), "cannot fetch {name}");
        let module = PathBuf::from(String::from_utf8(fetched.stdout)?.trim_end());
        Ok(Self { name: name.to_owned(), module, ..program })
    }

    /// Returns the same program with another input, to train on.
    pub fn training(&self) -> Result<Self> {
        let training = self
            .training
            .clone()
            .with_context(|| format!("{} has no training input", self.name))?;
        let argv = training.argv.unwrap_or_else(|| self.argv.clone());
        Ok(Self { argv, stdin: training.stdin, sha256: None, ..self.clone() })
    }

    /// Runs the program by a `runner` that takes wasmtime's flags, and checks its result.
    pub fn run_under(&self, mut runner: Command) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        for (host, guest) in self.folders(scratch.path())? {
            runner.arg("--dir").arg(format!("{}::{guest}", host.display()));
        }
        runner.args(self.argv.first().map(|name| format!("--argv0={name}")));
        runner.arg(&self.module).args(self.argv.iter().skip(1));
        if let Some(input) = self.stdin() {
            runner.stdin(fs::File::open(input)?);
        }
        let output = runner.output()?;
        self.verify(scratch.path(), &output.stdout, output.status.code().unwrap_or(-1))
    }

    /// Returns the folders that a run is granted: where each is, and what the guest calls it.
    pub(crate) fn folders(&self, scratch: &Path) -> Result<Vec<(PathBuf, String)>> {
        let (inputs, package) = (corpus_cache().join("inputs"), corpus_cache().join(&self.name));
        let places =
            [("{inputs}", inputs.as_path()), ("{scratch}", scratch), ("{package}", &package)];
        let folder = |dir: &String| {
            let dir = places
                .iter()
                .fold(dir.clone(), |dir, (name, path)| dir.replace(name, &path.to_string_lossy()));
            let (host, guest) = dir.split_once("::").context("a folder is HOST::GUEST")?;
            Ok((PathBuf::from(host), guest.to_owned()))
        };
        self.dirs.iter().map(folder).collect()
    }

    pub(crate) fn stdin(&self) -> Option<PathBuf> {
        Some(corpus_cache().join("inputs").join(self.stdin.as_ref()?))
    }

    /// Fails unless a run gave the known result.
    pub(crate) fn verify(&self, scratch: &Path, stdout: &[u8], exit: i32) -> Result<()> {
        ensure!(exit == self.exit, "{}: exit {exit}, not {}", self.name, self.exit);
        let hash = match &self.output {
            Some(file) => Sha256::digest(fs::read(scratch.join(file))?),
            None => Sha256::digest(stdout),
        };
        let is_known = self.sha256.as_ref().is_none_or(|known| *known == format!("{hash:x}"));
        ensure!(is_known, "{}: the output differs", self.name);
        Ok(())
    }
}
