//! Tests of the `foretide` binary, run as a user runs it.

mod events;
#[cfg(unix)]
mod files;
mod forecasts;
#[cfg(unix)]
mod guides;
mod inspect;
#[cfg(unix)]
mod jobs;
mod plots;
mod support;
mod updates;
