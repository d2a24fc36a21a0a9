//! Runs `git`, `helm` or `kustomize`, for a limited time and output.

use std::fs;
use std::io::{self, ErrorKind, Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use itertools::Itertools;
use wait_timeout::ChildExt;

const MAX_TIME: Duration = Duration::from_mins(5);
/// The most characters that are quoted from a program's own message.
const MAX_MESSAGE_CHARS: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("the program is not installed")]
    Missing,
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A command that can reach no Git server and reads no input.
pub(super) fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env("GIT_ALLOW_PROTOCOL", "none");
    command.stdin(Stdio::null());
    command
}

/// Runs the program and returns its output, which is limited to `most` bytes.
pub(super) fn run(command: &mut Command, most: u64) -> Result<fs::File, Fault> {
    let (mut stdout, mut stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let started = Instant::now();
    let spawned = (command.stdout(stdout.try_clone()?))
        .stderr(stderr.try_clone()?)
        .spawn();
    let mut child = spawned.map_err(|error| match error.kind() {
        ErrorKind::NotFound => Fault::Missing,
        _ => error.into(),
    })?;
    let status = loop {
        let status = child.wait_timeout(Duration::from_millis(100))?;
        let excess = if stdout.metadata()?.len().max(stderr.metadata()?.len()) > most {
            format!("it printed more than {} MiB", most >> 20)
        } else if let Some(status) = status {
            break status;
        } else if started.elapsed() > MAX_TIME {
            format!("it took more than {} seconds", MAX_TIME.as_secs())
        } else {
            continue;
        };
        child.kill()?;
        child.wait()?;
        return Err(Fault::Failed(excess));
    };
    if status.success() {
        stdout.rewind()?;
        return Ok(stdout);
    }
    let mut bytes = Vec::new();
    stderr.rewind()?;
    stderr.read_to_end(&mut bytes)?;
    Err(Fault::Failed(
        match message(&String::from_utf8_lossy(&bytes)) {
            message if message.is_empty() => format!("it ended with {status}"),
            message => message,
        },
    ))
}

/// Returns the program's error on one line, without the warnings before it. The cause comes last,
/// so a long message keeps its end.
fn message(stderr: &str) -> String {
    let is_aside = |line: &&str| line.starts_with("# Warning") || line.starts_with("Use --debug");
    let lines = stderr.lines().filter(|line| !is_aside(line));
    let text = lines.flat_map(str::split_whitespace).join(" ");
    let text = ["Error: ", "error: ", "fatal: "]
        .iter()
        .find_map(|lead| text.strip_prefix(lead))
        .unwrap_or(&text);
    match text.char_indices().nth_back(MAX_MESSAGE_CHARS) {
        Some((start, _)) => format!("…{}", &text[start..]),
        None => text.to_owned(),
    }
}
