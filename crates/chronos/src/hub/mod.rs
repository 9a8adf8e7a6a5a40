//! The weights on the Hugging Face hub, and in the cache that all of the hub's clients share.

#[cfg(feature = "hub")]
mod download;

use std::env;
use std::path::PathBuf;

#[cfg(feature = "hub")]
pub use download::download;

use crate::{CONFIG, WEIGHTS};

/// Where the weights are published.
pub const REPOSITORY: &str = "amazon/chronos-2";
const BRANCH: &str = "main";

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The repository's folder in the cache. `refs` names each branch's commit, and `snapshots` has each commit's files.
fn cache() -> Option<PathBuf> {
    let caches = || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let home = || variable("HF_HOME").or_else(|| Some(caches()?.join("huggingface")));
    let hub = variable("HF_HUB_CACHE").or_else(|| Some(home()?.join("hub")))?;
    Some(hub.join(format!("models--{}", REPOSITORY.replace('/', "--"))))
}

/// The folders of the versions that the cache holds whole, with that of the main branch first.
pub fn cached() -> Vec<PathBuf> {
    let Some(cache) = cache() else { return Vec::new() };
    let commit = std::fs::read_to_string(cache.join("refs").join(BRANCH)).unwrap_or_default();
    let snapshots = std::fs::read_dir(cache.join("snapshots")).into_iter().flatten().flatten();
    let is_whole = |folder: &PathBuf| [CONFIG, WEIGHTS].iter().all(|name| folder.join(name).is_file());
    let mut folders = Vec::from_iter(snapshots.map(|entry| entry.path()).filter(is_whole));
    folders.sort_by_key(|folder| (!folder.ends_with(commit.trim()), folder.clone()));
    folders
}
