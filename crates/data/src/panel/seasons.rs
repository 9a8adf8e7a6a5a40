//! The periods at which a panel repeats.

use super::Panel;
use crate::fourier;

const SAMPLE_SERIES: usize = 128;
const SAMPLE_STEPS: usize = 4096;
/// A year of more steps than this is left to the calendar's phases.
const LONGEST_YEAR: f64 = 400.0;

impl Panel {
    /// Up to three seasonal periods in steps, ascending.
    ///
    /// They are those of the calendar's day, week and year that the typical series has seen twice, or else the shortest
    /// if it has seen that once. Failing those, as with plain step numbers, they are peaks of the autocorrelation of a
    /// bounded sample of the series.
    pub fn seasons(&self) -> Vec<usize> {
        let mut lengths: Vec<usize> = self.series.iter().map(|series| series.values.len()).collect();
        let middle = lengths.len() / 2;
        let typical = if lengths.is_empty() { 0 } else { *lengths.select_nth_unstable(middle).1 };
        let [day, week, year] = self.layout.calendar.steps_per();
        let is_whole = |steps: &f64| *steps >= 12.0 || (steps - steps.round()).abs() < 0.1;
        let cycles = [day, week, year.filter(|&steps| steps <= LONGEST_YEAR)].into_iter().flatten().filter(is_whole);
        let mut seasons: Vec<usize> = cycles.map(|steps| steps.round() as usize).filter(|&steps| steps >= 2).collect();
        seasons.dedup();
        let shortest = seasons.first().copied();
        seasons.retain(|&steps| 2 * steps <= typical || (Some(steps) == shortest && steps <= typical));
        if seasons.is_empty() { self.detected_seasons(typical.min(SAMPLE_STEPS)) } else { seasons }
    }

    /// Changes from step to step show a sharp season best. Levels show a smooth one that noise hides in the changes.
    fn detected_seasons(&self, length: usize) -> Vec<usize> {
        let sample = self.series.iter().step_by(self.series.len().div_ceil(SAMPLE_SERIES).max(1));
        let sample: Vec<&[f64]> = sample.map(|s| &s.values[s.values.len().saturating_sub(length)..]).collect();
        let changes =
            sample.iter().map(|values| values.array_windows().map(|[earlier, later]| later - earlier).collect());
        let changes = Correlogram::new(changes, length);
        let levels = Correlogram::new(sample.iter().map(|values| values.to_vec()), length);
        let sharp = changes.strongest(length / 3, changes.noise().max(0.1)).map(|period| (period, &changes));
        let smooth = levels.strongest(length / 4, levels.noise().max(0.5)).map(|period| (period, &levels));
        let found = match (sharp, smooth) {
            (Some((period, _)), Some(_)) if changes.by_lag[period] < 0.3 => smooth,
            _ => sharp.or(smooth),
        };
        found.map_or_else(Vec::new, |(period, source)| {
            [period].into_iter().chain(source.multiple(period, length / 3)).collect()
        })
    }
}

/// The mean autocorrelation of some series, each with its linear trend removed.
struct Correlogram {
    by_lag: Vec<f64>,
    observations: usize,
}

impl Correlogram {
    fn new(series: impl Iterator<Item = Vec<f64>>, length: usize) -> Self {
        // Padding to twice the length keeps the transform's wrap-around out of the sums.
        let size = (2 * length.max(1)).next_power_of_two();
        let forward = fourier::forward(size);
        let inverse = fourier::inverse(size);
        let mut spectrum = forward.make_output_vec();
        let mut power = forward.make_output_vec();
        let mut observations = 0;
        for mut values in series {
            let observed = values.iter().filter(|value| value.is_finite()).count();
            if standardise(&mut values).is_some() {
                values.resize(size, 0.0);
                forward.process(&mut values, &mut spectrum).expect("the buffers have the planned sizes");
                power.iter_mut().zip(&spectrum).for_each(|(power, bin)| power.re += bin.norm_sqr());
                observations += observed;
            }
        }
        let mut by_lag = inverse.make_output_vec();
        inverse.process(&mut power, &mut by_lag).expect("a power spectrum is real");
        let variance = by_lag[0].max(f64::MIN_POSITIVE);
        by_lag.iter_mut().for_each(|value| *value /= variance);
        Self { by_lag, observations }
    }

    /// A correlation that chance rarely reaches.
    fn noise(&self) -> f64 {
        4.0 / (self.observations.max(1) as f64).sqrt()
    }

    /// The lag of the highest peak above `floor`, or a divisor of it whose peak is nearly as high.
    fn strongest(&self, longest: usize, floor: f64) -> Option<usize> {
        let r = &self.by_lag;
        let is_peak = |&lag: &usize| {
            let dip = r[1..lag].iter().copied().fold(1.0, f64::min);
            r[lag] > floor && r[lag] > r[lag - 1] && r[lag] >= r[lag + 1] && r[lag] - dip > floor
        };
        let peaks: Vec<usize> = (2..=longest).filter(is_peak).collect();
        let best = peaks.iter().copied().max_by(|&a, &b| r[a].total_cmp(&r[b]))?;
        peaks.into_iter().find(|&lag| best % lag == 0 && r[lag] > 0.7 * r[best])
    }

    /// A multiple of a period that stands out from the multiples beside it, as the week does among days.
    fn multiple(&self, period: usize, longest: usize) -> Option<usize> {
        let r = &self.by_lag;
        let prominence = |lag: usize| r[lag] - (r[lag - period] + r[lag + period]) / 2.0;
        let lags = (3 * period..=longest).step_by(period);
        let best = lags.clone().map(prominence).fold(0.0, f64::max);
        lags.into_iter().find(|&lag| prominence(lag) > (0.7 * best).max(self.noise()).max(0.015))
    }
}

/// Removes the linear trend, zeroes what is missing and scales to unit length. `None` if nothing is left.
fn standardise(values: &mut [f64]) -> Option<()> {
    let observed = || values.iter().enumerate().filter(|(_, value)| value.is_finite()).map(|(t, &y)| (t as f64, y));
    let count = observed().count() as f64;
    let (mean_t, mean_y) = observed().fold((0.0, 0.0), |sum, (t, y)| (sum.0 + t / count, sum.1 + y / count));
    let spread: f64 = observed().map(|(t, _)| (t - mean_t).powi(2)).sum();
    let slope = observed().map(|(t, y)| (t - mean_t) * (y - mean_y)).sum::<f64>() / spread;
    let size = observed().map(|(_, y)| y * y).sum::<f64>().sqrt();
    for (t, value) in values.iter_mut().enumerate() {
        *value = if value.is_finite() { *value - mean_y - slope * (t as f64 - mean_t) } else { 0.0 };
    }
    let length = values.iter().map(|value| value * value).sum::<f64>().sqrt();
    (length.is_finite() && length > 1e-9 * size).then(|| values.iter_mut().for_each(|value| *value /= length))
}
