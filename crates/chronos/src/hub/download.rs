//! Downloading. The hub's own client either ignores the system's certificates or, in later versions, doubles the build.

use std::error::Error as Cause;
use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use foretide_data::{Error, ErrorKind, Result};
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

use super::{BRANCH, REPOSITORY, cache};
use crate::{CONFIG, WEIGHTS};

const HUB: &str = "https://huggingface.co";
/// How long the hub may take to begin an answer.
const PATIENCE: Duration = Duration::from_secs(300);
const BUFFER_BYTES: usize = 1 << 20;

/// Is told the bytes that have come and that will, and fails to cancel.
type Progress<'a> = &'a dyn Fn(usize, usize) -> Result<()>;

/// Fetches the weights of the main branch into the cache, and returns their folder. Each file appears whole or not at all.
///
/// # Errors
/// If `HF_HUB_OFFLINE` is set, the hub cannot be reached, the cache cannot be written, or `progress` fails.
pub fn download(progress: Progress<'_>) -> Result<PathBuf> {
    fetch_all(progress).map_err(|cause| match cause.downcast::<Error>() {
        Ok(error) => *error,
        Err(cause) => {
            let advice = format!("mend that, or give a folder that holds its {CONFIG} and {WEIGHTS}");
            Error::new(ErrorKind::Io, format!("could not download {REPOSITORY}: {cause}; {advice}"))
        }
    })
}

fn fetch_all(progress: Progress<'_>) -> std::result::Result<PathBuf, Box<dyn Cause>> {
    let offline = std::env::var("HF_HUB_OFFLINE").unwrap_or_default().to_lowercase();
    if ["1", "on", "yes", "true"].contains(&offline.as_str()) {
        return Err("HF_HUB_OFFLINE is set".into());
    }
    let cache = cache().ok_or("there is no home folder, and HF_HOME is not set")?;
    let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| HUB.into());
    let address =
        |revision: &str, name: &str| format!("{}/{REPOSITORY}/resolve/{revision}/{name}", hub.trim_end_matches('/'));
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let config = Agent::config_builder().tls_config(tls).timeout_connect(Some(PATIENCE));
    let agent: Agent = config.timeout_recv_response(Some(PATIENCE)).build().into();

    // Only the hub's own answer names the commit, and not that of the store to which it redirects.
    let answer = agent.head(address(BRANCH, CONFIG)).config().max_redirects(0).build().call()?;
    let commit = answer.headers().get("x-repo-commit").and_then(|commit| commit.to_str().ok());
    let is_hash = |commit: &&str| !commit.is_empty() && commit.bytes().all(|digit| digit.is_ascii_hexdigit());
    let commit = commit.filter(is_hash).ok_or("the hub named no commit")?;
    let folder = cache.join("snapshots").join(commit);
    fs::create_dir_all(&folder)?;
    for name in [CONFIG, WEIGHTS].into_iter().filter(|name| !folder.join(name).is_file()) {
        fetch(&agent, &address(commit, name), &folder, name, progress)?;
    }
    fs::create_dir_all(cache.join("refs"))?;
    fs::write(cache.join("refs").join(BRANCH), commit)?;
    Ok(folder)
}

fn fetch(
    agent: &Agent,
    address: &str,
    folder: &Path,
    name: &str,
    progress: Progress<'_>,
) -> std::result::Result<(), Box<dyn Cause>> {
    let body = agent.get(address).call()?.into_body();
    let total = body.content_length().unwrap_or(0) as usize;
    let mut reader = body.into_reader();
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    let mut buffer = vec![0; BUFFER_BYTES];
    let mut done = 0;
    while let count @ 1.. = reader.read(&mut buffer)? {
        file.write_all(&buffer[..count])?;
        done += count;
        progress(done, total.max(done))?;
    }
    file.as_file().sync_all()?;
    file.persist(folder.join(name))?;
    Ok(())
}
