//! The frames of the source that an instruction of a copy lies in.

use std::collections::HashMap;
use std::rc::Rc;
use wasm_tally_module::{CoreModule, DebugInfo, Declaration, FunctionIndex, ModuleIndex, Offset};

/// A file and a line.
pub(super) type Line = (Rc<str>, u32);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Routine {
    pub symbol: Rc<str>,
    pub declared_at: Option<Line>,
}

#[derive(Clone)]
pub(super) struct Frame {
    /// Tells it from other frames in the same outer one: the call that it was copied for, and its scope there.
    pub key: (Option<Offset>, u64),
    pub routine: Routine,
    /// Where it is, or where it calls the next frame.
    pub line: Option<Line>,
}

pub(super) struct Frames<'a> {
    module: &'a CoreModule<'a>,
    debug: &'a DebugInfo<'a>,
    at: HashMap<Offset, Vec<Frame>>,
    functions: HashMap<usize, Routine>,
}

impl<'a> Frames<'a> {
    pub fn new(module: &'a CoreModule<'a>, debug: &'a DebugInfo<'a>) -> Self {
        Self { module, debug, at: HashMap::new(), functions: HashMap::new() }
    }

    /// Returns those of each offset in `ancestry`, outermost first.
    pub fn of(&mut self, ancestry: &[Offset]) -> Vec<Frame> {
        let (mut frames, mut call) = (Vec::new(), None);
        for &offset in ancestry {
            if !self.at.contains_key(&offset) {
                let found = self.look_up(offset);
                self.at.insert(offset, found);
            }
            let in_copy = |frame: &Frame| Frame { key: (call, frame.key.1), ..frame.clone() };
            frames.extend(self.at[&offset].iter().map(in_copy));
            call = Some(offset);
        }
        frames
    }

    fn look_up(&mut self, offset: Offset) -> Vec<Frame> {
        let line = |(file, number): (&str, u32)| (!file.is_empty()).then(|| (file.into(), number));
        let (mut frames, mut scope, mut routine) = (Vec::new(), 0, self.function_at(offset));
        for inner in self.debug.find_inlined(offset) {
            frames.push(Frame {
                key: (None, scope),
                routine,
                line: inner.called_from.and_then(line),
            });
            let declared_at = self.declared_at(offset, inner.scope);
            (scope, routine) = (inner.scope, Routine { symbol: inner.symbol.into(), declared_at });
        }
        let line = self.debug.find_place(offset).and_then(|place| line((place.file, place.line)));
        frames.push(Frame { key: (None, scope), routine, line });
        frames
    }

    fn function_at(&mut self, offset: Offset) -> Routine {
        let position = self.module.bodies.partition_point(|body| body.end <= offset.as_usize());
        if let Some(known) = self.functions.get(&position) {
            return known.clone();
        }
        let index = FunctionIndex(self.module.imported_function_count() + position as u32);
        let last = Offset::at(self.module.bodies[position].end - 1);
        // The name section may have it demangled, and other copies go by DWARF's spelling.
        let in_dwarf = self.debug.find_frames(last).pop().and_then(|frame| frame.function);
        let symbol = in_dwarf.or_else(|| self.debug.find_symbol(ModuleIndex(0), index));
        let place =
            self.debug.find_place(last).filter(|_| self.debug.find_inlined(last).is_empty());
        let routine = Routine {
            symbol: symbol.unwrap_or_else(|| format!("func[{index}]")).into(),
            declared_at: place.and_then(|place| self.declared_at(last, place.scope)),
        };
        self.functions.entry(position).or_insert(routine).clone()
    }

    fn declared_at(&self, offset: Offset, scope: u64) -> Option<Line> {
        match self.debug.find_declaration(offset, scope)? {
            Declaration::At(file, line) => (!file.is_empty()).then(|| (file.into(), line)),
            Declaration::Entry(_) => None,
        }
    }
}
