//! The `topopatch` command.

fn main() -> std::process::ExitCode {
    topopatch::run()
}
