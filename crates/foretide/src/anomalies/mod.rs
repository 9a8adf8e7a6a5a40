//! Judging each row against the forecasts that were made before it.

mod watch;

use std::collections::BTreeMap;

use foretide_data::{Key, Layout, Panel, Run, Series, Table, words};

pub use watch::{Expected, Judgement};
use watch::{LEVEL, Lesson, Watch};

use crate::forecast::check_size;
use crate::history::{Track, excerpt};
use crate::settings::{refusal, within};
use crate::{Band, Error, ErrorKind, Forecast, Forecaster, Observer, Point, Request, Result, Settings};

/// The score past which a row is an anomaly. For normal errors it is five deviations.
pub const USUAL_THRESHOLD: f64 = 2.0;
/// The first fit takes this part of the steps, and at most so many. Those rows are not judged.
const PARTS: usize = 4;
const MOST_FIRST_STEPS: usize = 2000;
/// A series is judged once it has this many rows.
const FEWEST_ROWS: usize = 12;

/// The rows of one series that were judged.
#[derive(Clone, Debug)]
pub struct Judged {
    /// The series.
    pub key: Key,
    /// Each row's step and value, with what was made of it, in order of time.
    pub rows: Vec<(i64, f64, Judgement)>,
}

/// What was made of each row.
#[derive(Clone, Debug)]
pub struct Anomalies {
    layout: Layout,
    model: &'static str,
    series: Vec<Judged>,
}

impl Anomalies {
    /// The calendar, and the names of the columns.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The series that had a row to judge.
    pub fn series(&self) -> &[Judged] {
        &self.series
    }

    fn rows(&self) -> impl Iterator<Item = &(i64, f64, Judgement)> {
        self.series.iter().flat_map(|series| &series.rows)
    }

    /// How many rows were judged and how many are anomalies, in one line.
    pub fn summary(&self) -> String {
        let anomalies = self.rows().filter(|(.., judgement)| judgement.is_anomaly).count();
        let noun = if anomalies == 1 { "anomaly" } else { "anomalies" };
        format!("found {anomalies} {noun} in {}", words::count(self.rows().count(), "judged row"))
    }

    /// The ids, the time, the value, the forecast with its bounds, `score` and `anomaly`.
    ///
    /// # Errors
    /// If it would be too large.
    pub fn table(&self) -> Result<Table> {
        let runs = self
            .series
            .iter()
            .flat_map(|Judged { key, rows }| rows.iter().map(move |row| Run { key, first: row.0, steps: 1 }));
        let mut table = self.layout.frame(&Vec::from_iter(runs), false)?;
        table.push_numbers(self.layout.value_name(), self.rows().map(|(_, value, _)| *value).collect());
        let column = |part: fn(&Judgement) -> f64| self.rows().map(|(.., judgement)| part(judgement)).collect();
        let model = self.model;
        table.push_numbers(model, column(|it| it.expected.median));
        table.push_numbers(format!("{model}-lo-{LEVEL}"), column(|it| it.expected.low));
        table.push_numbers(format!("{model}-hi-{LEVEL}"), column(|it| it.expected.high));
        ["score", "anomaly"].into_iter().for_each(|name| table.make_room(name));
        table.push_numbers("score", column(|it| (it.score * 1e3).round() / 1e3));
        table.push_flags("anomaly", self.rows().map(|(.., judgement)| judgement.is_anomaly));
        Ok(table)
    }
}

/// Fits on the first quarter of a panel's steps, and judges the later rows as [`Forecaster::anomalies`] does.
///
/// # Errors
/// As [`Forecaster::fit`], or if there are too few rows.
pub fn anomalies(panel: Panel, settings: &Settings, threshold: f64, observer: &dyn Observer) -> Result<Anomalies> {
    check(settings, threshold)?;
    let steps = Vec::from_iter(rows_by_step(&panel.series, |_| i64::MIN).into_keys());
    let Some(&border) = steps.get((steps.len() / PARTS).clamp(FEWEST_ROWS, MOST_FIRST_STEPS)) else {
        let message = format!(
            "judging needs more than {FEWEST_ROWS} steps, but there are {}; give more rows, or a saved model",
            steps.len()
        );
        return Err(Error::new(ErrorKind::Data, message));
    };
    let Panel { layout, series } = &panel;
    let horizon = settings.horizon_on(&layout.calendar);
    let begun = series.iter().filter(|series| series.start < border);
    let first = begun.map(|series| excerpt(series, series.start..border, horizon, &layout.covariates)).collect();
    let model = Forecaster::fit(Panel { layout: layout.clone(), series: first }, settings, observer)?;
    observer.outcome(&format!("the rows before {} are learned from, and not judged", layout.calendar.label(border)));
    rayon::scope(|_| model.judge(panel, threshold, observer))
}

fn check(settings: &Settings, threshold: f64) -> Result<()> {
    if !settings.totals.is_empty() {
        return Err(refusal("anomalies are found in the series themselves; use a model without totals".into()));
    }
    within("the threshold", threshold, 0.1..=1000.0)
}

/// The series that have a value at each step, from their `first` steps on.
fn rows_by_step(series: &[Series], first: impl Fn(&Series) -> i64) -> BTreeMap<i64, Vec<usize>> {
    let mut rows = BTreeMap::<i64, Vec<usize>>::new();
    for (place, series) in series.iter().enumerate() {
        series.present_in(first(series)..i64::MAX).for_each(|(step, _)| rows.entry(step).or_default().push(place));
    }
    rows
}

/// What a forecast expects of each step from the origin with this number, which is that of `track`.
fn expectations(forecast: &Forecast, origin: usize, track: &Track) -> Vec<Expected> {
    let Band { low, high, .. } = &forecast.bands[0];
    let round = track.rounder();
    let rows = origin * forecast.horizon..(origin + 1) * forecast.horizon;
    rows.map(|row| Expected::new(forecast.values[row], low[row], high[row], &round)).collect()
}

impl Forecaster {
    /// Judges each row after its own against the forecasts made before it. Read the rows with [`Self::read`].
    ///
    /// A row's score is its distance from the median, where 1 is at the bound of the 99% interval. Past the `threshold`,
    /// such as [`USUAL_THRESHOLD`], it is an anomaly. A copy of the model learns as the rows go by, and this one stays.
    ///
    /// # Errors
    /// As [`Self::update`], or if no row comes after its own.
    pub fn anomalies(&self, mut panel: Panel, threshold: f64, observer: &dyn Observer) -> Result<Anomalies> {
        check(&self.settings, threshold)?;
        self.check_update(&panel)?;
        panel.series.iter_mut().for_each(|series| series.start = self.history.store.start_of(series));
        rayon::scope(|_| self.clone().judge(panel, threshold, observer))
    }

    fn judge(mut self, Panel { layout, series }: Panel, threshold: f64, observer: &dyn Observer) -> Result<Anomalies> {
        let stored_end =
            |series: &Series| self.find(&series.key).map_or(series.start, |number| self.history.tracks()[number].end());
        let rows = rows_by_step(&series, stored_end);
        let count = rows.values().map(Vec::len).sum();
        if count == 0 {
            return Err(Error::new(
                ErrorKind::Data,
                "the model has learned from all these rows; give it later ones to judge",
            ));
        }
        check_size(count, 1, 5)?;
        self.ensemble.check_work(&self.history, count)?;
        // The steps of each series that the model has yet to be shown begin here.
        let mut unshown = Vec::from_iter(series.iter().map(stored_end));
        let horizon = self.horizon();
        let cut = |place: usize, steps| excerpt(&series[place], steps, horizon, &layout.covariates);
        let panel = |series| Panel { layout: layout.clone(), series };
        let quiet = &Silent(observer);
        self.follow(panel(unshown.iter().enumerate().map(|(place, &step)| cut(place, step..step)).collect()), quiet)?;

        let request = Request { point: Point::Median, ..Request::levels(&[LEVEL]) };
        let mut watches = Vec::from_iter(series.iter().map(|_| Watch::default()));
        let mut judged =
            Vec::from_iter(series.iter().map(|series| Judged { key: series.key.clone(), rows: Vec::new() }));
        for (done, (&step, places)) in rows.iter().enumerate() {
            observer.advance("judging", done, rows.len())?;
            let known = places.iter().filter_map(|&place| Some((place, self.find(&series[place].key)?)));
            let (ready, numbers): (Vec<_>, Vec<_>) =
                known.filter(|&(_, number)| self.history.tracks()[number].len() >= FEWEST_ROWS).unzip();
            let forecast = self.predict(&*self.silent_until(&self.history, &numbers, step)?, &numbers, &request)?;
            let mut substitutes = BTreeMap::new();
            for (origin, (place, number)) in ready.into_iter().zip(numbers).enumerate() {
                let fresh = expectations(&forecast, origin, &self.history.tracks()[number]);
                let value = series[place].value_at(step).unwrap_or(f64::NAN);
                let (judgement, lesson) = watches[place].judge(step, value, fresh, threshold);
                judged[place].rows.push((step, value, judgement));
                match lesson {
                    Lesson::Value => {}
                    Lesson::Substitute(median) => _ = substitutes.insert(place, median),
                    Lesson::ValuesSince(first) => unshown[place] = first,
                }
            }
            let show = |&place: &usize| {
                let mut shown = cut(place, std::mem::replace(&mut unshown[place], step + 1)..step + 1);
                shown
                    .values
                    .last_mut()
                    .zip(substitutes.get(&place))
                    .into_iter()
                    .for_each(|(last, median)| *last = *median);
                shown
            };
            self.update_unchecked(panel(places.iter().map(show).collect()), quiet)?;
        }
        judged.retain(|series| !series.rows.is_empty());
        Ok(Anomalies { layout, model: self.settings.model.name(), series: judged })
    }
}

/// Passes on a cancellation alone, since an update of one step has no progress to show.
struct Silent<'a>(&'a dyn Observer);

impl Observer for Silent<'_> {
    fn cancelled(&self) -> bool {
        self.0.cancelled()
    }
}
