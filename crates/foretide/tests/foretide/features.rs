//! Forecasts as features of events.

use std::sync::Mutex;

use foretide::data::Format;
use foretide::{Features, Forecaster, Join, Model, Panel, Result, Settings, Table, features};
use foretide_nn::Rng;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn csv(text: &str) -> Table {
    Table::from_bytes(text.as_bytes(), Format::Csv).unwrap()
}

fn panel(text: &str, reading: Value) -> Panel {
    Panel::from_table(&csv(text), None, &serde_json::from_value(reading).unwrap(), &mut Vec::new()).unwrap()
}

fn settings(model: Model, horizon: usize) -> Settings {
    Settings { model, horizon: Some(horizon), effort: 0.01, ..Settings::default() }
}

fn join(options: Value) -> Join {
    serde_json::from_value(options).unwrap()
}

/// Each event's new cells, with `_` for an empty one.
fn cells(features: &Features) -> Vec<String> {
    let cell = |value: &f64| if value.is_nan() { "_".into() } else { value.to_string() };
    (0..features.table().rows()).map(|event| Vec::from_iter(features.of(event).iter().map(cell)).join(" ")).collect()
}

/// The naive model repeats the last row that it saw, so its forecasts show which that was.
fn last_seen(events: &str, series: &Panel, horizon: usize, options: Value) -> Result<Features> {
    features(&csv(events), series, &settings(Model::Naive, horizon), &join(options), &())
}

/// Rows from midnight, whose values are their hours.
fn hours(count: usize, suffix: &str) -> String {
    let rows = (0..count).map(|hour| format!("2024-01-{:02} {:02}:00{suffix},{hour}\n", 1 + hour / 24, hour % 24));
    ["time,y\n".into()].into_iter().chain(rows).collect()
}

#[test]
fn a_row_is_known_once_its_period_has_ended() {
    let events = "time\n2024-01-01 10:30\n2024-01-01 10:00\n2024-01-01 09:59\n2024-01-01 00:30\n2023-06-01 00:00\n";
    let seen = |options| cells(&last_seen(events, &panel(&hours(20, ""), json!({})), 1, options).unwrap());
    assert_eq!(seen(json!({})), ["9", "9", "8", "_", "_"]);
    assert_eq!(seen(json!({"lead": 2})), ["7", "7", "6", "_", "_"]);
    assert_eq!(seen(json!({"instants": true})), ["10", "9", "9", "0", "_"]);
}

#[test]
fn the_periods_of_other_calendars_end_when_they_should() {
    let seen = |events, series: &str| cells(&last_seen(events, &panel(series, json!({})), 1, json!({})).unwrap());
    let month_ends = "date,y\n2024-01-31,1\n2024-02-29,2\n2024-03-31,3\n2024-04-30,4\n";
    assert_eq!(seen("time\n2024-03-31 23:00\n2024-04-01 00:00\n", month_ends), ["2", "3"]);
    let weekdays = (1..=26).filter(|day| (day - 1) % 7 < 5).map(|day| format!("2024-01-{day:02},{day}\n"));
    let weekdays = format!("date,y\n{}", weekdays.collect::<String>());
    assert_eq!(seen("time\n2024-01-12 23:00\n2024-01-13 09:00\n2024-01-15 09:00\n", &weekdays), ["11", "12", "12"]);
    assert_eq!(seen("t\n2\n3.5\n", "t,y\n1,10\n2,20\n3,30\n"), ["10", "20"]);
}

#[test]
fn steps_count_from_the_event_however_old_the_forecast() {
    let (series, settings) = (panel(&hours(72, ""), json!({})), settings(Model::SeasonalNaive, 3));
    let events = csv("time\n2024-01-03 20:15\n2024-01-04 00:15\n2024-01-04 02:15\n2024-01-04 04:15\n");
    let made = features(&events, &series, &settings, &join(json!({"lead": 1, "steps": [3, 1]})), &()).unwrap();
    assert_eq!(made.names(), ["y_h1", "y_h3"]);
    assert_eq!(cells(&made), ["44 46", "48 50", "50 _", "_ _"]);
}

#[test]
fn series_are_matched_by_the_ids_that_the_events_have() {
    let rows = (1..=3).flat_map(|t| [(1, "a"), (1, "b"), (2, "a")].into_iter().zip(1..).map(move |row| (t, row)));
    let rows: String = rows.map(|(t, ((shop, item), n))| format!("{shop},{item},{t},{}\n", 10 * n + t)).collect();
    let long = panel(&format!("shop,item,t,y\n{rows}"), json!({}));
    let both = last_seen("t,item,Shop\n3,b,1.0\n2,a,2\n3,b,2\n", &long, 1, json!({})).unwrap();
    assert_eq!(cells(&both), ["22", "31", "_"]);

    let (notes, events) = (Mutex::new(Vec::new()), csv("t,store\n3,1\n3,2\n3,9\n"));
    let renamed = join(json!({"reading": {"id": ["store=shop"]}}));
    let one = features(&events, &long, &settings(Model::Naive, 1), &renamed, &notes).unwrap();
    assert_eq!(one.names(), ["a_y_h1", "b_y_h1"]);
    assert_eq!(cells(&one), ["12 22", "32 _", "_ _"]);
    let notes = notes.into_inner().unwrap().join("\n");
    assert!(notes.contains("lack \"item\"") && notes.contains("no series has the id of 1 event"), "{notes}");

    let (wide, events) = (panel("t,north,south\n1,1,5\n2,2,6\n", json!({})), "t,region\n3,south\n");
    assert_eq!(cells(&last_seen(events, &wide, 1, json!({})).unwrap()), ["2 6"]);
    assert_eq!(cells(&last_seen(events, &wide, 1, json!({"reading": {"id": ["region"]}})).unwrap()), ["6"]);
}

#[test]
fn times_in_other_zones_are_compared_as_instants_and_never_guessed() {
    let seen = |event: &str, suffix, reading| {
        let series = panel(&hours(20, suffix), reading);
        last_seen(&format!("time\n{event}\n"), &series, 1, json!({})).map(|made| made.of(0)[0])
    };
    assert_eq!(seen("2024-01-01T10:30+02:00", "Z", json!({})).unwrap(), 7.0);
    assert_eq!(seen("2024-01-01T15:30Z", "", json!({"tz": "America/New_York"})).unwrap(), 9.0);
    assert_eq!(seen("2024-01-01 10:30", "Z", json!({"tz": "America/New_York"})).unwrap(), 14.0);
    for (event, suffix) in [("2024-01-01T10:30Z", ""), ("2024-01-01 10:30", "Z")] {
        assert!(seen(event, suffix, json!({})).unwrap_err().to_string().contains("give `tz`"));
    }
    let days = panel("date,y\n2024-01-01,1\n2024-01-02,2\n2024-01-03,3\n", json!({"tz": "America/New_York"}));
    assert_eq!(cells(&last_seen("time\n2024-01-03T01:00Z\n", &days, 1, json!({})).unwrap()), ["1"]);
}

#[test]
fn a_saved_model_gives_its_own_forecast_to_later_events_alone() {
    let model = Forecaster::fit(Panel::example(), &settings(Model::Ridge, 6), &()).unwrap();
    let (forecast, calendar) = (model.forecast(&[80.0]).unwrap(), &model.layout().calendar);
    let (key, end) = &forecast.origins()[0];
    let id = model.layout().columns().into_iter().find(|column| column.role == "id").unwrap().name;
    let events = csv(&format!("time,{id}\n{},{key}\n{},{key}\n", calendar.label(end + 2), calendar.label(end - 1)));
    let made = model.features(&events, &join(json!({"steps": [2], "quantiles": [0.9], "levels": [80]})), &()).unwrap();
    let band = &forecast.bands()[0];
    assert_eq!(made.of(0), [forecast.values()[3], band.high[3], band.low[3], band.high[3]]);
    assert!(made.of(1).iter().all(|value| value.is_nan()));
    assert!(made.names().iter().zip(["_h2", "_q90", "_lo_80", "_hi_80"]).all(|(name, end)| name.ends_with(end)));
}

#[test]
fn wrong_choices_are_explained() {
    let series = panel(&hours(20, ""), json!({}));
    for (options, expected) in [
        (json!({"steps": [4]}), "a step must be from 1 to 3, not 4"),
        (json!({"quantiles": [90]}), "a quantile is above 0 and below 1"),
        (json!({"reading": {"id": ["time=shop"]}}), "the series have no id \"shop\""),
    ] {
        let message = last_seen("time\n2024-01-01 10:00\n", &series, 3, options).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}

const START: i64 = 1_704_067_200;
const HOURS: i64 = 150;

/// Three ragged hourly series with gaps. Rows after the second `present` are either left out or altered.
fn history(seed: u64, present: i64, keeps_later: bool) -> String {
    let (mut rng, mut text) = (Rng::with_seed(seed), String::from("time,shop,y,x\n"));
    let starts = [0, rng.i64(0..20), rng.i64(0..HOURS)];
    for (hour, shop) in (0..HOURS).flat_map(|hour| (0..3).map(move |shop| (hour, shop))) {
        let (time, x) = (START + 3600 * hour, rng.f64());
        let y = (hour as f64 / 4.0).sin() + x + rng.f64() + if time > present { 1e3 } else { 0.0 };
        let (is_there, y) = (hour < 12 || rng.f64() < 0.9, if rng.f64() < 0.95 { y.to_string() } else { "".into() });
        if is_there && hour >= starts[shop] && (keeps_later || time <= present) {
            text += &format!("{time},s{shop},{y},{}\n", if time > present { -x } else { x });
        }
    }
    text
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_value_depends_on_a_later_row_or_on_the_other_events(
        seed: u64,
        present in START + 3600 * 12..START + 3600 * HOURS,
        model in prop::sample::select(vec![Model::Auto, Model::Ridge, Model::Smoothing, Model::DLinear]),
        freq in prop::sample::select(vec!["1h", "1h", "3h"]),
        lead in 0..3_usize,
        instants: bool,
    ) {
        let join = Join { lead, instants: instants && freq == "1h", quantiles: vec![0.9], ..Join::default() };
        let made = |series: String, times: &[i64]| {
            let events: String = times.iter().flat_map(|time| (0..3).map(move |shop| format!("{time},s{shop}\n"))).collect();
            let series = panel(&series, json!({"id": ["shop"], "past": ["x"], "freq": freq}));
            cells(&features(&csv(&format!("time,shop\n{events}")), &series, &settings(model, 4), &join, &()).unwrap())
        };
        let times = [present, present - 2000, present - 30_000, present + 9000];
        let honest = made(history(seed, i64::MAX, true), &times);
        let altered = made(history(seed, present, true), &times[..3]);
        let cut = made(history(seed, present, false), &times[..1]);
        prop_assert_eq!(&honest[..9], altered);
        prop_assert_eq!(&honest[..3], cut);
        prop_assert!(model != Model::Auto || honest[..3].iter().any(|row| !row.starts_with('_')));
    }
}

#[test]
fn a_reading_between_steps_is_not_seen_before_it_was_taken() {
    let series = panel(&(hours(20, "") + "2024-01-01 20:10,77\n"), json!({"freq": "1h", "duplicates": "mean"}));
    let made = last_seen("time\n2024-01-01 20:05\n2024-01-01 21:00\n", &series, 1, json!({"instants": true}));
    assert_eq!(cells(&made.unwrap()), ["19", "77"]);
}
