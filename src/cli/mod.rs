//! The command line.

mod addons;
mod check;
mod completions;
mod diff;
pub(crate) mod embed;
mod explain;
mod init;
mod live;
mod logging;
mod output;
mod pin;
mod preflight;
mod render;
mod rollout;
mod schema;
mod serve;
mod test;
mod validate;
mod warnings;

use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::base::openapi::CEL_STACK;
use crate::engine::hooks::Extension;
use crate::server::grpc::worker;

/// The exit code for input that has errors.
const FOUND_ERRORS: u8 = 1;
/// The exit code for wrong usage and for input that cannot be read, as with clap's own errors.
const USAGE: u8 = 2;

#[derive(Parser)]
#[command(version, about, max_term_width = 100)]
struct Cli<C: Subcommand> {
    #[command(subcommand)]
    command: C,
}

// Completions would offer a hidden command, so they are made from `Command` alone.
#[derive(Subcommand)]
enum AnyCommand {
    #[command(flatten)]
    ForUsers(Box<Command>),
    #[command(name = worker::COMMAND, hide = true)]
    Worker { task: worker::Task },
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Render(render::Args),
    Validate(validate::Args),
    Preflight(preflight::Args),
    Diff(diff::Args),
    Pin(pin::Args),
    Rollout(rollout::Args),
    Explain(explain::Args),
    Test(test::Args),
    Serve(serve::Args),
    Addons(addons::Args),
    Schema(schema::Args),
    Completions(completions::Args),
}

/// Runs the `topopatch` command with the arguments of this process.
pub(crate) fn run(extension: Result<Extension>) -> ExitCode {
    let result = extension.and_then(|extension| dispatch(&Arc::new(extension)));
    result.unwrap_or_else(|error| output::fail(USAGE, &format!("{error:#}")))
}

fn dispatch(extension: &Arc<Extension>) -> Result<ExitCode> {
    let matches = Cli::<AnyCommand>::command().get_matches();
    matches
        .subcommand()
        .filter(|(name, _)| ["diff", "pin"].contains(name))
        .map(|(_, matches)| diff::check_order(matches))
        .transpose()?;
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let command = match cli.command {
        AnyCommand::ForUsers(command) => *command,
        AnyCommand::Worker { task } => return worker::run(task, extension),
    };
    match command {
        Command::Init(_) | Command::Addons(_) | Command::Schema(_) | Command::Completions(_) => {}
        // For the webhook.
        Command::Serve(_) => start_pool(serve::threads())?,
        _ => start_pool(0)?,
    }
    match command {
        Command::Init(args) => init::run(&args, extension),
        Command::Render(args) => render::run(&args, extension),
        Command::Validate(args) => validate::run(&args, extension),
        Command::Preflight(args) => preflight::run(&args, extension),
        Command::Diff(args) => diff::run(&args, extension),
        Command::Pin(args) => pin::run(&args, extension),
        Command::Rollout(args) => rollout::run(&args, extension),
        Command::Explain(args) => explain::run(args, extension),
        Command::Test(args) => test::run(&args, extension),
        Command::Serve(args) => serve::run(&args, extension),
        Command::Addons(args) => addons::run(&args),
        Command::Schema(args) => schema::run(&args, extension),
        Command::Completions(args) => completions::run(&args),
    }
}

/// Starts the threads that render: one for each core if `count` is 0. Their stacks have room for CEL,
/// which would otherwise map and unmap a stack for every value.
fn start_pool(count: usize) -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count);
    let started = pool.stack_size(2 * CEL_STACK).build_global();
    // With no cause, a program that embeds us has started its own.
    match started {
        Err(error) if error.source().is_some() => Err(error).context("cannot start a thread"),
        _ => Ok(()),
    }
}
