//! The distribution of one series over its horizon, from which every number that users get is read.
//!
//! Its quantile at a step is the combined forecast plus a [standardised error](ErrorLaw) times that step's scale, which
//! differs below and above. It keeps within the limits that the series has shown.

mod ceiling;
mod law;
mod limits;
mod warp;

use foretide_data::category;
use foretide_nn::Rng;

use crate::history::Intermittent;

use law::PATHS_FOR_TOTALS;
pub(crate) use law::{BYTES_FOR_TOTALS, ErrorLaw};

pub(crate) use limits::Limits;
use warp::Warp;

use crate::decomposition::Form;
use crate::history::{History, Track};
use crate::{Point, Request};

/// Meeting the zeros and the rate of intermittent demand undo each other a little, so they take turns. Each turn may
/// stretch the upper side by at most this factor.
const SUITING_ROUNDS: usize = 4;
const MOST_TILT: f32 = 2.0;
/// The border between zeros and sales is put midway between the quantiles this far on either side.
const ZEROS_MARGIN: f64 = 0.1;
/// The errors were sized without the shocks. To cover as much with them, the scales grow by this many times their share
/// of the rows, up to the next share.
const ROOM_FOR_SHOCKS: f64 = 3.0;
const MOST_SHOCKS: f64 = 0.1;

pub(crate) struct Distribution<'a> {
    pub(crate) track: &'a Track,
    pub(crate) law: &'a ErrorLaw<'a>,
    /// On the series' scale, as are the next.
    pub(crate) medians: Vec<f32>,
    /// The size of one standardised error at each step, below the median and above it.
    pub(crate) scales: [Vec<f32>; 2],
    pub(crate) warp: Warp,
    /// Whether its outcomes are whole numbers.
    pub(crate) is_count: bool,
    pub(crate) limits: Limits,
}

/// What a [`Request`] gets for one series, in the data's own units. Each list holds whole horizons.
#[derive(Default)]
pub(crate) struct Numbers {
    pub(crate) points: Vec<f64>,
    /// One horizon for each of the request's probabilities.
    pub(crate) quantiles: Vec<f64>,
    pub(crate) paths: Vec<f64>,
    /// The size of the errors at each step, if it is wanted.
    pub(crate) sizes: Vec<f64>,
}

/// Turns values into their running totals.
pub(crate) fn accumulate(values: &mut [f64]) {
    (1..values.len()).for_each(|step| values[step] += values[step - 1]);
}

impl Distribution<'_> {
    fn horizon(&self) -> usize {
        self.medians.len()
    }

    fn at(&self, step: usize, error: f32) -> f32 {
        self.medians[step] + self.warp.apply(step, error) * self.scales[usize::from(error > 0.0)][step]
    }

    /// The least and the most that it can be, on the series' scale.
    fn range(&self) -> [f32; 2] {
        let [least, most] = [self.limits.least, self.limits.most].map(|limit| self.track.scaled(limit));
        [least.max(self.track.floor()), most]
    }

    fn unscaler(&self) -> impl Fn(f32) -> f64 {
        let unscale = self.track.unscaler();
        let Limits { least, most, .. } = self.limits;
        move |scaled| unscale(scaled).clamp(least, most)
    }

    /// Turns it from a distribution of the ordinary course into one of the values.
    pub(crate) fn put_back(&mut self, history: &History) {
        let track = self.track;
        let horizon = self.horizon();
        let steps = track.end()..track.end() + horizon as i64;
        if let Some((effects, findings)) = track.effects(steps, &history.cleaning).zip(track.findings.as_ref()) {
            let room = 1.0 + ROOM_FOR_SHOCKS * findings.share_of_shocks(track.steps()).min(MOST_SHOCKS);
            for (step, effect) in effects.iter().enumerate() {
                let (gain, unit) = match findings.form {
                    Form::Ratio => (effect.size, f64::from(self.medians[step] - track.scaled(0.0)).max(0.0)),
                    Form::Difference => (1.0, track.deviation.recip()),
                };
                for (scales, doubt) in self.scales.iter_mut().zip(effect.doubts) {
                    scales[step] = (room * gain * f64::from(scales[step])).hypot(unit * doubt) as f32;
                }
            }
            track.put_back(track.end(), &history.cleaning, &mut self.medians);
        }
        self.limits = Limits::of(track);
        for step in limits::idle_steps(history, track, horizon).into_iter().filter(|_| track.floor() > f32::MIN) {
            self.medians[step] = track.floor().next_down();
            self.scales.iter_mut().for_each(|scales| scales[step] = 0.0);
        }
    }

    /// The mean at a step, if errors above the median count `tilt` times.
    fn mean(&self, step: usize, [least, most]: [f32; 2], tilt: f32) -> f32 {
        let errors = self.law.representatives();
        let outcomes = errors
            .iter()
            .map(|&error| self.at(step, if error > 0.0 { tilt * error } else { error }).max(least).min(most));
        // A count that is given as zero adds nothing.
        let border = if self.is_count { self.track.scaled(0.5) } else { f32::MIN };
        let outcomes = outcomes.map(|outcome| if outcome < border { least } else { outcome });
        outcomes.sum::<f32>() / errors.len() as f32
    }

    /// Narrows it to the [ceiling].
    pub(crate) fn restrain(&mut self, season: usize) {
        let [low, high] = [-1.0, 1.0].map(|side| self.law.quantile(0.5 + 0.5 * side * ceiling::COVERAGE));
        let floor = self.track.floor();
        let width = self.average(|step| self.at(step, high).max(floor) - self.at(step, low).max(floor));
        if let Some(widest) = ceiling::widest(self.track, self.horizon(), season).filter(|&widest| widest < width) {
            self.scales.iter_mut().flatten().for_each(|scale| *scale *= widest / width);
        }
    }

    /// Meets the share of zeros and the rate of sales, which the members' forecasts near zero say little about. How the
    /// steps differ is kept. Known covariates may rightly call for another rate, so with those it goes half the way.
    pub(crate) fn suit(&mut self, demand: &Intermittent, has_covariates: bool) {
        self.is_count = demand.is_count;
        let (rounds, share) = if has_covariates { (1, 0.5) } else { (SUITING_ROUNDS, 1.0) };
        for _ in 0..rounds {
            self.meet_zeros(demand.zeros, share);
            self.meet_rate(demand.rate, share);
        }
    }

    fn average(&self, of_step: impl Fn(usize) -> f32) -> f32 {
        (0..self.horizon()).map(of_step).sum::<f32>() / self.horizon() as f32
    }

    /// Shifts it, so that on average the quantile at this share is the most that is given as zero.
    fn meet_zeros(&mut self, zeros: f64, share: f32) {
        // Zeros make the law flat, and a border on the flat would turn some of them into sales.
        let margin = ZEROS_MARGIN.min(0.5 * (1.0 - zeros));
        let [below, above] = [zeros - margin, zeros + margin].map(|probability| self.law.quantile(probability));
        let border = self.track.scaled(if self.is_count { 0.5 } else { 0.0 });
        let shift = share * (border - self.average(|step| self.at(step, below).midpoint(self.at(step, above))));
        self.medians.iter_mut().for_each(|median| *median += shift);
    }

    /// Stretches its upper side, so that on average its mean is this rate.
    fn meet_rate(&mut self, rate: f64, share: f32) {
        let range = self.range();
        let [without_upside, with_upside] = [0.0, 1.0].map(|tilt| self.average(|step| self.mean(step, range, tilt)));
        if with_upside > without_upside {
            let tilt = (self.track.scaled(rate) - without_upside) / (with_upside - without_upside);
            let tilt = tilt.clamp(MOST_TILT.recip(), MOST_TILT).powf(share);
            self.scales[1].iter_mut().for_each(|scale| *scale *= tilt);
        }
    }

    /// A horizon for each probability.
    fn quantiles(&self, probabilities: &[f64]) -> Vec<f64> {
        let unscale = self.unscaler();
        let mut quantiles = Vec::with_capacity(probabilities.len() * self.horizon());
        for error in probabilities.iter().map(|&probability| self.law.quantile(probability)) {
            quantiles.extend((0..self.horizon()).map(|step| unscale(self.at(step, error))));
        }
        if self.is_count {
            quantiles.iter_mut().for_each(|quantile| *quantile = quantile.round());
        }
        self.in_order(quantiles)
    }

    /// Keeps each of some horizons from falling, if the series only rises.
    fn in_order(&self, mut horizons: Vec<f64>) -> Vec<f64> {
        for values in horizons.chunks_exact_mut(self.horizon()).filter(|_| self.limits.only_rises) {
            (1..values.len()).for_each(|step| values[step] = values[step].max(values[step - 1]));
        }
        horizons
    }

    fn means(&self) -> Vec<f64> {
        let unscale = self.unscaler();
        let range = self.range();
        self.in_order((0..self.horizon()).map(|step| unscale(self.mean(step, range, 1.0))).collect())
    }

    /// A horizon for each path. They depend on the series' name and origin, and not on which others are forecast.
    fn paths(&self, count: usize, seed: u64) -> Vec<f64> {
        let key = &self.track.series.key;
        let mut rng = Rng::with_seed(category(&format!("{key} {} {} {seed}", key.target(), self.track.end())) as u64);
        let unscale = self.unscaler();
        let errors = self.law.draw(count, self.horizon(), &mut rng);
        let value = |(error, step): (f32, usize)| {
            let value = unscale(self.at(step, error));
            // Rounding at random keeps the mean.
            if self.is_count { (value + rng.f64()).floor() } else { value }
        };
        self.in_order(errors.into_iter().zip((0..self.horizon()).cycle()).map(value).collect())
    }

    /// The quantiles of the totals through each step, a horizon for each probability.
    fn quantiles_of_totals(&self, probabilities: &[f64]) -> Vec<f64> {
        let horizon = self.horizon();
        let unscale = self.unscaler();
        let [least, most] = self.range();
        // The first step's total is that step, whose quantiles are known exactly.
        let mut quantiles = self.quantiles(probabilities);
        let mut sums = vec![0.0; PATHS_FOR_TOTALS];
        let mut ranked = vec![0.0; PATHS_FOR_TOTALS];
        for (step, errors) in self.law.draws_for_totals(horizon).as_chunks::<PATHS_FOR_TOTALS>().0.iter().enumerate() {
            let median = self.medians[step];
            let [below, above] = self.scales.each_ref().map(|scales| scales[step]);
            for (sum, &error) in sums.iter_mut().zip(errors) {
                let error = self.warp.apply(step, error);
                *sum += (median + below * error.min(0.0) + above * error.max(0.0)).max(least).min(most);
            }
            ranked.copy_from_slice(&sums);
            for (quantiles, probability) in quantiles.chunks_exact_mut(horizon).zip(probabilities).filter(|_| step > 0)
            {
                let rank = (probability * PATHS_FOR_TOTALS as f64) as usize;
                let sum = *ranked.select_nth_unstable_by(rank.min(PATHS_FOR_TOTALS - 1), f32::total_cmp).1;
                let steps = (step + 1) as f32;
                let total = f64::from(steps) * unscale(sum / steps);
                quantiles[step] = if self.is_count { total.round() } else { total };
            }
        }
        quantiles
    }

    /// The typical size of the errors at each step, in the data's own units.
    pub(crate) fn sizes(&self) -> Vec<f64> {
        let unscale = self.unscaler();
        let size = |step: usize| 0.5 * (unscale(self.at(step, 1.0)) - unscale(self.at(step, -1.0)));
        (0..self.horizon()).map(size).collect()
    }

    /// What a request asks for. Its point must be the median or the mean.
    pub(crate) fn numbers(&self, request: &Request, seed: u64) -> Numbers {
        let horizon = self.horizon();
        let mut probabilities = request.probabilities();
        probabilities.extend((request.point != Point::Mean).then_some(0.5));
        let mut quantiles = match request.cumulative && !probabilities.is_empty() {
            true => self.quantiles_of_totals(&probabilities),
            false => self.quantiles(&probabilities),
        };
        let mut paths = if request.paths > 0 { self.paths(request.paths, seed) } else { Vec::new() };
        let mut means = (request.point == Point::Mean).then(|| self.means());
        if request.cumulative {
            paths.chunks_exact_mut(horizon).chain(means.as_deref_mut()).for_each(accumulate);
            let round = self.track.rounder();
            paths
                .iter_mut()
                .chain(means.iter_mut().flatten())
                .chain(&mut quantiles)
                .for_each(|total| *total = round(*total));
        }
        let points = means.unwrap_or_else(|| quantiles.split_off(quantiles.len() - horizon));
        Numbers { points, quantiles, paths, sizes: Vec::new() }
    }
}
