//! What a function that ran holds for each kind.

use super::{ByteSite, CallSite, EdgeProfile, Loop};
use crate::arithmetic::Counts;
use crate::{Kind, Kinds};
use serde::{Deserialize, Serialize};

/// Takes a line for each kind: its field in the file, and its value for a function that never ran.
macro_rules! method_counts {
    ($($(#[$attribute:meta])* $kind:path => $field:ident: $ty:ty = $nothing:expr,)*) => {
        /// Each field is `None` if its kind was not collected.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub(crate) struct MethodCounts {
            $($(#[$attribute])* pub $field: Option<$ty>,)*
            /// The entries that were no calls.
            #[serde(default, skip_serializing_if = "is_zero")]
            pub resumptions: u64,
        }

        pub(super) static NEVER_RAN: MethodCounts = MethodCounts { $($field: Some($nothing),)* resumptions: 0 };

        impl MethodCounts {
            pub(crate) fn kinds(&self) -> Kinds {
                [$(self.$field.as_ref().map(|_| $kind),)*].into_iter().flatten().collect()
            }

            /// Compares the kinds that both have.
            pub(crate) fn has_shape_of(&self, other: &Self) -> bool {
                $(self.$field.iter().zip(&other.$field).all(|(a, b)| a.has_shape_of(b)))&&*
            }

            pub(crate) fn accumulate(&mut self, other: &Self) {
                $(self.$field.iter_mut().zip(&other.$field).for_each(|(sum, each)| sum.accumulate(each));)*
                self.resumptions.accumulate(&other.resumptions);
            }

            pub(crate) fn keep_only(&mut self, kinds: Kinds) {
                $(self.$field.take_if(|_| !kinds.contains($kind));)*
            }

            pub(crate) fn scale(&mut self, weight: u64) {
                $(self.$field.iter_mut().for_each(|counts| counts.scale(weight));)*
                self.resumptions.scale(weight);
            }
        }
    };
}

method_counts! {
    Kind::Entry => entries: u64 = 0,
    Kind::Backedge => loops: Vec<Loop> = Vec::new(),
    Kind::Edge => flow: EdgeProfile = EdgeProfile::EMPTY,
    Kind::Value => sites: Vec<CallSite> = Vec::new(),
    #[serde(default, skip_serializing_if = "Option::is_none")]
    Kind::Bytes => bytes: Vec<ByteSite> = Vec::new(),
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
