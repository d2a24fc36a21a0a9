//! The `topopatch` command.

/// A call makes thousands of small JSON values. musl's allocator is slow at that, and so is glibc's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    topopatch::run()
}
