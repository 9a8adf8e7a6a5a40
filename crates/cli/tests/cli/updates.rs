//! `update`, from files and from a pipe.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use crate::support::{finish, foretide, start};

fn fitted(folder: &Path) -> String {
    let model = folder.join("model.foretide").display().to_string();
    let rows = "unique_id,ds,y\na,2024-01-01,1\na,2024-01-02,2\na,2024-01-03,3\n";
    assert_eq!(foretide(&["fit", "-", "-H", "1", "--model", "naive", "-o", &model], rows).status, Some(0));
    model
}

fn batch(folder: &Path, name: &str, rows: &str) -> String {
    let path = folder.join(name).with_extension("csv");
    fs::write(&path, format!("unique_id,ds,y\n{rows}\n")).unwrap();
    path.display().to_string()
}

#[test]
fn updates_of_one_file_at_once_lose_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let model = fitted(folder.path());
    let batches = (0..8).map(|n| batch(folder.path(), &n.to_string(), &format!("s{n},2024-01-03,{n}")));
    for writer in Vec::from_iter(batches.map(|batch| start(&["update", &model, &batch]))) {
        assert_eq!(finish(writer, "").status, Some(0));
    }
    assert_eq!(foretide(&["forecast", "--from", &model], "").out.lines().count(), 1 + 9);
}

#[test]
fn a_bad_row_leaves_the_file_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let model = fitted(folder.path());
    let before = fs::read(&model).unwrap();
    let outcome = foretide(&["update", &model, &batch(folder.path(), "new", "a,2024-01-04,4\na,2024-01-05,five")], "");
    assert!(outcome.status == Some(1) && outcome.err.contains("line 3"), "{}", outcome.err);
    assert_eq!(fs::read(&model).unwrap(), before);
}

#[test]
fn a_pipe_gets_each_forecast_before_it_sends_the_next_row() {
    let folder = tempfile::tempdir().unwrap();
    let model = fitted(folder.path());
    let mut follower = start(&["update", &model, "-"]);
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut send = |rows: &str| writeln!(follower.stdin.as_mut().unwrap(), "{rows}").unwrap();
    send("unique_id,ds,y\na,2024-01-04,4.5");
    assert_eq!(Vec::from_iter(lines.by_ref().take(2)), ["unique_id,ds,cutoff,naive", "a,2024-01-05,2024-01-04,4.5"]);
    send("a,2024-01-05,5.5");
    assert_eq!(lines.next().unwrap(), "a,2024-01-06,2024-01-05,5.5");
    assert_eq!(finish(follower, "").status, Some(0));
    assert!(foretide(&["forecast", "--from", &model], "").out.ends_with("a,2024-01-06,5.5\n"));
}
