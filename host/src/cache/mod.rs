//! What one run of a large module leaves for the next. If any of it fails, a run is merely slower.
//!
//! wasmtime's own cache would still need the instrumented module, and would hash that and unpack
//! its code in each run. Here the code is mapped as it is.

pub(crate) mod folder;

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use wasm_tally_module::DebugFiles;
use wasm_tally_plan::sha256;
use wasm_tally_profile::AtomicFile;
use wasm_tally_profile::Plan;
use wasm_tally_runtime::{Error, Options, Profiler};
use wasmtime::Engine;

/// A smaller module is instrumented in a few hundredths of a second.
const MIN_SIZE: usize = 4 << 20;

/// The place of one module, as it is instrumented one way.
pub struct CacheEntry(PathBuf);

impl CacheEntry {
    /// Returns it, unless the module is small or there is no cache.
    pub fn of(files: &DebugFiles, options: &Options) -> Option<Self> {
        let root = folder::root().filter(|_| files.wasm().len() >= MIN_SIZE)?;
        let settings = format!("{options:?}");
        let folder = folder::open(&root, &std::env::current_exe().ok()?, settings.as_bytes());
        let hashes: String = files.inputs().map(sha256).collect();
        Some(Self(folder.ok()?.join(sha256(hashes.as_bytes()))))
    }

    /// Returns the instrumented module, and the warnings that came with it.
    pub fn load(&self) -> Option<(Plan, Vec<String>)> {
        let warnings = serde_json::from_slice(&read(&self.used("json"))?).ok()?;
        Some((Plan::from_instrumented(read(&self.used("wasm"))?).ok()?, warnings))
    }

    /// Keeps what [`Self::load`] returns.
    pub fn save(&self, plan: &Plan, warnings: &[String]) {
        write(&self.used("json"), serde_json::json!(warnings).to_string().as_bytes());
        write(&self.used("wasm"), plan.wasm());
    }

    /// Compiles the entry's `plan`, unless that has been done for an engine like this one.
    #[expect(unsafe_code)]
    pub(crate) fn compile(&self, engine: &Engine, plan: Plan) -> Result<Profiler, Error> {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        let path = self.used(&format!("{:x}.cwasm", hasher.finish()));
        // SAFETY: the file is whole, and only the line below writes there, for this very plan.
        let kept = read(&path)
            .and_then(|_| unsafe { Profiler::from_image(engine, plan.clone(), &path) }.ok());
        let compile =
            || Profiler::from_plan(engine, plan).inspect(|profiler| write(&path, profiler.image()));
        kept.map_or_else(compile, Ok)
    }

    fn used(&self, extension: &str) -> PathBuf {
        let path = self.0.with_extension(extension);
        folder::mark_used(&path);
        path
    }
}

/// Returns the file of the cache at `path`. If that is missing or damaged, `make` gives its contents.
///
/// # Errors
///
/// Only that of `make`.
pub fn read_or_make<E>(
    path: &Path,
    make: impl FnOnce() -> Result<Vec<u8>, E>,
) -> Result<Vec<u8>, E> {
    folder::mark_used(path);
    read(path).map_or_else(|| make().inspect(|contents| write(path, contents)), Ok)
}

/// Each file ends in a checksum, which wasmtime's reader of ELF does not notice.
fn write(path: &Path, contents: &[u8]) {
    let sealed = [contents, &crc32fast::hash(contents).to_le_bytes()].concat();
    _ = path.parent().map(crate::private::create_folder);
    _ = AtomicFile::check(path).and_then(|file| file.write(&sealed));
}

fn read(path: &Path) -> Option<Vec<u8>> {
    let mut contents = fs::read(path).ok()?;
    let checksum = contents.split_off(contents.len().checked_sub(4)?);
    (checksum == crc32fast::hash(&contents).to_le_bytes()).then_some(contents)
}
