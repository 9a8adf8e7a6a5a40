//! One series: its rows as they came, and the scaled, filled copy that models read.

use std::ops::Range;

use foretide_data::{Covariate, Layout, Role, Series};
use serde::{Deserialize, Serialize};

/// Rows that the range of normal values rests on before any value is doubted.
const SETTLED_ROWS: usize = 20;
/// A value this many times that range outside it is wild.
pub(super) const WILD: f64 = 25.0;
/// This many wild values in a row are a new level, and this many of one size are a recurring peak.
const NEW_LEVEL: usize = 3;
/// Gaps up to this long repeat the last value; longer ones go on with the last season.
const SHORT_GAP: usize = 2;
/// Recent rows over which the error unit is measured.
const UNIT_ROWS: usize = 4096;

/// How the scaled copy is made.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Cleaning {
    pub(crate) season: usize,
    /// Whether wild values are masked, and scales follow a new level. The papers' protocols do neither.
    pub(crate) screens: bool,
}

/// The range of the values believed so far, and the run of wild ones at the end.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Screen {
    low: f64,
    high: f64,
    believed: usize,
    doubted: usize,
    /// The latest wild value, and how many of about its size have come.
    peak: (f64, usize),
}

impl Screen {
    const EMPTY: Self = Self { low: f64::MAX, high: f64::MIN, believed: 0, doubted: 0, peak: (0.0, 0) };

    /// Judges the value at `index` by those before it.
    fn believes(&mut self, values: &[f64], index: usize, Cleaning { season, screens }: Cleaning) -> bool {
        let (value, margin) = (values[index], WILD * (self.high - self.low));
        let wild = margin > 0.0 && (value < self.low - margin || value > self.high + margin);
        if screens && wild && self.believed >= SETTLED_ROWS && self.doubted + 1 < NEW_LEVEL {
            let is_alike = |earlier: f64| (earlier - value).abs() < (earlier - self.low).abs();
            let is_seasonal =
                (1..NEW_LEVEL).all(|turns| index.checked_sub(turns * season).is_some_and(|at| is_alike(values[at])));
            // The very same number again is more likely a code for missing than a peak.
            let (peak, count) = self.peak;
            self.peak = (value, if is_alike(peak) && peak != value { count + 1 } else { 1 });
            if !is_seasonal && self.peak.1 < NEW_LEVEL {
                self.doubted += 1;
                return false;
            }
        }
        (self.low, self.high) = (self.low.min(value), self.high.max(value));
        (self.believed, self.doubted) = (self.believed + 1, 0);
        true
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Track {
    pub(crate) series: Series,
    /// Scaled values, with those that are missing or wild filled from earlier ones.
    inputs: Vec<f32>,
    /// Scaled values, with NaN for those that are missing or wild.
    targets: Vec<f32>,
    pub(crate) mean: f64,
    pub(crate) deviation: f64,
    /// The mean absolute change over one season, scaled. Errors of different series are compared in this unit.
    pub(crate) unit: f32,
    screen: Screen,
}

impl Track {
    pub(crate) fn new(series: Series, cleaning: Cleaning) -> Self {
        let (inputs, targets) = Default::default();
        let mut track = Self { series, inputs, targets, mean: 0.0, deviation: 1.0, unit: 1.0, screen: Screen::EMPTY };
        track.rescale(cleaning);
        track
    }

    pub(crate) fn len(&self) -> usize {
        self.inputs.len()
    }

    pub(crate) fn start(&self) -> i64 {
        self.series.start
    }

    /// The step after its last row, which is where a forecast starts.
    pub(crate) fn end(&self) -> i64 {
        self.series.end()
    }

    /// The step after its last believed value.
    pub(crate) fn observed_end(&self) -> i64 {
        self.end() - self.targets.iter().rev().take_while(|target| target.is_nan()).count() as i64
    }

    pub(crate) fn steps(&self) -> Range<i64> {
        self.start()..self.end()
    }

    /// How many values it has ever believed.
    pub(crate) fn observed(&self) -> usize {
        self.screen.believed
    }

    /// Maps scaled forecasts to the series' own units. A constant series keeps its constant, and one that has never
    /// been negative stays so.
    pub(crate) fn unscaler(&self) -> impl Fn(f32) -> f64 {
        let Self { mean, deviation, screen: Screen { low, high, .. }, .. } = *self;
        let (least, most) = if low == high { (low, high) } else { (if low >= 0.0 { 0.0 } else { f64::MIN }, f64::MAX) };
        // Digits past the precision of `f32` are noise, and would only lengthen the output.
        let grain = 10_f64.powi((6.0 - deviation.log10().floor()).clamp(0.0, 300.0) as i32);
        move |scaled| {
            let value = mean + deviation * f64::from(scaled);
            let rounded = (value * grain).round() / grain;
            (if rounded.is_finite() { rounded + 0.0 } else { value }).clamp(least, most)
        }
    }

    /// How many stored values are masked as wild.
    pub(crate) fn wild(&self) -> usize {
        self.series.values.iter().zip(&self.targets).filter(|(raw, target)| !raw.is_nan() && target.is_nan()).count()
    }

    pub(crate) fn is_whole(&self, layout: &Layout) -> bool {
        let (Series { values, covariates, vintages, start, .. }, columns) = (&self.series, layout.covariates.len());
        [self.inputs.len(), self.targets.len()] == [values.len(); 2]
            && start.unsigned_abs() < 1 << 62
            && layout.suits(&self.series.key)
            && covariates.len() == columns
            && vintages.iter().all(|vintage| vintage.values.len() == columns)
    }

    /// Its scaled inputs, for asking what a forecast would have been.
    pub(crate) fn inputs_mut(&mut self) -> &mut [f32] {
        &mut self.inputs
    }

    /// Up to `most` inputs and targets before `origin`.
    pub(crate) fn before(&self, origin: i64, most: usize) -> (&[f32], &[f32]) {
        let end = (origin - self.start()).clamp(0, self.len() as i64) as usize;
        let range = end.saturating_sub(most)..end;
        (&self.inputs[range.clone()], &self.targets[range])
    }

    /// Writes the inputs of the steps before `origin`. Steps before the first row repeat the first season, and steps
    /// after the last row repeat that row.
    pub(crate) fn read_inputs(&self, origin: i64, season: usize, out: &mut [f32]) {
        let beyond = (origin - self.end()).clamp(0, out.len() as i64) as usize;
        let (known, _) = self.before(origin, out.len() - beyond);
        let lacking = out.len() - beyond - known.len();
        out[lacking..][..known.len()].copy_from_slice(known);
        let last = self.before(origin, 1).0.first().copied().unwrap_or(0.0);
        out[lacking + known.len()..].fill(last);
        let period = if known.len() >= season { season } else { 1 };
        for index in (0..lacking).rev() {
            out[index] = out.get(index + period).copied().unwrap_or(last);
        }
    }

    /// Writes the targets from step `first` on, with NaN for steps at or after `limit` and for those not stored.
    pub(crate) fn read_targets(&self, first: i64, limit: i64, out: &mut [f32]) {
        let stop = (first + out.len() as i64).min(limit).min(self.end());
        let (_, known) = self.before(stop, (stop - first).max(0) as usize);
        let lacking = ((stop - first).max(0) as usize - known.len()).min(out.len());
        out[..lacking].fill(f32::NAN);
        out[lacking..][..known.len()].copy_from_slice(known);
        out[lacking + known.len()..].fill(f32::NAN);
    }

    /// The total absolute error of a forecast in the series' unit, and the number of targets that were observed.
    pub(crate) fn error(&self, forecast: &[f32], targets: &[f32]) -> (f64, usize) {
        let errors = forecast.iter().zip(targets).filter(|(_, target)| !target.is_nan()).map(|(a, b)| (a - b).abs());
        let (total, count) = errors.fold((0.0, 0), |(total, count), error| (total + error, count + 1));
        (f64::from(total / self.unit), count)
    }

    /// Appends a row, and says whether the scale had to change for it.
    pub(crate) fn push(&mut self, value: f64, cleaning: Cleaning) -> bool {
        let before = self.screen;
        self.series.values.push(value);
        self.extend_scaled(cleaning);
        let believed = self.screen.believed > before.believed;
        let young = self.screen.believed.is_power_of_two() && self.screen.believed <= 256;
        believed && self.follow_level(before, young, cleaning)
    }

    /// Appends missing rows until it ends at `end`.
    pub(crate) fn skip_to(&mut self, end: i64, cleaning: Cleaning) {
        if end > self.end() {
            self.series.values.resize((end - self.start()) as usize, f64::NAN);
            self.extend_scaled(cleaning);
        }
    }

    /// Makes the scaled copy again after stored rows have changed, and says whether the scale had to change too.
    pub(crate) fn amend(&mut self, cleaning: Cleaning) -> bool {
        let before = self.screen;
        self.mend(cleaning);
        let has_shrunk = self.screen.high - self.screen.low < 0.1 * (before.high - before.low);
        self.follow_level(before, has_shrunk, cleaning)
    }

    /// Rescales if `anyway`, or if the old scale no longer suits: the series has begun to move, or has moved far.
    fn follow_level(&mut self, before: Screen, anyway: bool, cleaning: Cleaning) -> bool {
        let began_to_move = before.low >= before.high && self.screen.low < self.screen.high;
        let far = self.inputs.last().is_some_and(|input| input.abs() > 1e3);
        let rescales = cleaning.screens && (anyway || began_to_move || far);
        if rescales {
            self.rescale(cleaning);
        }
        rescales
    }

    fn mend(&mut self, cleaning: Cleaning) {
        let before = std::mem::replace(&mut self.screen, Screen::EMPTY);
        self.inputs.clear();
        self.targets.clear();
        self.extend_scaled(cleaning);
        self.screen.believed = self.screen.believed.max(before.believed);
        if before.believed > self.len() {
            (self.screen.low, self.screen.high) = (before.low.min(self.screen.low), before.high.max(self.screen.high));
        }
    }

    /// Drops all but the last `keep` rows.
    pub(crate) fn trim(&mut self, keep: usize, covariates: &[Covariate]) {
        let dropped = self.len().saturating_sub(keep);
        fn drop_front<T>(values: &mut Vec<T>, dropped: usize) {
            values.drain(..dropped.min(values.len()));
            values.shrink_to(2 * values.len());
        }
        drop_front(&mut self.inputs, dropped);
        drop_front(&mut self.targets, dropped);
        let series = &mut self.series;
        drop_front(&mut series.values, dropped);
        let changing = series.covariates.iter_mut().zip(covariates).filter(|(_, kind)| kind.role != Role::Constant);
        changing.for_each(|(values, _)| drop_front(values, dropped));
        series.start += dropped as i64;
        series.vintages.retain(|vintage| vintage.step >= series.start);
    }

    /// Takes the scale from the stored rows.
    fn rescale(&mut self, cleaning: Cleaning) {
        let believed = || {
            let (mut screen, values) = (Screen::EMPTY, &self.series.values);
            let indices =
                (0..values.len()).filter(move |&at| !values[at].is_nan() && screen.believes(values, at, cleaning));
            indices.map(move |at| values[at])
        };
        // Measuring from the first value, in units of the widest swing, survives values near the ends of `f64`.
        let first = believed().next().unwrap_or(0.0);
        let (count, swing) = believed().fold((0.0, 0.0_f64), |(n, swing), x| (n + 1.0, swing.max((x - first).abs())));
        (self.mean, self.deviation) = (first, if first == 0.0 || !cleaning.screens { 1.0 } else { first.abs() });
        if swing.is_normal() {
            let sums = believed().map(|x| (x - first) / swing).fold((0.0, 0.0), |(a, b), x| (a + x, b + x * x));
            let (mean, square) = (sums.0 / count, sums.1 / count);
            (self.mean, self.deviation) = (first + swing * mean, swing * (square - mean * mean).sqrt());
        }
        self.mend(cleaning);
        let (recent, lag) = (self.before(self.end(), UNIT_ROWS).1, cleaning.season);
        let lag = if recent.len() >= 2 * lag { lag } else { 1 };
        let changes = recent.iter().zip(recent.iter().skip(lag)).map(|(a, b)| (a - b).abs()).filter(|x| !x.is_nan());
        let (sum, count) = changes.fold((0.0, 0.0), |(sum, count), change| (sum + change, count + 1.0));
        self.unit = if sum > 0.0 { f32::max(sum / count, 1e-3) } else { 1.0 };
    }

    fn extend_scaled(&mut self, cleaning: Cleaning) {
        let Self { series, inputs, targets, screen, mean, deviation, .. } = self;
        let scale = |value: f64| ((value - *mean) / *deviation).clamp(-1e6, 1e6) as f32;
        inputs.reserve(series.values.len() - inputs.len());
        targets.reserve(series.values.len() - targets.len());
        for (index, &value) in series.values.iter().enumerate().skip(inputs.len()) {
            let doubted = screen.doubted;
            if value.is_nan() || !screen.believes(&series.values, index, cleaning) {
                let long_gap =
                    index >= cleaning.season.max(SHORT_GAP) && targets[index - SHORT_GAP..].iter().all(|x| x.is_nan());
                let lag = if long_gap { cleaning.season } else { 1 };
                inputs.push(index.checked_sub(lag).map_or(0.0, |earlier| inputs[earlier]));
                targets.push(f32::NAN);
                continue;
            }
            if doubted + 1 == NEW_LEVEL && value.is_finite() {
                let run = (0..index).rev().filter(|&earlier| !series.values[earlier].is_nan()).take(doubted);
                let is_new_level = |earlier: &usize| (series.values[*earlier] - value).abs() < (value - *mean).abs();
                for earlier in run.filter(is_new_level) {
                    (inputs[earlier], targets[earlier]) =
                        (scale(series.values[earlier]), scale(series.values[earlier]));
                }
            }
            inputs.push(scale(value));
            targets.push(scale(value));
        }
    }
}
