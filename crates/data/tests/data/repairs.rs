//! Disorder, repeats, gaps, resampling and limits.

use foretide_data::{ErrorKind, Run};
use jiff::ToSpan;
use proptest::prelude::*;
use serde_json::json;

use crate::support::*;

#[test]
fn each_repair_is_made_and_told() {
    let (panel, notes) = read_with("ds,y\n3,30\n1,10\n2,NA\n3,30\n6,-200.0\n7,70\n", json!({"missing": ["-200"]}));
    assert_eq!(dump(&panel), ["y @1: 10 _ 30 _ _ _ 70"]);
    assert_eq!(
        notes,
        "sorted the rows by time\ndropped 1 row that repeated another\nmasked 4 missing values; 2 steps had no row (first y at 2)"
    );
}

#[test]
fn the_repeat_that_a_clock_change_leaves_is_averaged() {
    let text = at("ds", every(1.hour(), "2024-11-02").take(48)) + "2024-11-03T01:00:00,36\n";
    let (panel, notes) = read_with(&text, json!({}));
    assert_eq!(panel.series[0].values[24..27], [25.0, 31.0, 27.0]);
    assert_mentions(&notes, &["averaging 1 value", "2024-11-03T01:00:00"]);
}

#[test]
fn many_repeats_need_a_rule() {
    let text = "ds,y\n1,1.5\n1,4.5\n1,1.5\n2,\n2,5\n3,6\n";
    assert_mentions(&refusal(text), &["line 3", "4.5", "1.5 on line 2", "`duplicates`"]);
    for (rule, expected) in [("sum", [7.5, 5.0, 6.0]), ("mean", [2.5, 5.0, 6.0]), ("last", [1.5, 5.0, 6.0])] {
        assert_eq!(read_with(text, json!({"duplicates": rule})).0.series[0].values, expected);
    }
}

#[test]
fn a_coarser_step_resamples() {
    let text = at("ds", every(6.hours(), "2024-01-01T12:00").take(11));
    assert_eq!(dump(&read_with(&text, json!({"freq": "1d"})).0), ["y @2024-01-01: 1.5 4.5 8.5 11"]);
    let (sums, notes) = read_with(&text, json!({"freq": "daily", "duplicates": "sum"}));
    assert_eq!(dump(&sums), ["y @2024-01-02: 18 34"]);
    assert_mentions(&notes, &["2 incomplete periods"]);
    let days = at("ds", every(1.day(), "2024-01-01").take(60));
    assert_eq!(dump(&read_with(&days, json!({"freq": "M"})).0), ["y @2024-01-01: 16 46"]);
    assert_eq!(next(&read_with(&at("ds", ["2024-01-05"]), json!({"freq": "1w"})).0, 1), ["2024-01-12"]);
}

#[test]
fn raw_events_become_sums_means_or_counts() {
    let times = ["2024-01-01 09:13:05", "2024-01-01 17:40:59", "2024-01-03 08:02:11", "2024-01-04 23:59:59"];
    let events = at("time", times);
    assert_eq!(dump(&read_with(&events, json!({"freq": "1d", "duplicates": "sum"})).0), ["y @2024-01-01: 3 0 3 4"]);
    assert_eq!(dump(&read_with(&events, json!({"freq": "1d"})).0), ["y @2024-01-01: 1.5 _ 3 4"]);
    assert_eq!(
        dump(&read_with(&format!("time\n{}", times.join("\n")), json!({"freq": "1d"})).0),
        ["count @2024-01-01: 2 0 1 1"]
    );
    let days_with_sales = at("date", ["2024-01-01", "2024-01-02", "2024-01-05"]);
    let sales = read_with(&days_with_sales, json!({"freq": "1d", "duplicates": "sum"})).0;
    assert_eq!(sales.series[0].values, [1.0, 2.0, 0.0, 0.0, 3.0]);
    let utc = at("time", times.map(|time| format!("{time}Z")));
    let local_days = read_with(&utc, json!({"freq": "1d", "duplicates": "sum", "tz": "Asia/Tokyo"})).0;
    assert_eq!(local_days.series[0].values, [1.0, 2.0, 3.0, 0.0, 4.0]);
}

#[test]
fn a_stray_row_off_the_grid_is_left_out_and_told() {
    let text = at("ds", every(1.hour(), "2024-01-01").take(40)) + "2024-01-01T10:30:00,99\n";
    let (panel, notes) = read_with(&text, json!({}));
    assert_eq!(panel.series[0].values, (1..=40).map(f64::from).collect::<Vec<_>>());
    assert_mentions(&notes, &["left out 1 row", "line 42"]);
}

#[test]
fn a_mistyped_year_is_refused_by_its_line() {
    for (step, stray) in
        [(1.minute(), "9999-01-01T00:00:00"), (1.day(), "2042-01-01T00:00:00"), (1.hour(), "1970-01-01T00:00:00")]
    {
        let error = try_read(&(at("ds", every(step, "2024-01-01").take(100)) + stray + ",5\n"), json!({})).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert_mentions(&error.to_string(), &["line 102", &stray[..10]]);
    }
}

#[test]
fn a_horizon_past_the_limits_is_refused() {
    let panel = read(&at("ds", ["2022-01-01", "2023-01-01"]));
    for steps in [10_000, usize::MAX] {
        let run = Run { key: &panel.series[0].key, first: panel.series[0].end(), steps };
        assert_eq!(panel.layout.frame(&[run], false).unwrap_err().kind(), ErrorKind::Limit);
    }
}

proptest! {
    #![proptest_config(seeded(50))]

    #[test]
    fn the_order_of_rows_and_exact_repeats_change_nothing(
        rows in Just((0..60).chain(10..20).collect::<Vec<i32>>()).prop_shuffle(),
    ) {
        let text = |rows: &[i32]| {
            let lines = rows.iter().map(|row| format!("s{},{},{row}.5\n", row / 20, row % 20));
            format!("shop,ds,sales\n{}", lines.collect::<String>())
        };
        let mut shuffled = dump(&read(&text(&rows)));
        shuffled.sort();
        prop_assert_eq!(shuffled, dump(&read(&text(&(0..60).collect::<Vec<_>>()))));
    }
}
