//! Which inlined calls, and which line, each operator of the original lies in.

use super::Original;
use std::collections::HashMap;
use std::sync::Arc;
use wasm_tally_module::{Declaration, InlinedInstance, demangle};
use wasm_tally_profile::{FunctionId, InlinedId, ModuleIndex, Offset};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FileId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SourceLine {
    pub file: FileId,
    /// From 1.
    pub number: u32,
}

pub(crate) struct InlinedFunction {
    pub symbol: String,
    pub name: String,
    /// Where it is declared, or else the first of its lines that was seen.
    pub home: Option<SourceLine>,
}

/// One place at which a function was inlined.
#[derive(Clone, Copy)]
pub(crate) struct Instance {
    /// Tells it from the other instances in the function that holds it.
    pub scope: u64,
    pub function: InlinedId,
    pub called_from: Option<SourceLine>,
}

/// What has been looked up so far.
#[derive(Default)]
pub(crate) struct Inlining {
    files: Vec<Arc<str>>,
    file_ids: HashMap<Arc<str>, FileId>,
    functions: Vec<Arc<InlinedFunction>>,
    by_mangled_symbol: HashMap<String, InlinedId>,
    /// A name that is not mangled may be that of several functions, so its declaration counts too.
    by_name: HashMap<(String, Option<Declaration>), InlinedId>,
    /// By the innermost scope.
    chains: HashMap<(FunctionId, u64), Arc<[Instance]>>,
}

impl Inlining {
    fn line(&mut self, (file, number): (&str, u32)) -> Option<SourceLine> {
        (number > 0).then_some(())?;
        let file = self.file_ids.get(file).copied().unwrap_or_else(|| {
            let (id, file) = (FileId(self.files.len() as u32), Arc::<str>::from(file));
            self.files.push(file.clone());
            self.file_ids.insert(file, id);
            id
        });
        Some(SourceLine { file, number })
    }

    fn identify(
        &mut self,
        symbol: &str,
        declared: impl FnOnce() -> Option<Declaration>,
        seen_at: Option<SourceLine>,
    ) -> InlinedId {
        if let Some(&id) = self.by_mangled_symbol.get(symbol) {
            return id;
        }
        let name = demangle(symbol).into_owned();
        let (is_mangled, declared) = (name != symbol, declared());
        let home = match &declared {
            Some(Declaration::At(file, line)) => self.line((file, *line)),
            _ => None,
        };
        let key = (name.clone(), declared.filter(|_| !is_mangled));
        let id = *self.by_name.entry(key).or_insert_with(|| {
            let function =
                InlinedFunction { symbol: symbol.to_owned(), name, home: home.or(seen_at) };
            self.functions.push(Arc::new(function));
            InlinedId(self.functions.len() as u32 - 1)
        });
        self.by_mangled_symbol.extend(is_mangled.then(|| (symbol.to_owned(), id)));
        id
    }
}

impl Original<'_> {
    /// Returns the innermost scope and line of the operator at `offset`.
    pub(crate) fn place_of(
        &self,
        module: ModuleIndex,
        offset: Offset,
    ) -> Option<(u64, Option<SourceLine>)> {
        let place = self.debug_of(module)?.find_place(offset)?;
        Some((place.scope, self.inlining.borrow_mut().line((place.file, place.line))))
    }

    /// Returns the inlined calls, outermost first, around the operator of `function` at `offset`.
    pub(crate) fn instances_at(&self, function: FunctionId, offset: Offset) -> Arc<[Instance]> {
        let Some((debug, (scope, line))) =
            self.debug_of(function.0).zip(self.place_of(function.0, offset))
        else {
            return Arc::default();
        };
        let known = &mut *self.inlining.borrow_mut();
        if let Some(chain) = known.chains.get(&(function, scope)) {
            return chain.clone();
        }
        let (mut chain, mut seen_at) = (Vec::new(), line);
        let mut around = debug.find_inlined(offset);
        let mut outer = Arc::<[Instance]>::default();
        while let Some(InlinedInstance { scope, symbol, called_from }) = around.pop() {
            if let Some(rest) = known.chains.get(&(function, scope)) {
                outer = rest.clone();
                break;
            }
            let inlined =
                known.identify(&symbol, || debug.find_declaration(offset, scope), seen_at);
            seen_at = called_from.and_then(|place| known.line(place));
            chain.push(Instance { scope, function: inlined, called_from: seen_at });
        }
        let chain: Arc<[_]> = outer.iter().copied().chain(chain.into_iter().rev()).collect();
        known.chains.insert((function, scope), chain.clone());
        chain
    }

    pub(crate) fn inlined(&self, id: InlinedId) -> Arc<InlinedFunction> {
        self.inlining.borrow().functions[id.0 as usize].clone()
    }

    /// Returns a file's path, as the compiler recorded it.
    pub(crate) fn path(&self, file: FileId) -> Arc<str> {
        self.inlining.borrow().files[file.0 as usize].clone()
    }

    pub(crate) fn line_in(&self, file: &str, number: u32) -> Option<SourceLine> {
        self.inlining.borrow_mut().line((file, number))
    }

    /// Returns `file.c:12`.
    pub(crate) fn short_line(&self, line: SourceLine) -> String {
        format!("{}:{}", self.file_name(line), line.number)
    }

    /// Returns the last part of the path of a line's file.
    pub(crate) fn file_name(&self, line: SourceLine) -> String {
        self.path(line.file).rsplit(['/', '\\']).next().unwrap_or_default().to_owned()
    }
}
