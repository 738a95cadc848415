//! Where a recording keeps what it finds.

use super::error::RecordError;
use super::rewrite::rewrite;
use crate::cache::folder as cache;
use crate::private;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::{fs, io};
use url::Url;
use wasm_tally_instrument::{Options, Storage};
use wasm_tally_module::DebugFiles;
use wasm_tally_profile::code_file_name;

/// The variable from which the processes of a command have their settings.
pub(super) const SETTINGS: &str = "WASM_TALLY_RECORD";
const WITNESS: &str = "witness";

/// What to record.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    /// How modules are instrumented.
    #[serde(skip, default = "Options::new")]
    pub options: Options,
    /// A program and its flags, by which Node has that done. Given `IN -o OUT --storage STORAGE`, and perhaps
    /// `--symbols FILE` and `--cached-as FILE`, it calls [`rewrite`], and prints why if that fails.
    pub instrumenter: Vec<String>,
    /// The contents of any file that those flags name.
    #[serde(skip)]
    pub further_input: Vec<u8>,
    /// If there are any, a module's origin must contain one.
    pub include: Vec<String>,
    /// It must contain none of these.
    pub exclude: Vec<String>,
    /// The names of programs whose wasm, if they run any, is of no interest.
    pub excluded_programs: Vec<String>,
    /// Whether the tests of JavaScript's runners are spans.
    pub has_test_spans: bool,
    /// Samples per second, or 0.
    pub sample_rate: u32,
}

/// Where a module came from.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    /// A path or a URL.
    #[serde(rename = "origin")]
    place: String,
    /// Whether that is of the script that compiled it, since it came from no file of its own.
    pub is_inlined: bool,
}

impl Origin {
    /// Returns a path, or a URL's site and the name of its file. The rest of a URL may be secret.
    pub fn place(&self) -> String {
        match Url::parse(&self.place) {
            Ok(url) if url.scheme() == "file" => url
                .to_file_path()
                .map_or_else(|()| url.path().to_owned(), |path| path.display().to_string()),
            Ok(url) if url.has_host() => {
                let nameless = if self.is_inlined { "page" } else { "module" };
                let name = code_file_name(url.as_str()).unwrap_or(nameless);
                let gap = if url.path().strip_prefix('/') == Some(name) { "" } else { "…/" };
                format!("{}/{gap}{name}", url.origin().ascii_serialization())
            }
            Ok(url) if matches!(url.scheme(), "data" | "blob") => url.scheme().to_owned(),
            _ => self.place.clone(),
        }
    }
}

/// Wasm that may have run without being counted.
#[derive(Deserialize, Serialize)]
pub(super) struct Missed {
    /// That of a module which ran untouched.
    pub module: Option<Origin>,
    pub why: String,
}

/// The processes of a command get it as JSON.
#[derive(Deserialize, Serialize)]
pub(super) struct Folder {
    #[serde(flatten)]
    pub settings: Settings,
    /// Without one, modules are instrumented in each run.
    pub cache: Option<PathBuf>,
    /// It holds `files`, and a copy of the recorder that those who write there cannot replace.
    #[serde(skip)]
    _temporary: Option<tempfile::TempDir>,
    #[serde(rename = "folder")]
    files: PathBuf,
}

impl Folder {
    pub fn new(settings: Settings) -> Result<Self, RecordError> {
        let key =
            [format!("{:?}", settings.instrumenter).as_bytes(), &settings.further_input].concat();
        let program = Path::new(&settings.instrumenter[0]);
        let cache = cache::root().and_then(|root| cache::open(&root, program, &key).ok());
        let temporary = private::temporary_folder()?;
        let files = std::path::absolute(temporary.path())?.join("files");
        private::create_folder(&files)?;
        fs::write(files.join(WITNESS), "")?;
        Ok(Self { settings, cache, _temporary: Some(temporary), files })
    }

    /// Returns the folder of the recording that this process is a part of.
    pub fn join(options: Options) -> io::Result<Self> {
        let mut folder: Self =
            serde_json::from_str(&std::env::var(SETTINGS).map_err(io::Error::other)?)?;
        folder.settings.options = options;
        Ok(folder)
    }

    /// Notes that a process of `engine` is being recorded, as `NodeRecorder.noteReached` does.
    pub fn note_reached(&self, process: u32, engine: &str) -> io::Result<()> {
        fs::write(self.files.join(format!("{process}.reached")), engine)
    }

    /// Tells whether that was noted. Where the `process` is not known, any of that `engine` will do.
    pub fn has_reached(&self, process: u32, engine: &str) -> bool {
        if process != 0 {
            return self.files.join(format!("{process}.reached")).exists();
        }
        let is_engine = |path| fs::read_to_string(path).is_ok_and(|noted| noted == engine);
        self.files(".reached").iter().any(|(_, path)| is_engine(path))
    }

    /// Tells whether something has cleared the folder, and so may have taken counts with it.
    pub fn was_cleared(&self) -> bool {
        !self.files.join(WITNESS).exists()
    }

    pub fn path(&self) -> &Path {
        &self.files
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

    /// Returns those and all else that a process needs.
    pub fn process_settings(&self) -> Value {
        let mut settings = self.script_settings();
        if let Ok(Value::Object(fields)) = serde_json::to_value(self) {
            fields.into_iter().for_each(|(name, value)| settings[name] = value);
        }
        settings
    }

    /// Returns the files whose names end in `suffix`, in order, each with the rest of its name.
    pub fn files(&self, suffix: &str) -> Vec<(String, PathBuf)> {
        let mut files = Vec::new();
        for entry in fs::read_dir(self.path()).into_iter().flatten().flatten() {
            let stem = entry.file_name().to_string_lossy().strip_suffix(suffix).map(str::to_owned);
            files.extend(stem.map(|stem| (stem, entry.path())));
        }
        files.sort();
        files
    }

    /// Does for a browser what `NodeRecorder.swapNow` does in Node.
    pub fn swap(&self, wasm: &[u8], origin: &Origin, storage: Storage) -> anyhow::Result<Vec<u8>> {
        let hash = wasm_tally_plan::sha256(wasm);
        let name =
            format!("{hash}.{}", if storage == Storage::Memory { "memory" } else { "globals" });
        let counted = self.path().join(format!("{name}.wasm"));
        // Other processes may be writing and reading the same files.
        private::write_file(&self.path().join(format!("{hash}.wasm")), wasm)?;
        if !counted.exists() {
            let cached_as = self.cache.as_ref().map(|cache| cache.join(format!("{name}.wasm")));
            let options = self.settings.options.clone().storage(storage);
            private::write_file(
                &counted,
                &rewrite(|| Ok(DebugFiles::new(wasm.to_vec())), options, cached_as.as_deref())?,
            )?;
        }
        let description = self.path().join(format!("{name}.module.json"));
        private::write_file(&description, &serde_json::to_vec(origin)?)?;
        Ok(fs::read(counted)?)
    }

    pub fn miss(&self, module: Option<Origin>, why: &str) -> io::Result<()> {
        let json = serde_json::to_vec(&Missed { module, why: why.to_owned() })?;
        fs::write(self.path().join(format!("{}.missed.json", wasm_tally_plan::sha256(&json))), json)
    }
}
