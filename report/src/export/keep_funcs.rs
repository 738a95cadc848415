//! The list that Binaryen's `wasm-split --keep-funcs=@FILE` takes.

use crate::analysis::{Unused, is_unused};
use crate::{Error, Report};
use std::collections::HashSet;
use std::io::Write;
use wasm_tally_module::CoreModule;
use wasm_tally_module::internal::listed_names;

impl Report<'_> {
    /// Writes the functions that ran in the first original, one on each line, by the names that `wasm-split` knows them by.
    ///
    /// # Errors
    ///
    /// Fails without entry counts or the original, for a component, or if `out` fails.
    pub fn write_keep_funcs(&self, out: &mut dyn Write) -> Result<(), Error> {
        Unused::required(self.profile)?;
        let original = self.original.ok_or(Error::missing("the list needs the original module"))?;
        let file = original.files.first().filter(|file| !file.binary.is_component);
        let file =
            file.ok_or(Error::missing("it is of a component, which wasm-split cannot read"))?;
        let module = &file.binary.modules[0];
        let names = binaryen_names(module);
        for method in self
            .profile
            .methods()
            .filter(|method| method.module() == file.modules.start && !is_unused(method))
        {
            let Some(name) = names.get(method.index().as_usize()) else { continue };
            // Binaryen takes a name as it is from version 131 on. Before that, it spells a byte
            // above 127 in one of two ways, by whether its machine's `char` is signed.
            let mut spellings = vec![escape(name, true), escape(name, false)];
            spellings.extend((!name.contains(char::is_control)).then(|| name.clone()));
            spellings.dedup();
            spellings.iter().try_for_each(|spelling| writeln!(out, "{spelling}"))?;
        }
        Ok(())
    }
}

/// Returns each function's name, by index. Binaryen takes those of the name section first, and
/// numbers the others among the imported or the defined functions. A name that is taken gets a suffix.
fn binaryen_names(module: &CoreModule<'_>) -> Vec<String> {
    let mut taken = HashSet::new();
    let mut claim = |name: String| {
        let suffixed = (taken.len()..).map(|number| format!("{name}_{number}"));
        let free = [name.clone()].into_iter().chain(suffixed).find(|each| !taken.contains(each));
        let free = free.expect("there are numbers enough");
        taken.insert(free.clone());
        free
    };
    let listed = listed_names(module, module.function_types.len());
    let listed: Vec<_> = listed.into_iter().map(|name| name.map(&mut claim)).collect();
    let by_position = |index: u32| match index.checked_sub(module.imported_function_count()) {
        Some(position) => position.to_string(),
        None => format!("fimport${index}"),
    };
    (0..)
        .zip(listed)
        .map(|(index, name)| name.unwrap_or_else(|| claim(by_position(index))))
        .collect()
}

/// Writes each byte that the text format does not allow in a name as a backslash and two digits.
fn escape(name: &str, is_char_signed: bool) -> String {
    let digit = |value: i8| {
        char::from((if value < 10 { b'0' } else { b'a' - 10 }).wrapping_add_signed(value))
    };
    let spell = |byte: u8| {
        if byte.is_ascii_graphic() && !b"\",;()[]{}\\".contains(&byte) {
            return char::from(byte).to_string();
        }
        let high = if is_char_signed { byte.cast_signed() >> 4 } else { (byte >> 4).cast_signed() };
        format!("\\{}{}", digit(high), digit((byte & 15).cast_signed()))
    };
    name.bytes().map(spell).collect()
}
