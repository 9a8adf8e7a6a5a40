//! Finding the runs of rows that leave a series' level abruptly.

use std::ops::Range;

use super::order::{mean, median};
use super::ordinary::Ordinary;

/// A row this many deviations from the level may begin a departure.
const ONSET: f64 = 3.5;
/// A departure of n rows must be `ONSET + BREVITY / √n` deviations away, on average.
const BREVITY: f64 = 2.5;
/// The level follows ordinary rows by this gain, and the local noise by the next.
const GAIN: f64 = 0.3;
const NOISE_GAIN: f64 = 0.1;
/// The deviation of normal errors over their mean size.
const DEVIATION_PER_SIZE: f64 = 1.25;
/// A level is measured over this many rows.
const ROWS_OF_A_LEVEL: usize = 6;
/// A row is back once it has come this share of the way. Past a few rows the old level is stale, so a step of the next
/// share toward it will also do.
const BACK: f64 = 0.7;
const STEP_BACK: f64 = 0.6;
/// A shift makes this share of its way within two rows. Anything slower is a trend, which the members follow.
const ABRUPT: f64 = 0.7;
/// After more missing rows than this, the level is taken afresh.
const LONGEST_GAP: usize = 8;

/// How many rows a departure must last to be a new level, and after how many a return to the old one is a second shift.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    pub(super) confirming: usize,
    pub(super) longest: usize,
}

#[derive(Clone)]
pub(super) struct Departure {
    pub(super) rows: Range<usize>,
    /// The mean distance of its first rows from the level before, on the even scale.
    pub(super) size: f64,
    /// What it does to the values, and what it adds to them.
    pub(super) effect: f64,
    pub(super) rise: f64,
}

#[derive(Default)]
pub(super) struct Departures {
    pub(super) passed: Vec<Departure>,
    pub(super) shifts: Vec<Departure>,
    /// One that reaches the last row, and is too short to be a shift.
    pub(super) open: Option<Departure>,
}

struct Search<'a> {
    ordinary: &'a Ordinary,
    values: &'a [f64],
    /// The rows that have a value, and their levels less the drift.
    rows: Vec<usize>,
    levels: Vec<f64>,
}

impl Search<'_> {
    fn level_from(&self, first: usize, count: usize) -> f64 {
        median(self.levels[first..].iter().copied().take(count))
    }

    /// The first row after `onset` that is back at `level`, if one comes within `longest`.
    fn return_after(&self, onset: usize, level: f64, longest: usize) -> Option<usize> {
        let mut inner = self.levels[onset];
        let mut jump = inner - level;
        for next in onset + 1..self.levels.len().min(onset + longest + 1) {
            let length = next - onset;
            let is_long = length >= ROWS_OF_A_LEVEL / 2;
            let is_back =
                |value: &&f64| (*value - level) / jump < 1.0 - BACK || (is_long && (inner - *value) / jump > STEP_BACK);
            // One row does not end a long departure by itself.
            let is_backed = !is_long || self.levels[next + 1..].iter().take(2).any(|value| is_back(&value));
            if is_back(&&self.levels[next]) && is_backed {
                return Some(next);
            }
            inner += GAIN.max(1.0 / (length + 1) as f64) * (self.levels[next] - inner);
            if length < ROWS_OF_A_LEVEL {
                jump = inner - level;
            }
        }
        None
    }

    fn departure(&self, run: Range<usize>, level: f64) -> Departure {
        let first = run.start..run.end.min(run.start + ROWS_OF_A_LEVEL);
        let rows = self.rows[first.clone()].iter().copied();
        let expected = |row: usize| self.ordinary.expected(row, level + self.ordinary.drift * row as f64);
        let value = mean(rows.clone().map(|row| self.values[row]));
        let expected = mean(rows.map(expected));
        let effect = self.ordinary.effect(value, expected);
        let size = mean(self.levels[first].iter().copied()) - level;
        Departure { rows: self.rows[run.start]..self.rows[run.end - 1] + 1, size, effect, rise: value - expected }
    }

    fn is_abrupt(&self, onset: usize, departure: &Departure) -> bool {
        let edge = self.level_from(onset + 1, 1) - self.levels[onset.saturating_sub(1)];
        let settled = self.level_from(onset + 1, ROWS_OF_A_LEVEL) - self.level_from(onset + 1, 1) + departure.size;
        [edge, settled].iter().all(|size| (ABRUPT..ABRUPT.recip()).contains(&(size / departure.size)))
    }
}

pub(super) fn find(ordinary: &Ordinary, values: &[f64], pace: Pace) -> Departures {
    let rows = Vec::from_iter((0..values.len()).filter(|&row| !ordinary.levels[row].is_nan()));
    let levels = rows.iter().map(|&row| ordinary.levels[row] - ordinary.drift * row as f64).collect();
    let search = Search { ordinary, values, rows, levels };
    let Search { rows, levels, .. } = &search;

    let mut found = Departures::default();
    let mut level = search.level_from(0, ROWS_OF_A_LEVEL);
    let mut local_noise = ordinary.noise;
    let mut next = 1;
    while next < levels.len() {
        if rows[next] - rows[next - 1] > LONGEST_GAP {
            level = search.level_from(next, ROWS_OF_A_LEVEL / 2);
        }
        let noise = ordinary.noise.max(local_noise);
        let error = levels[next] - level;
        if error.abs() > ONSET * noise {
            let back = search.return_after(next, level, pace.longest);
            let run = next..back.unwrap_or(levels.len().min(next + pace.longest));
            let departure = search.departure(run.clone(), level);
            let needed = ONSET + BREVITY / (run.len() as f64).sqrt();
            if departure.size.abs() > needed * noise && departure.effect.is_finite() {
                if back.is_some() {
                    found.passed.push(departure);
                    if run.len() > ROWS_OF_A_LEVEL {
                        level = search.level_from(run.end, ROWS_OF_A_LEVEL / 2);
                    }
                    next = run.end;
                    continue;
                } else if run.len() < pace.confirming {
                    found.open = Some(departure);
                    break;
                } else if search.is_abrupt(next, &departure) {
                    level += departure.size;
                    found.shifts.push(departure);
                    next += 1;
                    continue;
                }
            }
        }
        let bounded = error.clamp(-ONSET * noise, ONSET * noise);
        level += GAIN * bounded;
        local_noise += NOISE_GAIN * (DEVIATION_PER_SIZE * bounded.abs() - local_noise);
        next += 1;
    }
    found
}
