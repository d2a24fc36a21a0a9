//! `topopatch addons`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use super::output;
use crate::resources::addons::charts;

/// Describe the add-ons that topopatch installs
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the Helm charts to copy into a repository of your own
    ///
    /// Each line has a chart's name, its version and its public repository.
    #[command(
        after_help = "Example:\n  topopatch addons charts nutanix | while read -r name version url; do\n    \
        helm pull \"$name\" --version \"$version\" --repo \"$url\"\n  done"
    )]
    Charts {
        /// List only the charts that topopatch can install for this provider
        #[arg(value_parser = ["nutanix", "aws", "eks", "docker"])]
        provider: Option<String>,
    },
}

pub(super) fn run(args: &Args) -> Result<ExitCode> {
    let Command::Charts { provider } = &args.command;
    let is_listed = |chart: &&&charts::Chart| {
        provider
            .as_deref()
            .is_none_or(|name| chart.providers.contains(&name))
    };
    output::to_stdout(|to| {
        let mut listed = charts::ALL.iter().filter(is_listed);
        listed.try_for_each(|chart| {
            writeln!(
                to,
                "{:29} {:8} {}",
                chart.name, chart.version, chart.repository
            )
        })
    })?;
    Ok(ExitCode::SUCCESS)
}
