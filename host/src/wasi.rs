//! What the guest may see of the world.

use crate::HostError;
use crate::error::one_line;
use crate::pipes::Pipes;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use std::cell::Cell;
use std::path::PathBuf;
use std::time::Duration;
use wasmtime_wasi::{FsPerms, HostMonotonicClock, HostWallClock, WasiCtxBuilder};

/// All that the guest gets beyond the standard streams, clocks and randomness.
#[derive(Clone, Default)]
pub struct Grants {
    /// Its arguments, the program's name first.
    pub args: Vec<String>,
    /// Its environment variables.
    pub variables: Vec<(String, String)>,
    /// Folders of the host, and the paths that it knows them by.
    pub folders: Vec<(PathBuf, String)>,
    /// Its working folder, for a component.
    pub working_folder: Option<String>,
    /// The standard streams that it does not get, by their numbers.
    pub withheld_streams: [bool; 3],
    /// What stands in for the process's own streams.
    pub pipes: Option<Pipes>,
    /// What it may do on the network.
    pub network: Network,
    /// Whether its clocks and randomness are the same in every run.
    pub deterministic: bool,
}

/// wasmtime's grants for sockets and HTTP.
#[derive(Clone, Copy, Default)]
pub struct Network {
    /// Whether it may reach any address.
    pub is_inherited: bool,
    /// Whether it may look up names.
    pub looks_up_names: bool,
    /// Whether it may open TCP sockets, if that is not to follow from `is_inherited`.
    pub tcp: Option<bool>,
    /// The same for UDP.
    pub udp: Option<bool>,
    /// Whether it may send requests through wasi:http.
    pub sends_http: bool,
}

impl Grants {
    /// Returns a WASI context with these grants, ready to be built.
    ///
    /// # Errors
    ///
    /// Fails if a folder cannot be opened.
    pub fn context(&self) -> Result<WasiCtxBuilder, HostError> {
        let mut wasi = WasiCtxBuilder::new();
        wasi.allow_blocking_current_thread(true).args(&self.args).envs(&self.variables);
        let streams = [
            WasiCtxBuilder::inherit_stdin,
            WasiCtxBuilder::inherit_stdout,
            WasiCtxBuilder::inherit_stderr,
        ];
        for (inherit, _) in
            streams.iter().zip(self.withheld_streams).filter(|(_, is_withheld)| !is_withheld)
        {
            inherit(&mut wasi);
        }
        self.pipes.iter().for_each(|pipes| pipes.attach(&mut wasi, !self.withheld_streams[0]));
        self.working_folder.as_ref().map(|folder| wasi.initial_cwd(folder));
        for (host, guest) in &self.folders {
            wasi.preopened_dir(host, guest, FsPerms::ReadWrite)
                .map_err(|error| HostError::Folder(host.clone(), one_line(&error)))?;
        }
        let Network { is_inherited, looks_up_names, tcp, udp, sends_http: _ } = self.network;
        wasi.allow_tcp(tcp.unwrap_or(is_inherited)).allow_udp(udp.unwrap_or(is_inherited));
        wasi.allow_ip_name_lookup(looks_up_names);
        if is_inherited {
            wasi.inherit_network();
        }
        if self.deterministic {
            const YEAR_2000: Duration = Duration::from_secs(946_684_800);
            wasi.wall_clock(SteppingClock(Cell::new(YEAR_2000)))
                .monotonic_clock(SteppingClock(Cell::default()));
            wasi.secure_random(Xoshiro256PlusPlus::seed_from_u64(0))
                .insecure_random(Xoshiro256PlusPlus::seed_from_u64(1));
            wasi.insecure_random_seed(0);
        }
        Ok(wasi)
    }
}

/// A clock that moves only when it is read, so that a guest which waits for it still gets on.
struct SteppingClock(Cell<Duration>);

impl SteppingClock {
    const STEP: Duration = Duration::from_millis(1);

    fn step(&self) -> Duration {
        self.0.update(|now| now + Self::STEP);
        self.0.get()
    }
}

impl HostWallClock for SteppingClock {
    fn resolution(&self) -> Duration {
        Self::STEP
    }

    fn now(&self) -> Duration {
        self.step()
    }
}

impl HostMonotonicClock for SteppingClock {
    fn resolution(&self) -> u64 {
        Self::STEP.as_nanos() as u64
    }

    fn now(&self) -> u64 {
        self.step().as_nanos() as u64
    }
}
