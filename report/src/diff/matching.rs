//! The names by which functions are matched.

use crate::timing::Consumer;
use wasm_tally_module::stable_name;
use wasm_tally_profile::Profile;

/// An index means nothing in another build, so functions that have only that are taken together.
const UNNAMED: &str = "(functions without names)";

pub(super) fn name_of(consumer: Consumer, profile: &Profile, is_one_build: bool) -> String {
    match consumer.method(profile).map(|method| method.symbol()) {
        _ if is_one_build => consumer.label(profile),
        Some(Some(symbol)) => stable_name(symbol),
        Some(None) => UNNAMED.to_owned(),
        None => consumer.name(profile),
    }
}
