//! Forecasts that a planner would judge at a glance, on generated series whose truth is known.

use foretide::{Explaining, Forecast};
use foretide::{FindingKind, Folds, Forecaster, Inspection, Model, Origin, Request, Settings, Table, backtest};
use jiff::civil::{Date, DateTime, Weekday, date};
use jiff::{Span, ToSpan};

use crate::support::*;

const WEEK: [f64; 7] = [0.9, 0.88, 0.92, 1.0, 1.15, 1.3, 0.85];
const YEAR: [f64; 12] = [0.7, 0.72, 0.85, 0.95, 1.05, 1.2, 1.4, 1.38, 1.1, 0.95, 0.8, 0.9];

/// A series with 3% of noise around a known mean.
struct Case {
    times: Vec<DateTime>,
    means: Vec<f64>,
    horizon: usize,
}

impl Case {
    fn new(first: Date, last: Date, step: Span, horizon: usize, mean: impl Fn(DateTime) -> f64) -> Self {
        let all = first.at(0, 0, 0, 0).series(step);
        let rows = all.clone().take_while(|time| time.date() <= last).count();
        let times = Vec::from_iter(all.take(rows + horizon));
        Self { means: times.iter().copied().map(mean).collect(), times, horizon }
    }

    fn daily(first: Date, last: Date, factor: impl Fn(Date) -> f64) -> Self {
        let weekly = |time: DateTime| WEEK[time.weekday().to_monday_zero_offset() as usize];
        Self::new(first, last, 1.day(), 14, |time| 100.0 * weekly(time) * factor(time.date()))
    }

    fn monthly(first: Date, last: Date, factor: impl Fn(Date) -> f64) -> Self {
        Self::new(first, last, 1.month(), 12, |time| 100.0 * YEAR[time.month() as usize - 1] * factor(time.date()))
    }

    fn rows(&self) -> usize {
        self.times.len() - self.horizon
    }

    fn table(&self, rows: std::ops::Range<usize>) -> Table {
        let mut table = Table::new();
        table.push_text("ds", self.times[rows.clone()].iter().map(DateTime::to_string));
        table.push_numbers("y", rows.map(|row| self.means[row] * (1.0 + 0.03 * noise(0, row))).collect());
        table
    }

    fn settings(&self) -> Settings {
        Settings { horizon: Some(self.horizon), effort: 0.2, ..Settings::default() }
    }

    fn fitted(&self) -> Forecaster {
        fit(&self.table(0..self.rows()), &self.settings())
    }

    /// The worst miss of a forecast and of its 95% bounds, as shares of the truth or of 100.
    fn misses(&self, model: &Forecaster) -> [f64; 2] {
        let forecast = model.forecast(&[95.0]).unwrap();
        let truths = self.means[self.rows()..].iter().cycle();
        let worst = |values: &[f64]| {
            values
                .iter()
                .zip(truths.clone())
                .map(|(value, truth)| (value - truth).abs() / truth.max(100.0))
                .fold(0.0, f64::max)
        };
        [worst(forecast.values()), worst(&numbers(&forecast))]
    }

    /// It must hold after a fit, and after a fit on the first third and an update with the rest.
    #[track_caller]
    fn assert_sensible(&self, reach: f64, found: &str) {
        let border = self.rows() / 3;
        let mut updated = reloaded(&fit(&self.table(0..border), &self.settings()));
        update(&mut updated, &self.table(border..self.rows()));
        for (way, model) in [("fit", self.fitted()), ("update", updated)] {
            let [point, bound] = self.misses(&model);
            assert!(point < 0.12 && bound < reach, "{way}: {point} and {bound}");
            assert_eq!(outlook(&model), outlook(&reloaded(&model)));
            let findings = Vec::from_iter(model.findings().map(|it| format!("{} {}", it.kind.name(), it.when)));
            assert!(findings.len() == 1 && findings[0].starts_with(found), "{way}: {findings:?}");
        }
    }
}

fn times(is_on: bool, factor: f64) -> f64 {
    if is_on { factor } else { 1.0 }
}

#[test]
fn a_yearly_closure_is_forecast_as_zero() {
    let case =
        Case::daily(date(2019, 6, 1), date(2024, 12, 17), |day| times((day.month(), day.day()) == (12, 25), 0.0));
    case.assert_sensible(0.3, "event 25 December");
    assert_eq!(case.fitted().forecast(&[]).unwrap().values()[7], 0.0);
}

#[test]
fn a_weekday_of_the_year_and_the_end_of_the_month_are_found() {
    let is_mothers_day = |day: Date| day.month() == 5 && day == day.nth_weekday_of_month(2, Weekday::Sunday).unwrap();
    let case = Case::daily(date(2018, 1, 1), date(2024, 5, 4), |day| times(is_mothers_day(day), 3.0));
    case.assert_sensible(0.3, "event the second Sunday of May");
    let case = Case::daily(date(2022, 1, 1), date(2024, 5, 24), |day| times(day == day.last_of_month(), 2.0));
    case.assert_sensible(0.3, "event the last day of each month");
}

#[test]
fn a_lockdown_does_not_come_back_and_a_shift_is_followed_with_its_season() {
    let is_locked = |day: Date| (date(2020, 3, 1)..date(2020, 7, 1)).contains(&day);
    let case = Case::monthly(date(2009, 1, 1), date(2021, 2, 1), |day| times(is_locked(day), 0.15));
    case.assert_sensible(0.3, "shock 2020-03-01");
    let case = Case::monthly(date(2012, 1, 1), date(2024, 6, 1), |day| times(day.year() > 2023, 0.5));
    case.assert_sensible(0.4, "shift 2024-01-01");
}

#[test]
fn a_shift_that_leaves_the_season_its_size_only_adds() {
    let raised = |series, step| daily(series, step) + if step >= 600 { 200.0 } else { 0.0 };
    let model = fit(&rows(0..1, 0..840, raised), &quick(Model::Auto));
    assert!(
        miss(&model, raised) < 2.0 && model.findings().all(|it| it.effect.starts_with("+")),
        "{}",
        miss(&model, raised)
    );
}

#[test]
fn an_odd_last_row_is_discounted_with_a_note_until_it_is_confirmed() {
    let mut case = Case::monthly(date(2012, 1, 1), date(2024, 6, 1), |day| times(day == date(2024, 6, 1), 0.2));
    case.assert_sensible(0.8, "unconfirmed 2024-06-01");
    let mut model = case.fitted();
    assert_mentions(&model.forecast(&[]).unwrap().notes()[0], &["2024-06-01", "discounted"]);

    let rows = case.rows();
    case = Case::monthly(date(2012, 1, 1), date(2024, 9, 1), |day| times(day >= date(2024, 6, 1), 0.2));
    update(&mut model, &case.table(rows..case.rows()));
    assert!(case.misses(&model)[0] < 0.03 && model.forecast(&[]).unwrap().notes().is_empty());
}

#[test]
fn a_launch_a_stock_out_and_an_end_are_states_and_not_noise() {
    let (first, last) = (date(2023, 1, 1), date(2024, 5, 24));
    Case::daily(first, last, |day| times(day < date(2024, 4, 1), 0.0)).assert_sensible(0.4, "launch 2024-04-01");
    let is_out = |day: Date| (date(2024, 4, 25)..date(2024, 5, 22)).contains(&day);
    Case::daily(first, last, |day| times(is_out(day), 0.0)).assert_sensible(0.3, "shock 2024-04-25");
    Case::daily(first, last, |day| times(day >= date(2024, 4, 1), 0.0)).assert_sensible(0.3, "end 2024-04-01");
}

#[test]
fn a_holiday_keeps_its_own_course_through_the_day() {
    let rush = |time: DateTime| if [7, 8, 17].contains(&time.hour()) { 200.0 } else { 100.0 };
    let mean = |time: DateTime| if (time.month(), time.day()) == (12, 25) { 60.0 } else { rush(time) };
    let case = Case::new(date(2022, 11, 1), date(2024, 12, 23), 1.hour(), 48, mean);
    let [point, _] = case.misses(&case.fitted());
    assert!(point < 0.1, "{point}");
}

#[test]
fn named_holidays_need_one_sighting_and_lend_their_size_to_unseen_ones() {
    // Ascension, Whit Monday and Corpus Christi have been seen, and the Day of German Unity has not.
    let closed = [date(2024, 5, 9), date(2024, 5, 20), date(2024, 5, 30), date(2024, 10, 3)];
    let case = Case::daily(date(2024, 5, 2), date(2024, 9, 25), |day| times(closed.contains(&day), 0.4));
    let settings = Settings { holidays: vec!["de-bw".into()], ..case.settings() };
    let model = fit(&case.table(0..case.rows()), &settings);
    assert!(case.misses(&model)[0] < 0.1 && case.misses(&case.fitted())[0] > 0.5);
    assert!(model.weights().iter().any(|(name, _)| name.contains("running")), "it still learns");
    let refusal = Settings { holidays: vec!["Bavaria".into()], ..settings }.check().unwrap_err();
    assert_mentions(refusal, &["Bavaria", "DE-BY"]);
}

/// A long table of series `s0`, `s1` and so on, from 1 January 2021.
fn dated(series: usize, rows: usize, step: Span, value: impl Fn(usize, usize, Date) -> f64) -> Table {
    let days = date(2021, 1, 1).series(step).take(rows).enumerate();
    let cells = Vec::from_iter((0..series).flat_map(|series| days.clone().map(move |(row, day)| (series, row, day))));
    let mut table = Table::new();
    table.push_text("unique_id", cells.iter().map(|(series, ..)| format!("s{series}")));
    table.push_text("ds", cells.iter().map(|(.., day)| day.to_string()));
    table.push_numbers("y", cells.iter().map(|&(series, row, day)| value(series, row, day)).collect());
    table
}

#[test]
fn a_young_series_takes_the_events_of_its_panel() {
    let value = |series, row, day: Date| match series {
        0 if row < 1000 => f64::NAN,
        _ => (50.0 + 2.0 * noise(series, row)) * times((day.month(), day.day()) == (12, 25), 0.0),
    };
    let forecast = fit(&dated(6, 1085, 1.day(), value), &quick(Model::Auto)).forecast(&[]).unwrap();
    assert_close(&forecast.values()[..HORIZON], &[50.0, 50.0, 50.0, 0.0, 50.0, 50.0], 3.0, "22 to 27 December");
}

#[test]
fn noise_has_findings_in_under_one_series_in_twenty() {
    for (rows, step) in
        [(1500, 1.day()), (400, 1.day()), (260, 1.week()), (70, 1.week()), (72, 1.month()), (24, 1.month())]
    {
        let table = dated(300, rows, step, |series, row, _| 100.0 + 10.0 * noise(series, row));
        let mut found = Vec::from_iter(Inspection::of(&panel(&table)).findings.into_iter().map(|it| it.series));
        found.dedup();
        assert!(found.len() < 15, "{} series of {rows} rows", found.len());
    }
}

#[test]
fn a_season_that_was_seen_under_twice_is_used_and_noise_gets_none() {
    let case = Case::monthly(date(2022, 5, 1), date(2023, 12, 1), |_| 1.0);
    let model = case.fitted();
    assert!(case.misses(&model)[0] < 0.15);
    assert_mentions(model.summary(), &["a season of 12"]);

    let table = dated(400, 22, 1.month(), |series, row, _| 100.0 + 10.0 * noise(series, row));
    let forecast = fit(&table, &Settings { horizon: Some(12), ..usual(Model::Smoothing) }).forecast(&[]).unwrap();
    let swings = |values: &&[f64]| values.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum::<f64>() / 11.0 > 5.0;
    assert!(forecast.values().chunks(12).filter(swings).count() < 20);
}

#[test]
fn given_seasons_replace_those_of_the_calendar() {
    let table = rows(0..1, 0..200, |_, step| (step % 5) as f64);
    let model = fit(&table, &Settings { season: vec![5], ..usual(Model::SeasonalNaive) });
    assert_close(model.forecast(&[]).unwrap().values(), &[0.0, 1.0, 2.0, 3.0, 4.0, 0.0], 1e-4, "fives");
    assert!(fit(&table, &Settings { season: vec![1], ..usual(Model::Naive) }).seasons().is_empty());
}

#[test]
fn plain_limits_hold_for_bounds_and_paths() {
    let outcomes = |value: &dyn Fn(usize) -> f64| {
        let model = fit(&rows(0..1, 0..720, |_, step| value(step)), &quick(Model::Auto));
        let paths = model.forecast_with(&Request { paths: 50, ..Request::default() }).unwrap();
        [numbers(&model.forecast(&[99.0]).unwrap()), paths.paths().to_vec()].concat()
    };
    assert!(outcomes(&|step| (97.0 + 4.0 * noise(0, step)).min(100.0)).iter().all(|&share| share <= 100.0));
    assert!(outcomes(&|step| times(step % 24 < 8, 0.0) * (50.0 + 9.0 * noise(0, step))).iter().all(|&sun| sun == 0.0));
    let total = |step: usize| (0..step).map(|earlier| noise(0, earlier).max(0.0)).sum::<f64>();
    assert!(outcomes(&total).chunks(HORIZON).all(|path| path.is_sorted() && path[0] >= total(719)));
}

#[test]
fn a_code_that_fills_much_of_a_column_is_not_forecast() {
    let coded = |_, step: usize| if step % 100 < 35 { -200.0 } else { 500.0 + 400.0 * wave(step, 24.0) };
    let model = fit(&rows(0..1, 0..830, coded), &usual(Model::Smoothing));
    assert!(miss(&model, |_, step| 500.0 + 400.0 * wave(step, 24.0)) < 30.0);
}

#[test]
fn an_origin_starts_all_forecasts_at_one_time_and_hides_later_rows() {
    let ragged = |factor: f64| {
        let value = |series, step| daily(series, step) * times(step > 250, factor);
        let mut panel = panel(&rows(0..2, 0..300, value));
        panel.series[0].values.truncate(240);
        panel
    };
    let forecast = |origin: Origin, factor: f64| {
        let model = Forecaster::fit(origin.cut(ragged(factor)).unwrap(), &quick(Model::Auto), &()).unwrap();
        model.forecast_with(&Request { origin, paths: 3, ..Request::default() }).unwrap()
    };
    let starts = |forecast: &Forecast| Vec::from_iter(forecast.origins().iter().map(|(_, step)| step_of(*step)));
    assert_eq!(starts(&forecast(Origin::Own, 1.0)), [240, 300]);
    assert_eq!(starts(&forecast(Origin::Latest, 1.0)), [300, 300]);
    let [plain, changed] = [1.0, -7.0].map(|factor| forecast(hour(250).into(), factor));
    assert_eq!((starts(&plain), plain.paths()), (vec![251, 251], changed.paths()));

    let model = Forecaster::fit(ragged(1.0), &usual(Model::Naive), &()).unwrap();
    let refusal =
        |time: String| model.forecast_with(&Request { origin: time.into(), ..Request::default() }).unwrap_err();
    assert_mentions(refusal(hour(250)), &["s1", &hour(299), "`origin`"]);
    assert_mentions(refusal("soon".into()), &["soon", "2024-06-30"]);
}

#[test]
fn no_finding_draws_on_a_later_row() {
    let case = Case::daily(date(2023, 1, 1), date(2024, 5, 24), |day| times(day.day() == 1, 3.0));
    let folds = Folds { windows: 12, step: Some(3), levels: vec![80.0], ..Folds::default() };
    let earlier = |factor: f64| {
        let mut panel = panel(&case.table(0..case.rows()));
        panel.series[0].values[case.rows() - 32..].iter_mut().for_each(|value| *value *= factor);
        numbers(&backtest(&panel, &case.settings(), &folds, &()).unwrap().forecasts()[0])[..6 * 14].to_vec()
    };
    assert_eq!(earlier(1.0), earlier(0.3));
}

#[test]
fn the_scoreboard_counts_a_shift_that_was_missed_at_the_time() {
    let error = |factor: f64| {
        let case = Case::daily(date(2023, 1, 1), date(2024, 5, 24), |day| times(day >= date(2024, 5, 1), factor));
        let mut model = fit(&case.table(0..case.rows() - 40), &case.settings());
        update(&mut model, &case.table(case.rows() - 40..case.rows()));
        model.scoreboard().total().unwrap().learning
    };
    assert!(error(0.5) > 4.0 * error(1.0), "{} and {}", error(0.5), error(1.0));
}

#[test]
fn the_components_of_an_explanation_sum_to_the_forecast() {
    let case = Case::daily(date(2023, 1, 1), date(2024, 5, 24), |day| times(day.day() == 1, 2.0));
    let own = case.fitted().explain(&Explaining::default(), &()).unwrap().series.remove(0);
    let [trend, seasons, events, covariates] = &Vec::from_iter(own.components.iter().map(|part| &part.values))[..]
    else {
        panic!("four components")
    };
    let sums = Vec::from_iter((0..14).map(|step| trend[step] + seasons[step] + events[step] + covariates[step]));
    assert_close(&sums, &own.forecast, 1e-6, "sums");
    assert_close(trend, &[100.0; 14], 3.0, "trend");
    assert_close(events, &Vec::from_iter((0..14).map(|step| if step == 7 { 130.0 } else { 0.0 })), 6.0, "1 June");
    assert_eq!(own.findings[0].kind, FindingKind::Event);
}
