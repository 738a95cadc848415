//! Value counters: which functions each indirect call reaches.

mod arrive;
mod calls;
mod forecast;
mod record;
mod targets;

use super::contract::{Findings, Function, FunctionProbe, Module, Probe, Watched, place};
use crate::emit::{Additions, Cells, Locals};
use crate::error::Error;
use crate::exposure::Exposure;
use crate::tables::written_table;
use arrive::{Arrival, Confirmation};
use calls::Calls;
use forecast::Forecasts;
use std::collections::BTreeSet;
use targets::{TableUse, Targets};
use wasm_encoder::{HeapType, RefType, ValType};
use wasm_tally_module::{Callee, FunctionIndex};
use wasm_tally_plan::parts::values::Values;
use wasm_tally_plan::{Kind, Layout, Numbering, Parts, Placed, Storage};
use wasmparser::Operator;

pub(super) fn probe<'a>(module: &'a Module<'a>) -> Option<Box<dyn Probe + 'a>> {
    module.options.kinds.contains(Kind::Value).then(|| {
        Box::new(ValueProbe {
            module,
            uses: Findings::new(module),
            targets: Targets::default(),
            part: Placed::default(),
            record: 0,
            arrival: None,
        }) as _
    })
}

#[inline]
pub(super) fn watches(operator: &Operator<'_>) -> bool {
    written_table(operator).is_some()
}

struct ValueProbe<'a> {
    module: &'a Module<'a>,
    uses: Findings<TableUse>,
    targets: Targets,
    part: Placed<Values>,
    /// The helper that records a slot which missed its row.
    record: u32,
    arrival: Option<Arrival>,
}

impl Probe for ValueProbe<'_> {
    fn survey(&self, function: &Function<'_>, watched: &[Watched<'_>]) {
        let callees =
            function.graph.blocks.iter().filter_map(|block| block.terminator.indirect_callee());
        let written_tables = watched.iter().filter_map(|(_, operator)| written_table(operator));
        self.uses.set(
            function,
            TableUse { callees: callees.collect(), written_tables: written_tables.collect() },
        );
    }

    fn lay_out(&mut self, layout: &mut Layout) -> Result<(), Error> {
        let uses: Vec<_> = self.uses.all().collect();
        self.targets = Targets::analyse(self.module.core, self.module.types, &uses)?;
        let sites = uses.iter().map(|each| each.callees.len() as u32).collect();
        self.part = place(size_tables(sites, &self.targets, self.module.storage), layout)?;
        Ok(())
    }

    fn append(&mut self, additions: &mut Additions<'_>, cells: Cells) {
        let Targets { map, exposure, first_exported_key, .. } = &self.targets;
        if self.part.sites.total() > 0 {
            self.record = record::append(additions, cells, &self.part);
        }
        let mut callees = self.uses.all().flat_map(|each| &each.callees);
        if callees.all(|&callee| map.fixed_table(callee).is_some()) {
            return;
        }
        let pending = additions.variable(ValType::I64);
        let confirmation = (*exposure != Exposure::Closed).then(|| {
            let hooks = (additions.has_room_for_hooks())
                .then(|| additions.add_hooks(map.arrivals.iter().map(|callee| callee.function.0)));
            let reference = additions.variable(ValType::FUNCREF);
            let forecasts = match (
                cells,
                forecast::table_for(self.module.core, &self.targets, self.uses.all()),
            ) {
                (Cells::Memory { memory }, Some(table)) => {
                    Some(Forecasts::append(additions, memory, table, pending, reference))
                }
                _ => None,
            };
            Confirmation { hooks, reference, first_exported_key: *first_exported_key, forecasts }
        });
        let reference = confirmation.as_ref().map(|confirmation| confirmation.reference);
        let forecasts = confirmation.as_ref().and_then(|confirmation| confirmation.forecasts);
        let helper = arrive::append(additions, cells, &self.part, pending, confirmation);
        additions.pending = Some(pending);
        self.part.arrive = Some(FunctionIndex(helper));
        self.arrival = Some(Arrival { pending, reference, helper, forecasts });
    }

    fn begin<'a>(
        &'a self,
        function: &'a Function<'a>,
        locals: &mut Locals,
    ) -> Result<Option<Box<dyn FunctionProbe + 'a>>, Error> {
        let callees = &self.uses.of(function).callees;
        let key = self.targets.keys.get(&function.index).copied();
        if callees.is_empty() && key.is_none() {
            return Ok(None);
        }
        locals.use_words();
        let confirmed_type = |callee: &Callee| match *callee {
            Callee::Reference { ty } if self.targets.exposure != Exposure::Closed => Some(ty),
            _ => None,
        };
        let types: BTreeSet<u32> = callees.iter().filter_map(confirmed_type).collect();
        let reference_to =
            |ty| ValType::Ref(RefType { nullable: true, heap_type: HeapType::Concrete(ty) });
        Ok(Some(Box::new(Calls {
            module: self.module.core,
            targets: &self.targets,
            layout: &self.part,
            record: self.record,
            arrival: self.arrival,
            key,
            references: types.into_iter().map(|ty| (ty, locals.add(reference_to(ty)))).collect(),
            site: self.part.sites.of(function.position).start,
        })))
    }

    fn finish(mut self: Box<Self>, parts: &mut Parts) {
        self.part.targets = self.targets.map;
        parts.push(self.part);
    }
}

fn size_tables(sites: Numbering, targets: &Targets, storage: Storage) -> Values {
    let count = u64::from(sites.total());
    // A memory's untouched pages cost nothing, but every global does.
    let (ways, most_rows) = match storage {
        Storage::Globals => (1, 1 << 13),
        _ if count <= 1 << 13 => (16, 1 << 20),
        _ => (8, 1 << 20),
    };
    let table_for = |entries: u64| (2 * entries).next_power_of_two().min(most_rows) as u32;

    // Every pair of site and target gets a row if that is cheap, and otherwise a few for each.
    let candidates = targets.most_candidates() as u64;
    let pairs = (count * (candidates + 16)).min((4 * count + 4 * candidates).max(1 << 13));
    Values {
        sites,
        ways,
        evicted_rows: if count == 0 { 0 } else { table_for(pairs) },
        confirmations: match targets.exposure {
            Exposure::Closed => 0,
            _ => table_for(targets.map.arrivals.len() as u64),
        },
        ..Values::default()
    }
}
