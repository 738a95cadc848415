//! Takes modules from scripts and gives them back, in pieces: Chromium closes the pipe at a message of 100 MiB.

use super::super::folder::{Folder, Origin};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::collections::{HashMap, VecDeque};
use std::io;

/// As in `browser-link.mjs`. A shorter piece is the last.
const PIECE_SIZE: usize = 12 << 20;

/// By the script's name for each: the module so far, and later what is left of its answer.
#[derive(Default)]
pub(super) struct Transfers(HashMap<String, VecDeque<u8>>);

impl Transfers {
    /// Takes a piece in base64. One that is damaged leaves a module that cannot be instrumented.
    pub fn receive(&mut self, transfer: String, piece: &str) {
        self.0
            .entry(transfer)
            .or_default()
            .extend(BASE64_STANDARD.decode(piece).unwrap_or_default());
    }

    /// Puts the instrumented module in place of the one that has come, or nothing if there is none.
    pub fn swap(
        &mut self,
        transfer: &str,
        folder: &Folder,
        origin: Origin,
        storage: wasm_tally_instrument::Storage,
    ) -> io::Result<()> {
        let wasm = Vec::from(self.0.remove(transfer).unwrap_or_default());
        match folder.swap(&wasm, &origin, storage) {
            Ok(counted) => _ = self.0.insert(transfer.to_owned(), counted.into()),
            Err(error) => folder.miss(Some(origin), &format!("{error:#}"))?,
        }
        Ok(())
    }

    /// Returns the next piece of an answer, in base64.
    pub fn next_piece(&mut self, transfer: &str) -> String {
        let Some(rest) = self.0.get_mut(transfer) else { return String::new() };
        let piece: Vec<u8> = rest.drain(..PIECE_SIZE.min(rest.len())).collect();
        if rest.is_empty() {
            self.0.remove(transfer);
        }
        BASE64_STANDARD.encode(piece)
    }
}
