//! The frames that are not of a profile's own binaries.

use super::{FrameId, FunctionId};
use crate::Plan;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A hash of an [`External`], so it is the same in every profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ExternalId(pub(crate) u64);

/// A function that is on a profile's stacks, and not in its binary.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct External {
    /// Its name for people.
    pub name: String,
    /// The last part of the path of its script or its binary.
    pub file: String,
    /// Where it begins, if it is JavaScript or of a script.
    pub line: Option<u32>,
    /// The SHA-256 of its binary and its place there, if that was profiled too.
    pub wasm: Option<(String, FunctionId)>,
    /// The whole path of its file, if an interpreter in the binary ran it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<String>,
}

impl std::fmt::Display for ExternalId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl External {
    /// What a function without a name is called.
    pub(crate) const ANONYMOUS: &str = "(anonymous)";

    /// Tells whether it has no name of its own.
    pub fn is_anonymous(&self) -> bool {
        self.name == Self::ANONYMOUS
    }

    /// Describes a function of the binary of another `plan`.
    pub(crate) fn of(plan: &Plan, id @ (module, function): FunctionId) -> Self {
        let (name, file) = (plan.name(module, function), plan.source().file_name().to_owned());
        Self {
            name,
            file,
            line: None,
            wasm: Some((plan.source().sha256.clone(), id)),
            script: None,
        }
    }

    /// Adds it to the `known` ones, and returns its frame.
    pub(crate) fn intern(self, known: &mut BTreeMap<ExternalId, Self>) -> FrameId {
        let hash = wasm_tally_plan::sha256(&serde_json::to_vec(&self).expect("it is plain data"));
        let id = ExternalId(u64::from_str_radix(&hash[..16], 16).expect("it is in hex"));
        known.insert(id, self);
        FrameId::External(id)
    }
}
