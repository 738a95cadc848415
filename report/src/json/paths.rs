//! What the JSON report says of call paths and the heap as a whole.

use crate::Report;
use crate::consumer::Consumer;
use crate::heap::why_missing;
use serde::Serialize;
use wasm_tally_profile::{CallPaths, FunctionId, FunctionIndex, ModuleIndex, PathMetric, PathStep};

#[derive(Serialize)]
pub(super) struct Summary {
    count: usize,
    folded: usize,
    cut: Cut,
}

#[derive(Serialize)]
struct Cut {
    paths: usize,
    calls: Option<u64>,
    instructions: Option<u64>,
}

impl Summary {
    pub fn new(paths: &CallPaths) -> Self {
        Self {
            count: paths.iter().filter(|path| matches!(path.step(), PathStep::Function(_))).count(),
            folded: paths.iter().filter(|path| path.is_folded()).count(),
            cut: Cut {
                paths: paths.iter().filter(|path| path.step() == PathStep::Cut).count(),
                calls: paths.cut(PathMetric::Calls),
                instructions: paths.cut(PathMetric::Instructions),
            },
        }
    }
}

#[derive(Serialize)]
pub(super) struct Heap<'a> {
    allocators: Vec<Watched>,
    deallocators: Vec<Watched>,
    peak: Option<u64>,
    why_no_live: Option<String>,
    objects: Option<Vec<Objects<'a>>>,
}

#[derive(Serialize)]
struct Watched {
    module: ModuleIndex,
    index: FunctionIndex,
    name: String,
}

#[derive(Serialize)]
struct Objects<'a> {
    module: ModuleIndex,
    #[serde(rename = "type")]
    ty: u32,
    name: Option<&'a str>,
    count: u64,
}

impl<'a> Heap<'a> {
    pub fn new(report: &Report<'a>) -> Option<Self> {
        let profile = report.profile;
        let (heap, paths) = (profile.heap()?, profile.paths()?);
        let watched = |(module, index): FunctionId| Watched {
            module,
            index,
            name: profile.name(module, index),
        };
        let objects = |&(consumer, count): &(Consumer, u64)| match consumer {
            Consumer::Object(module, ty) => {
                Some(Objects { module, ty, name: heap.type_name(module, ty), count })
            }
            _ => None,
        };
        let allocators = report.allocators().filter(|_| paths.has(PathMetric::Objects));
        Some(Self {
            allocators: heap.allocators().map(watched).collect(),
            deallocators: heap.deallocators().map(watched).collect(),
            peak: heap.peak(),
            why_no_live: (!paths.has(PathMetric::Live))
                .then(|| why_missing(profile, PathMetric::Live)),
            objects: allocators.map(|all| all.objects.iter().filter_map(objects).collect()),
        })
    }
}
