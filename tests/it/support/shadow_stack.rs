//! An oracle for call paths: a rewrite that tells the host of every entry and every operator, and
//! the stack that the host keeps from that.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use wasm_encoder::reencode::{Error, Reencode, utils};
use wasm_encoder::{
    CodeSection, EntityType, Function, ImportSection, Module, SectionId, TypeSection, ValType,
};
use wasm_tally_module::Binary;
use wasm_tally_profile::{FrameId, Metric, Profile};
use wasmparser::{
    CustomSectionReader, FunctionBody, ImportSectionReader, Operator, Parser, TypeSectionReader,
};
use wasmtime::Linker;

/// The calls and instructions of each path of function indices.
pub type PathCounts = BTreeMap<Vec<u32>, (u64, u64)>;

/// As `docs/definitions.md` states it.
const UNFOLDED_REPEATS: usize = 16;
/// Functions are numbered through all modules.
const PER_MODULE: u32 = 1_000_000;
const LOGGERS: [&str; 3] = ["enter", "step", "leave"];

/// Returns the paths of a profile. `u32::MAX` stands for a cut.
pub fn path_counts(profile: &Profile) -> PathCounts {
    let index = |step| {
        if let FrameId::Function((module, function)) = step {
            module.0 * PER_MODULE + function.0
        } else {
            u32::MAX
        }
    };
    let paths =
        profile.paths().unwrap().iter().filter(|path| !matches!(path.step(), FrameId::Object(..)));
    let counts = paths.map(|path| {
        let mut frames: Vec<u32> = path.steps().map(index).collect();
        frames.reverse();
        (frames, (path.count(Metric::Calls).unwrap(), path.count(Metric::Instructions).unwrap()))
    });
    counts.filter(|(_, counts)| *counts != (0, 0)).collect()
}

#[derive(Clone, Default)]
pub struct ShadowStack(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// Each live frame, as a position in `paths`.
    frames: Vec<usize>,
    /// Paths as they ran, with no folding.
    paths: Vec<(Vec<u32>, u64, u64)>,
    children: HashMap<(Option<usize>, u32), usize>,
}

impl ShadowStack {
    /// Returns `wasm` with calls of the imports that [`Self::link`] defines.
    pub fn rewrite(wasm: &[u8]) -> Vec<u8> {
        let binary = Binary::parse(wasm).unwrap();
        let core = &binary.modules[0];
        let parameters =
            core.function_types.iter().map(|&ty| core.signature(ty).unwrap().params().len() as u32);
        let imports = core.imported_function_count();
        let mut logger = Logger {
            imports,
            next: imports,
            ty: core.types.len() as u32,
            parameters: parameters.collect(),
            has_imports: core.sections.iter().any(|section| section.id == SectionId::Import as u8),
        };
        let mut module = Module::new();
        logger.parse_core_module(&mut module, Parser::new(0), wasm).unwrap();
        module.finish()
    }

    pub fn link<T: 'static>(&self, linker: &mut Linker<T>) {
        self.link_module(linker, 0);
    }

    /// Defines the imports for the module with this number.
    pub fn link_module<T: 'static>(&self, linker: &mut Linker<T>, module: u32) {
        let loggers: [fn(&mut State, u32) -> u32; 3] = [State::enter, State::step, State::leave];
        for (name, log) in LOGGERS.into_iter().zip(loggers) {
            let (state, first) =
                (self.0.clone(), if name == "enter" { module * PER_MODULE } else { 0 });
            linker
                .func_wrap("oracle", name, move |value: u32| {
                    log(&mut state.lock().unwrap(), first + value)
                })
                .unwrap();
        }
    }

    /// Runs a call from the host, after which the stack is as it was before.
    pub fn around<R>(&self, call: impl FnOnce() -> R) -> R {
        let frames = self.0.lock().unwrap().frames.clone();
        let result = call();
        self.0.lock().unwrap().frames = frames;
        result
    }

    /// Returns the paths as they ran.
    pub fn unfolded(&self) -> PathCounts {
        self.0
            .lock()
            .unwrap()
            .paths
            .iter()
            .map(|(path, calls, steps)| (path.clone(), (*calls, *steps)))
            .collect()
    }

    /// Returns the paths with deep recursion folded.
    pub fn counts(&self) -> PathCounts {
        let mut counts = PathCounts::new();
        for (path, (calls, instructions)) in self.unfolded() {
            let sum = counts.entry(path.into_iter().fold(Vec::new(), extend)).or_default();
            *sum = (sum.0 + calls, sum.1 + instructions);
        }
        counts
    }
}

fn extend(mut path: Vec<u32>, function: u32) -> Vec<u32> {
    let distinct = |frames: &[u32]| BTreeSet::from_iter(frames).len();
    let earlier =
        path.iter().rposition(|&frame| frame == function).map(|position| &path[..=position]);
    match earlier {
        Some(prefix)
            if prefix.len() - distinct(prefix) >= UNFOLDED_REPEATS
                && distinct(prefix) == distinct(&path) =>
        {
            path.truncate(prefix.len());
        }
        _ => path.push(function),
    }
    path
}

impl State {
    /// Returns the depth of the new frame.
    fn enter(&mut self, function: u32) -> u32 {
        let parent = self.frames.last().copied();
        let path = *self.children.entry((parent, function)).or_insert_with(|| {
            let prefix = parent.map_or(&[][..], |parent| &self.paths[parent].0);
            self.paths.push(([prefix, &[function]].concat(), 0, 0));
            self.paths.len() - 1
        });
        self.paths[path].1 += 1;
        self.frames.push(path);
        self.frames.len() as u32
    }

    /// Whatever was deeper than the frame that runs an operator has ended.
    fn step(&mut self, depth: u32) -> u32 {
        self.frames.truncate(depth as usize);
        self.paths[*self.frames.last().unwrap()].2 += 1;
        0
    }

    fn leave(&mut self, depth: u32) -> u32 {
        self.frames.truncate(depth as usize - 1);
        0
    }
}

struct Logger {
    imports: u32,
    /// The function whose body comes next.
    next: u32,
    ty: u32,
    parameters: Vec<u32>,
    has_imports: bool,
}

impl Logger {
    fn add_imports(&mut self, imports: &mut ImportSection) {
        LOGGERS
            .iter()
            .for_each(|name| _ = imports.import("oracle", name, EntityType::Function(self.ty)));
        self.has_imports = true;
    }
}

impl Reencode for Logger {
    type Error = Infallible;

    fn function_index(&mut self, index: u32) -> Result<u32, Error> {
        Ok(if index < self.imports { index } else { index + LOGGERS.len() as u32 })
    }

    fn parse_type_section(
        &mut self,
        types: &mut TypeSection,
        section: TypeSectionReader<'_>,
    ) -> Result<(), Error> {
        utils::parse_type_section(self, types, section)?;
        types.ty().function([ValType::I32], [ValType::I32]);
        Ok(())
    }

    fn parse_import_section(
        &mut self,
        imports: &mut ImportSection,
        section: ImportSectionReader<'_>,
    ) -> Result<(), Error> {
        utils::parse_import_section(self, imports, section)?;
        self.add_imports(imports);
        Ok(())
    }

    fn intersperse_section_hook(
        &mut self,
        module: &mut Module,
        after: Option<SectionId>,
        _: Option<SectionId>,
    ) -> Result<(), Error> {
        if after == Some(SectionId::Type) && !self.has_imports {
            let mut imports = ImportSection::new();
            self.add_imports(&mut imports);
            module.section(&imports);
        }
        Ok(())
    }

    fn parse_custom_section(
        &mut self,
        _: &mut Module,
        _: CustomSectionReader<'_>,
    ) -> Result<(), Error> {
        Ok(())
    }

    fn parse_function_body(
        &mut self,
        code: &mut CodeSection,
        body: FunctionBody<'_>,
    ) -> Result<(), Error> {
        use Operator as Op;
        let [enter, step, leave] = [0, 1, 2].map(|number| self.imports + number);
        let mut locals = Vec::new();
        for group in body.get_locals_reader()? {
            let (count, ty) = group?;
            locals.push((count, self.val_type(ty)?));
        }
        let depth =
            self.parameters[self.next as usize] + locals.iter().map(|group| group.0).sum::<u32>();
        let mut function = Function::new([locals, vec![(1, ValType::I32)]].concat());
        function.instructions().i32_const(self.next.cast_signed()).call(enter).local_set(depth);
        for operator in body.get_operators_reader()? {
            let operator = operator?;
            let is_free = matches!(
                operator,
                Op::Nop
                    | Op::Drop
                    | Op::Block { .. }
                    | Op::Loop { .. }
                    | Op::Unreachable
                    | Op::Else
                    | Op::End
                    | Op::Return
            );
            if !is_free {
                function.instructions().local_get(depth).call(step).drop();
            }
            if matches!(
                operator,
                Op::ReturnCall { .. } | Op::ReturnCallIndirect { .. } | Op::ReturnCallRef { .. }
            ) {
                function.instructions().local_get(depth).call(leave).drop();
            }
            function.instruction(&self.instruction(operator)?);
        }
        code.function(&function);
        self.next += 1;
        Ok(())
    }
}
