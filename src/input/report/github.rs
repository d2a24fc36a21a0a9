//! Findings as the workflow commands that annotate a pull request on GitHub.

use std::io::{self, Write};

use super::Diagnostic;
use super::plain::plain;

pub(super) fn write(diagnostic: &Diagnostic, to: &mut impl Write) -> io::Result<()> {
    let problem = &diagnostic.problem;
    write!(to, "::{} ", problem.code.severity.name())?;
    if let Some(location) = &problem.location {
        // GitHub matches the path against the repository's, which have no `./`.
        let file = escaped(location.file.trim_start_matches("./"));
        let file = file.replace(':', "%3A").replace(',', "%2C");
        write!(to, "file={file},")?;
        if let Some(line) = location.known_line() {
            write!(to, "line={line},col={},", location.column)?;
        }
    }
    write!(
        to,
        "title={}::{}",
        problem.code.name,
        escaped(&problem.message)
    )?;
    for (label, text) in diagnostic.notes() {
        write!(to, "%0A{label}: {}", escaped(&text))?;
    }
    writeln!(to)
}

fn escaped(text: &str) -> String {
    plain(text).replace('%', "%25")
}
