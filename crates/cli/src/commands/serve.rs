//! `foretide serve`: the HTTP service.

use std::path::PathBuf;
use std::{env, fs, io};

use clap::Args;
use foretide::{Error, Result};
use foretide_server::Options;
use tracing_subscriber::filter::LevelFilter;

use crate::Global;

#[derive(Args)]
pub(crate) struct Serve {
    /// The folder in which all rows and models are kept. It is made if need be
    #[arg(long, value_name = "DIR", required_unless_present = "demo")]
    state: Option<PathBuf>,
    /// The address and port. Any but a loopback address needs a token
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: String,
    /// A file with the bearer token that clients must send [default: the variable FORETIDE_TOKEN, if it is set]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Replay the built-in example into the stream "demo", to watch on the dashboard. Without --state, nothing is kept
    #[arg(long)]
    demo: bool,
}

impl Serve {
    pub(crate) fn run(self, global: &Global) -> Result<()> {
        let token = match &self.token_file {
            Some(path) => Some(fs::read_to_string(path).map_err(|cause| Error::file("read", path, cause))?),
            None => env::var_os("FORETIDE_TOKEN").map(|token| token.to_string_lossy().into_owned()),
        };
        let level = if global.quiet { LevelFilter::WARN } else { LevelFilter::INFO };
        let logs = tracing_subscriber::fmt().with_writer(io::stderr).with_max_level(level).with_target(false);
        // A log that cannot be written must not stop the service.
        let logs = logs.log_internal_errors(false);
        // A program that runs this command twice keeps its first log.
        _ = if global.json {
            logs.json().flatten_event(true).with_span_list(false).try_init()
        } else {
            logs.try_init()
        };

        let scratch = self.state.is_none().then(tempfile::tempdir).transpose()?;
        let state = self.state.or_else(|| Some(scratch.as_ref()?.path().to_owned())).unwrap_or_default();
        let threads = rayon::current_num_threads();
        foretide_server::serve(&Options { state, listen: self.listen, token, threads, demo: self.demo })
    }
}
