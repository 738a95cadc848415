//! From a file's contents to a wasm binary.

use crate::{Error, MAX_FILE_SIZE};
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const UNPACK: &str = "unpack it first";
const COMPILED: &str = "pass the .wasm file that it was compiled from";
const SAVE_AS_UTF8: &str = "save it as UTF-8";

/// Files that get mistaken for modules: how they begin, what they are, and what to do.
const LOOKALIKES: &[(&[u8], &str, &str)] = &[
    (b"\x1f\x8b", "a gzip file", UNPACK),
    (b"\x28\xb5\x2f\xfd", "a zstd file", UNPACK),
    (b"\xfd7zXZ", "an xz file", UNPACK),
    (b"BZh", "a bzip2 file", UNPACK),
    (b"PK\x03\x04", "a zip archive", UNPACK),
    (b"!<arch>", "a static library", "link it into a module first"),
    (b"\x7fELF", "native code (a .cwasm or other ELF file)", COMPILED),
    (b"\xff\xfe", "UTF-16 text", SAVE_AS_UTF8),
    (b"\xfe\xff", "UTF-16 text", SAVE_AS_UTF8),
    (b"\x89TALLY", "a profile", "read it with `wasm-tally report`"),
    (b"version https://git-lfs", "a Git LFS pointer", "run `git lfs pull`"),
    (b"<", "an HTML or XML page", "check the address that it was downloaded from"),
];

/// Reads a file of any kind.
///
/// # Errors
///
/// Fails if it cannot be read, or is larger than [`MAX_FILE_SIZE`].
pub fn read_file(path: &Path) -> Result<Vec<u8>, Error> {
    let unreadable = |error: io::Error| Error::Unreadable(error.to_string());
    let file = File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    if size > MAX_FILE_SIZE {
        return Err(Error::TooLarge);
    }
    let mut contents = Vec::with_capacity(size as usize);
    file.take(MAX_FILE_SIZE + 1).read_to_end(&mut contents).map_err(unreadable)?;
    Ok(contents)
}

/// Reads a module or a component, and returns its binary form.
///
/// # Errors
///
/// As for [`read_file`] and [`to_binary`].
pub fn read_wasm(path: &Path) -> Result<Vec<u8>, Error> {
    let contents = read_file(path)?;
    Ok(match to_binary(&contents)? {
        Cow::Owned(assembled) => assembled,
        Cow::Borrowed(_) => contents,
    })
}

/// Returns a binary module or component as it is, and assembles one in the text format.
///
/// # Errors
///
/// Fails if `contents` is too large, is another kind of file, or is text that does not parse.
/// A binary is not validated here.
pub fn to_binary(contents: &[u8]) -> Result<Cow<'_, [u8]>, Error> {
    const MAGIC: &[u8] = b"\0asm";
    let not_wasm = |what, advice| Error::NotWasm { what, advice };

    if contents.len() as u64 > MAX_FILE_SIZE {
        return Err(Error::TooLarge);
    }
    if contents.starts_with(MAGIC) {
        return Ok(Cow::Borrowed(contents));
    }
    let text = contents.strip_prefix("\u{feff}".as_bytes()).unwrap_or(contents);
    let start = text.trim_ascii_start();
    if start.is_empty() {
        return Err(not_wasm("an empty file", "download or build it again"));
    }
    if MAGIC.starts_with(contents) {
        return Err(Error::Truncated(contents.len()));
    }
    if let Some((_, what, advice)) = LOOKALIKES.iter().find(|(magic, ..)| start.starts_with(magic))
    {
        return Err(not_wasm(what, advice));
    }
    let text = str::from_utf8(text).map_err(|_| {
        not_wasm(
            "neither a wasm binary nor UTF-8 text",
            "unpack it if it is compressed (Brotli), or save it as UTF-8 if it is text",
        )
    })?;
    wat::parse_str(text).map(Cow::Owned).map_err(|error| Error::Text(one_line(&error)))
}

/// Keeps the message and position of an error that `wat` prints as a source excerpt.
fn one_line(error: &wat::Error) -> String {
    let excerpt = error.to_string();
    let mut lines = excerpt.lines();
    let message = lines.next().unwrap_or_default();
    let position = lines.next().and_then(|line| line.split_once("<anon>:")?.1.split_once(':'));
    match position {
        Some((line, column)) => format!("{message} at line {line}, column {column}"),
        None => message.replace("<anon>:", "line "),
    }
}
