//! The profile file: a magic, a version, a checksum and a CBOR map. See `docs/profile-format.md`.

use crate::atomic_file::AtomicFile;
use crate::{Error, Profile};
use flate2::Compression;
use flate2::bufread::{GzEncoder, MultiGzDecoder};
use rayon::prelude::*;
use std::io::{BufReader, Read};
use std::path::Path;

const MAGIC: &[u8; 8] = b"\x89TALLY\r\n";
/// The only version whose map does not go through gzip.
const PLAIN: u32 = 1;
const VERSION: u32 = 3;
/// Each is a gzip member of its own, so that all cores can work.
const CHUNK_SIZE: usize = 1 << 20;
const HEADER_SIZE: usize = 16;
const MAX_SIZE: u64 = 4 << 30;

impl Profile {
    /// Reads the profile at `path`.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be read, is not a profile, is damaged or is from a later release.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let mut file = std::fs::File::open(path)?;
        // The header comes first, so that a huge file of another kind is refused at once.
        let mut bytes = Vec::new();
        file.by_ref().take(HEADER_SIZE as u64).read_to_end(&mut bytes)?;
        split_header(&bytes)?;
        if file.metadata()?.len() > MAX_SIZE {
            return Err(Error::DamagedProfile(format!(
                "it is larger than the limit of {MAX_SIZE} bytes"
            )));
        }
        file.take(MAX_SIZE).read_to_end(&mut bytes)?;
        Self::from_bytes(&bytes)
    }

    /// Writes the profile to `path`, whole or not at all.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Ok(AtomicFile::check(path.as_ref())?.write(&self.to_bytes())?)
    }

    /// Decodes the contents of a profile file.
    ///
    /// # Errors
    ///
    /// Fails if `bytes` is not a profile, is damaged or is from a later release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (version, checksum, body) = split_header(bytes)?;
        if crc32fast::hash(body) != checksum {
            return Err(Error::DamagedProfile("its checksum does not match".to_owned()));
        }
        let stored = match version {
            PLAIN => ciborium::from_reader(body),
            _ => ciborium::from_reader(BufReader::new(MultiGzDecoder::new(body).take(MAX_SIZE))),
        };
        let stored = stored.map_err(|error| Error::DamagedProfile(error.to_string()))?;
        Self::from_stored(stored).map_err(|fault| Error::DamagedProfile(fault.to_owned()))
    }

    /// Encodes the profile as the contents of a file. Equal profiles of equal runs give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut map = Vec::new();
        ciborium::into_writer(&self.0, &mut map).expect("writing to memory cannot fail");
        let body = compress(&map);
        [&MAGIC[..], &VERSION.to_le_bytes(), &crc32fast::hash(&body).to_le_bytes(), &body].concat()
    }
}

fn compress(map: &[u8]) -> Vec<u8> {
    let member = |chunk| {
        let mut member = Vec::new();
        let mut encoder = GzEncoder::new(chunk, Compression::fast());
        encoder.read_to_end(&mut member).expect("writing to memory cannot fail");
        member
    };
    map.par_chunks(CHUNK_SIZE).map(member).collect::<Vec<_>>().concat()
}

/// Checks the magic and the version, and returns that, the checksum and what it covers.
fn split_header(bytes: &[u8]) -> Result<(u32, u32, &[u8]), Error> {
    let cut_short = || Error::DamagedProfile("it ends inside its header".to_owned());
    let rest = bytes.strip_prefix(MAGIC).ok_or(Error::NotAProfile)?;
    let (version, rest) = rest.split_first_chunk().ok_or_else(cut_short)?;
    let (checksum, body) = rest.split_first_chunk().ok_or_else(cut_short)?;
    match u32::from_le_bytes(*version) {
        version @ 1..=VERSION => Ok((version, u32::from_le_bytes(*checksum), body)),
        0 => Err(Error::DamagedProfile("its version is 0".to_owned())),
        found => Err(Error::newer("profile", found, VERSION)),
    }
}
