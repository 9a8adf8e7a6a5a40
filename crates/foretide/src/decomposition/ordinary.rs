//! The ordinary course of a series: its season and its noise, from medians, so that no departure moves them.
//!
//! Values are first put on a scale where the noise has one size. For a series that is never negative that is
//! `ln(y + c)`, where c grows with the noise, so that a zero among small counts is as unremarkable as it should be.

use super::Form;
use super::order::{median, middles, present, quantile, sample};

/// c is this share of the typical value, plus this many deviations of the noise.
const LEAST_OFFSET: f64 = 0.05;
const OFFSET_DEVIATIONS: f64 = 2.0;
/// The median distance of normal values from their mean, in deviations.
pub(super) const MEDIAN_DISTANCE: f64 = 0.6745;
/// The quantile of the changes that sizes the noise, by the fewest changes that it needs, and that of a normal law.
/// The more there are, the further into the tail it can look without meeting the departures themselves.
const TAILS: [(usize, f64, f64); 3] = [(80, 0.9, 1.645), (30, 0.8, 1.282), (0, 0.7, 1.036)];
/// How far a level wanders is judged over this many rows.
const WANDERING_ROWS: usize = 8;
/// The noise is taken to be at least this share of the level, or else of the range.
const LEAST_NOISE: f64 = 0.005;
/// No departure hides among seasonal changes that are all below this many times their mean.
const CALM: f64 = 4.5;

pub(super) struct Ordinary {
    pub(super) form: Form,
    offset: f64,
    typical: f64,
    profile: Vec<f64>,
    /// Each value on the even scale, less its season. NaN where it is missing.
    pub(super) levels: Vec<f64>,
    /// The median change of the level from one row to the next.
    pub(super) drift: f64,
    /// How far a row ordinarily is from the level of those before it, as a deviation.
    pub(super) noise: f64,
    pub(super) least_noise: f64,
}

fn changes(values: &[f64], lag: usize) -> impl ExactSizeIterator<Item = f64> {
    (lag..values.len()).map(move |row| values[row] - values[row - lag])
}

/// A quick test that spares most series the search.
pub(super) fn is_calm(values: &[f64], season: usize) -> bool {
    let sizes = changes(values, season).map(f64::abs).filter(|size| !size.is_nan());
    let (sum, count, largest) =
        sizes.fold((0.0, 0.0, 0.0_f64), |(sum, count, largest), size| (sum + size, count + 1.0, largest.max(size)));
    largest * count <= CALM * sum
}

/// At each place in the season, the median distance from the moving average.
fn seasonal_profile(values: &[f64], season: usize) -> Vec<f64> {
    if season == 1 {
        return vec![0.0];
    }
    // A missing value takes that of another season, or the average would swing with the places that it lacks.
    let mut filled = values.to_vec();
    for (to, from) in
        (season..values.len()).zip(0..).chain((0..values.len() - season).rev().map(|to| (to, to + season)))
    {
        if filled[to].is_nan() {
            filled[to] = filled[from];
        }
    }
    let mut totals = vec![0.0];
    totals.extend(filled.iter().scan(0.0, |total, value| {
        *total += if value.is_nan() { 0.0 } else { *value };
        Some(*total)
    }));
    let places = filled[..season].iter().filter(|value| !value.is_nan()).count() as f64;
    let distance = |index: usize| {
        let first = index.saturating_sub(season / 2).min(values.len() - season);
        values[index] - (totals[first + season] - totals[first]) / places
    };
    let of_place = |place: usize| match &mut present((place..values.len()).step_by(season).map(distance))[..] {
        [] | [_] => 0.0,
        // Of two seasons that disagree, the one that is less remarkable is believed.
        distances @ [_, _] => {
            let [lower, upper] = middles(distances);
            0.0_f64.clamp(lower, upper)
        }
        distances => median(distances.iter().copied()),
    };
    (0..season).map(of_place).collect()
}

/// The sizes of the changes over a lag, less their median, and that median.
fn centred_changes(levels: &[f64], lag: usize) -> (Vec<f64>, f64) {
    let mut sizes = sample(changes(levels, lag));
    let centre = quantile(&mut sizes, 0.5);
    sizes.iter_mut().for_each(|change| *change = (*change - centre).abs());
    (sizes, centre)
}

impl Ordinary {
    /// `None` if there are too few values.
    pub(super) fn of(values: &[f64], season: usize, form: Form) -> Option<Self> {
        let typical = median(sample(values.iter().map(|&value| if value == 0.0 { f64::NAN } else { value })));
        let seasonal_changes = Vec::from_iter(changes(values, season));
        let deviation = median(sample(changes(&seasonal_changes, 1).map(f64::abs))) / (2.0 * MEDIAN_DISTANCE);
        let offset = LEAST_OFFSET * typical + OFFSET_DEVIATIONS * deviation;
        let (profile, levels) = Default::default();
        let mut ordinary = Self { form, offset, typical, profile, levels, drift: 0.0, noise: 0.0, least_noise: 0.0 };

        let mut levels = Vec::from_iter(values.iter().map(|&value| ordinary.even(value)));
        ordinary.profile = seasonal_profile(&levels, season);
        ordinary.least_noise = match form {
            Form::Ratio => LEAST_NOISE,
            Form::Difference => LEAST_NOISE * median(levels.iter().map(|level| level.abs())),
        };
        levels.iter_mut().zip(ordinary.profile.iter().cycle()).for_each(|(level, seasonal)| *level -= seasonal);

        let (mut near, _) = centred_changes(&levels, 1);
        let lag = WANDERING_ROWS.min(near.len() / 4).max(1);
        let (mut far, far_centre) = centred_changes(&levels, lag);
        let &(_, share, normal) = TAILS.iter().find(|(fewest, ..)| near.len() >= *fewest)?;
        let of_changes = f64::max(quantile(&mut near, share) / normal, 0.0);
        let wandering = (quantile(&mut far, 0.5) / quantile(&mut near, 0.5)).clamp(1.0, (lag as f64).sqrt());
        // The profile was fitted to these very rows, so they lie closer to it than the next will.
        let seasons = levels.len() as f64 / season as f64;
        let flattery = (seasons / (seasons - 1.0).max(1.0)).max(1.0).sqrt();
        ordinary.noise = (flattery * wandering * of_changes / 2_f64.sqrt()).max(ordinary.least_noise);
        ordinary.drift = far_centre / lag as f64;
        ordinary.levels = levels;
        let is_sound = near.len() >= WANDERING_ROWS && ordinary.noise.is_normal() && ordinary.drift.is_finite();
        is_sound.then_some(ordinary)
    }

    fn even(&self, value: f64) -> f64 {
        match self.form {
            Form::Ratio => ((value + self.offset) / (self.typical + self.offset)).ln(),
            Form::Difference => value - self.typical,
        }
    }

    /// The value of a row, if the series is at this level.
    pub(super) fn expected(&self, index: usize, level: f64) -> f64 {
        let even = level + self.profile[index % self.profile.len()];
        match self.form {
            Form::Ratio => ((self.typical + self.offset) * even.exp() - self.offset).max(0.0),
            Form::Difference => self.typical + even,
        }
    }

    pub(super) fn season(&self) -> usize {
        self.profile.len()
    }

    /// What the season does to a typical value at a row.
    pub(super) fn seasonal_effect(&self, index: usize) -> f64 {
        self.form.remove(self.expected(index, 0.0), self.typical)
    }

    /// The effect that turns an `expected` value into this one. NaN where next to nothing was expected.
    pub(super) fn effect(&self, value: f64, expected: f64) -> f64 {
        let is_negligible = self.form == Form::Ratio && expected < LEAST_OFFSET * self.offset;
        if is_negligible { f64::NAN } else { self.form.remove(value, expected) }
    }

    /// Whether the noise is so large beside a value that no ratio to it can be measured.
    pub(super) fn drowns(&self, expected: f64) -> bool {
        self.form == Form::Ratio && OFFSET_DEVIATIONS * expected < self.offset
    }

    /// The size on the even scale of an effect on a typical value.
    pub(super) fn size_of(&self, effect: f64) -> f64 {
        self.even(self.form.apply(self.typical, effect))
    }
}
