//! Periods whose rows come in several batches.

use std::collections::BTreeMap;

use foretide_data::Panel;
use jiff::ToSpan;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

/// What a forecaster does with panels: each value replaces the one stored for its step.
struct Store {
    layout: foretide_data::Layout,
    values: BTreeMap<(String, i64), f64>,
}

impl Store {
    fn new(text: &str, options: &Value) -> Self {
        let panel = read_with(text, options.clone()).0;
        let mut store = Self { layout: panel.layout.clone(), values: BTreeMap::new() };
        store.accept(&panel);
        store
    }

    fn accept(&mut self, panel: &Panel) {
        for series in &panel.series {
            let values = (series.start..).zip(&series.values).filter(|(_, value)| !value.is_nan());
            self.values.extend(values.map(|(step, &value)| ((series.key.to_string(), step), value)));
        }
        self.layout.accept(panel);
        self.layout = serde_json::from_str(&serde_json::to_string(&self.layout).unwrap()).unwrap();
    }

    /// Takes more rows, and returns all its values and the notes.
    fn take(&mut self, text: &str) -> (String, String) {
        let mut notes = Vec::new();
        self.accept(&self.layout.panel(Some(&table(text)), None, &mut notes).unwrap());
        (shown(&Vec::from_iter(self.values.values().copied())), notes.join("\n"))
    }
}

fn daily_sums() -> Value {
    json!({"freq": "1d", "duplicates": "sum"})
}

#[test]
fn an_incomplete_sum_waits_for_its_last_row() {
    let mut store = Store::new(&at("ds", every(6.hours(), "2024-01-01").take(18)), &daily_sums());
    let (values, notes) = store.take("ds,y\n2024-01-05 12:00,100\n");
    assert_eq!(values, "10 26 42 58");
    assert_mentions(&notes, &["1 incomplete period"]);
    assert_eq!(store.take("ds,y\n2024-01-05 18:00,1000\n").0, "10 26 42 58 1135");

    // A recent row is corrected by itself, and an older one with its whole period.
    assert_eq!(store.take("ds,y\n2024-01-05 12:00,200\n").0, "10 26 42 58 1235");
    let (values, notes) = store.take("ds,y\n2024-01-02 06:00,0\n");
    assert_eq!(values, "10 26 42 58 1235");
    assert_mentions(&notes, &["1 period closed earlier"]);
    assert_eq!(store.take(&at("ds", every(6.hours(), "2024-01-02").take(4))).0, "10 10 42 58 1235");
}

#[test]
fn later_events_join_their_period_and_count_once() {
    let first = "date,order,y\n2024-01-01,a,1\n2024-01-04,b,2\n2024-01-05,c,5\n";
    let mut store = Store::new(first, &daily_sums());
    assert_eq!(store.take("date,order,y\n2024-01-05,d,5\n").0, "1 0 0 2 10");
    let (values, notes) = store.take("date,order,y\n2024-01-05,d,5\n2024-01-04,e,1\n2024-01-08,f,7\n");
    assert_eq!(values, "1 0 0 3 10 0 0 7");
    assert_mentions(&notes, &["dropped 1 value that came before"]);
    assert_eq!(store.take(first).0, values);
    let stray = store.layout.panel(Some(&table("date,order,y\n9024-01-09,g,1\n")), None, &mut Vec::new());
    assert_mentions(&stray.unwrap_err().to_string(), &["line 2", "9024"]);
}

#[test]
fn an_item_that_stops_selling_sells_nothing() {
    let sales = "date,item,y\n2024-01-01,a,1\n2024-01-01,b,2\n2024-01-04,b,3\n2024-01-05,b,4\n";
    let options = json!({"freq": "1d", "duplicates": "sum", "id": ["item"]});
    assert_eq!(dump(&read_with(sales, options.clone()).0)[0], "a @2024-01-01: 1 0 0 0 0");
    assert_eq!(Store::new(sales, &options).take("date,item,y\n2024-01-06,b,5\n").0, "1 0 0 0 0 0 2 0 0 3 4 5");
}

#[test]
fn a_day_whose_events_stop_early_is_not_taken_for_a_slow_one() {
    let day = |day| ["09:13:05", "12:40:59", "17:02:11"].map(|time| format!("2024-01-0{day} {time}"));
    let times: Vec<String> = (1..=7).flat_map(day).collect();
    assert_eq!(read_with(&at("time", &times), daily_sums()).0.series[0].values.len(), 7);
    let (cut, notes) = read_with(&at("time", &times[..20]), daily_sums());
    assert_eq!(cut.series[0].values.len(), 6);
    assert_mentions(&notes, &["1 incomplete period"]);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn batches_in_order_of_time_give_what_one_table_does(
        rows in prop::collection::vec((1..400_i64, 0..3, 0..50), 90),
        cuts in prop::collection::vec((50..90_usize, 0..4_usize), 1..6),
        rule in prop::sample::select(vec!["sum", "mean", "last"]),
        is_regular: bool,
    ) {
        let mut time = every(1.day(), "2024-01-01").next().unwrap();
        let line = |(order, &(wait, item, amount)): (usize, &(i64, i32, i32))| {
            time += if is_regular { 240 } else { wait }.minutes();
            format!("{time},i{},o{order},{amount}\n", if is_regular { 0 } else { item })
        };
        // Rows that end just before midnight complete the last day under any reading.
        let mut lines: Vec<String> = rows.iter().enumerate().map(line).collect();
        lines.extend((!is_regular).then(|| format!("{} 23:59:59,i0,last,1\n", time.date())));
        let text = |rows: &[String]| format!("time,item,order,y\n{}", rows.concat());
        let options = json!({"freq": "1d", "duplicates": rule, "id": ["item"]});

        let mut cuts = cuts;
        cuts.sort_unstable();
        let mut store = Store::new(&text(&lines[..cuts[0].0]), &options);
        let ends = cuts[1..].iter().map(|cut| cut.0).chain([lines.len()]);
        for (&(start, overlap), end) in cuts.iter().zip(ends) {
            store.take(&text(&lines[start - overlap..end]));
        }
        prop_assert_eq!(store.values, Store::new(&text(&lines), &options).values);
    }
}
