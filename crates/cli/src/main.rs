//! The `foretide` binary.

fn main() -> std::process::ExitCode {
    foretide_cli::run(std::env::args_os()).into()
}
