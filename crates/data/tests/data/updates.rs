//! New rows under a stored layout.

use foretide_data::{Layout, Panel, Result};
use serde_json::json;

use crate::support::*;

/// Reads new rows under a layout that has been saved and loaded.
fn more(panel: &Panel, rows: &str) -> Result<Panel> {
    let layout: Layout = serde_json::from_str(&serde_json::to_string(&panel.layout).unwrap()).unwrap();
    layout.panel(Some(&table(rows)), None, &mut Vec::new())
}

const GERMAN: &str = "Datum;Filiale;Umsatz\n30.01.2024;1;1,5\n31.01.2024;1;2,5\n30.01.2024;2;3\n31.01.2024;2;4\n";

#[test]
fn one_row_is_read_with_the_stored_spellings() {
    let panel = read(GERMAN);
    let new = more(&panel, "umsatz;datum;filiale\n1.250;01.02.2024;2.0\n").unwrap();
    assert_eq!(dump(&new), ["2 @2024-02-01: 1250"]);
    assert_eq!((&new.series[0].key, new.series[0].start), (&panel.series[1].key, panel.series[1].end()));
}

#[test]
fn new_ids_and_new_columns_are_welcome() {
    let new = more(&read(GERMAN), "Datum;Filiale;Umsatz\n01.02.2024;Köln;7\n").unwrap();
    assert_eq!(csv(&ahead(&new, 1)), "Filiale,Datum\nKöln,2024-02-02\n");
    assert_eq!(dump(&more(&read("ds,a,b\n1,1,2\n2,3,4\n"), "ds,b,c\n3,5,6\n").unwrap()), ["b @3: 5", "c @3: 6"]);
}

#[test]
fn a_bad_row_refuses_the_batch() {
    let panel = read(&at("ds", ["2024-01-01 00:00", "2024-01-01 01:00"]));
    for bad in ["2024-01-01 03:05,1", "2024-01-01 03:00,x", "soon,1", "9999-01-01 03:00,1"] {
        let error = more(&panel, &format!("ds,y\n2024-01-01 02:00,1\n{bad}\n")).unwrap_err();
        assert_mentions(&error.to_string(), &["line 3"]);
    }
    assert_mentions(&more(&panel, "ds,z\n2024-01-01 02:00,1\n").unwrap_err().to_string(), &["\"y\""]);
}

#[test]
fn a_later_row_corrects_an_earlier_one() {
    assert_eq!(dump(&more(&read("ds,y\n1,1\n2,2\n"), "ds,y\n3,5\n3,6\n").unwrap()), ["y @3: 6"]);
}

#[test]
fn a_zone_survives_saving() {
    let panel = read_with(&at("ds", ["2024-03-31 00:00", "2024-03-31 01:00"]), json!({"tz": "Europe/Berlin"})).0;
    for time in ["2024-03-31 03:00", "2024-03-31T01:00Z"] {
        assert_eq!(more(&panel, &at("ds", [time])).unwrap().series[0].start, panel.series[0].end());
    }
}

#[test]
fn future_rows_alone_give_a_series_without_values() {
    let panel = read_with("unique_id,ds,y,x\na,1,1,5\na,2,2,6\n", json!({"known": ["x"]})).0;
    let new = panel.layout.panel(None, Some(&table("unique_id,ds,x\na,3,7\na,4,8\n")), &mut Vec::new()).unwrap();
    assert_eq!((dump(&new), &new.series[0].covariates[0][..]), (vec!["a @3: ".into()], &[7.0, 8.0][..]));
}

#[test]
fn with_a_step_and_a_rule_any_time_has_a_step() {
    let first = at("ds", ["2024-01-01 00:00", "2024-01-01 01:00"]);
    let panel = read_with(&first, json!({"freq": "1h", "duplicates": "mean"})).0;
    let new = more(&panel, &at("ds", ["2024-01-01 02:01", "2024-01-01 02:20", "2024-01-01 02:59"])).unwrap();
    assert_eq!(dump(&new), ["y @2024-01-01T02:00:00: 1.5 3"]);
}

#[test]
fn with_a_step_and_a_rule_an_old_row_can_still_be_corrected() {
    let hours = at("ds", (0..20).map(|hour| format!("2024-01-01 {hour:02}:00")));
    let panel = read_with(&hours, json!({"freq": "1h", "duplicates": "mean"})).0;
    assert_eq!(dump(&more(&panel, "ds,y\n2024-01-01 02:00,9\n").unwrap()), ["y @2024-01-01T02:00:00: 9"]);
}
