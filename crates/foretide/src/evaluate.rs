//! Scoring a model as the papers do: on uncleaned rows, standardised by the training rows, over every test window.

use std::ops::Range;
use std::str::FromStr;
use std::time::Instant;

use foretide_data::{Panel, Series};
use serde::Serialize;

use crate::checks::{named, refusal};
use crate::ensemble::{Ensemble, Fitting, Job};
use crate::history::{Cleaning, History, RowRanges, Shape, Track, Window};
use crate::models::Loss;
use crate::pretrained::Pretrained;
use crate::{Error, ErrorKind, Forecaster, Learner, Model, Observer, Result, Settings};

named! {
    /// How a model is trained and tested.
    Protocol, "protocol" {
        /// Fitted on the training rows, with its choices made on the validation rows, and frozen for the test.
        #[default]
        LongHorizon = "long-horizon",
        /// Fitted likewise, then given the test rows one at a time, forecasting before each.
        Online = "online",
        /// Ten equal parts. It is fitted on five, then trained further on each of the others. After each round it is
        /// tested on the last fifth of the newest part.
        Incremental = "incremental",
    }
}

/// The sizes of the training, validation and test parts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Split {
    /// Counts of rows. Any rows after them are not used.
    Rows([usize; 3]),
    /// Shares of the rows, which sum to at most 1.
    Shares([f64; 3]),
}

impl FromStr for Split {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        fn three<T: FromStr>(text: &str) -> Option<[T; 3]> {
            text.split(',').map(|part| part.trim().parse().ok()).collect::<Option<Vec<T>>>()?.try_into().ok()
        }
        let are_shares =
            |shares: &[f64; 3]| shares.iter().all(|&share| share >= 0.0) && shares.iter().sum::<f64>() < 1.0 + 1e-9;
        let split = three(text).map(Self::Rows).or_else(|| three(text).filter(are_shares).map(Self::Shares));
        split.ok_or_else(|| {
            refusal(format!("a split is three row counts, or three shares such as 0.7,0.1,0.2, not {text:?}"))
        })
    }
}

impl Split {
    /// Where each part ends.
    fn borders(self, rows: usize) -> [usize; 3] {
        match self {
            Self::Rows([a, b, c]) => [a, a.saturating_add(b), a.saturating_add(b).saturating_add(c)],
            Self::Shares([train, validation, test]) => {
                let [train, test, end] =
                    [train, test, train + validation + test].map(|share| (share * rows as f64 + 1e-6) as usize);
                [train, end.saturating_sub(test).max(train), end]
            }
        }
    }
}

/// The errors on one test part, in standardised units.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Round {
    /// The mean squared error.
    pub mse: f64,
    /// The mean absolute error.
    pub mae: f64,
    /// Origins scored, each in every channel.
    pub windows: usize,
}

/// The outcome of [`evaluate`].
#[derive(Clone, Debug, Default, Serialize)]
pub struct Evaluation {
    /// The test errors. Under the incremental protocol, they are the means of the rounds.
    #[serde(flatten)]
    pub errors: Round,
    /// The model's error on the validation rows, over that of the seasonal naive forecast.
    pub validation_skill: Option<f64>,
    /// What was fitted.
    pub summary: String,
    /// Trained numbers.
    pub parameters: usize,
    /// Optimiser steps before the test.
    pub train_steps: usize,
    /// The time of those steps alone: batching, both passes and the optimiser.
    pub train_seconds: f64,
    /// Under the online protocol, the time of all forecasts and updates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stream_seconds: Option<f64>,
    /// Under the incremental protocol, each round.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rounds: Vec<Round>,
}

#[derive(Default)]
struct ErrorSums {
    squared: f64,
    absolute: f64,
    count: usize,
}

impl ErrorSums {
    fn add(&mut self, forecast: &[f32], targets: &[f32]) {
        let errors = forecast.iter().zip(targets).filter(|(_, target)| !target.is_nan()).map(|(a, b)| (a - b).abs());
        let sums = errors
            .fold((0.0, 0.0, 0), |sums: (f32, f32, usize), error| (sums.0 + error * error, sums.1 + error, sums.2 + 1));
        (self.squared, self.absolute) = (self.squared + f64::from(sums.0), self.absolute + f64::from(sums.1));
        self.count += sums.2;
    }

    fn round(&self, windows: usize) -> Round {
        Round { mse: self.squared / self.count as f64, mae: self.absolute / self.count as f64, windows }
    }
}

/// Scores a model under one of the papers' protocols. Make the panel with [`Panel::as_written`].
///
/// Without a `split`, the long-horizon protocol takes 0.7,0.1,0.2 and the online one 0.2,0.05,0.75. Under the online
/// protocol, `auto` also trains on the validation rows once it has made its choices, since they precede the stream.
///
/// # Errors
/// As [`Forecaster::fit`], or if the series differ in length or the parts do not fit them.
pub fn evaluate(
    panel: Panel,
    settings: &Settings,
    protocol: Protocol,
    split: Option<Split>,
    observer: &dyn Observer,
) -> Result<Evaluation> {
    settings.check()?;
    if !settings.totals.is_empty() {
        return Err(refusal("the papers' protocols score no totals; use backtest instead".into()));
    }
    let horizon = settings.horizon_on(&panel.layout.calendar);
    let rows = panel.series.first().map_or(0, |series| series.values.len());
    if panel.series.iter().any(|series| series.start != 0 || series.values.len() != rows) {
        return Err(Error::new(
            ErrorKind::Data,
            "the papers' protocols need series of equal length; use backtest instead",
        ));
    }
    let tenth = |tenths: f64| (rows as f64 * tenths / 10.0) as usize;
    let borders = match (protocol, split) {
        (Protocol::Incremental, Some(_)) => {
            return Err(refusal("the incremental protocol has its own parts; give no split".into()));
        }
        (Protocol::Incremental, None) => [4.3, 4.8, 5.0].map(tenth),
        (_, Some(split)) => split.borders(rows),
        (Protocol::LongHorizon, None) => Split::Shares([0.7, 0.1, 0.2]).borders(rows),
        (Protocol::Online, None) => Split::Shares([0.2, 0.05, 0.75]).borders(rows),
    };
    let [train, seen, end] = borders;
    if train == 0 || end > rows || end - seen < horizon {
        let parts = format!("{train}, {} and {} rows", seen - train, end - seen);
        let message = format!(
            "parts of {parts} do not suit {rows} rows and a horizon of {horizon}; change the split or the horizon"
        );
        return Err(Error::new(ErrorKind::Data, message));
    }
    if let Some(series) = panel.series.iter().find(|series| series.present_in(0..train as i64).next().is_none()) {
        let message =
            format!("{} has no value in the training rows; remove its column, or change the split", series.key);
        return Err(Error::new(ErrorKind::Data, message));
    }
    if protocol != Protocol::Online && settings.learner.takes_gradient_steps() {
        observer.tell(format!("the learner {} plays a part only in the online protocol", settings.learner));
    }
    let learner = if protocol == Protocol::Online { settings.learner } else { Learner::Frozen };
    let settings = &Settings { learner, ..settings.clone() };
    rayon::scope(|_| {
        let (mut history, later) = standardised(panel, train);
        reveal(&mut history, &later, train, if protocol == Protocol::Online { seen } else { rows });
        let part = |steps: Range<usize>| RowRanges {
            steps: vec![steps.start as i64..steps.end as i64; later.len()],
            whole: true,
        };
        let train_part = &part(0..train);
        let validation = &part(train..seen);
        let pretrained = Pretrained::wanted_by(settings, &history, horizon, observer)?;
        let pretrained = pretrained.as_ref();
        pretrained.iter().try_for_each(|it| it.check_work(&history, (end - seen) * later.len(), horizon))?;
        let job = Job {
            history: &history,
            settings,
            pretrained,
            horizon,
            loss: Loss::Squared,
            train: train_part,
            validation,
            observer,
        };
        let mut fitting = Fitting::train(job)?;
        let mut evaluation = Evaluation {
            parameters: fitting.parameters(),
            train_steps: fitting.steps,
            train_seconds: fitting.seconds,
            ..Evaluation::default()
        };
        let (mut ensemble, skill) = fitting.clone().finish(job)?;
        match protocol {
            Protocol::LongHorizon => evaluation.errors = test(&history, &ensemble, &part(seen..end), observer)?,
            Protocol::Online if settings.model == Model::Auto => {
                fitting.refresh(job, &part(0..seen))?;
                ensemble = fitting.finish(job)?.0;
            }
            Protocol::Online => {}
            Protocol::Incremental => {
                for parts in (5..=10).map(f64::from) {
                    let first = if parts == 5.0 { 0 } else { tenth(parts - 1.2) };
                    fitting.refresh(job, &part(first..tenth(parts - 0.2)))?;
                    ensemble = fitting.clone().finish(job)?.0;
                    evaluation.rounds.push(test(
                        &history,
                        &ensemble,
                        &part(tenth(parts - 0.2)..tenth(parts)),
                        observer,
                    )?);
                }
                let mean = |error: fn(&Round) -> f64| {
                    evaluation.rounds.iter().map(error).sum::<f64>() / evaluation.rounds.len() as f64
                };
                let windows = evaluation.rounds.iter().map(|round| round.windows).sum();
                evaluation.errors = Round { mse: mean(|round| round.mse), mae: mean(|round| round.mae), windows };
            }
        }
        let mut model = Forecaster::assemble(settings, history, ensemble, skill);
        (evaluation.summary, evaluation.validation_skill) = (model.summary(), skill);
        if protocol == Protocol::Online {
            let start = Instant::now();
            let stream: Vec<&[f64]> = later.iter().map(|values| &values[seen - train..end - train]).collect();
            evaluation.errors = test_online(&mut model, &stream, observer)?;
            evaluation.stream_seconds = Some(start.elapsed().as_secs_f64());
        }
        Ok(evaluation)
    })
}

/// The history of the first `train` rows, which sets the scales and seasons, and each series' later values.
fn standardised(mut panel: Panel, train: usize) -> (History, Vec<Vec<f64>>) {
    let later = panel.series.iter_mut().map(|series| series.values.split_off(train)).collect();
    let seasons = panel.seasons();
    let cleaning = Cleaning::none(&seasons);
    (History::new(panel, seasons, cleaning), later)
}

fn reveal(history: &mut History, later: &[Vec<f64>], train: usize, end: usize) {
    for (number, values) in later.iter().enumerate() {
        history.track_mut(number).series.values.extend(&values[..end - train]);
        history.derive(number, Track::extend);
    }
}

/// The errors of a frozen ensemble on every window of a part.
fn test(history: &History, ensemble: &Ensemble, part: &RowRanges, observer: &dyn Observer) -> Result<Round> {
    let horizon = ensemble.horizon;
    let channels = history.tracks().len();
    let windows = part.windows(history, Shape { lookback: 1, horizon, channels }, true).thinned(usize::MAX);
    let mut tally = ErrorSums::default();
    let mut targets = vec![0.0; horizon];
    let size = (1_000_000 / horizon).clamp(1, 8192).next_multiple_of(channels);
    for (done, run) in windows.chunks(size).enumerate() {
        observer.advance("testing", done * size, windows.len())?;
        for (window, medians) in run.iter().zip(ensemble.medians(history, run)) {
            history.tracks()[window.track].read_targets(window.origin, i64::MAX, &mut targets);
            tally.add(&medians, &targets);
        }
    }
    Ok(tally.round(windows.len() / channels))
}

fn test_online(model: &mut Forecaster, stream: &[&[f64]], observer: &dyn Observer) -> Result<Round> {
    let horizon = model.horizon();
    let mut tally = ErrorSums::default();
    let scale = |(values, track): (&&[f64], &Track)| {
        Vec::from_iter(values.iter().map(|x| ((x - track.mean) / track.deviation) as f32))
    };
    let targets: Vec<Vec<f32>> = stream.iter().zip(model.history.tracks()).map(scale).collect();
    let first = model.history.tracks()[0].end();
    let count = stream[0].len() + 1 - horizon;
    let to_come = |(series, values): (&Series, &&[f64])| Series { values: values.to_vec(), ..series.blank(first) };
    let to_come = Vec::from_iter(model.series().zip(stream).map(to_come));
    for (row, origin) in (first..).take(count).enumerate() {
        observer.advance("streaming", row, count)?;
        let windows: Vec<Window> = (0..stream.len()).map(|track| Window { track, origin }).collect();
        for (medians, targets) in model.ensemble.medians(&model.history, &windows).iter().zip(&targets) {
            tally.add(medians, &targets[row..]);
        }
        for (track, series) in to_come.iter().enumerate().filter(|(_, series)| !series.values[row].is_nan()) {
            model.append(track, series, origin, &mut Default::default());
        }
    }
    Ok(tally.round(count))
}
