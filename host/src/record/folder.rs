//! Where a recording keeps what it finds.

use super::error::RecordError;
use crate::cache::folder as cache;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

/// What to record.
pub struct Settings {
    /// The path of a program, and its flags. Given `IN -o OUT --storage STORAGE`, it instruments and
    /// [tags](super::tag_module) a module.
    pub instrumenter: Vec<String>,
    /// The contents of any file that those flags name.
    pub further_input: Vec<u8>,
    /// If there are any, a module's origin must contain one.
    pub include: Vec<String>,
    /// It must contain none of these.
    pub exclude: Vec<String>,
    /// Samples per second, or 0.
    pub sample_rate: u32,
}

/// Where a module came from.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    /// A path or a URL.
    #[serde(rename = "origin")]
    pub place: String,
    /// Whether that is of the script that compiled it, since it came from no file of its own.
    pub is_inlined: bool,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Warning {
    pub origin: String,
    pub why: String,
}

pub(super) struct Folder {
    pub settings: Settings,
    pub cache: PathBuf,
    temporary: tempfile::TempDir,
}

impl Folder {
    pub fn new(settings: Settings) -> Result<Self, RecordError> {
        let root = cache::root().unwrap_or_else(|| ".wasm-tally-cache".into());
        let key =
            [format!("{:?}", settings.instrumenter).as_bytes(), &settings.further_input].concat();
        let cache = cache::open(&root, Path::new(&settings.instrumenter[0]), &key)
            .map_err(|error| RecordError::Cache(root, error))?;
        Ok(Self { settings, cache, temporary: tempfile::TempDir::with_prefix("wasm-tally-")? })
    }

    pub fn path(&self) -> &Path {
        self.temporary.path()
    }

    /// Returns the microseconds between samples, or 0.
    pub fn interval(&self) -> u32 {
        1_000_000_u32.checked_div(self.settings.sample_rate).unwrap_or(0)
    }

    /// Returns the settings that every script takes.
    pub fn script_settings(&self) -> Value {
        let Settings { include, exclude, .. } = &self.settings;
        json!({"filter": {"include": include, "exclude": exclude}, "interval": self.interval()})
    }

    /// Returns the files whose names end in `suffix`, in order, each with the rest of its name.
    pub fn files(&self, suffix: &str) -> io::Result<Vec<(String, PathBuf)>> {
        let mut files = Vec::new();
        for entry in fs::read_dir(self.path())? {
            let entry = entry?;
            let stem = entry.file_name().to_string_lossy().strip_suffix(suffix).map(str::to_owned);
            files.extend(stem.map(|stem| (stem, entry.path())));
        }
        files.sort();
        Ok(files)
    }

    /// Does for a browser what `NodeRecorder.swapNow` does in Node.
    pub fn swap(&self, wasm: &[u8], origin: &Origin, storage: &str) -> io::Result<Vec<u8>> {
        let hash = wasm_tally_plan::sha256(wasm);
        let original = self.path().join(format!("{hash}.wasm"));
        let counted = self.cache.join(format!("{hash}.{storage}.wasm"));
        fs::write(&original, wasm)?;
        if !counted.exists() {
            let (program, flags) =
                (&self.settings.instrumenter[0], &self.settings.instrumenter[1..]);
            let mut command = Command::new(program);
            command.args(flags).arg(&original).arg("-o").arg(&counted).args(["--storage", storage]);
            let output = command.output()?;
            if !output.status.success() {
                let message = String::from_utf8_lossy(&output.stderr);
                let why =
                    message.trim().rsplit(&format!("{hash}.wasm: ")).next().map(str::to_owned);
                return Err(io::Error::other(why.unwrap_or_default()));
            }
        }
        fs::write(
            self.path().join(format!("{hash}.{storage}.module.json")),
            serde_json::to_vec(origin)?,
        )?;
        fs::read(counted)
    }

    pub fn warn(&self, warning: &Warning) -> io::Result<()> {
        let json = serde_json::to_vec(warning)?;
        fs::write(
            self.path().join(format!("{}.warning.json", wasm_tally_plan::sha256(&json))),
            json,
        )
    }
}
