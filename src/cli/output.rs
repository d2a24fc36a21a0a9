//! Writes to stdout and stderr. `println!` would panic on a closed pipe, as in `topopatch … |
//! head`.

use std::io::{self, BufWriter, ErrorKind, StdoutLock, Write};
use std::process::ExitCode;

use anstream::AutoStream;
use anyhow::{Context, Result};

use crate::base::finding::Severity;
use crate::input::report::headline;

/// Writes to stdout. A closed pipe is not an error, because the reader has all that it wants.
pub(super) fn to_stdout(
    write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>,
) -> Result<()> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to stdout"),
    }
}

/// As [`to_stdout`], with colours kept as in [`to_stderr`].
pub(super) fn to_stdout_styled(
    write: impl FnOnce(&mut AutoStream<Vec<u8>>) -> io::Result<()>,
) -> Result<()> {
    let mut text = AutoStream::new(Vec::new(), AutoStream::choice(&io::stdout()));
    to_stdout(|to| write(&mut text).and_then(|()| to.write_all(&text.into_inner())))
}

/// Colours are kept only on a terminal, and without `NO_COLOR`.
pub(super) fn to_stderr(write: impl FnOnce(&mut AutoStream<Vec<u8>>) -> io::Result<()>) {
    // Stripping colours cuts a line into many pieces, and stderr would make a system call of each.
    let mut text = AutoStream::new(Vec::new(), AutoStream::choice(&io::stderr()));
    // If stderr fails there is nobody left to tell.
    let _ = write(&mut text).and_then(|()| io::stderr().write_all(&text.into_inner()));
}

/// Prints `reason` as an error, and returns `code` as the exit code.
pub(super) fn fail(code: u8, reason: &str) -> ExitCode {
    to_stderr(|to| writeln!(to, "{}", headline(Severity::Error, reason)));
    code.into()
}
