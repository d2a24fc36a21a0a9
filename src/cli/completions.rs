//! `topopatch completions`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Command, output};

/// Print a script that completes topopatch's commands in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(topopatch completions bash)")]
pub(super) struct Args {
    /// The shell to write the script for
    shell: Shell,
}

pub(super) fn run(args: &Args) -> Result<ExitCode> {
    // The generator panics if a write fails, and so gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(
        args.shell,
        &mut Cli::<Command>::command(),
        env!("CARGO_PKG_NAME"),
        &mut script,
    );
    output::to_stdout(|to| to.write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}
