//! The frames of a stack table as a profile file holds them. See `docs/profile-format.md`.

use super::table::{StackId, StackNode, StackTable};
use crate::{ExternalId, FrameId, FunctionIndex, ModuleIndex, Offset, StackFrame};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::BTreeMap;

/// The parent, a code for the kind of frame, a module, and an index or an [`ExternalId`].
pub(crate) type Step = (Option<StackId>, u8, ModuleIndex, u64);

/// The steps, and the call sites of those that have one.
pub(crate) struct StoredStacks(pub Vec<Step>, pub BTreeMap<StackId, Offset>);

impl StoredStacks {
    pub fn new<V>(table: &StackTable<StackFrame, V>) -> Self {
        let step = |node: &StackNode<StackFrame, V>| match node.frame.id {
            FrameId::Function((module, function)) => (node.parent, 0, module, function.0.into()),
            FrameId::Object(module, ty) => (node.parent, 1, module, ty.into()),
            FrameId::Cut => (node.parent, 2, ModuleIndex(0), 0),
            FrameId::External(id) => (node.parent, 3, ModuleIndex(0), id.0),
            _ => (node.parent, 4, ModuleIndex(0), 0),
        };
        let sites = table.iter().filter_map(|(stack, node)| Some((stack, node.frame.site?)));
        Self(table.nodes().map(step).collect(), sites.collect())
    }

    /// Returns the table, with no amounts yet, unless it is malformed.
    pub fn read<V: Default>(self) -> Option<StackTable<StackFrame, V>> {
        let mut table = StackTable::default();
        for (stack, (parent, code, module, index)) in (0..).map(StackId).zip(self.0) {
            let id = match code {
                _ if parent >= Some(stack) => return None,
                0 => FrameId::Function((module, FunctionIndex(index.try_into().ok()?))),
                1 => FrameId::Object(module, index.try_into().ok()?),
                2 => FrameId::Cut,
                3 => FrameId::External(ExternalId(index)),
                4 => FrameId::Host,
                _ => return None,
            };
            let frame = StackFrame { id, site: self.1.get(&stack).copied() };
            table.nodes.push(StackNode { frame, parent, own: V::default() });
        }
        Some(table)
    }
}

/// A table whose amounts are stored row by row.
#[derive(Serialize, Deserialize)]
struct StoredTable<V> {
    steps: Vec<Step>,
    sites: BTreeMap<StackId, Offset>,
    amounts: Vec<V>,
}

impl<V: Serialize> Serialize for StackTable<StackFrame, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let StoredStacks(steps, sites) = StoredStacks::new(self);
        let amounts = self.nodes().map(|node| &node.own).collect();
        StoredTable { steps, sites, amounts }.serialize(serializer)
    }
}

impl<'de, V: Deserialize<'de> + Default> Deserialize<'de> for StackTable<StackFrame, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let StoredTable { steps, sites, amounts } = StoredTable::deserialize(deserializer)?;
        let table = (steps.len() == amounts.len()).then(|| StoredStacks(steps, sites).read());
        let mut table: Self =
            table.flatten().ok_or_else(|| D::Error::custom("some stacks are malformed"))?;
        table.amounts_mut().zip(amounts).for_each(|((_, own), amount)| *own = amount);
        Ok(table)
    }
}

impl<F, V> StackTable<F, V> {
    /// Returns the amounts of a `stack` that a file names, if there is one.
    pub(crate) fn stored_mut(&mut self, stack: StackId) -> Option<&mut V> {
        Some(&mut self.nodes.get_mut(stack.0 as usize)?.own)
    }
}
