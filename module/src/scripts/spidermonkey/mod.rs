//! SpiderMonkey, as in StarlingMonkey and jco's components. It is only recognised.

use super::{Engine, Interpreter, has_text};
use crate::CoreModule;

/// No build has less code.
const LEAST_FUNCTIONS: usize = 5000;

pub(super) struct SpiderMonkey;

impl Interpreter for SpiderMonkey {
    fn recognise(&self, module: &CoreModule<'_>) -> Option<Engine> {
        let is_it = module.bodies.len() >= LEAST_FUNCTIONS
            && ["JSMSG_OVER_RECURSED", "too much recursion"]
                .iter()
                .all(|text| has_text(module, text));
        is_it.then(|| Engine {
            name: "SpiderMonkey".to_owned(),
            layout: Err("its frames are not known"),
        })
    }
}
