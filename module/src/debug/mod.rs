//! From offsets to source: DWARF, Go's tables, source maps and symbol files.

mod declaration;
mod dropped;
mod dwarf;
mod files;
mod fit;
mod glue;
mod go;
mod inlining;
mod position;
mod sections;
mod source_map;
mod split;

pub use dropped::DroppedFunction;
pub use files::DebugFiles;
pub use position::{Declaration, InlinedInstance, Place, SourceFrame, SourceSpan};

use crate::binary::Binary;
use crate::core_module::CoreModule;
use crate::go::lack as go_lack;
use crate::names::{listed_names, own_names, symbol_map_names};
use crate::{Error, FunctionIndex, ModuleIndex, Offset};
use dwarf::Dwarf;
use files::Companion;
use fit::Fit;
use go::GoLines;
use source_map::SourceMap;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;

const CODE_SECTION: u8 = 10;

/// The debug information of an original file, parsed as it is asked for.
///
/// Damage is never an error: what cannot be read is left out, and noted in [`Self::warnings`].
pub struct DebugInfo<'a> {
    modules: Vec<ModuleInfo<'a>>,
    source_map: Option<SourceMap>,
    warnings: RefCell<BTreeSet<String>>,
}

struct ModuleInfo<'a> {
    first_defined: u32,
    bodies: Vec<Range<usize>>,
    dwarf: Option<Dwarf<'a>>,
    go: Option<GoLines<'a>>,
    /// The bodies that its DWARF does not fit, in order.
    misfits: Vec<Range<Offset>>,
    /// By index, the names from the name section of the module or of its companion.
    names: Vec<Option<String>>,
}

impl<'a> DebugInfo<'a> {
    /// Reads the debug information of `files`.
    ///
    /// # Errors
    ///
    /// Fails if the module is malformed, or if a file that was asked for is not for this module.
    pub fn new(files: &'a DebugFiles) -> Result<Self, Error> {
        let binary = Binary::parse(&files.wasm)?;
        let mut info = Self {
            modules: Vec::new(),
            source_map: None,
            warnings: RefCell::new(files.warnings.iter().cloned().collect()),
        };
        let (mut twins, mut split_files, mut symbol_map) = (Vec::new(), Vec::new(), None);
        let mut by_glue = Vec::new();
        for Companion { name, path, contents, was_asked_for } in &files.companions {
            let read = if contents.starts_with(b"\0asm") {
                Binary::parse(contents).map_err(|error| error.to_string()).and_then(|file| {
                    if file.modules.iter().any(split::is_split_file) {
                        split_files.extend(file.modules);
                        return Ok(());
                    }
                    check_twin(&file.modules, &binary).map(|()| twins = file.modules)
                })
            } else if glue::is_script(path) {
                by_glue = glue::export_names(contents, &binary);
                Ok(())
            } else if source_map::is_source_map(contents) {
                let module = binary.modules.first().filter(|_| !binary.is_component);
                SourceMap::parse(contents, path, module).map(|map| info.source_map = Some(map))
            } else {
                symbol_map_names(contents, &binary).map(|names| symbol_map = Some(names))
            };
            match read {
                Err(fault) if *was_asked_for => {
                    return Err(Error::Symbols(format!("{name}: {fault}")));
                }
                Err(fault) => info.warn(format!("{name} is not used: {fault}")),
                Ok(()) => {}
            }
        }

        for (number, module) in binary.modules.iter().enumerate() {
            let twin = twins.get(number);
            let code_start = code_section(module).map_or(0, |code| code.start);
            let dwarf = twin
                .into_iter()
                .chain([module])
                .find_map(|holder| Dwarf::of(holder, &split_files, code_start));
            let (dwarf, misfits) =
                dwarf.and_then(|dwarf| info.vet(info.or_warn(dwarf)?, module)).unzip();
            let go = GoLines::of(module);
            if let Some(lack) = go_lack(module, go.as_ref().map(|go| &go.program)) {
                info.warn(format!("Go's tables in it are not understood, so {lack} are missing"));
            }
            let mut names = own_names(module, go.as_ref().map(|go| &go.program));
            let offered =
                symbol_map.take().or_else(|| twin.map(|twin| listed_names(twin, names.len())));
            for (name, offered) in names.iter_mut().zip(offered.unwrap_or_default()) {
                *name = offered.or(name.take());
            }
            for (name, of_export) in names.iter_mut().zip(std::mem::take(&mut by_glue)) {
                *name = name.take().or(of_export);
            }
            info.modules.push(ModuleInfo {
                first_defined: module.imported_function_count(),
                bodies: module.bodies.clone(),
                dwarf,
                go,
                misfits: misfits.unwrap_or_default(),
                names,
            });
        }
        Ok(info)
    }

    /// Returns `dwarf` with the bodies that it does not fit, unless it is stale as a whole.
    fn vet(
        &self,
        mut dwarf: Dwarf<'a>,
        module: &CoreModule<'_>,
    ) -> Option<(Dwarf<'a>, Vec<Range<Offset>>)> {
        const CURE: &str = "a tool changed the code after it was linked; leave that step out, or have it update DWARF (wasm-opt -g, wasm-bindgen --keep-debug)";
        let Fit::AllBut(misfits) = self.or_warn(dwarf.fit(module))? else {
            self.warn(format!("its DWARF is stale, so it is not used: {CURE}"));
            return None;
        };
        if !misfits.is_empty() {
            let (some, all) = (misfits.len(), module.bodies.len());
            self.warn(format!(
                "its DWARF is stale for {some} of {all} functions, which get no lines: {CURE}"
            ));
        }
        if let [first, others @ ..] = dwarf.missing_files() {
            let others = if others.is_empty() {
                String::new()
            } else {
                format!(" and {} more", others.len())
            };
            self.warn(format!("its split DWARF ({first:.200}{others}) is missing or of another build, so inlined code may be miscounted; put the .dwo files or a .dwp beside it, or pass them with --symbols"));
        }
        Some((dwarf, misfits))
    }

    /// Returns the functions that DWARF lists, and that the linker dropped.
    #[doc(hidden)]
    pub fn dropped_functions(&self) -> Vec<DroppedFunction> {
        let all = self.modules.iter().filter_map(|module| module.dwarf.as_ref());
        all.filter_map(|dwarf| self.or_warn(dwarf.dropped_functions())).flatten().collect()
    }

    /// Returns a Rust closure's `name` with its number, which older symbols lack. `scope` is that of
    /// an inlined one at `offset`.
    #[doc(hidden)]
    pub fn number_closure(&self, name: &str, offset: Offset, scope: Option<u64>) -> String {
        let numbered = name.strip_suffix("{{closure}}").and_then(|path| {
            let own = self.dwarf_at(offset)?.find_own_name(offset, scope)?;
            Some(format!("{path}{}", own.split('<').next()?))
        });
        numbered.unwrap_or_else(|| name.to_owned())
    }

    /// Tells whether there is any way from offsets to lines.
    pub fn has_lines(&self) -> bool {
        self.source_map.is_some()
            || self.modules.iter().any(|module| module.dwarf.is_some() || module.go.is_some())
    }

    /// Returns where the operator at `offset` comes from: the innermost inlined function first, and
    /// last the function that holds it. It is empty if that is not known.
    pub fn find_frames(&self, offset: Offset) -> Vec<SourceFrame> {
        if let Some(go) = self.go_at(offset) {
            return go.find_frames(offset);
        }
        match self.dwarf_at(offset) {
            Some(dwarf) => self.or_warn(dwarf.find_frames(offset)).unwrap_or_default(),
            None => self
                .source_map
                .iter()
                .filter_map(|map| map.find_frame(offset, self.body_at(offset)?.start))
                .collect(),
        }
    }

    /// Returns the lines of a function's `body`, by rising offset.
    pub fn find_spans(&self, body: Range<Offset>) -> Vec<SourceSpan<'_>> {
        if let Some(go) = self.go_at(body.start) {
            return go.find_spans(body);
        }
        match self.dwarf_at(body.start) {
            Some(dwarf) => self.or_warn(dwarf.find_spans(body)).unwrap_or_default(),
            None => self.source_map.iter().flat_map(|map| map.find_spans(body.clone())).collect(),
        }
    }

    /// Returns a function's symbol: from a symbol file, Go's tables, the name section, or else DWARF.
    pub fn find_symbol(&self, module: ModuleIndex, function: FunctionIndex) -> Option<String> {
        let module = self.modules.get(module.as_usize())?;
        module.names.get(function.as_usize())?.clone().or_else(|| {
            let body = &module.bodies[function.0.checked_sub(module.first_defined)? as usize];
            let last = Offset::at(body.end.saturating_sub(1));
            self.or_warn(self.dwarf_at(last)?.find_symbol(last))?
        })
    }

    /// Returns every function's symbol, where [`Self::find_symbol`] knows one.
    pub fn symbols(&self) -> impl Iterator<Item = ((ModuleIndex, FunctionIndex), String)> {
        let functions = (0..).zip(&self.modules).flat_map(|(module, info)| {
            (0..info.names.len() as u32)
                .map(move |index| (ModuleIndex(module), FunctionIndex(index)))
        });
        functions.filter_map(|(module, function)| {
            Some(((module, function), self.find_symbol(module, function)?))
        })
    }

    /// Returns the text of a source file, if a source map holds it.
    pub fn find_embedded_source(&self, file: &str) -> Option<&str> {
        self.source_map.as_ref()?.find_contents(file)
    }

    /// Returns what has been found unreadable so far.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.borrow().iter().cloned().collect()
    }

    fn module_at(&self, offset: Offset) -> Option<&ModuleInfo<'a>> {
        self.modules
            .iter()
            .find(|module| module.bodies.last().is_some_and(|last| offset.as_usize() < last.end))
    }

    fn body_at(&self, offset: Offset) -> Option<Range<Offset>> {
        let bodies = &self.module_at(offset)?.bodies;
        let body = &bodies[bodies.partition_point(|body| body.end <= offset.as_usize())];
        Some(Offset::at(body.start)..Offset::at(body.end))
    }

    fn go_at(&self, offset: Offset) -> Option<&GoLines<'a>> {
        self.module_at(offset)?.go.as_ref()
    }

    fn dwarf_at(&self, offset: Offset) -> Option<&Dwarf<'a>> {
        let ModuleInfo { dwarf, misfits, .. } = self.module_at(offset)?;
        let next = misfits.get(misfits.partition_point(|body| body.end <= offset));
        dwarf.as_ref().filter(|_| next.is_none_or(|body| !body.contains(&offset)))?.part_at(offset)
    }

    fn or_warn<T>(&self, result: Result<T, gimli::Error>) -> Option<T> {
        result
            .map_err(|_| {
                self.warn("its DWARF is damaged, so source lines may be missing".to_owned())
            })
            .ok()
    }

    fn warn(&self, warning: String) {
        self.warnings.borrow_mut().insert(warning);
    }
}

fn code_section(module: &CoreModule<'_>) -> Option<Range<usize>> {
    module
        .sections
        .iter()
        .find(|section| section.id == CODE_SECTION)
        .map(|section| section.contents.clone())
}

/// Checks a file with the debug sections of `binary`. If it has code too, that must be the same.
fn check_twin(twins: &[CoreModule<'_>], binary: &Binary<'_>) -> Result<(), String> {
    let bodies = |module: &CoreModule<'_>| {
        module.bodies.iter().map(|body| module.file[body.clone()].to_vec()).collect::<Vec<_>>()
    };
    let is_twin = |(twin, module): (&CoreModule<'_>, _)| {
        twin.bodies.is_empty() || bodies(twin) == bodies(module)
    };
    if twins.len() == binary.modules.len() && twins.iter().zip(&binary.modules).all(is_twin) {
        Ok(())
    } else {
        Err("its code differs, so it is of another build".to_owned())
    }
}
