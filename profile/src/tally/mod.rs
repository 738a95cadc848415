//! Raw counters, added up and waiting to be solved.

mod phase;
mod position;
mod spans;
mod stops;
mod trap;
mod trap_path;
mod weights;

pub(crate) use phase::MarkedPhase;
pub use trap::{Frame, Trap, TrapCause};
pub use weights::InstructionWeights;

use crate::model::{ModuleProfile, StoredProfile};
use crate::scripts::{Interpreter, ScriptFunctions};
use crate::solve::Reading;
use crate::solve::{self, ADD, ModuleSums, Order, SUBTRACT, Stop};
use crate::spans::Spans;
use crate::{
    Caveat, Counts, Error, FunctionId, Kind, Kinds, LinkedInstances, ModuleIndex, Placement, Plan,
    Profile, Run,
};
use position::Doubt;
use std::collections::{BTreeMap, BTreeSet};
use wasm_tally_plan::ModulePlan;
use wasm_tally_plan::parts::edges::Edges;
use wasm_tally_plan::parts::go_stack::GoStack;
use wasm_tally_plan::parts::scripts::Scripts;

/// The raw counters of any number of instances of one [`Plan`], and the traps that they met.
///
/// Adding an instance costs a pass over its cells; the flow graphs are only read by
/// [`Tally::solve`]. The result is exact if every trap was added, and if each instance was read
/// between calls or inside a host call.
#[derive(Clone, Debug)]
pub struct Tally {
    plan: Plan,
    pub(crate) modules: Vec<ModuleSums>,
    caveats: BTreeSet<(Kinds, String)>,
    spans: Spans<Self>,
    /// Those that dumps described.
    pub(crate) runs: Vec<Run>,
    pub(crate) phase: MarkedPhase,
    pub(crate) calls_other_modules: bool,
    pub(crate) crossings: Option<BTreeMap<FunctionId, u64>>,
    /// Those around the instances that are being added.
    pub(crate) others: Option<LinkedInstances>,
    /// The process of the instances that are being added, by which those that share a memory are known.
    pub(crate) process: u64,
    /// See [`StoredProfile::called_binaries`].
    pub(crate) called_binaries: Option<BTreeSet<String>>,
}

impl Tally {
    /// Begins with all counts at zero.
    pub fn new(plan: &Plan) -> Self {
        Self {
            plan: plan.clone(),
            modules: vec![ModuleSums::default(); plan.modules().len()],
            caveats: BTreeSet::new(),
            spans: Spans::default(),
            runs: Vec::new(),
            phase: MarkedPhase::default(),
            calls_other_modules: false,
            crossings: None,
            others: None,
            process: 0,
            called_binaries: Some(BTreeSet::new()),
        }
    }

    /// Returns the plan that gives the counters their meaning.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Lets `add` add readings and traps whose call paths may have begun in one of the `others`. A host that
    /// installs the [links](crate::exports::LINKS) does so for each store or thread.
    pub fn among<R>(&mut self, others: &LinkedInstances, add: impl FnOnce(&mut Self) -> R) -> R {
        let called = self.called_binaries.take().zip(others.callees_of(&self.plan));
        self.called_binaries = called.map(|(before, now)| &before | &now);
        self.others = Some(others.clone());
        let result = add(self);
        self.others = None;
        result
    }

    /// Adds the cells of one instance of `module`. With call paths, those past its
    /// [extent](crate::exports::EXTENT) may be left out.
    ///
    /// # Errors
    ///
    /// Fails if there is no such module, or if it has another number of cells.
    pub fn add_instance(&mut self, module: ModuleIndex, cells: &[u64]) -> Result<(), Error> {
        self.add_cells(module, cells, ADD)
    }

    /// Takes off an earlier reading of an instance, to leave out what it had done by then.
    ///
    /// # Errors
    ///
    /// As for [`Self::add_instance`].
    pub fn subtract_instance(&mut self, module: ModuleIndex, cells: &[u64]) -> Result<(), Error> {
        self.add_cells(module, cells, SUBTRACT)
    }

    fn add_cells(&mut self, module: ModuleIndex, cells: &[u64], sign: u64) -> Result<(), Error> {
        let plan = (self.plan.module(module))
            .ok_or_else(|| Error::ForeignCounters(format!("there is no core module {module}")))?;
        let read = |cell: u32| cells.get(cell as usize).copied().unwrap_or(0);
        let used = plan.used_cells(read);
        if !(used as usize..=plan.cells as usize).contains(&cells.len()) {
            let fault = format!("{} cells, where {} are expected", cells.len(), plan.cells);
            return Err(Error::ForeignCounters(fault));
        }
        let reading = Reading::new(plan, std::iter::once(0..used), read);
        self.add_signed(&reading, sign);
        Ok(())
    }

    /// Adds a reading of an instance of this plan, at a cost that follows the cells in use.
    pub fn add_reading(&mut self, reading: &Reading) {
        self.add_signed(reading, ADD);
    }

    /// Takes off an earlier reading.
    pub fn subtract_reading(&mut self, reading: &Reading) {
        self.add_signed(reading, SUBTRACT);
    }

    /// Adds the counts, the traps and the caveats in another tally of the same plan.
    pub fn add(&mut self, other: &Self) {
        self.add_in_order(other, Order::Beside);
    }

    /// Does the same with the changes that came right after its own, so that a peak counts from where those left off.
    pub fn append(&mut self, later: &Self) {
        self.add_in_order(later, Order::After);
    }

    fn add_in_order(&mut self, other: &Self, order: Order) {
        self.modules
            .iter_mut()
            .zip(&other.modules)
            .for_each(|(sums, more)| sums.add_sums(more, order));
        self.caveats.extend(other.caveats.iter().cloned());
        let called = self.called_binaries.as_ref().zip(other.called_binaries.as_ref());
        self.called_binaries = called.map(|(own, others)| own | others);
    }

    fn add_signed(&mut self, reading: &Reading, sign: u64) {
        let plan = self.plan.module(reading.module).expect("the reading is of this plan");
        let sums = &mut self.modules[reading.module.as_usize()];
        sums.add(plan, reading, sign);
        sums.paths.add(&self.plan, reading, (self.others.as_ref(), self.process), sign);
        self.called_binaries.take_if(|_| self.others.is_none());
    }

    /// Corrects for the frame that a trap cut short. If the trap cannot be placed, the profile
    /// will say that it is not exact.
    pub fn add_trap(&mut self, trap: &Trap) {
        self.add_traps(trap, 1);
    }

    /// Tells whether `trap` calls for any correction.
    pub fn is_affected_by(&self, trap: &Trap) -> bool {
        !stops::find(&self.plan, trap).is_ok_and(|effect| effect.is_empty())
    }

    /// Tells whether the counts can be corrected for `trap`.
    pub fn can_place(plan: &Plan, trap: &Trap) -> bool {
        stops::find(plan, trap).is_ok()
    }

    /// Does the same for a trap that happened `count` times.
    pub fn add_traps(&mut self, trap: &Trap, count: u64) {
        match stops::find(&self.plan, trap) {
            Ok(effect) => self.correct(trap, effect, count),
            Err(Doubt::Position) => self.add_unknown_traps("the place of a trap is not known"),
            Err(Doubt::Caller) => self.mark_inexact(
                Kind::Value.into(),
                "a function was stopped as it was entered, perhaps by a tail call",
            ),
        }
    }

    fn correct(
        &mut self,
        trap: &Trap,
        stops::Effect { found, unentered, unwound }: stops::Effect,
        count: u64,
    ) {
        let (plan, modules) = (&self.plan, &mut self.modules);
        let mut missed =
            Vec::from_iter(unwound.into_iter().map(|(frame, arc)| (frame, arc, count)));
        if let Some(found @ stops::Found { frame, stop, uncounted }) = found {
            let sums = &mut modules[frame.module.as_usize()];
            sums.add_stop(frame.function, stop, count);
            trap_path::correct(plan, &mut sums.paths, self.others.as_ref(), trap, found, count);
            if let Stop::Cut(cut) = stop {
                missed.push((frame, cut.block as usize, count.wrapping_mul(uncounted.into())));
            }
        }
        for (Frame { module, function, .. }, arc, passes) in missed {
            modules[module.as_usize()].count_arc(
                plan.module(module).expect("it has a body"),
                function,
                arc,
                passes,
            );
        }
        if let Some(Frame { module, function, .. }) = unentered {
            modules[module.as_usize()].unentered.entry(function).or_default().accumulate(&count);
        }
    }

    /// Corrects for a thread that was stopped in `frame`. Only at an atomic wait is it certain
    /// how much of the block has run: elsewhere an engine stops at checks of its own.
    pub(crate) fn add_interruption(&mut self, frame: Frame, place: impl FnOnce(Trap) -> Trap) {
        if stops::is_at_wait(&self.plan, frame) {
            self.add_trap(&place(Trap::new(TrapCause::Host, vec![frame])));
        } else {
            self.mark_inexact(Kinds::AVAILABLE, Caveat::INTERRUPTED);
        }
    }

    /// Says that code may have been cut short in places that are not known, and why.
    pub fn add_unknown_traps(&mut self, reason: &str) {
        let is_direct = (self.plan.modules().filter_map(|plan| plan.parts.get::<Edges>()))
            .all(|edges| edges.placement == Placement::Direct);
        // Entries and backedges have counters of their own, unless they are solved with the edges.
        if is_direct || !self.plan.kinds().contains(Kind::Edge) {
            let reason =
                format!("{reason} (instructions and calls may be overcounted; branches are right)");
            self.mark_inexact(Kinds::from(Kind::Edge).with(Kind::Value), &reason);
        } else {
            self.mark_inexact(Kinds::ON_FLOW_GRAPH, reason);
        }
    }

    /// Says that `kinds` will not be exact, and why.
    pub fn mark_inexact(&mut self, kinds: Kinds, reason: &str) {
        self.caveats.insert((kinds, reason.to_owned()));
    }

    /// Returns the sum of one counter's cell, which wraps if a baseline has been subtracted.
    pub fn cell(&self, module: ModuleIndex, cell: u32) -> u64 {
        self.modules[module.as_usize()].within(cell..cell.saturating_add(1)).next().unwrap_or(0)
    }

    /// Returns the increments of block and edge counters, which is what placement minimises.
    pub fn increments(&self) -> u64 {
        let counters =
            self.plan.modules().zip(&self.modules).flat_map(|(plan, sums)| {
                let edges = plan.parts.get::<Edges>();
                sums.within(edges.map_or(0..0, |edges| {
                    edges.first_cell..edges.first_cell + edges.counters.total()
                }))
            });
        counters.fold(0, u64::wrapping_add)
    }

    /// Solves for every count.
    ///
    /// # Errors
    ///
    /// Fails if the plan is damaged.
    pub fn solve(&self) -> Result<Profile, Error> {
        let mut is_balanced = true;
        let mut modules = Vec::new();
        for (plan, sums) in self.plan.modules().zip(&self.modules) {
            let solved = solve::methods(plan, sums)?;
            is_balanced &= solved.iter().all(|(_, is_balanced)| *is_balanced);
            let functions = solved.into_iter().map(|(method, _)| method).collect();
            let name = self.plan.module_name(plan.position.0).map(str::to_owned);
            modules.push(ModuleProfile { name, imports: plan.imports.clone(), functions });
        }

        let path_sums: Vec<_> = self.modules.iter().map(|sums| &sums.paths).collect();
        let solve::paths::Solved { paths, heap, has_guessed, doubts } =
            solve::paths::solve(&self.plan, &path_sums, &modules);
        let scripts =
            ScriptFunctions::from_iter(self.modules.iter().flat_map(|sums| sums.scripts.clone()));
        let of_scripts = scripts.values().map(|function| (function.id, function.external.clone()));
        let interpreters = (self.plan.modules())
            .filter_map(|module| Some((module.position.0, Interpreter::of(module)?)));
        let stored = StoredProfile {
            source: self.plan.source().clone(),
            kinds: self.plan.kinds(),
            modules,
            paths,
            heap,
            stack: self.modules.iter().filter_map(|sums| sums.stack.clone()).max(),
            crossings: self.crossings.clone(),
            spans: self.solve_spans()?,
            phases: self.phase.describe().into_iter().collect(),
            calls_other_modules: self.calls_other_modules,
            called_binaries: self
                .called_binaries
                .clone()
                .filter(|_| self.plan.kinds().contains(Kind::Paths)),
            externals: path_sums
                .iter()
                .flat_map(|sums| sums.externals.clone())
                .chain(of_scripts)
                .collect(),
            interpreters: interpreters.collect(),
            scripts,
            ..StoredProfile::default()
        };
        let mut profile =
            Profile::from_stored(stored).map_err(|fault| Error::DamagedPlan(fault.to_owned()))?;
        self.explain(&mut profile, is_balanced);
        if has_guessed && profile.caveats().iter().all(|caveat| !caveat.kinds.contains(Kind::Paths))
        {
            let reason = "the host did not say which path a trap was on, so a few instructions may be on another path of that function";
            profile.mark_inexact(Kind::Paths.into(), reason);
        }
        doubts.into_iter().for_each(|doubt| profile.mark_inexact(Kind::Allocations.into(), doubt));
        self.runs.iter().for_each(|run| profile.add_run(run.clone()));
        Ok(profile)
    }

    /// Gives `profile` every reason why it is not exact.
    fn explain(&self, profile: &mut Profile, is_balanced: bool) {
        for (kinds, reason) in &self.caveats {
            profile.mark_inexact(*kinds, reason);
        }
        if !is_balanced && profile.is_exact() {
            profile.mark_inexact(
                Kinds::ON_FLOW_GRAPH,
                "the counters contradict each other, as they do after a trap that was not reported",
            );
        }
        if self.modules.iter().any(|module| module.too_deep != 0) {
            let reason = format!(
                "a goroutine was resumed more than {} frames deep, so some paths lack their outer callers",
                GoStack::DEPTH
            );
            profile.mark_inexact(Kind::Paths.into(), reason);
        }
        let reasons = [
            format!("a script's stack was more than {} frames deep, so some paths lack callers", Scripts::DEPTH),
            "some functions of the script could not be read or had no room, so their callers have their counts".to_owned(),
        ];
        for (position, reason) in reasons.iter().enumerate() {
            let has_lost = self.modules.iter().any(|module| module.lost_frames[position] != 0);
            if has_lost && self.plan.kinds().contains(Kind::Paths) {
                profile.mark_inexact(Kind::Paths.into(), reason);
            }
        }
        if self.modules.iter().any(|module| module.paths.has_lost_callers) {
            let reason =
                "a calling instance could not be read, so some paths lack their outer callers";
            profile.mark_inexact(Kind::Paths.into(), reason);
        }
        if self.modules.iter().any(|module| module.unconfirmed != 0) {
            let reason = "the host did not confirm callees, so a callback may be charged to the call that reached the host";
            profile.mark_inexact(Kind::Value.into(), reason);
        }
        let functions = self.plan.modules().flat_map(ModulePlan::indexed_functions);
        for reason in functions.filter_map(|(index, function)| function.warning(index)) {
            profile.mark_inexact(Kinds::AVAILABLE, reason);
        }
    }
}
