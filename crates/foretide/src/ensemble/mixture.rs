//! The weights of the members, from running sums of products of their errors.
//!
//! With G the mean of e eᵀ over past steps, where e holds each member's error, weights w that sum to 1 have the mean
//! squared error wᵀGw. The weights minimise that, held non-negative and drawn toward a prior while evidence is thin.
//! Each step counts in inverse proportion to its typical error, which turns the squared loss into an absolute one and
//! keeps spikes from deciding the weights. Under the squared loss, it is that error's square root.
//! A series' own sums are backed by those of the whole panel.
//!
//! Validation and streaming feed the same sums, so the weighting goes on as rows arrive.

use std::hint::select_unpredictable;

use foretide_nn::{View, ViewMut, Write, kernels, multiply};

use crate::models::Loss;

/// The weights are solved at a few knots, from the first step to the last, and blended between. Where a step lies among
/// so many `knots`: the one before it, and how far it is toward the next. They are closest where errors change fastest.
fn place(step: usize, horizon: usize, knots: usize) -> (usize, f32) {
    let position = (step as f32 / (horizon - 1).max(1) as f32).sqrt() * (knots - 1) as f32;
    let before = (position as usize).min(knots - 2);
    (before, position - before as f32)
}

/// Each knot between the two ends needs this much evidence in validation, and this many steps of the horizon.
const EVIDENCE_PER_KNOT: f32 = 40.0;
const STEPS_PER_KNOT: usize = 8;
const MOST_KNOTS: usize = 8;
/// Beyond this many series, solving each one's weights at more knots would cost more than it gains.
const MOST_SERIES_WITH_KNOTS: usize = 1024;

pub(super) fn knots(evidence: f32, horizon: usize, series: usize, loss: Loss) -> usize {
    let inner = ((evidence / EVIDENCE_PER_KNOT) as usize).min(horizon / STEPS_PER_KNOT);
    if series > MOST_SERIES_WITH_KNOTS || loss == Loss::Squared { 2 } else { MOST_KNOTS.min(2 + inner) }
}

/// About how many independent errors a window holds, when windows start `spacing` steps apart.
pub(crate) fn evidence(spacing: f32, horizon: usize) -> f32 {
    spacing.min(horizon as f32) / (horizon as f32).sqrt()
}

/// Sums of products of errors: a members × members matrix for each knot, or nothing yet.
#[derive(Clone, Default)]
pub(crate) struct Errors {
    pub(super) products: Vec<f32>,
    /// Roughly how many independent errors they hold.
    pub(super) evidence: f32,
}

impl Errors {
    /// The errors of one window, in the series' `unit`. A missing target counts for nothing.
    pub(crate) fn of_window(forecasts: &[f32], targets: &[f32], unit: f32, evidence: f32, mixture: &Mixture) -> Self {
        let Mixture { loss, knots, .. } = *mixture;
        let horizon = targets.len();
        let members = forecasts.len() / targets.len();
        let error = |(forecast, target): (&f32, &f32)| if target.is_nan() { 0.0 } else { (forecast - target) / unit };
        let errors: Vec<f32> =
            forecasts.chunks_exact(horizon).flat_map(|row| row.iter().zip(targets).map(error)).collect();
        let mut typical = vec![0.1; horizon];
        for row in errors.chunks_exact(horizon) {
            typical.iter_mut().zip(row).for_each(|(sum, error)| *sum += error.abs() / members as f32);
        }
        if loss == Loss::Squared {
            typical.iter_mut().for_each(|typical| *typical = typical.sqrt());
        }
        let mut weighted = vec![0.0; knots * errors.len()];
        for (step, typical) in typical.iter().enumerate() {
            let (before, onward) = if horizon == 1 { (0, 0.5) } else { place(step, horizon, knots) };
            let weight = evidence / horizon as f32 / typical;
            for at in (step..errors.len()).step_by(horizon) {
                weighted[before * errors.len() + at] = errors[at] * weight * (1.0 - onward);
                weighted[(before + 1) * errors.len() + at] = errors[at] * weight * onward;
            }
        }
        let mut products = vec![0.0; knots * members * members];
        let weighted = View::new(&weighted, knots * members, horizon);
        let errors = View::new(&errors, members, horizon);
        multiply(ViewMut::new(&mut products, knots * members, members), weighted, errors.t(), Write::Replace);
        let observed = targets.iter().filter(|target| !target.is_nan()).count();
        Self { products, evidence: evidence * observed as f32 / horizon as f32 }
    }

    /// The mean error of the best member, which is what puts the sums of different series on one scale.
    fn level(&self, members: usize) -> f32 {
        let squares =
            |member: usize| self.products.iter().skip(member * (members + 1)).step_by(members * members).sum();
        let least = (0..members).map(squares).fold(f32::MAX, f32::min);
        // Thin evidence is backed by the unit itself, or a series would count for more by one lucky window.
        (least + 5.0) / (self.evidence + 5.0)
    }

    /// Adds `factor · new`, and lets the old sums fade as if `memory` were all the evidence that they can hold.
    fn add(&mut self, new: &Self, factor: f32, memory: f32) {
        let kept = (-new.evidence / memory).exp();
        self.products.resize(new.products.len(), 0.0);
        self.products.iter_mut().zip(&new.products).for_each(|(sum, new)| *sum = kept * *sum + factor * new);
        self.evidence = kept * self.evidence + new.evidence;
    }

    fn is_consistent(&self, members: usize, knots: usize) -> bool {
        (self.products.is_empty() && self.evidence == 0.0) || self.products.len() == knots * members * members
    }
}

/// One series' sums, fading at two speeds. The recent ones catch a change of regime, and the lasting ones steady them.
#[derive(Clone, Default)]
pub(crate) struct Own {
    pub(super) lasting: Errors,
    pub(super) recent: Errors,
}

impl Own {
    pub(super) fn is_consistent(&self, members: usize, knots: usize) -> bool {
        self.lasting.is_consistent(members, knots) && self.recent.products.len() == self.lasting.products.len()
    }
}

/// Each member's weight at each knot.
#[derive(Clone)]
pub(crate) struct MemberWeights {
    pub(super) knots: usize,
    pub(super) weights: Vec<f32>,
}

impl MemberWeights {
    fn members(&self) -> usize {
        self.weights.len() / self.knots
    }

    pub(crate) fn is_consistent(&self, members: usize) -> bool {
        (2..=MOST_KNOTS).contains(&self.knots) && self.weights.len() == self.knots * members
    }

    fn of_member(&self, member: usize) -> impl Iterator<Item = f32> {
        self.weights.iter().copied().skip(member).step_by(self.members())
    }

    /// Whether a member has any weight.
    pub(crate) fn counts(&self, member: usize) -> bool {
        self.of_member(member).any(|share| share > 0.0)
    }

    /// Each member's weight, averaged over a long horizon.
    pub(crate) fn overall(&self) -> Vec<f32> {
        // The steps lie along the knots with a density that rises in a straight line from zero.
        let gap = ((self.knots - 1) as f32).recip();
        let reach = |knot: usize| match knot {
            0 => gap * gap / 3.0,
            last if last + 1 == self.knots => gap - gap * gap / 3.0,
            inner => 2.0 * inner as f32 * gap * gap,
        };
        let average = |member| self.of_member(member).enumerate().map(|(knot, share)| reach(knot) * share).sum();
        (0..self.members()).map(average).collect()
    }

    /// The same weights, with each member's handed to its `heir`.
    pub(crate) fn handed_to(&self, heir: impl Fn(usize) -> usize) -> Self {
        let members = self.members();
        let mut weights = vec![0.0; self.weights.len()];
        self.weights
            .iter()
            .enumerate()
            .for_each(|(at, share)| weights[at - at % members + heir(at % members)] += share);
        Self { knots: self.knots, weights }
    }

    /// The weighted sum of a horizon for each member.
    pub(crate) fn mix(&self, forecasts: &[f32]) -> Vec<f32> {
        let horizon = forecasts.len() / self.members();
        let mut at_knots = vec![0.0; self.knots * horizon];
        for (sums, shares) in at_knots.chunks_exact_mut(horizon).zip(self.weights.chunks_exact(self.members())) {
            for (forecast, &share) in forecasts.chunks_exact(horizon).zip(shares).filter(|(_, share)| **share > 0.0) {
                sums.iter_mut().zip(forecast).for_each(|(sum, value)| *sum += share * value);
            }
        }
        let blend = |step: usize| {
            let (before, onward) = place(step, horizon, self.knots);
            let [near, far] = [before, before + 1].map(|knot| at_knots[knot * horizon + step]);
            near + onward * (far - near)
        };
        (0..horizon).map(blend).collect()
    }
}

/// How far past errors are trusted. Memories and backing are amounts of evidence.
struct Trust {
    /// What a series' lasting sums fade over, and its recent ones.
    memories: [f32; 2],
    /// What the panel's sums count for beside a series' own.
    backing: f32,
    /// The weight of a series' recent sums, as a share of what its lasting ones hold beyond them.
    recency: f32,
    /// The pull toward the prior that no evidence removes.
    pull: f32,
}

/// Weights that go on changing need only suit the next few rows.
const ADAPTING: Trust = Trust { memories: [400.0, 20.0], backing: 30.0, recency: 0.5, pull: 0.01 };
/// Frozen weights must hold in regimes that the held-back rows never showed.
const FROZEN: Trust = Trust { memories: [4000.0, 20.0], backing: 1000.0, recency: 0.0, pull: 0.4 };
/// The evidence that the prior is worth besides.
const PRIOR_EVIDENCE: f32 = 10.0;

#[derive(Clone)]
pub(crate) struct Mixture {
    /// Each member's weight before any evidence. One with none never gets any.
    pub(super) prior: Vec<f32>,
    pub(super) knots: usize,
    pub(super) panel: Errors,
    /// What the weights minimise.
    pub(crate) loss: Loss,
    /// Whether the errors on later rows change the weights and intervals, or are only scored.
    pub(crate) adapts: bool,
}

impl Mixture {
    pub(super) fn new(prior: &[f32], knots: usize, loss: Loss, adapts: bool) -> Self {
        let total: f32 = prior.iter().sum();
        Self { prior: prior.iter().map(|share| share / total).collect(), knots, panel: Errors::default(), loss, adapts }
    }

    fn trust(&self) -> Trust {
        if self.adapts { ADAPTING } else { FROZEN }
    }

    pub(super) fn is_consistent(&self, members: usize) -> bool {
        self.prior.len() == members
            && self.prior.iter().any(|&share| share > 0.0)
            && (2..=MOST_KNOTS).contains(&self.knots)
            && self.panel.is_consistent(members, self.knots)
    }

    fn admits(&self, member: usize) -> bool {
        self.prior[member] > 0.0
    }

    /// Whether there is more than one member to choose among.
    pub(crate) fn has_choice(&self) -> bool {
        self.prior.iter().filter(|&&share| share > 0.0).count() > 1
    }

    /// Counts one window's errors, for its series and for a panel of so many `series`.
    pub(crate) fn observe(&mut self, own: &mut Own, new: &Errors, series: usize) {
        let [memory, recent_memory] = self.trust().memories;
        own.lasting.add(new, 1.0, memory);
        own.recent.add(new, 1.0, recent_memory);
        self.panel.add(new, own.lasting.level(self.prior.len()).recip(), memory * series as f32);
    }

    /// The weights for a series with these errors of its own, or for the panel as a whole.
    pub(crate) fn shares(&self, own: Option<&Own>) -> MemberWeights {
        let mut shares = self.prior.repeat(self.knots);
        if self.panel.evidence <= 0.0 || !self.has_choice() {
            return MemberWeights { knots: self.knots, weights: shares };
        }
        let mut products = self.panel.products.clone();
        let trust = self.trust();
        if let Some(own) = own.filter(|own| !own.lasting.products.is_empty()) {
            kernels::scale(&mut products, trust.backing / self.panel.evidence);
            let boost = trust.recency * (own.lasting.evidence / own.recent.evidence.max(1e-6) - 1.0);
            for (errors, weight) in [(&own.lasting, 1.0), (&own.recent, boost)] {
                kernels::add_scaled(&errors.products, weight / errors.level(self.prior.len()), &mut products);
            }
        }
        let members = self.prior.len();
        let pull = trust.pull + PRIOR_EVIDENCE / self.panel.evidence;
        for (products, shares) in products.chunks_exact_mut(members * members).zip(shares.chunks_exact_mut(members)) {
            self.minimise(products, pull, shares);
        }
        MemberWeights { knots: self.knots, weights: shares }
    }

    /// The member that is admitted and has the least slope, and the one that has a share and the greatest.
    fn steepest_move(&self, slopes: &[f32], shares: &[f32]) -> (usize, usize) {
        let mut lowest = (0, f32::INFINITY);
        let mut highest = (0, f32::NEG_INFINITY);
        for (member, ((&slope, &share), &prior)) in slopes.iter().zip(shares).zip(&self.prior).enumerate() {
            // Which member wins is hard to predict, so these do without branches.
            lowest = select_unpredictable((prior > 0.0) & (slope < lowest.1), (member, slope), lowest);
            highest = select_unpredictable((share > 0.0) & (slope >= highest.1), (member, slope), highest);
        }
        (lowest.0, highest.0)
    }

    /// Minimises `wᵀGw + λ‖w − prior‖²` over the simplex, where λ is `pull` times the best member's error. Each move
    /// shifts weight between the two members whose slopes differ most.
    fn minimise(&self, products: &mut [f32], pull: f32, shares: &mut [f32]) {
        let members = shares.len();
        let admitted = (0..members).filter(|&member| self.admits(member));
        let least = admitted.map(|member| products[member * (members + 1)]).fold(f32::MAX, f32::min);
        let mut slopes: Vec<f32> =
            products.chunks_exact(members).map(|row| row.iter().zip(&*shares).map(|(g, w)| g * w).sum()).collect();
        (0..members).for_each(|member| products[member * (members + 1)] += pull * least);
        for _ in 0..6 * members {
            let (to, from) = self.steepest_move(&slopes, shares);
            let gain = &products[to * members..][..members];
            let lose = &products[from * members..][..members];
            let gap = slopes[from] - slopes[to];
            let curvature = gain[to] + lose[from] - 2.0 * gain[from];
            let is_worthwhile = gap > 1e-4 * least && curvature > 0.0;
            if !is_worthwhile {
                break;
            }
            let moved = (gap / curvature).min(shares[from]);
            (shares[to], shares[from]) = (shares[to] + moved, shares[from] - moved);
            slopes
                .iter_mut()
                .zip(gain.iter().zip(lose))
                .for_each(|(slope, (gain, lose))| *slope += moved * (gain - lose));
        }
    }
}

#[cfg(test)]
mod tests {
    use foretide_nn::{Rng, normal};

    use super::*;

    #[test]
    fn independent_members_are_weighted_by_their_precision_and_a_bad_one_is_dropped() {
        let mut mixture = Mixture::new(&[1.0; 3], 2, Loss::Squared, true);
        let mut own = Own::default();
        let mut rng = Rng::with_seed(0);
        for _ in 0..2000 {
            // Errors of fixed sizes make every step count alike, so that the answer has a closed form.
            let [steady, noisy] = [1.0, 2.0].map(|size| [(); 8].map(|()| size * normal(&mut rng).signum()));
            let forecasts = [steady, noisy, noisy.map(|error| 2.0 * error)];
            let errors = Errors::of_window(forecasts.as_flattened(), &[0.0; 8], 1.0, 1.0, &mixture);
            mixture.observe(&mut own, &errors, 100);
        }
        let shares = mixture.shares(None).overall();
        assert!((shares[0] - 0.8).abs() < 0.03 && (shares[1] - 0.2).abs() < 0.03 && shares[2] == 0.0, "{shares:?}");
    }
}
