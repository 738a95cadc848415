//! The stack that compilers keep in linear memory: its pointer, its bounds, and the code that moves it.

mod bounds;
mod moves;
mod scan;

pub use moves::Move;

use crate::constants::constant;
use crate::go::GoProgram;
use crate::names::global_names;
use crate::{CoreModule, Offset};
use rayon::prelude::*;
use scan::Scan;
use std::collections::BTreeMap;
use wasmparser::{ExternalKind, GlobalType, TypeRef, ValType};

/// Linkers put no data below this, so an access there is one through a null pointer.
const FIRST_DATA: u64 = 1024;
const POINTER_NAME: &str = "__stack_pointer";

/// A module's stack, which grows downwards.
#[derive(Debug)]
pub struct LinearStack {
    /// The global that points to its innermost frame.
    pub pointer: u32,
    /// Whether that is an `i64`.
    pub is_wide: bool,
    /// Whether other modules use that global too.
    pub is_shared: bool,
    /// Where it begins, unless the pointer is imported.
    pub top: Option<u64>,
    /// Its size, if the layout of the memory tells.
    pub size: Option<u64>,
    /// Below this address, it has overflowed. Without a size, that is the last which the code names.
    pub limit: u64,
    /// For each defined function, where it moves the pointer other than back, by rising offset.
    pub moves: Vec<Vec<(Offset, Move)>>,
}

impl LinearStack {
    /// Finds the pointer by its name, or else by how it is used. The module need not be valid.
    pub fn of(module: &CoreModule<'_>) -> Option<Self> {
        // Each goroutine has a stack of its own, which grows.
        if module.memory_count == 0 || GoProgram::of(module).is_some() {
            return None;
        }
        let scans: Vec<_> = (0..module.bodies.len())
            .into_par_iter()
            .map(|position| Scan::of(&module.body(position)))
            .collect();
        let (pointer, ty, top) = find_pointer(module, &scans)?;
        let (limit, size) = top.map_or((0, None), |top| bounds::find(module, &scans, top));
        Some(Self {
            pointer,
            is_wide: ty == ValType::I64,
            is_shared: top.is_none() || module.custom_section("dylink.0").is_some(),
            top,
            size,
            limit,
            moves: scans.iter().map(|scan| scan.moves(pointer)).collect(),
        })
    }

    /// Returns the part of the `position`-th defined function's frame that is the same in each call.
    pub fn frame_size(&self, position: usize) -> u32 {
        let sizes = self.moves[position].iter().filter_map(|(_, each)| each.size());
        sizes.max().unwrap_or(0)
    }
}

/// Returns its index, its type and its first value.
fn find_pointer(module: &CoreModule<'_>, scans: &[Scan]) -> Option<(u32, ValType, Option<u64>)> {
    let imports = module.imports.iter().filter_map(|import| match import.ty {
        TypeRef::Global(ty) => Some((ty, None, Some(import.name))),
        _ => None,
    });
    let defined =
        module.globals.iter().map(|global| (global.ty, constant(&global.init_expr), None));
    let mut names = global_names(module);
    let exports = module.exports.iter().filter(|export| export.kind == ExternalKind::Global);
    names.extend(exports.map(|export| (export.index, export.name.to_owned())));
    let mut frames = BTreeMap::<u32, usize>::new();
    for global in scans.iter().flat_map(Scan::restored_globals) {
        *frames.entry(global).or_default() += 1;
    }

    let candidates = (0..).zip(imports.chain(defined)).filter_map(|(index, (ty, top, import))| {
        let GlobalType { content_type: ty @ (ValType::I32 | ValType::I64), mutable: true, .. } = ty
        else {
            return None;
        };
        let mut names = import.into_iter().chain(names.get(&index).map(String::as_str));
        let is_named = names.any(|name| name.ends_with(POINTER_NAME));
        let rank = (is_named, frames.get(&index).copied().unwrap_or(0));
        // One that begins at zero is set by the code.
        (rank > (false, 0)).then_some((rank, (index, ty, top.filter(|&top| top > 0))))
    });
    candidates.max_by_key(|each| each.0).map(|each| each.1)
}
