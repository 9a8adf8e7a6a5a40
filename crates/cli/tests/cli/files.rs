//! No slip with a file's name, a link or a pipe loses anything.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Child, Command};

use tempfile::TempDir;

use crate::support::{finish, foretide, start};

const ROWS: &str = "ds,y\n2024-01-01,1\n2024-01-02,2\n2024-01-03,3\n";

fn names<const N: usize>(folder: &TempDir, names: [&str; N]) -> [String; N] {
    names.map(|name| folder.path().join(name).display().to_string())
}

fn fit(model: &str, options: &[&str]) -> Option<i32> {
    foretide(&[&["fit", "-", "-H", "1", "--model", "naive", "-o", model], options].concat(), ROWS).status
}

/// Sends rows, waits for the first lines of the answer, and then presses Ctrl-C.
fn interrupt(mut child: Child, rows: &str) {
    let mut input = child.stdin.take().unwrap();
    input.write_all(rows.as_bytes()).unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    lines.nth(1).unwrap().unwrap();
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert!(child.wait().unwrap().success());
}

#[test]
fn an_input_is_not_overwritten_under_any_name() {
    let folder = tempfile::tempdir().unwrap();
    let [rows, link, twin] = names(&folder, ["rows.csv", "link.csv", "twin"]);
    fs::write(&rows, ROWS).and_then(|()| symlink(&rows, &link)).and_then(|()| fs::hard_link(&rows, &twin)).unwrap();
    for command in [
        ["forecast", &rows, "-o", &rows].as_slice(),
        &["inspect", &rows, "-o", &link],
        &["fit", &rows, "-o", &twin],
        &["learn", &rows, "--label", "y", "--save", &link],
    ] {
        let outcome = foretide(command, "");
        assert!(outcome.status == Some(2) && outcome.err.contains("is an input"), "{}", outcome.err);
    }
    assert_eq!(fit(&twin, &[]), Some(2));
    assert_eq!(fs::read_to_string(&rows).unwrap(), ROWS);
}

#[test]
fn a_dangling_link_is_followed_and_a_read_only_model_stays() {
    let folder = tempfile::tempdir().unwrap();
    let [link, model] = names(&folder, ["link", "model"]);
    symlink("model", &link).unwrap();
    assert_eq!(fit(&link, &[]), Some(0));
    assert_eq!(fs::metadata(&model).unwrap().permissions().mode() & 0o111, 0);
    fs::set_permissions(&model, fs::Permissions::from_mode(0o444)).unwrap();
    assert!(foretide(&["update", &link, "-"], "ds,y\n2024-01-04,4\n").err.contains("read-only"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn piped_rows_of_a_summed_model_outlast_ctrl_c() {
    let folder = tempfile::tempdir().unwrap();
    let [model] = names(&folder, ["model"]);
    fit(&model, &["--duplicates", "sum"]);
    interrupt(start(&["update", &model, "-"]), "ds,y\n2024-01-04,4\n2024-01-04,5\n");
    assert!(foretide(&["forecast", "--from", &model], "").out.ends_with("2024-01-05,9.0\n"));
}

#[test]
fn a_follower_goes_on_learning_when_nobody_reads() {
    let folder = tempfile::tempdir().unwrap();
    let [model] = names(&folder, ["model"]);
    fit(&model, &[]);
    let mut follower = start(&["update", &model, "-"]);
    drop(follower.stdout.take());
    assert!(finish(follower, "ds,y\n2024-01-04,4\n2024-01-05,5\n").err.contains("goes on learning"));
    assert!(foretide(&["forecast", "--from", &model], "").out.ends_with("2024-01-06,5.0\n"));
}

#[test]
fn learners_that_save_to_one_file_lose_no_event() {
    let folder = tempfile::tempdir().unwrap();
    let ([model], events) = (names(&folder, ["model"]), "time,clicked\n2024-01-01 09:00,0\n2024-01-01 09:01,1\n");
    foretide(&["learn", "-", "--label", "clicked", "--save", &model], events);
    let learn = || foretide(&["learn", "-", "--from", &model, "--save", &model, "--scores", "--json"], events);
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(learn)));
    assert!(learn().out.contains("\"events\": 12"));
}
