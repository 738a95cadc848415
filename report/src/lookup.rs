//! Finds a function by what a person types.

use crate::Error;
use wasm_tally_profile::{MethodProfile, Profile};

const MATCHES_SHOWN: usize = 8;

/// Returns the functions that have this name or symbol, or this `INDEX` or `MODULE:INDEX`, or else
/// the one whose name contains it.
pub(crate) fn find<'a>(
    profile: &'a Profile,
    wanted: &str,
) -> Result<Vec<&'a MethodProfile>, Error> {
    let named: Vec<_> = profile.methods().map(|method| (method.name(), method)).collect();
    let is_exact = |(name, method): &&(String, &MethodProfile)| {
        let (module, index) = (method.module(), method.index());
        name == wanted
            || method.symbol() == Some(wanted)
            || [format!("{index}"), format!("{module}:{index}"), format!("func[{index}]")]
                .iter()
                .any(|form| form == wanted)
    };
    let exact: Vec<_> = named.iter().filter(is_exact).map(|&(_, method)| method).collect();
    let mut partial: Vec<_> = named
        .iter()
        .filter(|(name, _)| name.to_lowercase().contains(&wanted.to_lowercase()))
        .collect();
    if partial.iter().any(|(_, method)| method.ran()) {
        partial.retain(|(_, method)| method.ran());
    }
    match partial[..] {
        _ if !exact.is_empty() => Ok(exact),
        [] => Err(Error::NoSuchFunction(wanted.to_owned())),
        [&(_, method)] => Ok(vec![method]),
        _ => {
            let names: Vec<_> = partial
                .iter()
                .take(MATCHES_SHOWN)
                .map(|(name, method)| format!("{name} ({})", method.index()))
                .collect();
            Err(Error::AmbiguousFunction(
                names.join(", ") + if partial.len() > MATCHES_SHOWN { ", …" } else { "" },
            ))
        }
    }
}
