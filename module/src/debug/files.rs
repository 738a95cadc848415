//! Finds the files that hold a module's debug information.

use super::{sections, split};
use crate::Error;
use crate::binary::Binary;
use crate::error::MAX_FILE_SIZE;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use wasmparser::BinaryReader;

/// An original binary, and the files beside it that describe it.
pub struct DebugFiles {
    pub(super) wasm: Vec<u8>,
    pub(super) companions: Vec<Companion>,
    pub(super) warnings: Vec<String>,
}

pub(super) struct Companion {
    pub name: String,
    pub path: PathBuf,
    pub contents: Vec<u8>,
    /// Whether the user named it, rather than the module.
    pub was_asked_for: bool,
}

impl std::fmt::Debug for DebugFiles {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.companions.iter().map(|companion| &companion.name)).finish()
    }
}

impl DebugFiles {
    /// Takes a binary, with only the debug information that it holds itself.
    pub fn new(wasm: Vec<u8>) -> Self {
        Self { wasm, companions: Vec::new(), warnings: Vec::new() }
    }

    /// Returns the binary.
    pub fn wasm(&self) -> &[u8] {
        &self.wasm
    }

    /// Returns all that a [`DebugInfo`](super::DebugInfo) of it depends on.
    #[doc(hidden)]
    pub fn inputs(&self) -> impl Iterator<Item = &[u8]> {
        let companions = self.companions.iter().flat_map(|each| {
            let origin: &[u8] = if each.was_asked_for { b"given" } else { b"found" };
            [origin, each.name.as_bytes(), &each.contents]
        });
        [&self.wasm[..]]
            .into_iter()
            .chain(companions)
            .chain(self.warnings.iter().map(String::as_bytes))
    }

    /// Adds the source map and the separate DWARF file that the binary links to. They are looked
    /// for by their file names in `folder`, so a module cannot make any other place be read.
    ///
    /// It also adds split DWARF: any `.dwp` in `folder`, and `.dwo` files there or where they were
    /// compiled. Only units with the very ids that the binary asks for are taken from those.
    pub fn follow_links(&mut self, folder: &Path) {
        self.follow_sections(folder);
        for path in self.split_files(folder) {
            let contents = read(&path).ok().filter(|contents| {
                Binary::parse(contents)
                    .is_ok_and(|file| file.modules.iter().any(split::is_split_file))
            });
            let name = path.display().to_string();
            self.companions.extend(contents.map(|contents| Companion {
                name,
                path,
                contents,
                was_asked_for: false,
            }));
        }
    }

    /// Returns the files that may hold the split DWARF of the binary, or of a twin.
    fn split_files(&self, folder: &Path) -> BTreeSet<PathBuf> {
        let files =
            [&self.wasm].into_iter().chain(self.companions.iter().map(|each| &each.contents));
        let holders = files.flat_map(|file| Binary::parse(file)).flat_map(|binary| binary.modules);
        let skeletons =
            holders.filter_map(|holder| split::skeletons(&sections::load(&holder)?).ok());
        let mut paths = Vec::new();
        for split::Skeleton { folder: built_in, file, .. } in skeletons.flatten() {
            let beside = folder.join(file.file_name().unwrap_or_default());
            paths.extend([beside, folder.join(&file), folder.join(built_in).join(file)]);
        }
        let has_extension = |path: &PathBuf, wanted| {
            path.extension().is_some_and(|found| found.eq_ignore_ascii_case(wanted))
        };
        // With `-gsplit-dwarf=single`, it is in the object file.
        paths.retain(|path| has_extension(path, "dwo") || has_extension(path, "o"));
        if !paths.is_empty() {
            let entries = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
            paths.extend(
                entries.map(|entry| entry.path()).filter(|path| has_extension(path, "dwp")),
            );
        }
        paths.iter().flat_map(|path| path.canonicalize()).collect()
    }

    fn follow_sections(&mut self, folder: &Path) {
        let Ok(Binary { modules, is_component: false, .. }) = Binary::parse(&self.wasm) else {
            return;
        };
        let sections =
            ["sourceMappingURL", "external_debug_info"].map(|name| modules[0].custom_section(name));
        for link in sections
            .into_iter()
            .flatten()
            .filter_map(|section| BinaryReader::new(section.data(), 0).read_unlimited_string().ok())
        {
            let name = link
                .split(['?', '#'])
                .next()
                .and_then(|path| path.rsplit(['/', '\\']).next())
                .unwrap_or_default();
            match read(&folder.join(name)) {
                Ok(contents) => self.companions.push(Companion {
                    name: name.to_owned(),
                    path: folder.join(name),
                    contents,
                    was_asked_for: false,
                }),
                Err(_) => self.warnings.push(format!(
                    "it links to {name:.200}, which is not beside it; pass that file with --symbols"
                )),
            }
        }
    }

    /// Adds an unstripped twin of the binary, a separate DWARF file, a `.dwo` or `.dwp`, a source map,
    /// or Emscripten's symbol map or glue. It takes precedence over what the binary holds or links to.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be read.
    pub fn add(&mut self, path: &Path) -> Result<(), Error> {
        let name = path.display().to_string();
        let contents = read(path).map_err(|error| Error::Symbols(format!("{name}: {error}")))?;
        self.companions.push(Companion {
            name,
            path: path.to_owned(),
            contents,
            was_asked_for: true,
        });
        if !super::glue::is_script(path) {
            self.warnings.clear();
        }
        Ok(())
    }
}

fn read(path: &Path) -> std::io::Result<Vec<u8>> {
    match path.metadata()? {
        metadata if metadata.is_file() && metadata.len() <= MAX_FILE_SIZE => std::fs::read(path),
        _ => Err(std::io::Error::other("it is not a file of at most 1 GiB")),
    }
}
