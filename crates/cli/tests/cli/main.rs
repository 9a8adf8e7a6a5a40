//! Tests of the `foretide` binary, run as a user runs it.

mod events;
#[cfg(unix)]
mod files;
#[cfg(unix)]
mod flights;
mod forecasts;
#[cfg(unix)]
mod guides;
mod inspect;
mod plots;
mod support;
mod updates;
