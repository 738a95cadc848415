//! The part of each kind of probe.

pub mod allocations;
pub mod bytes;
pub mod edges;
pub mod go_stack;
pub mod links;
pub mod own_dump;
pub mod paths;
pub mod resumptions;
pub mod shortcuts;
pub mod spans;
pub mod stack;
pub mod thresholds;
pub mod values;

use crate::part::{Parts, StoredPart};

type Loader = fn(&mut Parts, &StoredPart) -> postcard::Result<()>;

/// The parts that this release reads. Any other is passed over, and its cells with it.
pub(crate) const KNOWN: &[Loader] = &[
    Parts::load::<edges::Edges>,
    Parts::load::<shortcuts::Shortcuts>,
    Parts::load::<thresholds::Thresholds>,
    Parts::load::<values::Values>,
    Parts::load::<bytes::Bytes>,
    Parts::load::<paths::Paths>,
    Parts::load::<links::Links>,
    Parts::load::<own_dump::OwnDump>,
    Parts::load::<allocations::Allocations>,
    Parts::load::<allocations::Blocks>,
    Parts::load::<allocations::Insides>,
    Parts::load::<stack::Stack>,
    Parts::load::<resumptions::Resumptions>,
    Parts::load::<go_stack::GoStack>,
    Parts::load::<spans::SpanMarks>,
];
