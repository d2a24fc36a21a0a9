//! The `topopatch` command.

/// A call makes thousands of small JSON values. musl's allocator is slow at that, and so is glibc's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PURGE_MILLISECONDS: std::ffi::c_long = 20;

fn main() -> std::process::ExitCode {
    // Left at a second, freed request and response bodies make up half of a busy server's memory.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_MILLISECONDS);
    topopatch::run()
}
