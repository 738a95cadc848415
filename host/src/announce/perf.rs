//! The two formats in which Linux's perf learns of generated code.

#![expect(unsafe_code)]

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsRawFd;
use std::path::Path;
use wasm_tally_module::Printable;
use wasm_tally_runtime::{MethodLoad, MethodMap};

const CODE_LOAD: u32 = 0;
const DEBUG_INFO: u32 = 2;

/// Writes `/tmp/perf-PID.map`, where perf looks for it.
pub(super) fn write_map(map: &MethodMap) -> io::Result<()> {
    let mut out =
        BufWriter::new(create(Path::new(&format!("/tmp/perf-{}.map", std::process::id())))?);
    for method in map.methods() {
        writeln!(out, "{:x} {:x} {}", method.address, method.size, Printable(&method.name))?;
    }
    out.flush()
}

/// Writes `jit-PID.dump` into the current folder, for `perf inject --jit`.
pub(super) fn write_jitdump(map: &MethodMap) -> io::Result<()> {
    const MAGIC: u32 = 0x4a69_5444;
    const HEADER_SIZE: u32 = 40;
    let machine = if cfg!(target_arch = "aarch64") {
        object::elf::EM_AARCH64
    } else {
        object::elf::EM_X86_64
    };
    let pid = std::process::id();
    let file = create(Path::new(&format!("jit-{pid}.dump")))?;
    announce(&file)?;

    let (mut out, time) = (BufWriter::new(file), monotonic_time());
    out.write_all(
        &[words(&[MAGIC, 1, HEADER_SIZE, machine.into(), 0, pid]), longs(&[time, 0])].concat(),
    )?;
    let mut record = |id: u32, body: &[u8]| {
        out.write_all(&[&words(&[id, 16 + body.len() as u32]), &longs(&[time]), body].concat())
    };
    for method in map.methods() {
        debug_info(method).map(|body| record(DEBUG_INFO, &body)).transpose()?;
        let (address, code) = (method.address as u64, map.code(method).unwrap_or_default());
        let place = longs(&[address, address, code.len() as u64, method.id.into()]);
        record(CODE_LOAD, &[&words(&[pid, pid]), &place, &c_string(&method.name), code].concat())?;
    }
    out.flush()
}

fn debug_info(method: &MethodLoad) -> Option<Vec<u8>> {
    let mut rows: Vec<_> = method
        .lines
        .iter()
        .filter_map(|entry| Some((entry.code.start as usize, entry.frames.first()?)))
        .collect();
    rows.retain(|(_, frame)| frame.line > 0);
    rows.dedup_by_key(|(_, frame)| (&frame.file, frame.line));
    rows.first_mut()?.0 = 0;
    // perf ends the table at its last row, so that one only marks the end.
    rows.push((method.size, rows.last()?.1));

    let mut body = longs(&[method.address as u64, rows.len() as u64]);
    for (start, frame) in rows {
        body.extend(
            [
                longs(&[(method.address + start) as u64]),
                words(&[frame.line, 0]),
                c_string(&frame.file),
            ]
            .concat(),
        );
    }
    Some(body)
}

/// The names are predictable and may be in a shared folder, so a link there is never followed.
fn create(path: &Path) -> io::Result<File> {
    _ = std::fs::remove_file(path);
    File::options().read(true).write(true).create_new(true).open(path)
}

/// perf finds the dump by the record that an executable mapping of it leaves.
fn announce(file: &File) -> io::Result<()> {
    // SAFETY: a new private mapping, which is never read and never unmapped.
    let mapping = unsafe {
        libc::mmap(
            std::ptr::null_mut(),
            1,
            libc::PROT_READ | libc::PROT_EXEC,
            libc::MAP_PRIVATE,
            file.as_raw_fd(),
            0,
        )
    };
    if mapping == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Reads the clock of `perf record -k mono`.
fn monotonic_time() -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_ne_bytes()).collect()
}

fn longs(values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_ne_bytes()).collect()
}

fn c_string(text: &str) -> Vec<u8> {
    format!("{}\0", Printable(text)).into_bytes()
}
