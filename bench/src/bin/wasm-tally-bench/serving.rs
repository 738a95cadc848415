//! What counting and sampling cost a server. The clients share its cores.

use crate::running::median;
use crate::table::{Cell, Table};
use anyhow::{Result, ensure};
use std::time::{Duration, Instant};
use wasm_tally_bench::{Program, build_component, load};
use wasm_tally_host::Launch;
use wasm_tally_host::serve::{Server, Service, bind};
use wasm_tally_instrument::{Kinds, Options, instrument};
use wasm_tally_profile::Plan;
use wasm_tally_runtime::Sampling;

const CLIENTS: usize = 8;
/// Short, so that a change in the machine's noise falls on all servers alike.
const TURN: Duration = Duration::from_millis(250);
const TURNS_IN_A_ROUND: u32 = 8;

pub fn serving(rounds: u32) -> Result<Vec<Table>> {
    let columns = ["requests a second", "untouched", "counted", "counted and sampled"];
    let mut table = Table::new("Throughput of serve", columns);
    for (name, file, path) in [
        ("small, 0.2", build_component("service2")?, "/sum/1000"),
        ("small, 0.3", build_component("service3")?, "/sum/1000"),
        ("18 MB, 0.2", Program::fetch("wash")?.module, "/"),
    ] {
        let wasm = std::fs::read(file)?;
        let servers = [plain(&wasm)?, plain(&wasm)?, counted(&wasm, 0)?, counted(&wasm, 1000)?];
        let ports: Vec<_> = servers.iter().map(listen).collect::<Result<_>>()?;
        ports.iter().try_for_each(|&port| throughput(port, path, 100).map(drop))?;
        let requests = (throughput(ports[0], path, 200)? * TURN.as_secs_f64()) as u64;

        let turn = |_| ports.iter().map(|&port| throughput(port, path, requests)).collect();
        let turns: Vec<Vec<f64>> =
            (0..rounds * TURNS_IN_A_ROUND).map(turn).collect::<Result<_>>()?;
        let median = |figure: &dyn Fn(&Vec<f64>) -> f64| {
            median(turns.iter().map(figure)).unwrap_or(f64::NAN)
        };
        let ratios = (1..ports.len()).map(|at| Cell::Ratio(median(&|turn| turn[at] / turn[0])));
        table.add(name, [Cell::Rate(median(&|turn| turn[0]))].into_iter().chain(ratios));
    }
    Ok(vec![table])
}

fn plain(wasm: &[u8]) -> Result<Server> {
    Ok(Server::prepare_plain(wasm, &Launch { caches: true, ..Launch::default() })?)
}

fn counted(wasm: &[u8], sample_rate: u32) -> Result<Server> {
    let sampling = Sampling::default().rate(sample_rate);
    let launch = Launch { caches: true, sampling, ..Launch::default() };
    let instrumented = instrument(wasm, &Options::new().kinds(Kinds::CHEAP))?;
    let plan = Plan::from_instrumented(instrumented.into_wasm())?;
    Ok(Server::prepare(plan, &launch, &Service::default())?)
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
