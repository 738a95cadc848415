//! The kinds of counter.

use crate::error::Error;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// A kind of counter, and of the profile that it gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// How often each function's body began.
    Entry,
    /// How often each loop was entered and repeated.
    Backedge,
    /// How often each block ran and each way out of it was taken; instructions follow from it.
    Edge,
    /// Which functions each indirect call reached.
    Value,
    /// How many bytes each `memory.copy`, `memory.init`, `memory.fill` and `memory.grow` moved.
    Bytes,
    /// The calls, instructions and bytes of each call path. It brings entries and edges with it.
    Paths,
    /// What each call path allocated, and how much of that is still live. It brings paths and the stack with it.
    Allocations,
    /// How deep the stack in linear memory went, by which frames, and whether it overflowed.
    Stack,
}

impl Kind {
    const ALL: [Self; 8] = [
        Self::Entry,
        Self::Backedge,
        Self::Edge,
        Self::Value,
        Self::Bytes,
        Self::Paths,
        Self::Allocations,
        Self::Stack,
    ];

    /// Returns the name used on the command line and in files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Entry => "entry",
            Self::Backedge => "backedge",
            Self::Edge => "edge",
            Self::Value => "value",
            Self::Bytes => "bytes",
            Self::Paths => "paths",
            Self::Allocations => "allocations",
            Self::Stack => "stack",
        }
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name))
    }
}

/// A set of [`Kind`]s. It parses from and displays as `entry,edge` or `none`; `all` parses as
/// [`Kinds::CHEAP`].
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<String>", into = "Vec<String>")]
pub struct Kinds(u32);

impl Kinds {
    /// No kind.
    pub const NONE: Self = Self(0);
    /// Entries, backedges, edges and values, which are all solved from flow graphs.
    pub const ON_FLOW_GRAPH: Self = Self(0b1111);
    /// Those that the command line counts by default: all but paths, allocations and the stack.
    pub const CHEAP: Self = Self(0b1_1111);
    /// Every kind that this release has.
    pub const AVAILABLE: Self = Self((1 << Kind::ALL.len()) - 1);

    /// Tells whether `kind` is in the set.
    pub fn contains(self, kind: Kind) -> bool {
        self.0 & Self::from(kind).0 != 0
    }

    /// Tells whether the set has no kind.
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    /// Returns the set with `kind` added.
    #[must_use]
    pub fn with(self, kind: Kind) -> Self {
        Self(self.0 | Self::from(kind).0)
    }

    /// Returns the set with all that its kinds are built on.
    #[doc(hidden)]
    #[must_use]
    pub fn with_prerequisites(self) -> Self {
        let kinds = if self.contains(Kind::Allocations) {
            self.with(Kind::Paths).with(Kind::Stack)
        } else {
            self
        };
        if kinds.contains(Kind::Paths) { kinds.with(Kind::Edge).with(Kind::Entry) } else { kinds }
    }

    /// Returns the set without `kind`.
    #[must_use]
    pub fn without(self, kind: Kind) -> Self {
        Self(self.0 & !Self::from(kind).0)
    }

    /// Returns the kinds that are in both sets.
    #[must_use]
    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// Returns the kinds in the set.
    pub fn iter(self) -> impl Iterator<Item = Kind> {
        Kind::ALL.into_iter().filter(move |&kind| self.contains(kind))
    }
}

impl From<Kind> for Kinds {
    fn from(kind: Kind) -> Self {
        Self(1 << kind as u32)
    }
}

impl FromIterator<Kind> for Kinds {
    fn from_iter<I: IntoIterator<Item = Kind>>(kinds: I) -> Self {
        kinds.into_iter().fold(Self::NONE, Self::with)
    }
}

/// Passes over unknown names, so that a file with a later release's kinds still opens.
#[doc(hidden)]
impl From<Vec<String>> for Kinds {
    fn from(names: Vec<String>) -> Self {
        names.iter().filter_map(|name| Kind::named(name)).collect()
    }
}

#[doc(hidden)]
impl From<Kinds> for Vec<String> {
    fn from(kinds: Kinds) -> Self {
        kinds.iter().map(|kind| kind.name().to_owned()).collect()
    }
}

impl FromStr for Kinds {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self, Error> {
        if list.trim().eq_ignore_ascii_case("none") {
            return Ok(Self::NONE);
        }
        if list.trim().eq_ignore_ascii_case("all") {
            return Ok(Self::CHEAP);
        }
        let kind =
            |name: &str| Kind::named(name).ok_or_else(|| Error::UnknownKind(name.to_owned()));
        list.split(',').map(str::trim).map(kind).collect()
    }
}

impl fmt::Display for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() { f.write_str("none") } else { f.write_str(&Vec::from(*self).join(",")) }
    }
}

impl fmt::Debug for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_parse_as_people_type_them() {
        assert_eq!("Edge, entry".parse::<Kinds>().unwrap().to_string(), "entry,edge");
        assert_eq!("none".parse::<Kinds>().unwrap(), Kinds::NONE);
        assert!("edges".parse::<Kinds>().is_err());
        assert!("none,edge".parse::<Kinds>().is_err());
    }
}
