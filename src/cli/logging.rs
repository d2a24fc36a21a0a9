//! The log of `serve`.

use std::io::{self, IsTerminal};
use std::panic::PanicHookInfo;

use anyhow::{Context, Result, ensure};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::EnvFilter;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Logs")]
pub(super) struct Args {
    /// How to write the log, which goes to stderr
    #[arg(long, value_name = "FORMAT", env = "TOPOPATCH_LOG_FORMAT")]
    #[arg(default_value = "text")]
    pub(super) log_format: Format,

    /// The log level: error, warn, info, debug or trace. `topopatch=debug` shows what each
    /// generator did
    #[arg(long, value_name = "FILTER", env = "TOPOPATCH_LOG_LEVEL")]
    #[arg(default_value = "info")]
    log_level: String,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    /// Plain text, for people to read
    Text,
    /// One JSON object on each line
    Json,
}

impl Args {
    pub(super) fn start(&self) -> Result<()> {
        let filter = filter(&self.log_level).context("invalid --log-level")?;
        let log = tracing_subscriber::fmt()
            .with_env_filter(filter)
            .with_writer(io::stderr)
            .with_target(false);
        match self.log_format {
            Format::Text => {
                let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
                log.with_ansi(colour).init();
            }
            Format::Json => (log.json().flatten_event(true))
                .with_current_span(false)
                .init(),
        }
        std::panic::set_hook(Box::new(log_panic));
        Ok(())
    }
}

fn filter(text: &str) -> Result<EnvFilter> {
    // The parser takes any other word for a module's name, so `warning` would silence the log.
    for word in text.split(',').filter(|part| !part.contains('=')) {
        ensure!(
            word.parse::<LevelFilter>().is_ok(),
            "{word:?} is not error, warn, info, debug, trace or MODULE=LEVEL"
        );
    }
    Ok(EnvFilter::try_new(text)?)
}

/// Logs a panic. A formatted panic message is left out, because it may quote a variable's value.
fn log_panic(panic: &PanicHookInfo) {
    let cause = panic.payload().downcast_ref::<&str>();
    let place = panic.location().map(tracing::field::display);
    tracing::error!(place, cause, "panicked");
}
