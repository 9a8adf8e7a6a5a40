//! Running the binary.

use std::io::Write;
use std::process::{Child, Command, Stdio};

pub(crate) struct Outcome {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

pub(crate) fn start(args: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_foretide"));
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

pub(crate) fn finish(mut child: Child, input: &str) -> Outcome {
    // A command that refuses its options never reads its input.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { status: output.status.code(), out, err }
}

pub(crate) fn foretide(args: &[&str], input: &str) -> Outcome {
    finish(start(args), input)
}
