//! Stands before Chromium's debugging port, so that a client's commands can be held back there too.

use super::connection::Input;
use super::holds::wait_for_turn;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc::Sender;
use std::thread;

const ANNOUNCEMENT: &str = "DevTools listening on ws://";

/// Copies the browser's `log` to our standard error, with a port of ours in place of the one that it announces.
pub(super) fn forward_log(log: impl Read, session: &Sender<Input>) -> io::Result<()> {
    let (mut log, mut line) = (BufReader::new(log), Vec::new());
    while log.read_until(b'\n', &mut line)? > 0 {
        let announced = str::from_utf8(&line).ok().and_then(|line| {
            let (address, path) = line.strip_prefix(ANNOUNCEMENT)?.split_once('/')?;
            let ours = listen(address.parse().ok()?, session.clone()).ok()?;
            Some(format!("{ANNOUNCEMENT}{ours}/{path}"))
        });
        _ = io::stderr().write_all(announced.as_ref().map_or(&line, |line| line.as_bytes()));
        line.clear();
    }
    Ok(())
}

fn listen(browser: SocketAddr, session: Sender<Input>) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let session = session.clone();
            thread::spawn(move || connect(&client, &TcpStream::connect(browser)?, &session));
        }
    });
    address
}

fn connect(client: &TcpStream, browser: &TcpStream, session: &Sender<Input>) -> io::Result<()> {
    client.set_nodelay(true)?;
    browser.set_nodelay(true)?;
    thread::scope(|scope| {
        scope.spawn(|| {
            _ = io::copy(&mut { browser }, &mut { client });
            _ = client.shutdown(Shutdown::Both);
        });
        _ = forward_commands(&mut BufReader::new(client), browser, session);
        browser.shutdown(Shutdown::Both)
    })
}

/// Passes on requests of HTTP until one asks for a WebSocket, and then each frame in its turn.
fn forward_commands(
    client: &mut impl BufRead,
    mut browser: &TcpStream,
    session: &Sender<Input>,
) -> io::Result<()> {
    let (mut line, mut is_upgrade) = (String::new(), false);
    while !(is_upgrade && line == "\r\n") {
        line.clear();
        if client.read_line(&mut line)? == 0 {
            return Ok(());
        }
        is_upgrade |= line.to_ascii_lowercase().starts_with("upgrade:");
        browser.write_all(line.as_bytes())?;
    }
    loop {
        let (frame, payload) = read_frame(client)?;
        wait_for_turn(session, &payload);
        browser.write_all(&frame)?;
    }
}

/// Returns a client's frame as it came, and its payload unmasked (RFC 6455, section 5.2).
fn read_frame(client: &mut impl Read) -> io::Result<(Vec<u8>, Vec<u8>)> {
    let mut frame = Vec::new();
    let mut take = |length: u64| {
        let start = frame.len();
        if client.by_ref().take(length).read_to_end(&mut frame)? as u64 != length {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof));
        }
        Ok(frame[start..].to_vec())
    };
    let number = |bytes: Vec<u8>| bytes.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
    let length = match take(2)?[1] & 0x7f {
        126 => number(take(2)?),
        127 => number(take(8)?),
        short => short.into(),
    };
    let mask = take(4)?;
    let payload = take(length)?.iter().zip(mask.iter().cycle()).map(|(a, b)| a ^ b).collect();
    Ok((frame, payload))
}
