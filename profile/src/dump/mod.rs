//! The dump: raw counters from any host, as JSON. See `docs/instrumented-modules.md`.

mod callers;
mod line;
mod log;
mod spans;
mod timeline;

pub use log::{LinesFound, LoggedDumps};
pub use spans::SpanTimes;

use crate::tally::MarkedPhase;
use crate::{
    Counts, Ending, Error, Frame, FunctionIndex, InstrumentedOffset, Kind, Kinds, LinkedInstances,
    ModuleIndex, Plan, Reading, Run, Tally, Trap, TrapCause, add_up,
};
use serde::Deserialize;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

const FORMAT: &str = "wasm-tally dump";
const VERSION: u32 = 1;

/// What every version begins with.
#[derive(Deserialize)]
struct Header {
    format: String,
    version: u32,
}

/// A dump that has been read, and can be added to the tallies of several modules.
#[derive(Deserialize)]
pub struct Dump {
    instances: Vec<Instance>,
    /// Why counts may be missing, of a module that the host could not identify.
    inexact: Option<String>,
    run: Option<DumpedRun>,
    #[serde(default)]
    phase: MarkedPhase,
    #[serde(default)]
    spans: Vec<spans::DumpedSpans>,
    /// What the samples of its thread know that by.
    #[serde(default)]
    thread: String,
    /// A recording has them.
    #[serde(default)]
    marks: Vec<timeline::DumpedMark>,
    /// The microseconds by which those were thinned, or 0.
    #[serde(default)]
    mark_step: u64,
    /// By the module's id.
    #[serde(default)]
    levels: HashMap<String, Vec<timeline::DumpedLevel>>,
    /// Only the instances of one process can share a memory.
    #[serde(default)]
    process: u64,
    /// The first has the [number](crate::exports::SET_CALLER) 1.
    #[serde(default)]
    callers: Vec<callers::DumpedCaller>,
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
    /// The number by which the call paths of its thread know it.
    link: Option<u32>,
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
    /// Whether a function that hook 0 had confirmed for good was replaced in a table that other wasm uses.
    #[serde(default)]
    replaced: bool,
    #[serde(default)]
    calls_other_modules: bool,
    /// Whether some of those are not counted.
    #[serde(default)]
    calls_uncounted: bool,
}

impl Instance {
    fn id(&self) -> Option<u64> {
        u64::from_str_radix(&self.id, 16).ok()
    }

    /// Reads it, if it is of `plan`.
    fn read(&self, plan: &Plan) -> Option<Reading> {
        let module = plan.module(plan.find_module(self.id()?)?)?;
        let cells: HashMap<_, _> = self.cells.iter().copied().collect();
        // Only its records are of use, and the last plain cell says how many there are.
        let end = Reading::plain_cells(module);
        Some(Reading::new(module, std::iter::once(end.saturating_sub(1)..end), |cell| {
            cells.get(&(cell as usize)).copied().unwrap_or(0)
        }))
    }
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

impl DumpedTrap {
    /// `cell` reads a cell of its instance.
    fn read(&self, plan: &Plan, module: ModuleIndex, cell: impl FnMut(u32) -> u64) -> Trap {
        let frames = self.frames.iter().take(Trap::FRAMES);
        let trap = Trap::new(
            self.cause,
            frames.map(|frame| Frame::new(module, frame.function, frame.offset)).collect(),
        );
        match self.path {
            Some(path) => trap.on_path(plan, path, cell),
            None => trap,
        }
    }
}

#[derive(Deserialize)]
struct DumpedFrame {
    function: FunctionIndex,
    offset: Option<InstrumentedOffset>,
}

impl Dump {
    /// Reads a dump.
    ///
    /// # Errors
    ///
    /// Fails if `json` is not a dump or is from a later release.
    pub fn parse(json: &[u8]) -> Result<Self, Error> {
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let damaged = |error: serde_json::Error| Error::DamagedDump(error.to_string());
        let header: Header = serde_json::from_slice(json).map_err(damaged)?;
        if header.format != FORMAT || header.version == 0 {
            return Err(Error::DamagedDump(format!("it does not say {FORMAT:?} and a version")));
        }
        if header.version > VERSION {
            return Err(Error::newer("dump", header.version, VERSION));
        }
        serde_json::from_slice(json).map_err(damaged)
    }

    /// Returns the id of each instance's module.
    pub fn ids(&self) -> impl Iterator<Item = u64> {
        self.instances.iter().filter_map(Instance::id)
    }

    /// Adds its instances to those of the `tallies` that are of their plans, with the call paths and the spans
    /// that go from one into another. Returns whether each had an instance, and when the spans ran.
    ///
    /// # Errors
    ///
    /// As for [`Tally::add_dump`].
    pub fn add_to(&self, tallies: &mut [&mut Tally]) -> Result<(Vec<bool>, Vec<SpanTimes>), Error> {
        let linked = self.linked(&Vec::from_iter(tallies.iter().map(|tally| tally.plan().clone())));
        let add = |tally: &mut &mut Tally| match &linked {
            Some(linked) => tally.among(linked, |tally| tally.add_instances(self)),
            None => tally.add_instances(self),
        };
        let are_in: Vec<bool> = tallies.iter_mut().map(add).collect::<Result<_, _>>()?;
        let mut present = Vec::from_iter(
            tallies.iter_mut().zip(&are_in).filter(|each| *each.1).map(|each| &mut **each.0),
        );
        Ok((are_in, spans::add(self, &mut present, linked.as_ref())?))
    }

    /// Returns its instances that are of these `plans`, if the host linked all.
    fn linked(&self, plans: &[Plan]) -> Option<LinkedInstances> {
        let numbers: Vec<_> =
            self.instances.iter().map(|instance| instance.link).collect::<Option<_>>()?;
        let read = |instance: &Instance| {
            plans.iter().find_map(|plan| Some((plan.clone(), Arc::new(instance.read(plan)?))))
        };
        Some(
            numbers
                .into_iter()
                .zip(&self.instances)
                .filter_map(|(number, instance)| Some((number, read(instance)?)))
                .collect(),
        )
    }

    /// Returns why counts may be missing.
    pub fn doubt(&self) -> Option<&str> {
        self.inexact.as_deref()
    }

    /// Returns how its thread ended, if it says.
    pub fn ending(&self) -> Option<&Ending> {
        self.run.as_ref().map(|run| &run.ending)
    }
}

impl Tally {
    /// Adds the instances in a dump that are of this tally's plan, passes over any others, and
    /// tells whether there was one.
    ///
    /// # Errors
    ///
    /// Fails, and adds nothing, if an instance has a cell that its module lacks.
    pub fn add_dump(&mut self, dump: &Dump) -> Result<bool, Error> {
        Ok(dump.add_to(&mut [self])?.0[0])
    }

    fn add_instances(&mut self, dump: &Dump) -> Result<bool, Error> {
        let module_of = |instance: &Instance| self.plan().find_module(instance.id()?);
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
        self.process = dump.process;
        for &(module, instance) in &own {
            self.add_dumped_instance(module, instance)?;
            self.add_callers(module, instance, &dump.callers);
        }
        self.phase.started |= dump.phase.started;
        self.phase.stopped |= dump.phase.stopped;
        if let Some(run) = dump.run.as_ref().filter(|_| !own.is_empty()) {
            let [started, duration] = [run.started, run.duration].map(Duration::from_micros);
            self.runs.push(Run::new(UNIX_EPOCH + started, duration, run.ending.clone()));
        }
        Ok(!own.is_empty())
    }

    fn add_dumped_instance(
        &mut self,
        module: ModuleIndex,
        instance: &Instance,
    ) -> Result<(), Error> {
        let (plan, cells) = (self.plan().clone(), self.dense(module, &instance.cells));
        self.add_instance(module, &cells)?;
        if !instance.baseline.is_empty() {
            self.subtract_instance(module, &self.dense(module, &instance.baseline))?;
        }
        if let Some(crossings) = &instance.crossings {
            let calls = crossings.iter().map(|&(function, calls)| ((module, function), calls));
            self.crossings.accumulate(&Some(add_up(calls)));
        }
        if instance.traps.is_none() {
            self.add_unknown_traps("the host cannot tell whether, or where, the code trapped");
        }
        for trap in instance.traps.iter().flatten() {
            self.add_traps(
                &trap.read(&plan, module, |cell| cells[cell as usize]),
                trap.count.unwrap_or(1),
            );
        }
        if let Some(DumpedFrame { function, offset }) = instance.interrupted {
            self.add_interruption(Frame::new(module, function, offset), |trap| {
                instance
                    .path
                    .into_iter()
                    .fold(trap, |trap, path| trap.on_path(&plan, path, |cell| cells[cell as usize]))
            });
        }
        if instance.replaced {
            let reason = "a call's target was replaced in a table that several modules share";
            self.mark_inexact(Kind::Value.into(), reason);
        }
        self.calls_other_modules |= instance.calls_other_modules;
        self.called_binaries.take_if(|_| instance.calls_uncounted);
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
