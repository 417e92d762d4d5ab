use std::process::ExitCode;

/// Analysis makes many small, short-lived expressions, and spent a third of its time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // SAFETY: no other thread exists yet.
    unsafe { fusescope::main(std::env::args_os()) }.into()
}
