//! The inlined calls around an operator. These queries copy no text, so they suit every operator of a program.

use super::{DebugInfo, Declaration, InlinedInstance, Place};
use crate::Offset;

#[doc(hidden)]
impl DebugInfo<'_> {
    /// Returns the innermost place that the operator at `offset` comes from.
    pub fn find_place(&self, offset: Offset) -> Option<Place<'_>> {
        match (self.go_at(offset), self.dwarf_at(offset)) {
            (Some(go), _) => go.find_place(offset),
            (_, Some(dwarf)) => self.or_warn(dwarf.find_place(offset))?,
            _ => self.source_map.as_ref()?.find_place(offset, self.body_at(offset)?.start),
        }
    }

    /// Returns the calls that were inlined at `offset`, outermost first.
    pub fn find_inlined(&self, offset: Offset) -> Vec<InlinedInstance<'_>> {
        match (self.go_at(offset), self.dwarf_at(offset)) {
            (Some(go), _) => go.find_inlined(offset),
            (_, dwarf) => {
                dwarf.and_then(|dwarf| self.or_warn(dwarf.find_inlined(offset))).unwrap_or_default()
            }
        }
    }

    /// Returns what declares the function of a `scope` around `offset`.
    pub fn find_declaration(&self, offset: Offset, scope: u64) -> Option<Declaration> {
        match self.go_at(offset) {
            Some(go) => go.find_declaration(offset, scope),
            None => self.dwarf_at(offset)?.find_declaration(offset, scope),
        }
    }

    /// Tells whether `file` is of Go's standard library, which can be installed anywhere.
    pub fn is_go_library_file(&self, file: &str) -> bool {
        self.modules
            .iter()
            .filter_map(|module| module.go.as_ref())
            .any(|go| go.is_library_file(file))
    }
}
