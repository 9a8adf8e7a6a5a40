//! The `foretide` command, as a library so that other packages can ship it.

mod arrivals;
mod commands;
mod files;
mod follow;
mod guesses;
mod input;
mod modelling;
mod output;
mod plotting;
mod progress;

use std::ffi::OsString;
use std::io;

use clap::error::{ContextKind, ContextValue};
use clap::{Args, CommandFactory, Parser};
use foretide_data::{Encoding, Error, ErrorKind, Result};

use commands::Command;
pub use guesses::our_name_for;

/// Forecasts that keep learning, on a CPU.
#[derive(Parser)]
#[command(name = "foretide", bin_name = "foretide", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

/// The options that every command takes.
#[derive(Args)]
#[command(next_help_heading = "General options")]
struct Global {
    /// Write results as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Seed for all random choices
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// The encoding of text files that are not UTF-8, such as windows-1252
    #[arg(long, global = true, value_name = "NAME", value_parser = |name: &str| name.parse::<Encoding>().map(|_| name.to_owned()))]
    encoding: Option<String>,
    /// Leave out notes and progress
    #[arg(short, long, global = true)]
    quiet: bool,
    /// List every masked value, and not only the first few
    #[arg(short, long, global = true, conflicts_with = "quiet")]
    verbose: bool,
}

/// Runs a command line, whose first item is the program's name.
///
/// Returns the exit status: 0 for success, 2 for wrong usage, and 1 for any other failure.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let args = Vec::from_iter(args.into_iter().map(Into::<OsString>::into));
    let cli = match Cli::try_parse_from(&args) {
        Ok(cli) => cli,
        Err(mut message) => {
            suggest(&mut message, &args);
            // Help that cannot be printed has nowhere to be reported.
            let _ = message.print();
            return if message.use_stderr() { 2 } else { 0 };
        }
    };
    match execute(cli) {
        Ok(()) => 0,
        // The reader, such as `head`, has all it wants.
        Err(error) if error.io_kind() == Some(io::ErrorKind::BrokenPipe) => 0,
        Err(error) => {
            output::tell("error", output::worded(error.note()));
            if error.kind() == ErrorKind::Settings { 2 } else { 1 }
        }
    }
}

/// Names our option for an unknown one that another tool has, or the commands that take an option which this one lacks.
/// A guess by spelling alone would lead elsewhere.
fn suggest(message: &mut clap::Error, args: &[OsString]) {
    let unknown =
        message.get(ContextKind::InvalidArg).filter(|_| message.kind() == clap::error::ErrorKind::UnknownArgument);
    let Some(unknown) = unknown.map(ToString::to_string) else { return };
    let name = our_name_for(&unknown).unwrap_or(unknown.trim_start_matches('-'));
    let cli = Cli::command();
    let takes = |command: &clap::Command| command.get_arguments().any(|option| option.get_long() == Some(name));
    let takers = Vec::from_iter(cli.get_subcommands().filter(|command| takes(command)).map(clap::Command::get_name));
    let command = args.iter().skip(1).find_map(|arg| cli.find_subcommand(arg));
    let tip = if takes(&cli) || command.is_some_and(takes) {
        format!("here that is --{name}")
    } else if !takers.is_empty() {
        format!("--{name} is an option of {}", takers.join(", "))
    } else {
        return;
    };
    message.remove(ContextKind::SuggestedArg);
    message.remove(ContextKind::Usage);
    message.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
}

fn execute(Cli { command, global }: Cli) -> Result<()> {
    let Some(threads) = global.threads else { return command.run(&global) };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build();
    let pool = pool.map_err(|cause| Error::new(ErrorKind::Io, format!("cannot start {threads} threads: {cause}")))?;
    pool.install(|| command.run(&global))
}
