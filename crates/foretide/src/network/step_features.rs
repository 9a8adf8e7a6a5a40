//! What the step head and the trees read about each window and each of its steps.

use std::f32::consts::TAU;
use std::sync::LazyLock;

use foretide_nn::kernels::{self, repeat};

use crate::Result;
use crate::checks::within;
use crate::history::{Batch, Encoder, Feature, History, Track};

/// The longest period that lags reach back by: a year of quarter hours.
const LONGEST_PERIOD: usize = 36_000;
/// Lags stay nearly linear within this many scales of the centre.
const LINEAR_RANGE: f32 = 3.0;
const HARMONICS: usize = 3;
const POSITIONS: usize = 4;
const PER_KNOWN: usize = 5;

/// One turn of a sine. Looking harmonics up is far faster than computing them, and precise enough.
const TURN: usize = 4096;
static SINE: LazyLock<[f32; TURN]> = LazyLock::new(|| std::array::from_fn(|i| (TAU * i as f32 / TURN as f32).sin()));

/// The values at the same place in earlier periods.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lags {
    pub(super) period: usize,
    /// How many are read one by one.
    pub(super) single: usize,
    /// How many are averaged.
    pub(super) averaged: usize,
}

impl Lags {
    /// Those read one by one, their average, and the first one moved to today's level.
    fn features(self) -> usize {
        self.single + 2
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Features {
    pub(crate) encoder: Encoder,
    pub(super) lags: Vec<Lags>,
    /// Harmonics of the day, the week and the year.
    pub(super) harmonics: [usize; 3],
}

/// Hands out one window's part of each row of the feature matrix in turn.
struct Rows<'a> {
    rows: std::slice::ChunksExactMut<'a, f32>,
    part: std::ops::Range<usize>,
}

impl<'a> Rows<'a> {
    fn next(&mut self) -> &'a mut [f32] {
        &mut self.rows.next().expect("per_step counts every feature")[self.part.clone()]
    }
}

/// Writes, for each step, the value `back` periods before the latest one known at its place in the period.
fn read_lag(track: &Track, origin: i64, period: usize, back: usize, out: &mut [f32]) {
    let span = period.min(out.len());
    track.read_inputs(origin, origin - (back * period + period - span) as i64, 1, &mut out[..span]);
    repeat(out, span);
}

fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len().max(1) as f32
}

impl Features {
    pub(crate) fn new(history: &History, encoder: Encoder) -> Self {
        let rows = history.typical_length();
        let season = history.season();
        let cycles = history.layout().calendar.steps_per();
        let mut lags = vec![Lags { period: season, single: 3, averaged: 7 }];
        // Longer periods are whole numbers of shorter ones, so that a year back is the same weekday.
        let mut add = |length: f64, grain: usize, single: usize, averaged: usize| {
            let period = (length / grain as f64).round() as usize * grain;
            let is_new = lags.iter().all(|lags| lags.period != period);
            if is_new && period > season && period <= LONGEST_PERIOD && 2 * rows >= 3 * period {
                lags.push(Lags { period, single, averaged: averaged.min(rows / period).max(single) });
            }
        };
        let is_year = |period: usize| cycles[2].is_some_and(|year| (period as f64 - year).abs() < 0.02 * year);
        history.seasons.iter().filter(|&&period| !is_year(period)).for_each(|&period| add(period as f64, season, 2, 4));
        if let Some(year) = cycles[2] {
            add(year, cycles[1].map_or(1, |week| week.round() as usize), 1, 1);
        }
        // A cycle that the data has not gone round would only tell the network the date.
        let harmonics = [0, 1, 2].map(|cycle| match cycles[cycle] {
            Some(steps) if rows as f64 >= 1.5 * steps => HARMONICS.min(steps as usize / 2),
            _ => 0,
        });
        Self { encoder, lags, harmonics }
    }

    pub(crate) fn check(&self) -> Result<()> {
        within("the number of lagged periods", self.lags.len(), 1..=8)?;
        within("the number of harmonics", self.harmonics.into_iter().max().unwrap_or(0), 0..=16)?;
        self.lags.iter().try_for_each(|lags| {
            within("a lag's period", lags.period, 1..=100 * LONGEST_PERIOD)?;
            within("a number of lags", lags.averaged, lags.single.max(1)..=16)
        })
    }

    pub(crate) fn reach(&self) -> usize {
        self.lags.iter().map(|lags| lags.period * lags.averaged + self.lags[0].period.max(3)).max().unwrap_or(0)
    }

    fn lag_features(&self) -> usize {
        self.lags.iter().map(|lags| lags.features()).sum()
    }

    pub(crate) fn per_step(&self) -> usize {
        let covariates = PER_KNOWN * self.encoder.known.len() + self.encoder.past.len();
        POSITIONS + self.lag_features() + 2 * self.harmonics.iter().sum::<usize>() + covariates
    }

    pub(crate) fn per_window(&self) -> usize {
        2 + 3 * self.encoder.known.len() + 2 * self.encoder.past.len() + self.encoder.constant.len()
    }

    /// The step features that tell apart what the others do not: all but the repeated forms of the position.
    pub(crate) fn distinct(&self) -> std::ops::Range<usize> {
        POSITIONS - 1..self.per_step()
    }

    /// For each known covariate, the step features of its value and of its values in earlier periods.
    pub(crate) fn known_rows(&self) -> impl Iterator<Item = (usize, [usize; 2])> {
        let first = self.per_step() - PER_KNOWN * self.encoder.known.len() - self.encoder.past.len();
        let rows = (first..).step_by(PER_KNOWN).take(self.encoder.known.len());
        rows.map(|row| (row, [row + PER_KNOWN - 2, row + PER_KNOWN - 1]))
    }

    /// Writes a row for each window.
    pub(crate) fn write_windows(
        &self,
        batch: Batch<'_>,
        horizon: usize,
        [centres, scales]: [&[f32]; 2],
        out: &mut [f32],
    ) {
        let season = self.lags[0].period;
        let mut values = vec![0.0; season + horizon];
        let mut row = Vec::with_capacity(self.per_window());
        for (index, ((track, origin), out)) in batch.rows().zip(out.chunks_exact_mut(self.per_window())).enumerate() {
            // How far above zero the series stands, and how much of it there is.
            let height = (centres[index] + (track.mean / track.deviation) as f32) / scales[index];
            let seen = (origin - track.start()) as f32 / self.reach().min(4 * season.max(12)) as f32;
            row.clear();
            row.extend([0.5 * height.clamp(-100.0, 100.0).asinh(), seen.min(1.0)]);
            for feature in &self.encoder.known {
                feature.read(track, origin - season as i64, origin, &mut values);
                row.extend([values[season - 1], mean(&values[..season]), mean(&values[season..])]);
            }
            for feature in &self.encoder.past {
                feature.read(track, origin - season as i64, origin, &mut values[..season]);
                row.extend([values[season - 1], mean(&values[..season])]);
            }
            row.extend(self.encoder.constant.iter().map(|feature| feature.constant(&track.series)));
            out.copy_from_slice(&row);
        }
    }

    /// Writes a row for each feature, with each window's steps side by side.
    pub(crate) fn write_steps(
        &self,
        batch: Batch<'_>,
        horizon: usize,
        [centres, scales]: [&[f32]; 2],
        out: &mut [f32],
    ) {
        let width = batch.windows.len() * horizon;
        let mut scratch = Vec::new();
        let (positions, out) = out.split_at_mut(POSITIONS * width);
        for (feature, row) in positions.chunks_exact_mut(width).enumerate() {
            let position = |step: f32| [1.0, 2.0 * step / horizon as f32 - 1.0, 2.0 / (1.0 + step), 8.0 / (8.0 + step)];
            row[..horizon].iter_mut().enumerate().for_each(|(step, out)| *out = position(step as f32)[feature]);
            repeat(row, horizon);
        }
        for (index, (track, origin)) in batch.rows().enumerate() {
            let mut rows = Rows { rows: out.chunks_exact_mut(width), part: index * horizon..(index + 1) * horizon };
            self.write_lags(track, origin, (centres[index], scales[index]), &mut rows, &mut scratch);
            if self.harmonics != [0; 3] {
                self.write_harmonics(&batch.history.layout().calendar.phases(origin, horizon), &mut rows);
            }
            self.write_covariates(track, origin, &mut rows, &mut scratch);
        }
        let lags = &mut out[..self.lag_features() * width];
        kernels::asinh(lags);
        kernels::scale(lags, LINEAR_RANGE);
    }

    fn write_lags(
        &self,
        track: &Track,
        origin: i64,
        (centre, scale): (f32, f32),
        rows: &mut Rows<'_>,
        lag: &mut Vec<f32>,
    ) {
        let seen = (origin - track.start()).max(0) as usize;
        let factor = (LINEAR_RANGE * scale).recip();
        let standardise = |from: &[f32], centre: f32, out: &mut [f32]| {
            out.iter_mut().zip(from).for_each(|(out, value)| *out = (value - centre) * factor);
        };
        lag.resize(rows.part.len(), 0.0);
        let mut period = 1;
        for lags in &self.lags {
            // A young series falls back on the longest period that it has seen, and on the oldest turn of it.
            period = if seen >= lags.period { lags.period } else { period };
            let turns = (seen / period).clamp(1, lags.averaged);
            let average = rows.next();
            let moved = rows.next();
            average.fill(-centre * factor);
            for back in 0..turns.max(lags.single) {
                if back < turns {
                    read_lag(track, origin, period, back, lag);
                    let share = factor / turns as f32;
                    average.iter_mut().zip(&*lag).for_each(|(sum, value)| *sum += value * share);
                }
                if back == 0 {
                    let span = if period > self.lags[0].period { self.lags[0].period } else { 3 };
                    let now = track.before(origin, span).0;
                    let then = track.before_as_seen(origin, origin - period as i64, span).0;
                    let rise = if then.len() == span { mean(now) - mean(then) } else { 0.0 };
                    standardise(lag, centre - rise, moved);
                }
                if back < lags.single {
                    standardise(lag, centre, rows.next());
                }
            }
        }
    }

    fn write_harmonics(&self, phases: &[[f32; 3]], rows: &mut Rows<'_>) {
        let sine = &*SINE;
        for (cycle, &harmonics) in self.harmonics.iter().enumerate() {
            for harmonic in 1..=harmonics {
                for ((sin, cos), phase) in rows.next().iter_mut().zip(rows.next()).zip(phases) {
                    let place = (phase[cycle] * (harmonic * TURN) as f32) as u32 as usize;
                    (*sin, *cos) = (sine[place % TURN], sine[(place + TURN / 4) % TURN]);
                }
            }
        }
    }

    fn write_covariates(&self, track: &Track, origin: i64, rows: &mut Rows<'_>, values: &mut Vec<f32>) {
        let horizon = rows.part.len();
        let season = self.lags[0].period;
        let periods = [season, self.lags.get(1).filter(|lags| lags.single > 1).map_or(2 * season, |lags| lags.period)];
        let read_lag = |feature: &Feature, period: usize, out: &mut [f32]| {
            let span = period.min(horizon);
            feature.read(track, origin - period as i64, origin, &mut out[..span]);
            repeat(out, span);
        };
        // Effects such as heating trail their cause, and those such as holiday shopping lead it.
        let trail = (season / 6).max(1);
        values.resize(trail + horizon, 0.0);
        for feature in &self.encoder.known {
            feature.read(track, origin - trail as i64, origin, values);
            rows.next().copy_from_slice(&values[trail..]);
            let mut sum: f32 = values[..trail].iter().sum();
            for (step, out) in rows.next().iter_mut().enumerate() {
                *out = sum / trail as f32;
                sum += values[step + trail] - values[step];
            }
            let last = values.len() - 1;
            rows.next()
                .iter_mut()
                .enumerate()
                .for_each(|(step, out)| *out = values[last.min(trail + step + trail.div_ceil(2))]);
            periods.iter().for_each(|&period| read_lag(feature, period, rows.next()));
        }
        self.encoder.past.iter().for_each(|feature| read_lag(feature, season, rows.next()));
    }
}
