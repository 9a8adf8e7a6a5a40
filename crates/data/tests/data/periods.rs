//! Periods whose rows come in several batches.

use std::collections::BTreeMap;

use foretide_codec::{decode, encode};
use foretide_data::store::{self, Arrival, Repeats};
use foretide_data::{Note, Panel, Result};
use jiff::ToSpan;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

/// A store that is saved and loaded after each batch.
struct Store(store::Store);

impl Store {
    fn new(text: &str, options: &Value) -> Self {
        Self(store::Store::new(read_with(text, options.clone()).0, |series| series))
    }

    fn read(&self, text: &str, repeats: Repeats, notes: &mut Vec<Note>) -> Result<Panel> {
        self.0.read(Some(&table(text)), None, Arrival::now(repeats), notes)
    }

    /// Takes more rows, and returns all its values and the notes.
    fn take_as(&mut self, repeats: Repeats, text: &str) -> (String, String) {
        let mut notes = Vec::new();
        self.0.take(self.read(text, repeats, &mut notes).unwrap(), |series| series);
        let Panel { layout, series } = decode(&encode(&self.0.panel())).unwrap();
        self.0 = store::Store::restore(layout, series, decode(&encode(self.0.register())).unwrap()).unwrap();
        (shown(&Vec::from_iter(self.values().into_values())), notes.join("\n"))
    }

    fn take(&mut self, text: &str) -> (String, String) {
        self.take_as(Repeats::Unknown, text)
    }

    fn values(&self) -> BTreeMap<(String, i64), f64> {
        let mut values = BTreeMap::new();
        for series in self.0.entries() {
            values.extend(series.present().map(|(step, value)| ((series.key.to_string(), step), value)));
        }
        values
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

    assert_eq!(store.take("ds,y\n2024-01-05 12:00,200\n").0, "10 26 42 58 1235");
    assert_eq!(store.take("ds,y\n2024-01-02 06:00,0\n").0, "10 20 42 58 1235");
}

#[test]
fn later_events_join_their_period_and_count_once() {
    let first = "date,order,y\n2024-01-01,a,1\n2024-01-04,b,2\n2024-01-05,c,5\n";
    let mut store = Store::new(first, &daily_sums());
    assert_eq!(store.take("date,order,y\n2024-01-05,d,5\n").0, "1 0 0 2 10");
    let later = "date,order,y\n2024-01-04,e,1\n2024-01-08,f,7\n";
    assert_eq!(store.take(later).0, "1 0 0 3 10 0 0 7");
    let (values, notes) = store.take(later);
    assert_eq!(values, "1 0 0 3 10 0 0 7");
    assert_mentions(&notes, &["2 rows that came before", "y at 2024-01-04", "`all_new`"]);
    assert_eq!(store.take(first).0, values);
    let stray = store.read("date,order,y\n9024-01-09,g,1\n", Repeats::Unknown, &mut Vec::new());
    assert_mentions(&stray.unwrap_err().to_string(), &["y jumps", "9024-01-09"]);
}

#[test]
fn equal_sales_are_two_sales_unless_the_whole_batch_came_before() {
    let mut store = Store::new("date,y\n2024-01-01,1\n2024-01-04,2\n2024-01-05,5\n2024-01-05,5\n", &daily_sums());
    assert_eq!(store.take("date,y\n2024-01-05,5\n").0, "1 0 0 2 15");
    assert_eq!(store.take("date,y\n2024-01-05,5\n2024-01-05,1\n").0, "1 0 0 2 21");
    assert_eq!(store.take("date,y\n2024-01-05,5\n").0, "1 0 0 2 21");
    assert_eq!(store.take_as(Repeats::New, "date,y\n2024-01-05,5\n").0, "1 0 0 2 26");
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
        prop_assert_eq!(store.values(), Store::new(&text(&lines), &options).values());
    }
}
