//! Small modules with a source map.

use super::Folder;

/// Writes NAME.wasm, whose source map gives each of its `i32.const` a line of `file`, from 1.
pub fn mapped(folder: &Folder, name: &str, file: &str, body: &str) {
    mapped_to(folder, name, &[file], body, |number| (0, number + 1));
}

/// The same, where `place` gives each `i32.const`, by its number, a position in `files` and a line.
pub fn mapped_to(
    folder: &Folder,
    name: &str,
    files: &[&str],
    body: &str,
    place: impl Fn(i64) -> (i64, i64),
) {
    let link = format!("{}.map", name.rsplit('/').next().unwrap());
    let text =
        format!(r#"(module {body} (@custom "sourceMappingURL" "\{:02x}{link}"))"#, link.len());
    let wasm = wat::parse_str(text).unwrap();
    let starts = (0..wasm.len()).filter(|&at| wasm[at] == 0x41);
    let mut last = [0, 0, 1];
    let segments = (0..).zip(starts).map(|(number, start)| {
        let (file, line) = place(number);
        let next = [start as i64, file, line];
        let steps =
            std::mem::replace(&mut last, next).into_iter().zip(next).map(|(old, new)| new - old);
        steps.chain([0]).map(vlq).collect::<String>()
    });
    let mappings = segments.collect::<Vec<_>>().join(",");
    let map =
        serde_json::json!({"version": 3, "sources": files, "names": [], "mappings": mappings});
    folder.write(&format!("{name}.map"), map.to_string());
    folder.write(&format!("{name}.wasm"), wasm);
}

/// Encodes a number of up to nine bits.
fn vlq(number: i64) -> String {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let value = 2 * number.unsigned_abs() as usize + usize::from(number < 0);
    [32 + value % 32, value / 32].map(|digit| DIGITS[digit] as char).iter().collect()
}
