//! A WASI 0.3 command that computes on both sides of a wait, and keeps the host busy.

use wasip3::clocks::monotonic_clock::wait_for;
use wasip3::random::random::get_random_bytes;

struct Command;
wasip3::cli::command::export!(Command);

impl wasip3::exports::cli::run::Guest for Command {
    async fn run() -> Result<(), ()> {
        components::sum_to(50_000_000);
        wait_for(1_000_000).await;
        (0..2000).for_each(|_| _ = get_random_bytes(1 << 14));
        let text = components::answer("sum", 50_000_000);

        let (mut writer, reader) = wasip3::wit_stream::new();
        let written = wasip3::cli::stdout::write_via_stream(reader);
        writer.write_all(text.into()).await;
        drop(writer);
        written.await.map_err(|_| ())
    }
}
