//! The process that answers one call of `ManifestService`: a message in, a message out.
//!
//! It has no environment, and before it reads its request it gives up the right to open a file or a
//! socket. So whatever a template gets it to do, it has only the request to work on.

use std::io::{self, Read, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use prost::{DecodeError, Message};
use rlimit::Resource;

use super::manifests;
use crate::engine::hooks::Extension;

/// The hidden subcommand.
pub(crate) const COMMAND: &str = "grpc-worker";

pub(super) const TIME: Duration = Duration::from_secs(20);
pub(super) const MEMORY_BYTES: u64 = 512 << 20;
pub(super) const RESPONSE_BYTES: usize = 32 << 20;
const THREADS: u8 = 2;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
pub(crate) enum Task {
    Render,
    Validate,
    Diff,
}

/// The worker's exit code, which says what its standard output holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    /// Standard output holds a successful response.
    Success = 0,
    /// Standard output holds a response that reports a failure.
    Failure = 1,
    /// Standard output says why the request cannot be decoded.
    Malformed = 3,
    /// The response is too large, and standard output is empty.
    TooLarge = 4,
}

impl Task {
    pub(super) fn method(self) -> &'static str {
        match self {
            Self::Render => "Render",
            Self::Validate => "Validate",
            Self::Diff => "Diff",
        }
    }

    pub(crate) fn answer(self, extension: &Arc<Extension>, request: &[u8]) -> (Exit, Vec<u8>) {
        fn encoded((is_success, response): (bool, impl Message)) -> (Exit, Vec<u8>) {
            match is_success {
                _ if response.encoded_len() > RESPONSE_BYTES => (Exit::TooLarge, Vec::new()),
                true => (Exit::Success, response.encode_to_vec()),
                false => (Exit::Failure, response.encode_to_vec()),
            }
        }
        let answer = || -> Result<_, DecodeError> {
            Ok(match self {
                Self::Render => encoded(manifests::render(extension, Message::decode(request)?)),
                Self::Diff => encoded(manifests::diff(extension, Message::decode(request)?)),
                Self::Validate => {
                    encoded(manifests::validate(extension, Message::decode(request)?))
                }
            })
        };
        answer().unwrap_or_else(|error| (Exit::Malformed, error.to_string().into()))
    }
}

impl Exit {
    pub(super) fn of(code: i32) -> Option<Self> {
        let all = [
            Self::Success,
            Self::Failure,
            Self::Malformed,
            Self::TooLarge,
        ];
        all.into_iter().find(|exit| *exit as i32 == code)
    }
}

pub(crate) fn run(task: Task, extension: &Arc<Extension>) -> Result<ExitCode> {
    // Only the place, for the server's log: a panic's message may quote a value.
    std::panic::set_hook(Box::new(|panic| {
        if let Some(place) = panic.location() {
            drop(writeln!(io::stdout(), "panicked at {place}"));
        }
    }));
    let threads = rayon::ThreadPoolBuilder::new().num_threads(THREADS.into());
    let threads = threads.build()?;
    confine().context("cannot set the worker's limits")?;
    let mut request = Vec::new();
    io::stdin().read_to_end(&mut request)?;
    let (exit, output) = threads.install(|| task.answer(extension, &request));
    io::stdout().write_all(&output)?;
    io::stdout().flush()?;
    Ok((exit as u8).into())
}

fn confine() -> io::Result<()> {
    let limits = [
        (Resource::DATA, MEMORY_BYTES),
        // The server keeps the time. This ends a worker whose server has been killed.
        (Resource::CPU, u64::from(THREADS) * TIME.as_secs() + 1),
        (Resource::CORE, 0),
        (Resource::NOFILE, 0),
    ];
    limits.into_iter().try_for_each(|(resource, limit)| {
        let limit = limit.min(resource.get_hard()?);
        resource.set(limit, limit)
    })
}
