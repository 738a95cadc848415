//! A program of the corpus, as `corpus/programs.toml` describes it.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::TempDir;
use wasm_tally_runtime::host::Grants;
use wasmtime_wasi::p1::WasiP1Ctx;
use wasmtime_wasi::p2::pipe::{MemoryInputPipe, MemoryOutputPipe};

/// Returns the folder of the corpus's manifest and scripts.
pub fn corpus_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus")
}

/// A real WASI program with a known result.
#[derive(Deserialize)]
pub struct Program {
    /// Its name in the manifest.
    #[serde(skip)]
    pub name: String,
    /// Its module, once fetched; in the manifest, the path within its package.
    pub module: PathBuf,
    argv: Vec<String>,
    sha256: String,
    #[serde(default)]
    dirs: Vec<String>,
    stdin: Option<String>,
    output: Option<String>,
    #[serde(default)]
    exit: i32,
    #[serde(skip)]
    cache: PathBuf,
}

/// The inputs and outputs of one run.
pub(crate) struct World {
    scratch: TempDir,
    stdout: MemoryOutputPipe,
}

impl Program {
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
            .stderr(Stdio::inherit())
            .output()?;
        ensure!(fetched.status.success(), "cannot fetch {name}");
        let module = PathBuf::from(String::from_utf8(fetched.stdout)?.trim_end());
        let cache = module
            .ancestors()
            .nth(program.module.components().count() + 1)
            .context("no cache folder")?
            .to_owned();
        Ok(Self { name: name.to_owned(), module, cache, ..program })
    }

    /// Returns a WASI context that is the same in every run, clocks and randomness too.
    pub(crate) fn world(&self) -> Result<(WasiP1Ctx, World)> {
        let world = World { scratch: TempDir::new()?, stdout: MemoryOutputPipe::new(usize::MAX) };
        let (inputs, package) = (self.cache.join("inputs"), self.cache.join(&self.name));
        let places = [
            ("{inputs}", inputs.as_path()),
            ("{scratch}", world.scratch.path()),
            ("{package}", &package),
        ];
        let folder = |dir: &String| {
            let dir = places
                .iter()
                .fold(dir.clone(), |dir, (name, path)| dir.replace(name, &path.to_string_lossy()));
            let (host, guest) = dir.split_once("::").context("a folder is HOST::GUEST")?;
            Ok((PathBuf::from(host), guest.to_owned()))
        };
        let folders = self.dirs.iter().map(folder).collect::<Result<_>>()?;
        let grants =
            Grants { args: self.argv.clone(), folders, deterministic: true, ..Grants::default() };
        let stdin = self
            .stdin
            .as_ref()
            .map(|file| fs::read(inputs.join(file)))
            .transpose()?
            .unwrap_or_default();
        let wasi = grants
            .context()?
            .stdin(MemoryInputPipe::new(stdin))
            .stdout(world.stdout.clone())
            .stderr(std::io::empty())
            .build_p1();
        Ok((wasi, world))
    }

    /// Fails unless a run gave the known result.
    pub(crate) fn verify(&self, world: &World, exit: i32) -> Result<()> {
        ensure!(exit == self.exit, "{}: exit {exit}, not {}", self.name, self.exit);
        let result = match &self.output {
            Some(file) => fs::read(world.scratch.path().join(file))?,
            None => world.stdout.contents().to_vec(),
        };
        ensure!(
            format!("{:x}", Sha256::digest(result)) == self.sha256,
            "{}: the output differs",
            self.name
        );
        Ok(())
    }
}
