//! Which columns are ids, targets and constants.

use foretide_data::{ErrorKind, Panel, Role, category};
use serde_json::json;

use crate::support::*;

/// Thirty steps of each id, with the cells that `rest` makes from the id's index and the step.
fn long(header: &str, ids: &[&str], rest: impl Fn(usize, usize) -> String) -> String {
    let rows = ids.iter().enumerate().flat_map(|(n, id)| (0..30).map(move |t| (n, id, t)));
    format!("{header}\n") + &rows.map(|(n, id, t)| format!("{t},{id},{}\n", rest(n, t))).collect::<String>()
}

#[test]
fn a_wide_table_has_a_series_for_each_numeric_column() {
    let (panel, notes) = read_with(
        ",date,north,remark,south\n0,2024-01-01,1,ok,\n1,2024-01-02,2,ok,5\n2,2024-01-03,3,wet,6\n",
        json!({}),
    );
    assert_eq!(dump(&panel), ["north @2024-01-01: 1 2 3", "south @2024-01-02: 5 6"]);
    assert_mentions(&notes, &["left aside", "remark"]);
    assert_eq!(panel.layout.value_name(), "y");
}

#[test]
fn y_or_a_named_target_is_the_only_target() {
    assert_eq!(names(&read("ds,x,Y\n1,1,2\n2,3,4\n")), ["Y"]);
    let panel = read_with("ds,x,y\n1,1,2\n2,3,4\n", json!({"target": ["X"]})).0;
    assert_eq!((dump(&panel), panel.layout.value_name()), (vec!["x @1: 1 3".into()], "x"));
}

#[test]
fn ids_are_the_fewest_columns_that_make_times_unique() {
    let ids = ["1,tea,north", "1,jam,north", "2,tea,south", "2,jam,south", "3,tea,south"];
    let text = long("ds,store,item,region,promo,y", &ids, |n, t| format!("{},{}", (n + t / 3) % 2, n * 31 + t));
    let panel = read(&text);
    assert_eq!(names(&panel), ["1/tea", "1/jam", "2/tea", "2/jam", "3/tea"]);
    let [region] = &panel.layout.covariates[..] else { panic!("{:?}", panel.layout.covariates) };
    assert_eq!((&*region.name, region.role, region.categorical), ("region", Role::Constant, true));
    assert_eq!(panel.series[2].covariates, [[category("south")]]);
}

#[test]
fn a_count_is_not_taken_for_an_id() {
    let panel = read(&long("ds,store,sales", &["10", "20", "30"], |n, t| ((n * 7 + t * t) % 23).to_string()));
    assert_eq!(names(&panel), ["10", "20", "30"]);
    let unlabelled = long("ds,kind,sales,returns", &["x", "x"], |n, t| format!("{},{}", (n * 3 + t * t) % 7, t % 3));
    assert_mentions(&refusal(&unlabelled), &["line 32", "line 2", "`id`", "`duplicates`"]);
}

#[test]
fn ids_are_found_when_series_are_equal_or_never_overlap() {
    assert_eq!(names(&read(&long("ds,shop,y", &["a", "b"], |_, _| "0".into()))), ["a", "b"]);
    assert_eq!(dump(&read("ds,shop,y\n5,a,1\n6,a,2\n1,b,3\n2,b,4\n")), ["a @5: 1 2", "b @1: 3 4"]);
    assert_eq!(names(&read("ds,season,y\n1,wet,1\n2,wet,2\n3,dry,3\n4,dry,4\n")), ["y"]);
}

#[test]
fn ids_are_found_in_a_table_large_enough_to_be_sampled() {
    let rows: String = (0..250_000).map(|row| format!("{},{},{}\n", row / 5000, row % 5000, row % 11)).collect();
    let panel = read(&format!("ds,shop,sales\n{rows}"));
    assert_eq!(panel.series.len(), 5000);
    assert_eq!(panel.series[4999].values, (0..50).map(|t| f64::from((t * 5000 + 4999) % 11)).collect::<Vec<_>>());
}

#[test]
fn ids_are_never_floats_and_values_keep_every_digit() {
    for ids in
        [["007", "7"], ["100100037", "100100040"], ["12345678901234567891", "12345678901234567892"], ["NA", "US"]]
    {
        let panel = read(&long("ds,code,y", &ids, |n, _| format!("677954706{n}.56")));
        assert_eq!(csv(&ahead(&panel, 1)), format!("code,ds\n{},30\n{},30\n", ids[0], ids[1]));
        assert_eq!(panel.series[0].values[0], 6_779_547_060.56);
    }
}

#[test]
fn rows_without_a_time_are_steps() {
    assert_eq!(dump(&read("unique_id,y\na,5\nb,7\na,6\nb,9\n")), ["a @0: 5 6", "b @0: 7 9"]);
}

#[test]
fn wrong_options_are_wrong_usage() {
    let options = [
        json!({"target": ["z"]}),
        json!({"id": ["y"], "target": ["y"]}),
        json!({"freq": "often"}),
        json!({"tz": "Mars"}),
    ];
    for options in options {
        assert_eq!(try_read("ds,y\n1,1\n2,2\n", options).unwrap_err().kind(), ErrorKind::Settings);
    }
}

#[test]
fn as_written_leaves_rows_as_they_stand() {
    let hours =
        (0..24).chain([23, 5]).map(|hour| format!("2024-01-01 {hour:02}:00,{hour},-9999\n")).collect::<String>();
    let panel = Panel::as_written(&table(&format!("date,y,OT\n{hours}"))).unwrap();
    assert_eq!(names(&panel), ["y", "OT"]);
    assert_eq!((panel.series[0].start, &panel.series[0].values[23..]), (0, &[23.0, 23.0, 5.0][..]));
    assert_eq!(panel.layout.calendar.label(1), "2024-01-01T01:00:00");
}

#[test]
fn a_flag_among_the_targets_is_pointed_out() {
    let notes = |text| read_with(text, serde_json::json!({})).1;
    assert_mentions(&notes("ds,sales,promo\n1,5,0\n2,9,1\n3,4,0\n"), &["\"promo\"", "`known`"]);
    assert_eq!(notes("ds,open,lit\n1,1,0\n2,0,1\n3,0,0\n"), "");
}
