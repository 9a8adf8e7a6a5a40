//! A shape of its own for each step, where another model's quantiles have joined the distribution.

use super::Distribution;
use crate::pretrained::Quantiles;

/// The scales are read at these levels, from errors of at least the next size.
const SCALE_LEVELS: [f32; 2] = [0.1, 0.9];
const LEAST_ERROR: f32 = 0.5;

/// Maps the law's standardised errors to those of each step, along straight lines between some levels.
#[derive(Default)]
pub(crate) struct Warp {
    /// The law's error at each level. If there are none, it changes nothing.
    errors: Vec<f32>,
    /// What they become at each step in turn.
    warped: Vec<f32>,
}

impl Warp {
    pub(super) fn apply(&self, step: usize, error: f32) -> f32 {
        let Self { errors, warped } = self;
        if errors.is_empty() || error == 0.0 {
            return error;
        }
        let warped = &warped[step * errors.len()..][..errors.len()];
        let above = errors.partition_point(|&other| other <= error);
        if above == 0 || above == errors.len() {
            // Past the outermost levels, the law's tail is stretched to fit.
            let edge = above.saturating_sub(1);
            return if errors[edge] == 0.0 { warped[edge] } else { error * warped[edge] / errors[edge] };
        }
        let onward = (error - errors[above - 1]) / (errors[above] - errors[above - 1]);
        warped[above - 1] + onward * (warped[above] - warped[above - 1])
    }
}

impl Distribution<'_> {
    /// Averages its quantiles with another model's, which has these `shares` at the steps.
    pub(crate) fn join(&mut self, other: &Quantiles<'_>, shares: &[f32]) {
        let errors = Vec::from_iter(other.levels.iter().map(|&level| self.law.quantile(level.into())));
        let floor = self.track.floor();
        let mut warped = Vec::with_capacity(errors.len() * shares.len());
        for ((step, others), share) in other.steps().enumerate().zip(shares) {
            let average = |(&error, other): (&f32, &f32)| {
                (1.0 - share) * self.at(step, error).max(floor) + share * other.max(floor)
            };
            let quantiles = Vec::from_iter(errors.iter().zip(others).map(average));
            let median = quantiles[other.place(0.5)];
            let scales = SCALE_LEVELS.map(|level| {
                let place = other.place(level);
                ((quantiles[place] - median).abs() / errors[place].abs().max(LEAST_ERROR)).max(f32::EPSILON)
            });
            warped
                .extend(quantiles.iter().map(|&quantile| (quantile - median) / scales[usize::from(quantile > median)]));
            self.medians[step] = median;
            self.scales.iter_mut().zip(scales).for_each(|(scales, scale)| scales[step] = scale);
        }
        self.warp = Warp { errors, warped };
    }
}
