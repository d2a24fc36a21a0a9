//! The `topopatch` command.

fn main() {}
