//! Seasons across a change of the clocks.

use std::ops::Range;

use foretide::data::Zone;
use foretide::{Forecaster, Model, Panel, Reading, Settings, Table};
use jiff::{Timestamp, ToSpan};

use crate::support::*;

/// The clocks change in the second hour of these days, by UTC.
const CHANGES: [&str; 2] = ["2024-03-31T00:00Z", "2024-10-27T00:00Z"];
const HISTORY: i64 = -24 * 42;

type Course = fn(Timestamp) -> f64;

fn office(time: Timestamp) -> f64 {
    let offset = Zone::new("Europe/Berlin").unwrap().offset(time.as_microsecond());
    let hour = (time.as_microsecond() + offset) / 3_600_000_000 % 24;
    if (7..18).contains(&hour) { 420.0 } else { 300.0 }
}

fn sunshine(time: Timestamp) -> f64 {
    let hour = time.as_second() / 3600 % 24;
    300.0 + 200.0 * (1.0 - ((hour - 11) as f64 / 6.0).powi(2)).max(0.0)
}

fn time(change: &str, hour: i64) -> Timestamp {
    change.parse::<Timestamp>().unwrap() + hour.hours()
}

fn table(change: &str, hours: Range<i64>, course: Course) -> Table {
    let mut table = Table::new();
    table.push_text("ds", hours.clone().map(|hour| time(change, hour).to_string()));
    let value = |hour: i64| course(time(change, hour)) + 3.0 * noise(0, (hour - HISTORY) as usize);
    table.push_numbers("y", hours.map(value).collect());
    table
}

fn fitted(change: &str, end: i64, course: Course, model: Model) -> Forecaster {
    let reading = Reading { tz: Some("Europe/Berlin".into()), ..Reading::default() };
    let panel = Panel::from_table(&table(change, HISTORY..end, course), None, &reading, &mut Vec::new()).unwrap();
    Forecaster::fit(panel, &Settings { horizon: Some(24), effort: 0.3, ..usual(model) }, &()).unwrap()
}

fn worst_miss(model: &Forecaster, change: &str, end: i64, course: Course) -> f64 {
    let forecast = model.forecast(&[]).unwrap();
    let misses = (end..).zip(forecast.values()).map(|(hour, value)| (value - course(time(change, hour))).abs());
    misses.fold(0.0, f64::max)
}

#[test]
fn office_hours_keep_to_the_local_clock() {
    for (change, model) in
        CHANGES.into_iter().flat_map(|it| [Model::Auto, Model::Ridge, Model::Normals].map(|m| (it, m)))
    {
        let mut updated = fitted(change, -30, office, model);
        let mut seen = -30;
        for end in [-3, 1, 22, 46, 24 * 9] {
            update(&mut updated, &table(change, seen..end, office));
            seen = end;
            assert_eq!(outlook(&reloaded(&updated)), outlook(&updated));
            for forecaster in [&updated, &fitted(change, end, office, model)] {
                // An hour's slip would miss by 120.
                let miss = worst_miss(forecaster, change, end, office);
                assert!(miss < if end < 1 { 60.0 } else { 25.0 }, "{model}, {end} hours from {change}: {miss}");
            }
        }
    }
}

#[test]
fn sunshine_keeps_to_the_sun() {
    for change in CHANGES {
        let miss = worst_miss(&fitted(change, 48, sunshine, Model::Normals), change, 48, sunshine);
        assert!(miss < 15.0, "{change}: {miss}");
    }
}
