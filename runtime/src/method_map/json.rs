//! The method-load map as JSON.

use super::{LineEntry, MethodLoad, MethodMap};
use serde_json::{Value, json};
use std::io::{self, Write};

impl MethodMap {
    /// Writes the map as one JSON object. See `docs/native-code.md`.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        // A method at a time, since a large program has millions of entries.
        write!(out, r#"{{"load_address":{},"methods":["#, self.load_address())?;
        for (position, each) in self.methods().iter().enumerate() {
            write!(out, "{}\n{}", if position == 0 { "" } else { "," }, method(each))?;
        }
        writeln!(out, "]}}")
    }
}

fn method(method: &MethodLoad) -> Value {
    json!({
        "id": method.id,
        "name": method.name,
        "address": method.address,
        "size": method.size,
        "module": method.module,
        "index": method.function,
        "source_file": method.source_file,
        "lines": method.lines.iter().map(entry).collect::<Vec<_>>(),
    })
}

fn entry(entry: &LineEntry) -> Value {
    let frames = entry.frames.iter().map(|frame| {
        let function = frame.function.as_deref().map(wasm_tally_module::demangle);
        json!({"function": function, "file": frame.file, "line": frame.line, "column": frame.column})
    });
    json!({"start": entry.code.start, "end": entry.code.end, "offset": entry.offset, "probe": entry.is_probe, "frames": frames.collect::<Vec<_>>()})
}
