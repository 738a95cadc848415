//! The parts of a plan. Each kind of probe has one, with a region of cells that is its own.

use crate::layout::{Layout, Numbering};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::any::Any;
use std::fmt::Debug;
use std::ops::{Deref, DerefMut, Range};
use std::panic::RefUnwindSafe;
use std::sync::Arc;

/// What the solver must know about one kind of probe in one module.
///
/// Postcard does not describe itself, so a part whose fields change needs a new tag.
pub trait Part:
    Debug + Serialize + DeserializeOwned + Send + Sync + RefUnwindSafe + 'static
{
    /// Its name in the stored plan.
    const TAG: &'static str;
    /// Whether its probes write cells at an index that they compute.
    const IS_INDEXED: bool = false;

    /// Returns the size of its region.
    fn cell_count(&self) -> u64 {
        self.counters().map_or(0, |counters| counters.total().into())
    }

    /// Returns each function's share of the region, if the cells are plain counters. Those are
    /// added up over instances, and the solver is given the sums.
    fn counters(&self) -> Option<&Numbering> {
        None
    }

    /// Tells whether it is consistent, for a module that defines so many functions. The region and
    /// [`Self::counters`] are checked already.
    fn fits(&self, functions: usize) -> bool;
}

/// A part that has its region.
#[derive(Clone, Debug, Default)]
pub struct Placed<P> {
    /// Where the region begins.
    pub first_cell: u32,
    pub(crate) part: P,
}

impl<P: Part> Placed<P> {
    /// Gives `part` the next cells of `layout`, unless that would be too many.
    pub fn new(part: P, layout: &mut Layout) -> Option<Self> {
        Some(Self { first_cell: layout.reserve(part.cell_count(), P::IS_INDEXED)?, part })
    }
}

impl<P> Deref for Placed<P> {
    type Target = P;

    fn deref(&self) -> &P {
        &self.part
    }
}

impl<P> DerefMut for Placed<P> {
    fn deref_mut(&mut self) -> &mut P {
        &mut self.part
    }
}

/// A part as the custom section holds it.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredPart {
    tag: String,
    cells: Range<u64>,
    #[serde(with = "serde_bytes")]
    data: Vec<u8>,
}

trait AnyPart: Any + Debug + Send + Sync + RefUnwindSafe {
    fn region(&self) -> Range<u64>;
    fn counters(&self) -> Option<&Numbering>;
    fn fits(&self, functions: usize) -> bool;
    fn store(&self) -> StoredPart;
}

impl<P: Part> AnyPart for Placed<P> {
    fn region(&self) -> Range<u64> {
        self.first_cell.into()..self.cell_count().saturating_add(self.first_cell.into())
    }

    fn counters(&self) -> Option<&Numbering> {
        self.part.counters()
    }

    fn fits(&self, functions: usize) -> bool {
        self.part.counters().is_none_or(|counters| counters.fits(functions))
            && self.part.fits(functions)
    }

    fn store(&self) -> StoredPart {
        let data = postcard::to_stdvec(&self.part).expect("writing to memory cannot fail");
        StoredPart { tag: P::TAG.to_owned(), cells: self.region(), data }
    }
}

/// The parts of one module's plan, by rising region.
#[derive(Clone, Debug, Default)]
pub struct Parts(Vec<Arc<dyn AnyPart>>);

impl Parts {
    /// Adds a part.
    pub fn push<P: Part>(&mut self, part: Placed<P>) {
        self.0.push(Arc::new(part));
        self.0.sort_by_key(|part| (part.region().start, part.region().end));
    }

    /// Returns a part, if the module has its kind of probe.
    pub fn get<P: Part>(&self) -> Option<&Placed<P>> {
        self.0.iter().find_map(|part| (&**part as &dyn Any).downcast_ref())
    }

    /// Returns the first cell of each part that has [plain counters](Part::counters), and those.
    pub fn counters(&self) -> impl Iterator<Item = (u32, &Numbering)> {
        self.0.iter().filter_map(|part| Some((part.region().start as u32, part.counters()?)))
    }

    /// Returns bytes that differ if any cell has another meaning.
    pub fn fingerprint(&self) -> Vec<u8> {
        postcard::to_stdvec(&self.store()).expect("writing to memory cannot fail")
    }

    pub(crate) fn store(&self) -> Vec<StoredPart> {
        self.0.iter().map(|part| part.store()).collect()
    }

    /// Adds `stored` if it has the tag of `P`.
    pub(crate) fn load<P: Part>(&mut self, stored: &StoredPart) -> postcard::Result<()> {
        if stored.tag == P::TAG {
            let first_cell = stored.cells.start.try_into().unwrap_or(u32::MAX);
            self.push::<P>(Placed { first_cell, part: postcard::from_bytes(&stored.data)? });
        }
        Ok(())
    }

    /// Tells whether each part is consistent, and has a region of its own among so many cells.
    pub(crate) fn fit(&self, functions: usize, cells: u32) -> bool {
        let bounds =
            self.0.iter().map(|part| part.region()).flat_map(|cells| [cells.start, cells.end]);
        [u64::from(Layout::UNCONFIRMED) + 1]
            .into_iter()
            .chain(bounds)
            .chain([cells.into()])
            .is_sorted()
            && self.0.iter().all(|part| part.fits(functions))
    }
}
