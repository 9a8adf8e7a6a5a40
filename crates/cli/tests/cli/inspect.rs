//! `inspect`, and through it what all commands share.

use serde_json::{Value, json};

use crate::support::*;

const DATA: &str = "day;note;sales\n30.01.2024;a;1,5\n31.01.2024;b;-200\n01.02.2024;c;4,5\n";

#[test]
fn results_go_to_standard_output_and_notes_to_standard_error() {
    let run = foretide(&["inspect", "-", "--json", "--missing", "-200", "--threads", "1"], DATA);
    let report: Value = serde_json::from_str(&run.out).unwrap();
    assert_eq!(report["calendar"], "daily");
    assert_eq!(report["columns"][0], json!({"name": "day", "role": "time", "read_as": "dates, day first"}));
    assert_eq!((&report["series"][0]["missing"], &report["series"][0]["mean"]), (&json!(1), &json!(3.0)));
    assert_eq!(run.err.lines().filter(|line| line.starts_with("note: ")).count(), 2);
    assert_eq!(foretide(&["inspect", "-", "--quiet"], DATA).err, "");
}

#[test]
fn without_a_file_it_shows_the_example() {
    let out = foretide(&["inspect"], "").out;
    assert!(["hourly", "24, 168", "JFK"].iter().all(|part| out.contains(part)), "{out}");
}

#[test]
fn the_extension_picks_the_format_of_the_output() {
    let folder = tempfile::tempdir().unwrap();
    for (name, start) in [("a.csv", "series,"), ("a.JSON", "[\n{"), ("a.parquet", "PAR1")] {
        let path = folder.path().join(name);
        assert_eq!(foretide(&["inspect", "-", "-o", path.to_str().unwrap()], DATA).status, Some(0));
        assert!(std::fs::read(path).unwrap().starts_with(start.as_bytes()));
    }
}

#[test]
fn wrong_usage_exits_with_2_and_other_failures_with_1() {
    assert_eq!(foretide(&["inspect", "--bogus"], "").status, Some(2));
    assert_eq!(foretide(&["inspect", "-o", "out.pdf"], "").status, Some(2));
    for (args, status) in [(&["inspect", "-", "--target", "z"][..], 2), (&["inspect", "absent.csv"], 1)] {
        let run = foretide(args, DATA);
        assert_eq!((run.status, &*run.out, run.err.lines().count()), (Some(status), "", 1), "{}", run.err);
    }
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let mut child = start(&["inspect", "-", "--quiet"]);
    drop(child.stdout.take());
    let run = finish(child, DATA);
    assert_eq!((run.status, &*run.err), (Some(0), ""));
}
