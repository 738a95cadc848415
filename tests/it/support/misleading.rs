//! Makes up a profile that fits a module, and has nothing to do with what it does.

use ciborium::{Value, cbor};
use flate2::bufread::MultiGzDecoder;
use std::io::BufReader;
use wasm_tally_instrument::{OptimizeOptions, Options, Placement, instrument};
use wasm_tally_plan::parts::edges::Edges;
use wasm_tally_profile::{ModuleIndex, Plan, Profile, Tally};

/// Lets the optimiser do all that a profile suggests.
pub fn eager() -> OptimizeOptions {
    OptimizeOptions::new().branch_hints(true).draft_hints(true).max_growth(100.0)
}

/// Returns a profile in which every function ran, with random counts and random call targets.
pub fn misleading_profile(wasm: &[u8], seed: u64) -> Profile {
    let counted = instrument(wasm, &Options::new().placement(Placement::Direct)).unwrap();
    let plan = Plan::from_instrumented(counted.into_wasm()).unwrap();
    let module = plan.modules().next().unwrap();
    let edges = module.parts.get::<Edges>().unwrap();
    let mut random = fastrand::Rng::with_seed(seed);
    let mut cells = vec![0; module.cells as usize];
    let counters = &mut cells[edges.first_cell as usize..][..edges.counters.total() as usize];
    counters.fill_with(|| if random.u8(..4) == 0 { 1 } else { random.u64(1..1 << 20) });
    let mut tally = Tally::new(&plan);
    tally.add_instance(ModuleIndex(0), &cells).unwrap();

    let file = tally.solve().unwrap().to_bytes();
    let mut stored: Value =
        ciborium::from_reader(BufReader::new(MultiGzDecoder::new(&file[16..]))).unwrap();
    let module = &mut list(&mut stored, "modules")[0];
    let count = (list(module, "imports").len() + list(module, "functions").len()) as u32;
    for counts in list(module, "functions").iter_mut().filter_map(|each| field(each, "counts")) {
        for site in list(counts, "sites") {
            let first = random.u32(..count);
            let target = |rank: u32| {
                let (function, calls) = ((first + rank) % count, 1 << (24 - rank));
                cbor!({"function" => function, "count" => calls}).unwrap()
            };
            *list(site, "targets") = (0..count.min(4)).map(target).collect();
        }
    }
    let mut body = Vec::new();
    ciborium::into_writer(&stored, &mut body).unwrap();
    Profile::from_bytes(
        &[&file[..8], &1_u32.to_le_bytes(), &crc32fast::hash(&body).to_le_bytes(), &body].concat(),
    )
    .unwrap()
}

fn field<'a>(map: &'a mut Value, key: &str) -> Option<&'a mut Value> {
    let mut entries = map.as_map_mut()?.iter_mut();
    entries.find(|(name, _)| name.as_text() == Some(key)).map(|(_, value)| value)
}

fn list<'a>(map: &'a mut Value, key: &str) -> &'a mut Vec<Value> {
    field(map, key).unwrap().as_array_mut().unwrap()
}
