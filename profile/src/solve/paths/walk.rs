//! Finds the node of the tree that a record stands for, through the records of other instances too.

use super::PathSums;
use super::linked::{Instance, LinkedInstances};
use crate::{External, ExternalId, FrameId, FunctionIndex, Offset, Plan, StackFrame, StackId};
use std::collections::{HashMap, HashSet};
use wasm_tally_plan::parts::paths::state::IN_ALLOCATOR;
use wasm_tally_plan::parts::paths::{Field, Key, Paths, Step};

/// Where a path has got to. The default is at the host.
#[derive(Clone, Copy, Default)]
pub(super) struct Place<'a> {
    pub stack: Option<StackId>,
    /// The function there, with the marks of its module.
    function: Option<(&'a Paths, FunctionIndex)>,
    /// The site by which the path has left that function's instance.
    site: Option<Offset>,
    /// Whether an allocator of another instance is on it, which counts all that is allocated below.
    pub is_in_foreign_allocator: bool,
}

pub(super) struct Walk<'a, 's> {
    pub sums: &'s mut PathSums,
    plan: &'a Plan,
    others: Option<&'a LinkedInstances>,
    /// The places of other instances' records, by the instance's number and the record's address.
    known: HashMap<(u32, u32), Place<'a>>,
}

impl<'a, 's> Walk<'a, 's> {
    pub fn new(
        sums: &'s mut PathSums,
        plan: &'a Plan,
        others: Option<&'a LinkedInstances>,
    ) -> Self {
        Self { sums, plan, others, known: HashMap::new() }
    }

    /// Returns where `key` leads, in the instance whose counts are being added. `parent` finds the record at an address.
    pub fn follow(
        &mut self,
        instance: Instance<'a>,
        key: Key,
        parent: impl FnOnce(u32) -> Option<Place<'a>>,
    ) -> Option<Place<'a>> {
        let from = match (key.step, instance.part.parent_of(key)) {
            (Step::Foreign(number), _) => {
                let found = self.find_foreign(number, key.caller);
                self.sums.has_lost_callers |= found.is_none();
                found.unwrap_or_default()
            }
            (_, 0) => Place::default(),
            (_, address) => parent(address)?,
        };
        self.step(instance, from, key)
    }

    /// Returns the place of the `path` that was running in another instance.
    fn find_foreign(&mut self, mut number: u32, mut path: u32) -> Option<Place<'a>> {
        let (mut inner, mut seen) = (Vec::new(), HashSet::new());
        let mut place = loop {
            let instance = self.others?.get(number)?;
            let address = path & !instance.part.flags();
            let known = self.known.get(&(number, address)).copied();
            if let Some(place) = known.or((address == 0).then(Place::default)) {
                break place;
            }
            // Damaged cells may lead in a circle.
            let record = instance.record(address).filter(|_| seen.insert((number, address)))?;
            let key = Key::of(record)?;
            let is_in_allocator = (record[Field::Target as usize] >> 32) as i32 & IN_ALLOCATOR != 0;
            inner.push(((number, address), instance, key, is_in_allocator));
            path = key.caller;
            if let Step::Foreign(caller) = key.step {
                number = caller;
            }
        };
        for (record, instance, key, is_in_allocator) in inner.into_iter().rev() {
            place = self.step(instance, place, key)?;
            place.is_in_foreign_allocator |= is_in_allocator;
            self.known.insert(record, place);
        }
        Some(place)
    }

    fn step(&mut self, instance: Instance<'a>, from: Place<'a>, key: Key) -> Option<Place<'a>> {
        // What was called is the interpreter.
        let called = match (key.step, instance.module.followed_scripts()) {
            (Step::Script(_), Some((_, scripts))) => {
                Key { step: Step::Function(scripts.eval), ..key }
            }
            _ => key,
        };
        let site = from
            .site
            .or_else(|| from.function.and_then(|(part, caller)| part.find_site(caller, called)));
        let (module, mut function) = (instance.module.position.0, None);
        let id = match key.step {
            Step::Foreign(_) => return Some(Place { function: None, site, ..from }),
            Step::Function(index) => {
                instance.module.function(index)?;
                function = Some((&**instance.part, index));
                match instance.plan.source().sha256 == self.plan.source().sha256 {
                    true => FrameId::Function((module, index)),
                    false => External::of(instance.plan, (module, index))
                        .intern(&mut self.sums.externals),
                }
            }
            Step::Script(id) => FrameId::External(ExternalId(id)),
            Step::Object(ty) => FrameId::Object(module, ty),
            Step::Cut => FrameId::Cut,
        };
        // Below a cut come that of the allocators, and whatever another instance was called for.
        let parent = match from.stack.map(|stack| &self.sums.tree[stack]) {
            Some(cut) if cut.frame.id == FrameId::Cut => match key.step {
                // A script's function goes on from what is known, as it does within one instance.
                Step::Script(_) => cut.parent,
                _ => return Some(from),
            },
            _ => from.stack,
        };
        let stack = Some(self.sums.tree.child(parent, StackFrame { id, site }));
        Some(Place { stack, function, site: None, ..from })
    }
}
