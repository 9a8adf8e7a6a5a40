//! Tests of the `foretide` binary, run as a user runs it.

mod events;
#[cfg(unix)]
mod flights;
mod inspect;
mod plots;
mod support;
