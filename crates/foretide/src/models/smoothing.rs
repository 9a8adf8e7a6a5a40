//! An average of Holt–Winters smoothers, refitted for every forecast.
//!
//! ```text
//! e = y − (ℓ + φb + s)        ℓ ← ℓ + φb + αe        b ← φb + αβe        s ← s + (1 − α)γe
//! ```
//!
//! No parameter is optimised. A fixed grid of smoothers runs side by side in vector lanes, on the values and on their
//! logarithms, with and without a season. Their forecasts are averaged with weights that follow their likelihoods. That
//! takes microseconds, needs no stored state, and is steadier on short series than picking one smoother.

use std::ops::Range;

use foretide_nn::kernels::smoothers::{Bank, Gains, SMOOTHERS, Smoothers, smooth};
use foretide_nn::kernels::{self, total};

use super::{Declined, Formula, Inputs, Occasion};
use super::{naive, young_season};
use crate::history::{History, Track};

const ALPHAS: [f32; 8] = [0.02, 0.06, 0.12, 0.22, 0.35, 0.55, 0.78, 1.0];
/// β, φ, the share of the overall slope that b starts at, and the prior cost in units of log likelihood.
const TRENDS: [[f32; 4]; SMOOTHERS / ALPHAS.len()] = [
    [0.0, 1.0, 0.0, 0.0],
    [0.0, 1.0, 0.5, 0.0],
    [0.0, 1.0, 1.0, 1.0],
    [0.04, 0.98, 1.0, 1.5],
    [0.15, 0.92, 0.5, 1.5],
    [0.4, 0.8, 0.0, 2.0],
];
const GAMMAS: [f32; 3] = [0.0, 0.15, 0.4];
/// Likelihoods are flattened by this power, since no smoother is the true model.
const TEMPER: f32 = 0.5;
/// With this many rows, half of their overall slope is believed. With fewer, none is taken to be growth by a ratio.
const ROWS_FOR_A_TREND: f32 = 6.0;
/// A smoother this far below the best score has no weight to speak of.
const NEGLIGIBLE: f32 = 8.0;

pub(crate) struct Smoothing;

impl Formula for Smoothing {
    fn lookback(&self, history: &History) -> usize {
        lookback(&history.seasons)
    }

    fn forecast(&self, inputs: Inputs<'_>, track: &Track, origin: i64, out: &mut [f32]) -> Result<(), Declined> {
        forecast(track, origin, &inputs.history.seasons, out);
        Ok(())
    }

    fn prior(&self, occasion: &Occasion<'_>) -> Option<f32> {
        Some(if occasion.is_short { 2.0 } else { 0.2 })
    }
}

/// How many rows a forecast reads.
pub(crate) fn lookback(seasons: &[usize]) -> usize {
    let season = seasons.iter().rfind(|&&season| season <= LONGEST_SEASON).unwrap_or(&1);
    (season * if *season < 100 { 6 } else { 4 }).max(144)
}

const LONGEST_SEASON: usize = 340;

/// The longest season that `rows` show at least twice.
pub(super) fn usable_season(seasons: &[usize], rows: usize) -> usize {
    seasons.iter().copied().rfind(|&season| season <= LONGEST_SEASON && rows >= 2 * season).unwrap_or(1)
}

/// The mean departure from the centred moving average at each place in the season, shrunk to the share that is signal.
pub(super) fn seasonal_profile(values: &[f32], season: usize) -> Vec<f32> {
    if season == 1 {
        return vec![0.0];
    }
    let mut sums = vec![0.0_f32; season];
    let mut counts = vec![0.0_f32; season];
    let mut squares = 0.0;
    let half = season / 2;
    let mut sum = total(&values[..season]);
    for (start, place) in (0..values.len() - season).zip((0..season).cycle().skip(half)) {
        let next = sum + (values[start + season] - values[start]);
        let average = if season.is_multiple_of(2) { 0.5 * (sum + next) } else { sum } / season as f32;
        let departure = values[start + half] - average;
        sums[place] += departure;
        counts[place] += 1.0;
        (sum, squares) = (next, squares + departure * departure);
    }
    let mut profile: Vec<f32> = sums.iter().zip(&counts).map(|(sum, count)| sum / count.max(1.0)).collect();
    // James–Stein shrinkage: noise alone would explain one variance for each place.
    let explained: f32 = profile.iter().zip(&sums).map(|(mean, sum)| mean * sum).sum();
    let freedom = counts.iter().sum::<f32>() - season as f32;
    let noise = if freedom > 0.0 { (squares - explained).max(0.0) / freedom * season as f32 } else { 0.2 * explained };
    let kept = (1.0 - noise / explained.max(1e-20)).max(0.0);
    let mean = profile.iter().sum::<f32>() / season as f32;
    profile.iter_mut().for_each(|value| *value = kept * (*value - mean));
    profile
}

/// The grid of smoothers after the last row.
struct Grid {
    smoothers: Smoothers,
    /// Each smoother's tempered log likelihood, less its prior cost.
    score: [f32; SMOOTHERS],
    /// The best of those.
    peak: f32,
    logarithmic: bool,
}

/// A value for each smoother, from its α and its trend.
fn bank(value: impl Fn(f32, [f32; 4]) -> f32) -> Bank {
    let mut bank = Bank([0.0; SMOOTHERS]);
    for (row, trend) in bank.0.as_chunks_mut::<{ ALPHAS.len() }>().0.iter_mut().zip(TRENDS) {
        row.iter_mut().zip(ALPHAS).for_each(|(out, alpha)| *out = value(alpha, trend));
    }
    bank
}

/// The rows that are read, on the scale that they are smoothed on.
struct Scale {
    /// Filled where they are missing.
    values: Vec<f32>,
    /// NaN where they are missing.
    observed: Vec<f32>,
    count: usize,
    /// For logarithms, the log of the transform's mean slope.
    stretch: Option<f32>,
    profile: Vec<f32>,
}

impl Scale {
    fn new(values: Vec<f32>, targets: &[f32], season: usize, stretch: Option<f32>) -> Self {
        let observed =
            values.iter().zip(targets).map(|(&value, y)| if y.is_nan() { f32::NAN } else { value }).collect();
        let count = targets.iter().filter(|target| !target.is_nan()).count();
        Self { profile: seasonal_profile(&values, season), values, observed, count, stretch }
    }

    /// Runs the grid with this seasonal gain γ, or with no season.
    fn run(&self, gamma: Option<f32>) -> Grid {
        let len = self.values.len();
        let profile = if gamma.is_some() { &self.profile[..] } else { &[0.0] };
        let adjusted = |range: Range<usize>| {
            let mut places = profile.to_vec();
            places.rotate_left(range.start % profile.len());
            let seasonal =
                total(&places) * (range.len() / places.len()) as f32 + total(&places[..range.len() % places.len()]);
            (total(&self.values[range.clone()]) - seasonal) / range.len() as f32
        };
        let third = len.div_ceil(3);
        let opening = len.div_ceil(4).min(8);
        let overall = (adjusted(len - third..len) - adjusted(0..third)) / (len - third).max(1) as f32;
        let overall = overall / (1.0 + (ROWS_FOR_A_TREND / len as f32).powi(4));
        // The kernel keeps ℓ + φb and φb, which are what the next row needs.
        let gains = Gains {
            level: bank(|alpha, [beta, phi, ..]| alpha + alpha * beta * phi),
            slope: bank(|alpha, [beta, phi, ..]| alpha * beta * phi),
            season: bank(|alpha, _| (1.0 - alpha) * gamma.unwrap_or(0.0)),
            damping: bank(|_, [_, phi, ..]| phi),
        };
        let first = adjusted(0..opening);
        let middle = (opening + 1) as f32 / 2.0;
        let mut smoothers = Smoothers {
            level: bank(|_, [_, phi, share, _]| first + share * overall * (phi - middle)),
            slope: bank(|_, [_, phi, share, _]| share * overall * phi),
            seasonal: profile.iter().map(|&value| Bank([value; SMOOTHERS])).collect(),
            errors: Bank([1e-6; SMOOTHERS]),
        };
        smooth(&mut smoothers, &gains, &self.observed);

        // The profile was fitted to these very rows, which flatters it by about half a unit for each place.
        let flattery = if gamma.is_some() { 0.5 * profile.len() as f32 } else { 0.0 };
        let mut score = smoothers.errors.0;
        let stretch = self.stretch.unwrap_or(0.0);
        kernels::logarithm(&mut score);
        for (score, cost) in score.iter_mut().zip(bank(|_, [.., cost]| cost).0) {
            *score = TEMPER * (self.count as f32 * (stretch - *score) - flattery) - cost;
        }
        Grid { smoothers, score, peak: score.into_iter().fold(f32::MIN, f32::max), logarithmic: self.stretch.is_some() }
    }
}

impl Grid {
    /// Writes the mean forecast of its smoothers, and returns their total weight.
    fn forecast(self, best: f32, out: &mut [f32]) -> f32 {
        let weights = self.score.map(|score| (score - best).max(-40.0).exp());
        let Smoothers { level, mut slope, seasonal, .. } = self.smoothers;
        let phi = bank(|_, [_, phi, ..]| phi);
        let sum = total(&weights);
        let mut level = kernels::dot(&weights, &level.0);
        for (out, seasonal) in out.iter_mut().zip(seasonal.iter().cycle()) {
            *out = (level + kernels::dot(&weights, &seasonal.0)) / sum;
            slope.0.iter_mut().zip(phi.0).for_each(|(slope, phi)| *slope = phi * *slope + 1e-15);
            level += kernels::dot(&weights, &slope.0);
        }
        sum
    }
}

/// The logarithm of a positive series' values over their mean, as a map of the scaled values.
#[derive(Clone, Copy)]
pub(super) struct Logarithm {
    centre: f32,
    /// The distance from `centre` down to the series' zero, in scaled units.
    height: f32,
}

impl Logarithm {
    pub(super) fn of(track: &Track, values: &[f32]) -> Option<Self> {
        let centre = total(values) / values.len() as f32;
        let height = centre + (track.mean / track.deviation) as f32;
        let positive = values.iter().fold(true, |positive, value| positive & (value - centre > -0.98 * height));
        // Far from zero, the logarithm is as good as linear.
        (positive && (1e-6..300.0).contains(&height)).then_some(Self { centre, height })
    }

    pub(super) fn apply(self, values: &[f32]) -> Vec<f32> {
        let mut ratios =
            Vec::from_iter(values.iter().map(|value| (1.0 + (value - self.centre) / self.height).max(1e-6)));
        kernels::logarithm(&mut ratios);
        ratios
    }

    pub(super) fn undo(self, value: f32) -> f32 {
        self.centre + self.height * value.min(10.0).exp_m1()
    }
}

pub(crate) fn forecast(track: &Track, origin: i64, seasons: &[usize], out: &mut [f32]) {
    let (values, targets) = track.before(origin, lookback(seasons));
    extend(track, values, targets, seasons, out).unwrap_or_else(|| naive::forecast(track, origin, 1, out));
}

/// Writes what follows `values`, which are on a series' scale and missing where `targets` are. `None` if they are few.
pub(super) fn extend(track: &Track, values: &[f32], targets: &[f32], seasons: &[usize], out: &mut [f32]) -> Option<()> {
    let oldest = values.len().saturating_sub(lookback(seasons));
    let first = (oldest..values.len().saturating_sub(2)).find(|&row| !targets[row].is_nan())?;
    let values = &values[first..];
    let targets = &targets[first..];
    let young = seasons.first().copied().filter(|&it| it <= LONGEST_SEASON && young_season::is_young(it, values.len()));
    let Some(season) = young else {
        average_smoothers(track, values, targets, usable_season(seasons, values.len()), out);
        return Some(());
    };
    let logarithm = Logarithm::of(track, values);
    let even = |values: &[f32]| logarithm.map_or_else(|| values.to_vec(), |log| log.apply(values));
    let undo = |value: f32| logarithm.map_or(value, |log| log.undo(value));
    let profile = young_season::profile(&even(values), season);
    let seasonal = profile.iter().cycle();
    let adjusted = Vec::from_iter(even(values).iter().zip(seasonal.clone()).map(|(value, part)| undo(value - part)));
    average_smoothers(track, &adjusted, targets, 1, out);
    let restored = even(out).into_iter().zip(seasonal.skip(values.len())).map(|(value, part)| undo(value + part));
    out.iter_mut().zip(restored).for_each(|(out, value)| *out = value);
    Some(())
}

fn average_smoothers(track: &Track, values: &[f32], targets: &[f32], season: usize, out: &mut [f32]) {
    let logarithm = Logarithm::of(track, values).filter(|_| values.len() as f32 > ROWS_FOR_A_TREND);
    let mut scales = vec![Scale::new(values.to_vec(), targets, season, None)];
    scales.extend(logarithm.map(|log| {
        let logs = log.apply(values);
        let stretch = -log.height.ln() - total(&logs) / logs.len() as f32;
        Scale::new(logs, targets, season, Some(stretch))
    }));
    let best = |grids: &[Grid]| grids.iter().map(|grid| grid.peak).fold(f32::MIN, f32::max);
    let mut grids = Vec::from_iter(scales.iter().map(|scale| scale.run((season > 1).then_some(GAMMAS[1]))));
    // A scale that has clearly lost with one seasonal gain is not tried with the others.
    let bar = best(&grids) - 1.5 * NEGLIGIBLE;
    for (index, scale) in scales.iter().enumerate() {
        if season > 1 && grids[index].peak > bar {
            grids.extend([None, Some(GAMMAS[0]), Some(GAMMAS[2])].map(|gamma| scale.run(gamma)));
        }
    }
    let best = best(&grids);
    let mut part = vec![0.0; out.len()];
    let mut weights = 0.0;
    out.fill(0.0);
    for grid in grids.into_iter().filter(|grid| grid.peak > best - NEGLIGIBLE) {
        let undo = logarithm.filter(|_| grid.logarithmic);
        let weight = grid.forecast(best, &mut part);
        for (out, &value) in out.iter_mut().zip(&part) {
            *out += weight * undo.map_or(value, |log| log.undo(value));
        }
        weights += weight;
    }
    out.iter_mut().for_each(|out| *out /= weights);
}
