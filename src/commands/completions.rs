use crate::files;
use anyhow::Result;
use clap::{Args, Command};
use clap_complete::Shell;
use std::process::ExitCode;

/// Write a script that completes commands and flags in a shell
#[derive(Args)]
#[command(after_help = "\
Examples:
  source <(wasm-tally completions bash)
  wasm-tally completions fish > ~/.config/fish/completions/wasm-tally.fish")]
pub struct Completions {
    /// The shell
    #[arg(value_enum, ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub fn execute(self, mut cli: Command) -> Result<ExitCode> {
        // The generator panics if its output fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, "wasm-tally", &mut script);
        files::deliver(None, |out| Ok(out.write_all(&script)?))?;
        Ok(ExitCode::SUCCESS)
    }
}
