//! Tests of the `foretide` binary, run as a user runs it.

mod events;
mod inspect;
mod plots;
mod support;
