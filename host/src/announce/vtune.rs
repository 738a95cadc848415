//! Announces methods to VTune. Without a collector attached, that does nothing.

use std::io;
use wasm_tally_runtime::{MethodLoad, MethodMap};

/// Returns `(offset, line)` pairs, where each offset is the **end** of its line's code.
///
/// A method has only one file, so inlined code goes to the line that it was inlined at.
fn line_table(method: &MethodLoad) -> Vec<(u32, u32)> {
    let mut table: Vec<(u32, u32)> = Vec::new();
    for entry in &method.lines {
        let line = entry.frames.last().map_or(0, |frame| frame.line);
        match table.last_mut() {
            Some(last) if line == 0 || last.1 == line => last.0 = entry.code.end,
            _ if line == 0 => {}
            _ => table.push((entry.code.end, line)),
        }
    }
    table
}

#[cfg(all(target_arch = "x86_64", any(target_os = "linux", windows)))]
#[expect(unsafe_code)]
pub(super) fn announce(map: &MethodMap) -> io::Result<()> {
    use ittapi_sys::{
        LineNumberInfo, iJIT_Method_Load, iJIT_NotifyEvent,
        iJIT_jvm_event_iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED as LOAD,
    };
    use std::ffi::CString;
    let c_string = |text: &str| CString::new(wasm_tally_module::Printable(text).to_string());
    for method in map.methods() {
        let (name, module) =
            (c_string(&method.name)?, c_string(&format!("wasm module {}", method.module))?);
        let file = method.source_file.as_deref().map(c_string).transpose()?;
        let mut lines: Vec<_> = line_table(method)
            .into_iter()
            .map(|(end, line)| LineNumberInfo { Offset: end, LineNumber: line })
            .collect();
        let mut load = iJIT_Method_Load {
            method_id: method.id,
            method_name: name.as_ptr().cast_mut(),
            method_load_address: std::ptr::without_provenance_mut(method.address),
            method_size: method.size as u32,
            line_number_size: lines.len() as u32,
            line_number_table: lines.as_mut_ptr(),
            class_id: 0,
            class_file_name: module.as_ptr().cast_mut(),
            source_file_name: file
                .as_ref()
                .map_or(std::ptr::null_mut(), |file| file.as_ptr().cast_mut()),
        };
        // SAFETY: this event takes an `iJIT_Method_Load`, whose pointers outlive the call.
        unsafe { iJIT_NotifyEvent(LOAD, (&raw mut load).cast()) };
    }
    Ok(())
}

#[cfg(not(all(target_arch = "x86_64", any(target_os = "linux", windows))))]
pub(super) fn announce(_: &MethodMap) -> io::Result<()> {
    let _ = line_table;
    Err(io::Error::new(io::ErrorKind::Unsupported, "VTune runs only on x86-64 Linux and Windows"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use wasm_tally_runtime::{DebugFiles, DebugInfo, Options, Profiler, configure};
    use wasmtime::{Config, Engine};

    #[test]
    fn each_offset_is_the_end_of_its_lines_code() {
        let files = DebugFiles::new(include_bytes!("../../../samples/interpreter.wasm").to_vec());
        let profiler = Profiler::new(
            &Engine::new(configure(&mut Config::new())).unwrap(),
            files.wasm(),
            &Options::new(),
        )
        .unwrap();
        let map = profiler.method_map(Some(&DebugInfo::new(&files).unwrap()));
        let method = map.methods().iter().find(|method| method.name == "dispatch").unwrap();

        let table = line_table(method);
        assert!(table.len() > 2 && table.is_sorted_by(|a, b| a.0 < b.0), "{table:?}");
        assert_eq!(table.last().unwrap().0 as usize, method.size);
        for byte in 0..method.size {
            let (_, line) = table.iter().find(|(end, _)| byte < *end as usize).unwrap();
            let frame = map
                .find(method.address + byte)
                .unwrap()
                .1
                .frames
                .last()
                .filter(|frame| frame.line > 0);
            assert!(frame.is_none_or(|frame| frame.line == *line), "byte {byte}");
        }
    }
}
