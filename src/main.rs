#[global_allocator]
static ALLOCATOR: kb::memory::Allocator = kb::memory::Allocator;

fn main() -> std::process::ExitCode {
    kb::convert::child::main().unwrap_or_else(kb::cli::main)
}
