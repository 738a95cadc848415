//! What counting and sampling cost a server. The clients share its cores.

use crate::running::median;
use crate::table::{Cell, Table};
use anyhow::{Result, ensure};
use std::time::{Duration, Instant};
use wasm_tally_bench::{Program, build_component, load};
use wasm_tally_host::serve::{Server, Service, bind};
use wasm_tally_host::{Grants, Launch};
use wasm_tally_instrument::{Kinds, Options, instrument};
use wasm_tally_profile::Plan;
use wasm_tally_runtime::Sampling;

const CLIENTS: usize = 8;
/// Short, so that a change in the machine's noise falls on all servers alike.
const TURN: Duration = Duration::from_millis(250);
const TURNS_IN_A_ROUND: u32 = 5;

pub fn serving(rounds: u32) -> Result<Vec<Table>> {
    let columns = [
        "requests a second",
        "the same again",
        "no profiler",
        "counted",
        "counted and sampled",
        "5% counted, all sampled",
    ];
    let mut table = Table::new("Throughput of serve", columns);
    for (name, file, path) in [
        ("small, 0.2", build_component("service2")?, "/sum/1000"),
        ("small, 0.3", build_component("service3")?, "/sum/1000"),
        ("small, 0.2, at work", build_component("service2")?, "/sum/1000000"),
        ("18 MB, 0.2", Program::fetch("wash")?.module, "/"),
        ("Python, 0.2", Program::fetch("python-server")?.module, "/"),
    ] {
        let wasm = std::fs::read(file)?;
        let baseline = profiled(&wasm, Kinds::NONE, 0)?;
        let port = listen(&baseline)?;
        throughput(port, path, 100)?;
        let rate = throughput(port, path, 400)?;
        let requests = (rate * TURN.as_secs_f64()) as u64;
        // The address space has room for only a few pools, so each server goes before the next comes.
        let compare = |server: Server| -> Result<Cell> {
            let other = listen(&server)?;
            throughput(other, path, 100)?;
            let turn =
                |_| Ok(throughput(other, path, requests)? / throughput(port, path, requests)?);
            let ratios: Vec<f64> =
                (0..rounds * TURNS_IN_A_ROUND).map(turn).collect::<Result<_>>()?;
            Ok(median(ratios.into_iter()).map_or(Cell::Missing, Cell::Ratio))
        };
        let cells = [
            Cell::Rate(rate),
            compare(profiled(&wasm, Kinds::NONE, 0)?)?,
            compare(Server::prepare_plain(&wasm, &launch(0))?)?,
            compare(profiled(&wasm, Kinds::CHEAP, 0)?)?,
            compare(profiled(&wasm, Kinds::CHEAP, 1000)?)?,
            compare(with_share(&wasm, 5.0)?)?,
        ];
        table.add(name, cells);
    }
    Ok(vec![table])
}

fn launch(sample_rate: u32) -> Launch {
    let grants = Grants { withheld_streams: [true; 3], ..Grants::default() };
    let sampling = Sampling::default().rate(sample_rate);
    Launch { caches: true, grants, sampling, ..Launch::default() }
}

fn plan(wasm: &[u8], kinds: Kinds) -> Result<Plan> {
    Ok(Plan::from_instrumented(instrument(wasm, &Options::new().kinds(kinds))?.into_wasm())?)
}

fn profiled(wasm: &[u8], kinds: Kinds, sample_rate: u32) -> Result<Server> {
    Ok(Server::prepare(plan(wasm, kinds)?, &launch(sample_rate), &Service::default())?)
}

fn with_share(wasm: &[u8], percent: f64) -> Result<Server> {
    let service =
        Service { share: Some((percent, plan(wasm, Kinds::NONE)?)), ..Service::default() };
    Ok(Server::prepare(plan(wasm, Kinds::CHEAP)?, &launch(1000), &service)?)
}

fn listen(server: &Server) -> Result<u16> {
    let (listener, address) = bind("127.0.0.1:0")?;
    server.listen(listener)?;
    Ok(address.port())
}

/// Returns the requests a second.
fn throughput(port: u16, path: &'static str, requests: u64) -> Result<f64> {
    let started = Instant::now();
    let statuses = load(port, CLIENTS, requests, |_| path.to_owned())?;
    ensure!(statuses.keys().eq(&[200]), "the statuses were {statuses:?}");
    Ok(requests as f64 / started.elapsed().as_secs_f64())
}
