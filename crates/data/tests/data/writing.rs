//! Forecast frames and the files that they are written to.

use std::fs;

use foretide_data::{Error, ErrorKind, Run, Table, write_atomically};

use crate::support::*;

#[test]
fn a_frame_has_ids_target_time_and_cutoff() {
    let panel = read("Shop,Day,in,out\na,2024-01-01,1.5,2\na,2024-01-02,3,4\nb,2024-01-01,5,6\nb,2024-01-02,7,8\n");
    let series = &panel.series[3];
    let mut frame = panel.layout.frame(&[Run { key: &series.key, first: series.end(), steps: 2 }], true).unwrap();
    frame.push_numbers("auto", vec![6_779_547_060.56, f64::NAN]);
    assert_eq!(
        csv(&frame),
        "Shop,target,Day,cutoff,auto\nb,out,2024-01-03,2024-01-02,6779547060.56\nb,out,2024-01-04,2024-01-02,\n"
    );
    assert_eq!(
        csv(&ahead(&read("Date,Time,x\n2024-01-01,10:00,1\n2024-01-01,11:00,2\n"), 1)),
        "unique_id,ds\nx,2024-01-01T12:00:00\n"
    );
}

#[test]
fn json_has_types_and_nulls() {
    let mut table = table("n,code,x,note\n1,007,1.5,\"say \"\"hi\"\"\"\n2,8,,\n");
    table.push_numbers("p", vec![0.5, f64::NAN]);
    let mut json = Vec::new();
    table.write_json(&mut json).unwrap();
    let expected = serde_json::json!([
        {"n": 1, "code": "007", "x": 1.5, "note": "say \"hi\"", "p": 0.5},
        {"n": 2, "code": "8", "x": null, "note": null, "p": null},
    ]);
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&json).unwrap(), expected);
}

#[test]
fn text_that_a_spreadsheet_would_run_stays_text() {
    let mut table = Table::new();
    table.push_text("=name", ["=1+1", "@SUM(A1)", "-A1", "+A1", "a;=1", "-5", "plain"]);
    assert_eq!(csv(&table), "'=name\n'=1+1\n'@SUM(A1)\n'-A1\n'+A1\n\"a;=1\"\n-5\nplain\n");
}

#[test]
fn a_terminal_gets_aligned_columns_without_control_characters() {
    let mut table = Table::new();
    table.push_text("id", ["a", "b\x1b"]);
    table.push_numbers("auto", vec![1234.5678, 2.5]);
    assert_eq!(table.to_string(), "id          auto\na        1234.57\nb\\u{1b}     2.50\n");
}

#[test]
fn a_failed_write_leaves_the_old_file_and_no_litter() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.csv");
    fs::write(&path, "old").unwrap();
    let failed = write_atomically(&path, |out| {
        out.write_all(&[b'x'; 100_000])?;
        Err(Error::new(ErrorKind::Cancelled, "stopped"))
    });
    assert_eq!(failed.unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!((fs::read_to_string(&path).unwrap(), fs::read_dir(&folder).unwrap().count()), ("old".into(), 1));
}

#[cfg(unix)]
#[test]
fn a_write_follows_a_link_and_keeps_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let [path, link] = ["model", "link"].map(|name| folder.path().join(name));
    fs::write(&path, "old").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&path, &link).unwrap();
    write_atomically(&link, |out| Ok(out.write_all(b"new")?)).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "new");
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
}
