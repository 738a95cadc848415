//! Folders and files that only their owner can read, for copies of a user's modules and files.

use std::fs::DirBuilder;
use std::io;
use std::path::Path;
use tempfile::TempDir;

#[cfg(unix)]
const OWNER_ONLY: u32 = 0o700;

/// Makes `path`. Any folders above it that are missing get the usual permissions.
///
/// # Errors
///
/// Fails if one cannot be made.
pub fn create_folder(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, OWNER_ONLY);
    builder.recursive(true).create(path)
}

/// Makes `path`, or changes it, so that others can open the files in it that they know the names of.
pub(crate) fn create_passable_folder(path: &Path) -> io::Result<()> {
    create_folder(path)?;
    #[cfg(unix)]
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o711))?;
    Ok(())
}

/// Makes a folder that is removed when the result is dropped.
///
/// # Errors
///
/// Fails if the system's temporary folder cannot be written.
pub fn temporary_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(OWNER_ONLY));
    builder.prefix("wasm-tally-").tempdir()
}

/// Writes a file whole or not at all.
///
/// # Errors
///
/// Fails if its folder cannot be written.
pub fn write_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    // Its draft is the owner's alone.
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    io::Write::write_all(&mut draft, contents)?;
    draft.persist(path)?;
    Ok(())
}
