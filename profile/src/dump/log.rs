//! Gathers the dumps that a module wrote itself from any logs, and keeps the latest whole one of each instance.

use super::line::{self, DumpKey, Line};
use crate::{Ending, Error, Kind, Kinds, ModuleIndex, Plan, Run, Tally};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::time::{Duration, UNIX_EPOCH};
use wasm_tally_plan::parts::own_dump::{MARKER, Occasion, OwnDump};

/// The dumps in some logs, of a module that [writes its own](Plan::writes_own_dump).
///
/// A dump has all that its instance has counted so far. Lines may come in any order and more than once,
/// among any other text. Only the latest dumps are kept in memory.
pub struct LoggedDumps {
    plan: Plan,
    instances: BTreeMap<u64, Instance>,
    /// The keys that damaged lines seem to have.
    damaged: BTreeSet<Option<DumpKey>>,
    other_modules: BTreeSet<u64>,
}

/// How many lines of dumps a log has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinesFound {
    /// Those of the module.
    pub own: u64,
    /// Those of other modules, or of other instrumentings of it.
    pub foreign: u64,
    /// Those whose checksum is wrong or missing.
    pub damaged: u64,
}

#[derive(Default)]
struct Instance {
    /// The digest of every dump that was seen, after its sequence number.
    seen: BTreeSet<(u64, u64)>,
    /// The sequence number of the latest whole dump, or 0.
    latest: u64,
    /// The dumps from that one on. Instances that share an id may have several with one number.
    dumps: BTreeMap<(u64, u64), Lines>,
    is_repeated: bool,
}

#[derive(Default)]
struct Lines {
    numbers: BTreeMap<u64, Vec<u64>>,
    last: Option<u64>,
}

impl Lines {
    fn is_whole(&self) -> bool {
        let highest = self.numbers.last_key_value().map(|(&position, _)| position);
        highest == self.last && highest == (self.numbers.len() as u64).checked_sub(1)
    }
}

impl Instance {
    fn add(&mut self, key: DumpKey, position: u64, numbers: Vec<u64>, is_last: bool) {
        let name = (key.sequence, key.digest);
        let is_known = !self.seen.insert(name);
        if key.sequence < self.latest {
            self.is_repeated |= is_known && position == 0;
            return;
        }
        let lines = self.dumps.entry(name).or_default();
        self.is_repeated |= lines.numbers.insert(position, numbers).is_some();
        lines.last = lines.last.or(is_last.then_some(position));
        if lines.is_whole() && key.sequence > self.latest {
            self.latest = key.sequence;
            self.dumps = self.dumps.split_off(&(key.sequence, 0));
        }
    }

    fn whole_dumps(&self) -> impl Iterator<Item = &Lines> {
        self.dumps.values().filter(|lines| lines.is_whole())
    }

    /// Tells whether it is several instances, which were alike up to their first dump.
    fn has_forked(&self) -> bool {
        self.seen.iter().zip(self.seen.iter().skip(1)).any(|(one, next)| one.0 == next.0)
    }
}

impl LoggedDumps {
    /// Begins with none.
    pub fn new(plan: &Plan) -> Self {
        Self {
            plan: plan.clone(),
            instances: BTreeMap::new(),
            damaged: BTreeSet::new(),
            other_modules: BTreeSet::new(),
        }
    }

    /// Reads one log.
    ///
    /// # Errors
    ///
    /// Fails if it cannot be read, or has a dump from a later release.
    pub fn read(&mut self, mut log: impl Read) -> Result<LinesFound, Error> {
        const PIECE: u64 = 1 << 20;
        /// More than any line of a dump.
        const OVERLAP: usize = 4096;
        let (mut found, mut bytes) = (LinesFound::default(), Vec::new());
        loop {
            let is_done = log.by_ref().take(PIECE).read_to_end(&mut bytes)? == 0;
            // That is all it takes to read UTF-16, which PowerShell redirects to.
            bytes.retain(|&byte| byte != 0);
            // What may be the beginning of a line waits for the next piece.
            let tail = bytes.len().saturating_sub(OVERLAP);
            let is_marker = |at: &usize| bytes[*at..].starts_with(MARKER.as_bytes());
            let end = match (tail..bytes.len()).rfind(is_marker) {
                _ if is_done => bytes.len(),
                Some(last_marker) => last_marker,
                None => bytes.len().saturating_sub(MARKER.len()),
            };
            for line in line::find_all(&String::from_utf8_lossy(&bytes[..end])) {
                self.add(line?, &mut found);
            }
            if is_done {
                return Ok(found);
            }
            bytes.drain(..end);
        }
    }

    fn add(&mut self, line: Line, found: &mut LinesFound) {
        match line {
            Line::Damaged(key) => {
                found.damaged += 1;
                self.damaged.insert(key);
            }
            Line::Whole { key, .. } if self.plan.find_module(key.module).is_none() => {
                found.foreign += 1;
                self.other_modules.insert(key.module);
            }
            Line::Whole { key, position, numbers, is_last } => {
                found.own += 1;
                self.instances
                    .entry(key.instance)
                    .or_default()
                    .add(key, position, numbers, is_last);
            }
        }
    }

    /// Returns the number of instances that have a whole dump.
    pub fn instance_count(&self) -> usize {
        self.instances.values().flat_map(Instance::whole_dumps).count()
    }

    /// Adds up those instances, with a caveat for all that may be missing.
    ///
    /// # Errors
    ///
    /// Fails if a dump does not fit the module.
    pub fn tally(&self) -> Result<Tally, Error> {
        let mut tally = Tally::new(&self.plan);
        for lines in self.instances.values().flat_map(Instance::whole_dumps) {
            add_dump(&mut tally, &Vec::from_iter(lines.numbers.values().flatten().copied()))?;
        }
        let instances = || self.instances.values();
        if instances().flat_map(|instance| instance.dumps.values()).any(|lines| !lines.is_whole())
            || self.damaged.iter().any(|key| !key.is_some_and(|key| self.can_spare(key)))
        {
            let reason = "a dump is damaged or cut short, so its instance is counted only up to an earlier one, or not at all";
            tally.mark_inexact(Kinds::AVAILABLE, reason);
        }
        let part = self.plan.modules().find_map(|plan| plan.parts.get::<OwnDump>());
        let has_random_ids = part.is_some_and(|part| part.has_random_ids);
        if instances().any(|it| it.has_forked() || it.is_repeated && !has_random_ids) {
            let reason = "some dumps are alike and count once, but may be of several instances (if so, collect each alone and merge the profiles)";
            tally.mark_inexact(Kinds::AVAILABLE, reason);
        }
        Ok(tally)
    }

    /// Tells whether a damaged line is of a dump that is known from other lines. Those show whether it is missed.
    fn can_spare(&self, key: DumpKey) -> bool {
        let is_seen = |instance: &Instance| instance.seen.contains(&(key.sequence, key.digest));
        self.other_modules.contains(&key.module)
            || self.instances.get(&key.instance).is_some_and(is_seen)
    }
}

fn add_dump(tally: &mut Tally, numbers: &[u64]) -> Result<(), Error> {
    let (plan, module) = (tally.plan().clone(), ModuleIndex(0));
    let unfit = || Error::ForeignCounters("a dump does not fit its plan".to_owned());
    let &[occasion, exit_code, unfinished, started, duration, ref sparse @ ..] = numbers else {
        return Err(unfit());
    };
    let (mut cells, mut cell) = (vec![0; tally.cell_count(module)], 0_usize);
    for pair in sparse.chunks(2) {
        let &[step, value] = pair else { return Err(unfit()) };
        cell = cell.saturating_add(step.try_into().unwrap_or(usize::MAX));
        *cells.get_mut(cell).ok_or_else(unfit)? = value;
    }
    // No two instances share a memory.
    tally.process += 1;
    tally.add_instance(module, &cells)?;

    let occasion = Occasion::from_number(occasion).ok_or_else(unfit)?;
    if occasion == Occasion::Interim {
        let reason = "an instance went on after its last dump, because the host was killed or is still running, a trap ended it, or it closed its standard error";
        tally.mark_inexact(Kinds::AVAILABLE, reason);
    } else if unfinished != 0 {
        let reason = "a call did not return, and the host cannot tell where it trapped";
        tally.add_unknown_traps(reason);
        if plan.kinds().contains(Kind::Paths) {
            tally.mark_inexact(Kind::Paths.into(), reason);
        }
    }
    let ending = match occasion {
        Occasion::Exit => Ending::Exit { code: exit_code as i32 },
        Occasion::Abort => Ending::Trap { message: "unreachable".to_owned() },
        _ => return Ok(()),
    };
    // A clock that was set back makes the difference wrap.
    let duration = duration.cast_signed().max(0).cast_unsigned();
    let [started, duration] = [started, duration].map(Duration::from_nanos);
    tally.runs.push(Run::new(UNIX_EPOCH + started, duration, ending));
    Ok(())
}
