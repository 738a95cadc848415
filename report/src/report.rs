//! Chooses what a report shows.

use std::cmp::Reverse;
use wasm_tally_profile::{Kind, MethodProfile, Profile};

/// What functions are ordered by. Counts go from the largest down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sort {
    /// Instructions executed.
    Instructions,
    /// Times entered.
    Entries,
    /// Loop repetitions.
    Backedges,
    /// The name, alphabetically.
    Name,
}

impl Sort {
    /// Returns the kind of counter that this order needs, if any.
    pub fn needs(self) -> Option<Kind> {
        match self {
            Self::Instructions => Some(Kind::Edge),
            Self::Entries => Some(Kind::Entry),
            Self::Backedges => Some(Kind::Backedge),
            Self::Name => None,
        }
    }
}

/// A view of a profile: the functions that ran, filtered, ordered and cut off.
#[derive(Clone, Debug)]
pub struct Report<'a> {
    pub(crate) profile: &'a Profile,
    pub(crate) top: Option<usize>,
    pub(crate) filter: Option<String>,
    sort: Sort,
}

/// A function with its name for people, which is dear to work out.
pub(crate) struct Named<'a> {
    pub name: String,
    pub method: &'a MethodProfile,
}

impl<'a> Report<'a> {
    /// Reports on every function that ran, the most instructions first.
    pub fn new(profile: &'a Profile) -> Self {
        Self { profile, top: None, filter: None, sort: Sort::Instructions }
    }

    /// Shows at most `rows` rows in each list.
    #[must_use]
    pub fn top(self, rows: usize) -> Self {
        Self { top: Some(rows), ..self }
    }

    /// Orders the functions by `sort`.
    #[must_use]
    pub fn sort(self, sort: Sort) -> Self {
        Self { sort, ..self }
    }

    /// Keeps the functions whose name or symbol contains `text`, in any letter case.
    #[must_use]
    pub fn filter(self, text: &str) -> Self {
        Self { filter: Some(text.to_lowercase()), ..self }
    }

    /// Returns the functions that ran and pass the filter, in order. Ties, and kinds that were not
    /// collected, fall to the next count.
    pub(crate) fn functions(&self) -> Vec<Named<'a>> {
        let ran = self
            .profile
            .methods()
            .filter(|method| method.ran())
            .map(|method| Named { name: method.name(), method });
        let passes = |function: &Named<'_>| {
            let mut names =
                [Some(function.name.as_str()), function.method.symbol()].into_iter().flatten();
            self.filter
                .as_ref()
                .is_none_or(|text| names.any(|name| name.to_lowercase().contains(text)))
        };
        let mut functions: Vec<_> = ran.filter(passes).collect();
        functions.sort_by_cached_key(|Named { method, .. }| {
            let first = match self.sort {
                Sort::Backedges => method.backedges(),
                Sort::Entries => method.entries(),
                Sort::Instructions | Sort::Name => None,
            };
            Reverse((first, method.instructions(), method.entries(), method.backedges()))
        });
        if self.sort == Sort::Name {
            functions.sort_by(|a, b| a.name.cmp(&b.name));
        }
        functions
    }

    /// Returns the rows that `top` leaves of `rows`.
    pub(crate) fn cut<'r, T>(&self, rows: &'r [T]) -> &'r [T] {
        &rows[..self.top.map_or(rows.len(), |top| top.min(rows.len()))]
    }
}
