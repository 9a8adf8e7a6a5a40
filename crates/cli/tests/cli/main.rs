//! Tests of the `foretide` binary, run as a user runs it.

mod inspect;
mod support;
