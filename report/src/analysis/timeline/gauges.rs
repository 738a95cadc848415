//! The curves of memory that a track shows.

use super::ShownTrack;
use wasm_tally_profile::{Gauge, Level, Profile};

/// A gauge's readings, each with its time and its bytes.
pub(crate) struct Curve {
    pub name: String,
    pub is_live: bool,
    pub points: Vec<(u64, u64)>,
}

impl ShownTrack<'_> {
    pub fn curves(&self, profile: &Profile) -> Vec<Curve> {
        // Threads that free each other's blocks have no live bytes of their own.
        let knows_live = profile.heap().is_none_or(|heap| heap.peak().is_some());
        let curve = |(&gauge, levels): (&Gauge, &Vec<Level>)| {
            let (name, is_live, module) = match gauge {
                Gauge::Memory(module) => ("memory size", false, module),
                Gauge::Live(module) => ("live bytes", true, module),
            };
            let file = module
                .filter(|_| profile.module_count() > 1)
                .and_then(|module| profile.module_name(module));
            let name = file.map_or_else(|| name.to_owned(), |file| format!("{name} of {file}"));
            let point = |level: &Level| (self.id.in_run(level.time..level.time).start, level.bytes);
            (knows_live || !is_live).then(|| Curve {
                name,
                is_live,
                points: levels.iter().map(point).collect(),
            })
        };
        self.stored.levels.iter().filter_map(curve).collect()
    }
}
