//! Bytes copied, filled and grown.

use super::counted::{Amounts, ByFunction, Counted, Unit};
use crate::numbers::grouped;
use wasm_tally_profile::{ByteCounts, ByteOperation, Kind, MethodProfile, Offset, PathMetric};

macro_rules! metric {
    ($field:ident, $operation:ident) => {
        Counted {
            id: PathMetric::$operation,
            unit: Unit::Bytes,
            by_function: Some(ByFunction {
                kind: Kind::Bytes,
                own: |method| Some(method.bytes()?.$field),
                by_operator: |method, _| by_operator(method, ByteOperation::$operation),
            }),
        }
    };
}

pub(super) const COPIED: Counted = metric!(copied, Copied);
pub(super) const FILLED: Counted = metric!(filled, Filled);
pub(super) const GROWN: Counted = metric!(grown, Grown);

fn by_operator(method: &MethodProfile, operation: ByteOperation) -> Amounts {
    let sites = method.byte_sites().unwrap_or_default().iter();
    let moving = sites.filter(|site| site.operation == operation && site.bytes > 0);
    moving.map(|site| (site.offset, site.bytes)).collect()
}

/// Writes `4,096 bytes copied, 16 filled`, unless there are none.
pub(crate) fn describe(bytes: Option<ByteCounts>) -> Option<String> {
    let ByteCounts { copied, filled, grown, .. } = bytes?;
    let parts = [(copied, "copied"), (filled, "filled"), (grown, "grown")]
        .into_iter()
        .filter(|part| part.0 > 0);
    let phrases = parts.enumerate().map(|(position, (count, verb))| match position {
        0 => phrase(count, verb),
        _ => format!("{} {verb}", grouped(count)),
    });
    phrases.reduce(|all, next| format!("{all}, {next}"))
}

/// Returns what a listing says beside each of a function's sites.
pub(crate) fn remarks(method: &MethodProfile) -> impl Iterator<Item = (Offset, String)> {
    let sites = method.byte_sites().unwrap_or_default().iter().filter(|site| site.bytes > 0);
    sites.map(|site| (site.offset, phrase(site.bytes, site.operation.name())))
}

fn phrase(count: u64, verb: &str) -> String {
    format!("{} {verb}", crate::numbers::counted(count, "byte", "bytes"))
}
