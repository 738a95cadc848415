//! The dump: raw counters from any host, as JSON. See `docs/instrumented-modules.md`.

use crate::samples::add_count;
use crate::{
    Ending, Error, Frame, FunctionIndex, InstrumentedOffset, Kinds, ModuleIndex, Run, Tally, Trap,
    TrapCause,
};
use serde::Deserialize;
use std::time::{Duration, UNIX_EPOCH};

const FORMAT: &str = "wasm-tally dump";
const VERSION: u32 = 1;

/// What every version begins with.
#[derive(Deserialize)]
struct Header {
    format: String,
    version: u32,
}

#[derive(Deserialize)]
struct Dump {
    instances: Vec<Instance>,
    /// Why counts may be missing, of a module that the host could not identify.
    inexact: Option<String>,
    run: Option<DumpedRun>,
}

/// Times are in microseconds, which JavaScript's numbers can hold.
#[derive(Deserialize)]
struct DumpedRun {
    started: u64,
    duration: u64,
    ending: Ending,
}

#[derive(Deserialize)]
struct Instance {
    id: String,
    cells: SparseCells,
    #[serde(default)]
    baseline: SparseCells,
    /// Calls between JavaScript and each function.
    crossings: Option<Vec<(FunctionIndex, u64)>>,
    /// `None` if the host does not know.
    traps: Option<Vec<DumpedTrap>>,
    /// Where its thread was stopped, if that was in wasm.
    interrupted: Option<DumpedFrame>,
    /// The call path that it was then on.
    path: Option<u32>,
    inexact: Option<String>,
}

/// The index and value of each cell that is not zero.
type SparseCells = Vec<(usize, u64)>;

#[derive(Deserialize)]
struct DumpedTrap {
    cause: TrapCause,
    frames: Vec<DumpedFrame>,
    count: Option<u64>,
    path: Option<u32>,
}

#[derive(Deserialize)]
struct DumpedFrame {
    function: FunctionIndex,
    offset: Option<InstrumentedOffset>,
}

impl Tally {
    /// Adds the instances in a dump that are of this tally's plan, passes over any others, and
    /// tells whether there was one.
    ///
    /// # Errors
    ///
    /// Fails, and adds nothing, if `json` is not a dump or is from a later release.
    pub fn add_dump(&mut self, json: &[u8]) -> Result<bool, Error> {
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let damaged = |error: serde_json::Error| Error::DamagedDump(error.to_string());
        let header: Header = serde_json::from_slice(json).map_err(damaged)?;
        if header.format != FORMAT || header.version == 0 {
            return Err(Error::DamagedDump(format!("it does not say {FORMAT:?} and a version")));
        }
        if header.version > VERSION {
            return Err(Error::newer("dump", header.version, VERSION));
        }
        let dump: Dump = serde_json::from_slice(json).map_err(damaged)?;

        let module_of = |instance: &Instance| {
            self.plan().find_module(u64::from_str_radix(&instance.id, 16).ok()?)
        };
        let own: Vec<_> = dump
            .instances
            .iter()
            .filter_map(|instance| Some((module_of(instance)?, instance)))
            .collect();
        for &(module, instance) in &own {
            let size = self.cell_count(module);
            if instance.cells.iter().chain(&instance.baseline).any(|&(index, _)| index >= size) {
                return Err(Error::DamagedDump(format!("it has a cell past the module's {size}")));
            }
        }
        dump.inexact.as_ref().inspect(|reason| self.mark_inexact(Kinds::AVAILABLE, reason));
        own.iter()
            .try_for_each(|&(module, instance)| self.add_dumped_instance(module, instance))?;
        if let Some(DumpedRun { started, duration, ending }) = dump.run.filter(|_| !own.is_empty())
        {
            let [started, duration] = [started, duration].map(Duration::from_micros);
            self.runs.push(Run::new(UNIX_EPOCH + started, duration, ending));
        }
        Ok(!own.is_empty())
    }

    fn add_dumped_instance(
        &mut self,
        module: ModuleIndex,
        instance: &Instance,
    ) -> Result<(), Error> {
        let (plan, cells) = (self.plan().clone(), self.dense(module, &instance.cells));
        let place = |trap: Trap, path: Option<u32>| match path {
            Some(path) => trap.on_path(&plan, path, |cell| cells[cell as usize]),
            None => trap,
        };
        self.add_instance(module, &cells)?;
        if !instance.baseline.is_empty() {
            self.subtract_instance(module, &self.dense(module, &instance.baseline))?;
        }
        if let Some(crossings) = &instance.crossings {
            let sums = self.crossings.get_or_insert_default();
            crossings
                .iter()
                .for_each(|&(function, calls)| add_count(sums, (module, function), calls));
        }
        if instance.traps.is_none() {
            self.add_unknown_traps("the host cannot tell whether, or where, the code trapped");
        }
        for trap in instance.traps.iter().flatten() {
            let frames = trap
                .frames
                .iter()
                .take(Trap::FRAMES)
                .map(|frame| Frame::new(module, frame.function, frame.offset));
            self.add_traps(
                &place(Trap::new(trap.cause, frames.collect()), trap.path),
                trap.count.unwrap_or(1),
            );
        }
        if let Some(DumpedFrame { function, offset }) = instance.interrupted {
            self.add_interruption(Frame::new(module, function, offset), |trap| {
                place(trap, instance.path)
            });
        }
        instance.inexact.as_ref().inspect(|reason| self.mark_inexact(Kinds::AVAILABLE, reason));
        Ok(())
    }

    fn cell_count(&self, module: ModuleIndex) -> usize {
        self.plan().module(module).map_or(0, |plan| plan.cells as usize)
    }

    fn dense(&self, module: ModuleIndex, sparse: &SparseCells) -> Vec<u64> {
        let mut cells = vec![0; self.cell_count(module)];
        sparse.iter().for_each(|&(index, value)| cells[index] = value);
        cells
    }
}
