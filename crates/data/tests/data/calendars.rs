//! Calendars, zones and seasons.

use std::f64::consts::TAU;

use foretide_data::{Calendar, Panel};
use jiff::civil::{DateTime, date};
use jiff::{Timestamp, ToSpan};
use proptest::prelude::*;
use serde_json::json;

use crate::support::*;

fn is_weekday(time: &DateTime) -> bool {
    time.weekday().to_monday_one_offset() <= 5
}

fn trading_hours() -> impl Iterator<Item = DateTime> + Clone {
    every(30.minutes(), "2024-01-01")
        .filter(|time| is_weekday(time) && (19..32).contains(&(time.hour() * 2 + time.minute() / 30)))
}

#[test]
fn the_anchor_comes_from_the_data() {
    let cases = [
        ("2024-01-01|2024-02-01|2024-03-01", "monthly", ["2024-04-01", "2024-05-01"]),
        ("2023-10-31|2023-11-30|2023-12-31", "monthly, on the last day", ["2024-01-31", "2024-02-29"]),
        ("2023-07-15|2023-08-15|2023-09-15", "monthly, on day 15", ["2023-10-15", "2023-11-15"]),
        ("2023-03-31|2023-06-30|2023-09-30", "quarterly, on the last day", ["2023-12-31", "2024-03-31"]),
        ("2021-07-01|2022-07-01|2023-07-01", "yearly", ["2024-07-01", "2025-07-01"]),
        ("2024-01-05|2024-01-12|2024-01-26", "weekly", ["2024-02-02", "2024-02-09"]),
        ("2024-01-05|2024-02-02|2024-03-01", "every 4 weeks", ["2024-03-29", "2024-04-26"]),
        ("2024-01-01T17:34|2024-01-01T17:49", "every 15 minutes", ["2024-01-01T18:04:00", "2024-01-01T18:19:00"]),
    ];
    for (times, name, expected) in cases {
        let panel = read(&at("ds", times.split('|')));
        assert_eq!(panel.layout.calendar.to_string(), name);
        assert_eq!(next(&panel, 2), expected);
    }
}

#[test]
fn prices_gain_no_weekends_and_holidays_are_unobserved() {
    let days = every(1.day(), "2024-01-01").take(33).filter(is_weekday).map(|time| time.date());
    let panel = read(&at("ds", days.filter(|&day| day != date(2024, 1, 15))));
    assert_eq!(panel.layout.calendar.to_string(), "business days");
    assert_eq!((panel.series[0].values.len(), panel.seasons()), (25, vec![5]));
    assert!(panel.series[0].values[10].is_nan());
    assert_eq!(next(&panel, 2), ["2024-02-05", "2024-02-06"]);
}

#[test]
fn opening_hours_are_a_calendar() {
    let panel = read(&at("ds", trading_hours().take(13 * 10)));
    assert_eq!(panel.layout.calendar.to_string(), "every 30 minutes from 09:30 to 15:30 on business days");
    assert_eq!((next(&panel, 1), panel.seasons()), (vec!["2024-01-15T09:30:00".into()], vec![13, 65]));
    let market_days =
        every(1.day(), "2024-01-01").take(35).filter(|day| [1, 4].contains(&day.weekday().to_monday_one_offset()));
    assert_eq!(read(&at("ds", market_days)).layout.calendar.to_string(), "Mon, Thu");
}

#[test]
fn series_may_start_their_weeks_on_different_days() {
    let panel = read("shop,ds,y\na,2024-01-07,1\na,2024-01-14,2\na,2024-01-21,3\nb,2024-01-08,4\nb,2024-01-15,5\n");
    assert_eq!(next(&panel, 1), ["2024-01-28", "2024-01-22"]);
}

#[test]
fn a_jittering_clock_is_snapped_and_raw_events_are_refused() {
    let jittered =
        every(1.minute(), "2024-01-01T00:01").zip(0..100_i64).map(|(time, n)| time + (n * n % 7 - 3).seconds());
    let (panel, notes) = read_with(&at("ds", jittered), json!({}));
    assert_eq!((panel.series[0].values.len(), next(&panel, 1)), (100, vec!["2024-01-01T01:41:00".into()]));
    assert_mentions(&notes, &["nearest step"]);
    let events = (1..40_i64).map(|n| date(2024, 1, 1).at(0, 0, 0, 0) + (n * n * 37).seconds());
    assert_mentions(&refusal(&at("ds", events)), &["not evenly spaced", "`freq`"]);
}

/// Four days of hours on the clock of Berlin.
fn berlin_hours(start: &str) -> impl Iterator<Item = jiff::ZonedDateTime> + use<> {
    let start: Timestamp = start.parse().unwrap();
    start.series(1.hour()).take(96).map(|time| time.in_tz("Europe/Berlin").unwrap())
}

#[test]
fn the_daily_phase_follows_the_local_clock_through_its_changes() {
    for start in ["2024-03-29T00:00Z", "2024-10-25T00:00Z"] {
        let naive = at("ds", berlin_hours(start).map(|time| time.datetime()));
        let utc = at("ds", berlin_hours(start).map(|time| time.timestamp()));
        let offsets = at("ds", berlin_hours(start).map(|time| time.strftime("%FT%T%:z").to_string()));
        for text in [naive, utc, offsets] {
            let (panel, notes) = read_with(&text, json!({"tz": "Europe/Berlin"}));
            let series = &panel.series[0];
            assert_eq!((&series.values, &*notes), (&(1..=96).map(f64::from).collect(), ""));
            let hours =
                panel.layout.calendar.phases(series.start, 96).into_iter().map(|[day, ..]| (day * 24.0).round() as i8);
            assert!(hours.eq(berlin_hours(start).map(|time| time.hour())));
        }
    }
}

#[test]
fn times_are_written_in_the_zone_they_came_in() {
    let utc = at("ds", ["2024-06-01 00:00:00+00:00", "2024-06-01 01:00:00+00:00"]);
    assert_eq!(next(&read_with(&utc, json!({"tz": "Asia/Tokyo"})).0, 1), ["2024-06-01 02:00:00+00:00"]);
    let midnights = at("ds", ["2024-03-30T00:00+01:00", "2024-03-31T00:00+01:00", "2024-04-01T00:00+02:00"]);
    assert_eq!(next(&read_with(&midnights, json!({"tz": "Europe/Berlin"})).0, 1), ["2024-04-02T00:00:00+02:00"]);
    assert_eq!(next(&read(&midnights), 1), ["2024-04-02T00:00:00"]);
}

#[test]
fn phases_are_fractions_of_the_day_week_and_year() {
    let panel = read(&at("ds", ["2024-07-02T00:00", "2024-07-02T06:00"]));
    let calendar = &panel.layout.calendar;
    assert_eq!(calendar.phases(panel.series[0].start, 2), [[0.0, 1.0 / 7.0, 0.5], [0.25, 1.25 / 7.0, 183.25 / 366.0]]);
    assert_eq!(calendar.steps_per()[..2], [Some(4.0), Some(28.0)]);
    assert_eq!(Calendar::COUNTING.phases(5, 1), [[0.0; 3]]);
}

#[test]
fn seasons_are_those_that_the_history_can_show() {
    let seasons = |step, rows| read(&at("ds", every(step, "2020-01-01").take(rows))).seasons();
    assert_eq!(seasons(1.hour(), 400), [24, 168]);
    assert_eq!(seasons(1.hour(), 100), [24]);
    assert_eq!(seasons(1.day(), 800), [7, 365]);
    assert_eq!(seasons(1.month(), 30), [12]);
    assert_eq!(seasons(1.month(), 12), [12]);
    assert_eq!(seasons(1.month(), 11), [0; 0]);
    assert_eq!(Panel::example().seasons(), [24, 168]);
}

#[test]
fn seasons_of_step_numbers_come_from_the_values() {
    let seasons = |value: &mut dyn FnMut(usize, f64) -> f64| {
        let mut random = fastrand::Rng::with_seed(1);
        let rows: String = (0..2000).map(|t| format!("{t},{}\n", value(t, random.f64() - 0.5))).collect();
        read(&format!("ds,y\n{rows}")).seasons()
    };
    let wave = |t: usize, period: f64| (TAU * t as f64 / period).sin();
    assert_eq!(seasons(&mut |t, noise| f64::from(t % 7 == 0) + 0.01 * t as f64 + 0.3 * noise), [7]);
    assert_eq!(seasons(&mut |t, noise| wave(t, 50.0) + noise), [50]);
    assert_eq!(seasons(&mut |t, noise| wave(t, 24.0) * f64::from(t / 24 % 7 < 5) + 0.1 * noise), [24, 168]);
    assert_eq!(seasons(&mut |_, noise| noise), [0; 0]);
    let mut walk = 0.0;
    let mut step = |_, noise| {
        walk += noise;
        walk
    };
    assert_eq!(seasons(&mut step), [0; 0]);
}

proptest! {
    #![proptest_config(seeded(100))]

    /// However a calendar's times are thinned or cut, it is found again and continues as the generator does.
    #[test]
    fn a_calendar_is_recovered(
        kind in 0..7,
        skip in 0..500_usize,
        rows in 60..150_usize,
        holes in prop::collection::vec(1..59_usize, 0..4),
    ) {
        let times: Box<dyn Iterator<Item = DateTime>> = match kind {
            0 => Box::new(every(7.minutes(), "1969-12-30T17:34")),
            1 => Box::new(every(1.hour(), "2024-01-01T00:30")),
            2 => Box::new(every(1.week(), "1965-01-01")),
            3 => Box::new(every(1.month(), "1950-01-31")),
            4 => Box::new(every(3.months(), "1900-02-01")),
            5 => Box::new(every(1.day(), "1969-01-01").filter(is_weekday)),
            _ => Box::new(trading_hours()),
        };
        let rows = if kind == 6 { rows + 100 } else { rows };
        let times: Vec<_> = times.skip(skip).take(rows + 20).collect();
        let kept = times[..rows].iter().enumerate().filter(|(row, _)| !holes.contains(row));
        let panel = read(&at("ds", kept.map(|(_, time)| time)));
        prop_assert_eq!(next(&panel, 20), times[rows..].iter().map(ToString::to_string).collect::<Vec<_>>());
        let (calendar, step) = (&panel.layout.calendar, panel.series[0].start);
        prop_assert_eq!(panel.series[0].values.len(), rows);
        prop_assert_eq!(calendar.step_at(calendar.instant(step)), Some(step));
        prop_assert_eq!(calendar.step_at_or_before(calendar.instant(step) - 1), step - 1);
        prop_assert_eq!(calendar.step_at_or_after(calendar.instant(step) + 1), step + 1);
        prop_assert_eq!(&read(&at("ds", &times)).layout.calendar, calendar);
    }
}
