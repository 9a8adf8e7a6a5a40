//! The last stage of `auto`: a small regression that learns how far to trust each part of the first.
//!
//! It is trained on what the parts said before their block was learned. So it shrinks those that do not last a block
//! or merely fit noise, which is the work of tuning a rate. Its covariance is full, so it also untangles correlated
//! numeric features, which it is given directly.

use crate::event::{Link, mix};
use crate::rows::Moment;

/// An extended Kalman filter over a weight for each input.
#[derive(Clone, Debug)]
pub(super) struct Blend {
    /// How many inputs, from the first, are parts of a prediction. The others are features.
    pub(super) parts: usize,
    pub(super) weights: Vec<f64>,
    pub(super) published: Vec<f64>,
    pub(super) at_midnight: Vec<f64>,
    /// Row after row.
    pub(super) covariance: Vec<f64>,
    /// A running mean of squared residuals, for real labels.
    pub(super) noise: f64,
    pub(super) events: u64,
}

/// The inputs of one event. Features are in standard units, and parts in the label's.
pub(super) struct Inputs<'a> {
    pub parts: &'a [f32],
    pub features: &'a [(usize, f32)],
}

impl Blend {
    /// How many features, counted from the first, have a weight here.
    const FEATURES: usize = 32;
    /// The variance of a weight at first, and what each update adds to it, so that learning never stops.
    const PRIOR: f64 = 0.1;
    const DRIFT: f64 = 3e-7;

    pub(super) fn new(parts: usize, features: usize) -> Self {
        let size = parts + 1 + features.min(Self::FEATURES);
        let weights: Vec<f64> = (0..size).map(|input| f64::from(input < parts)).collect();
        let covariance =
            (0..size * size).map(|entry| if entry % (size + 1) == 0 { Self::PRIOR } else { 0.0 }).collect();
        Self {
            parts,
            published: weights.clone(),
            at_midnight: weights.clone(),
            weights,
            covariance,
            noise: 0.0,
            events: 0,
        }
    }

    pub(super) fn is_sized_like(&self, fresh: &Self) -> bool {
        let sizes = |it: &Self| [&it.weights, &it.published, &it.at_midnight, &it.covariance].map(Vec::len);
        self.parts == fresh.parts && sizes(self) == sizes(fresh)
    }

    pub(super) fn events(&self) -> u64 {
        self.events
    }

    /// The weight of a part, which is 1 if the part is as large as it should be.
    pub(super) fn trust(&self, part: usize) -> f32 {
        self.weights[part] as f32
    }

    pub(super) fn publish(&mut self) {
        self.published.copy_from_slice(&self.weights);
    }

    pub(super) fn begin_day(&mut self) {
        self.at_midnight.copy_from_slice(&self.weights);
    }

    /// Visits the index and value of each input that is present.
    #[inline]
    fn visit(&self, inputs: &Inputs<'_>, mut visit: impl FnMut(usize, f64)) {
        inputs.parts.iter().enumerate().for_each(|(index, &part)| visit(index, part.into()));
        visit(self.parts, 1.0);
        for &(feature, value) in inputs.features.iter().take_while(|(feature, _)| *feature < Self::FEATURES) {
            visit(self.parts + 1 + feature, value.into());
        }
    }

    #[inline]
    fn score(&self, weights: &[f64], inputs: &Inputs<'_>) -> f32 {
        let (of_parts, rest) = weights.split_at(self.parts);
        // Several sums, so that the additions need not wait for one another.
        let mut sums = [rest[0], 0.0, 0.0, 0.0];
        let ((weights, last_weights), (parts, last_parts)) = (of_parts.as_chunks::<4>(), inputs.parts.as_chunks::<4>());
        for (weights, parts) in weights.iter().zip(parts) {
            sums = std::array::from_fn(|lane| sums[lane] + weights[lane] * f64::from(parts[lane]));
        }
        let last = last_weights.iter().zip(last_parts);
        let features = inputs.features.iter().map_while(|(feature, value)| Some((rest.get(1 + feature)?, value)));
        let others: f64 = last.chain(features).map(|(weight, &value)| weight * f64::from(value)).sum();
        (sums[0] + sums[1] + (sums[2] + sums[3]) + others) as f32
    }

    pub(super) fn predict(&self, inputs: &Inputs<'_>, moment: Moment) -> f32 {
        self.score(if moment == Moment::Now { &self.weights } else { &self.at_midnight }, inputs)
    }

    /// Returns the published score, and learns from the label.
    #[inline]
    pub(super) fn learn(&mut self, inputs: &Inputs<'_>, label: f32, link: Link) -> f32 {
        self.events += 1;
        // A few weights need few events, so as the stream goes on, ever more of them are passed over.
        // A hash picks them, since a regular stride could keep meeting the same series.
        let stride = (self.events >> 14).clamp(1, 8).next_power_of_two() << (self.events >> 19).min(2);
        if (mix(self.events, 0) >> 32) & (stride - 1) == 0 {
            self.update(inputs, label, link);
        }
        self.score(&self.published, inputs)
    }

    fn update(&mut self, inputs: &Inputs<'_>, label: f32, link: Link) {
        let size = self.weights.len();
        let mean = link.mean(self.predict(inputs, Moment::Now));
        let residual = f64::from(label - mean);
        let mut noise = 1.0;
        if link == Link::Identity {
            self.noise += (residual * residual - self.noise) / self.events.min(1000) as f64;
            noise = self.noise.max(1e-12);
        }
        let mut gain = vec![0.0; size];
        self.visit(inputs, |index, value| {
            gain.iter_mut().zip(&self.covariance[index * size..]).for_each(|(gain, entry)| *gain += entry * value);
        });
        let mut variance = 0.0;
        self.visit(inputs, |index, value| variance += gain[index] * value);
        let curvature = f64::from(link.curvature(mean));
        let total = noise + curvature * variance.max(0.0);
        let root = (curvature / total).sqrt();
        for (weight, gain) in self.weights.iter_mut().zip(&mut gain) {
            *weight += *gain * residual / total;
            *gain *= root;
        }
        for (index, row) in self.covariance.chunks_exact_mut(size).enumerate() {
            let factor = gain[index];
            row.iter_mut().zip(&gain).for_each(|(entry, gain)| *entry -= factor * gain);
            row[index] += Self::DRIFT * if index < self.parts { 1.0 } else { noise };
        }
    }
}
