//! `auto`: Fourier learning with a fast part that tracks drift.
//!
//! Each term has a row of weights, and adds `value · (level + Σ drifts + Σₙ aₙ sin nφ + bₙ cos nφ)` to the score. The
//! level and the Fourier coefficients last. Each drift fades to zero on its own timescale, so a stormy afternoon is
//! followed at once and then forgotten, and does not bend the cycle. A Kalman filter gives every weight its own step.
//! A [`Blend`] weighs these parts and those of the ids' [`Tastes`], and each part's prior grows or shrinks with its weight there.

use foretide_nn::kernels::filter::{self, Belief, Dynamics, GROUPS, Row, Tap};

use super::blend::{Blend, Inputs};
use super::tastes::{self, Tastes};
use super::{Example, Shape};
use crate::event::Link;
use crate::rows::{Moment, Rows};
use crate::terms::{CROSSED, Terms};

/// The lanes of a row that hold the level and the three drifts. The waves follow them.
const LEVELS: usize = 4;
/// The harmonics that fill the rest of a row.
pub(crate) const HARMONICS: usize = 6;
/// The blend weighs the levels and the sum of the waves, for the terms of time, the single features and the pairs.
const PARTS: usize = 3 * (LEVELS + 1);
const PARTS_WITH_TASTES: usize = PARTS + tastes::PARTS;
/// The first of each group's parts.
const FIRST_PART: [usize; GROUPS] = [0, 0, LEVELS + 1, 2 * (LEVELS + 1)];

/// For each period that passes. With a day as the period, the drifts last about three weeks, 34 hours and 2.4 hours.
const RATE: Row = row([5e-4, 0.05, 0.7, 10.0], 1e-3);
const REVERTS: Row = row([0.0, 1.0, 1.0, 1.0], 0.0);
/// The variances of a logit in each group, for an event of four features.
const PRIOR: [Row; GROUPS] = [
    row([4.0, 0.05, 0.1, 0.1], 0.1),
    row([0.05, 0.02, 0.003, 0.003], 0.01),
    row([0.2, 0.01, 0.06, 0.03], 0.01),
    row([0.015, 0.002, 0.002, 0.002], 0.001),
];
/// For real labels the priors are in units of the noise's variance, and so many times larger.
const REAL_PRIOR: f32 = 10.0;
/// Events between adjustments of the priors.
const ADJUST_EVERY: u64 = 512;

const fn row(levels: [f32; LEVELS], waves: f32) -> Row {
    let mut row = [waves; LEVELS + 2 * HARMONICS];
    row.split_at_mut(LEVELS).0.copy_from_slice(&levels);
    row
}

/// Many features share between them the variance that a few would have.
fn first_prior(shape: &Shape) -> [Row; GROUPS] {
    let crossed = shape.features.clamp(2, CROSSED) as f32;
    let shares = [1.0, 1.0, (4.0 / shape.features.max(1) as f32).sqrt(), 12.0 / (crossed * (crossed - 1.0))];
    let unit = if shape.link == Link::Identity { REAL_PRIOR } else { 1.0 };
    std::array::from_fn(|group| PRIOR[group].map(|variance| variance * unit * shares[group]))
}

fn dynamics(prior: &[Row; GROUPS]) -> Dynamics<'_> {
    Dynamics { prior, rate: &RATE, reverts: &REVERTS }
}

#[inline]
fn basis(example: &Example<'_>) -> Row {
    let mut basis = [1.0; LEVELS + 2 * HARMONICS];
    basis[LEVELS..].copy_from_slice(&example.phases.waves[..2 * HARMONICS]);
    basis
}

#[inline]
fn parts([shared, slot, single, pair]: &[Row; GROUPS], of_tastes: [f32; tastes::PARTS]) -> [f32; PARTS_WITH_TASTES] {
    let time: Row = std::array::from_fn(|lane| shared[lane] + slot[lane]);
    let mut parts = [0.0; PARTS_WITH_TASTES];
    parts[PARTS..].copy_from_slice(&of_tastes);
    for (parts, row) in parts.as_chunks_mut::<{ LEVELS + 1 }>().0.iter_mut().zip([&time, single, pair]) {
        parts[..LEVELS].copy_from_slice(&row[..LEVELS]);
        parts[LEVELS] = (LEVELS..LEVELS + 4).map(|lane| row[lane] + row[lane + 4] + row[lane + 8]).sum();
    }
    parts
}

#[derive(Clone, Debug)]
pub(crate) struct Tracker {
    pub(super) rows: Rows<Belief>,
    /// A learner of format 1 has none.
    pub(super) tastes: Option<Tastes>,
    pub(super) blend: Blend,
    pub(super) prior: [Row; GROUPS],
    pub(super) taps: Vec<Tap>,
}

impl Tracker {
    pub(super) fn new(shape: &Shape) -> Self {
        Self {
            rows: Rows::new(shape.bits),
            tastes: Some(Tastes::new(shape)),
            blend: Blend::new(PARTS_WITH_TASTES, shape.features),
            prior: first_prior(shape),
            taps: Vec::new(),
        }
    }

    fn parts(&self) -> usize {
        if self.tastes.is_some() { PARTS_WITH_TASTES } else { PARTS }
    }

    pub(super) fn restore(&mut self, shape: &Shape) -> Option<()> {
        self.blend.is_sized_like(&Blend::new(self.parts(), shape.features)).then_some(())?;
        self.tastes.iter_mut().try_for_each(|tastes| tastes.rows.restore(shape.bits))?;
        self.rows.restore(shape.bits)
    }

    pub(super) fn publish(&mut self) {
        self.blend.publish();
    }

    pub(super) fn begin_day(&mut self, now: i64) {
        self.rows.begin_day(now);
        self.tastes.iter_mut().for_each(|tastes| tastes.rows.begin_day(now));
        self.blend.begin_day();
    }

    #[inline]
    pub(super) fn prefetch(&self, soon: &Terms, later: &Terms) {
        self.rows.prefetch(soon.all.iter(), later.all.iter());
        self.tastes.iter().for_each(|tastes| tastes.rows.prefetch(soon.ids(), later.ids()));
    }

    pub(super) fn predict(&self, example: &Example<'_>, moment: Moment, shape: &Shape) -> f32 {
        let terms = &example.terms.all;
        let (mut rows, mut taps) = (Vec::with_capacity(terms.len()), Vec::with_capacity(terms.len()));
        for term in terms {
            let Some((row, used)) = self.rows.read(term, moment) else { continue };
            let age = (example.now.saturating_sub(used) as f32 * shape.per_period).max(0.0);
            taps.push(Tap { row: rows.len() as u32, value: term.value, age, group: term.group as u8, publish: false });
            rows.push(row);
        }
        let of_tastes = self.tastes.as_ref().map(|tastes| tastes.predict(example, moment));
        let of_terms = filter::expect(&rows, &taps, &basis(example), &dynamics(&self.prior));
        let parts = parts(&of_terms, of_tastes.unwrap_or_default());
        self.blend.predict(&Inputs { parts: &parts[..self.parts()], features: &example.terms.numbers }, moment)
    }

    pub(super) fn learn(&mut self, example: &Example<'_>, label: f32, shape: &Shape) -> f32 {
        let (&Example { terms, now, block_began, .. }, &Shape { per_period, link, .. }) = (example, shape);
        let known = self.rows.weights.len();
        self.taps.clear();
        for term in &terms.all {
            let (row, used) = self.rows.open(term, now, Belief::default);
            let used = used.unwrap_or(now);
            let age = now.wrapping_sub(used) as f32 * per_period;
            let publish = used < block_began;
            self.taps.push(Tap { row: row as u32, value: term.value, age, group: term.group as u8, publish });
        }
        // Most ids never come again, so one gets its factors when it comes back.
        let ids = terms.ids.iter().filter(|&&place| (self.taps[place].row as usize) < known);
        let liked = self.tastes.as_mut().and_then(|it| it.expect(ids.map(|&place| &terms.all[place]), example, shape));
        let (liking, doubt) = liked.as_ref().map_or((0.0, 0.0), |(liked, _)| (liked.mean, liked.variance));

        let rows = &mut self.rows.weights;
        let basis = basis(example);
        let dynamics = dynamics(&self.prior);
        let expected = filter::advance(rows, &self.taps, &basis, &dynamics);
        let mean = link.mean(expected.mean + liking);
        let curvature = link.curvature(mean);
        let share = 1.0 / (1.0 + curvature * (expected.variance + doubt));
        let (step, shrink) = ((label - mean) * share, curvature * share);
        filter::correct(rows, &self.taps, &basis, &dynamics, step, shrink);
        if let Some((tastes, (liked, _))) = self.tastes.as_mut().zip(liked.as_ref()) {
            tastes.correct(example, liked, step, shrink);
        }

        let parts = parts(&expected.parts, liked.map(|(_, parts)| parts).unwrap_or_default());
        let score = self.blend.learn(&Inputs { parts: &parts[..self.parts()], features: &terms.numbers }, label, link);
        if self.blend.events().is_multiple_of(ADJUST_EVERY) {
            self.adjust_prior(shape);
        }
        score
    }

    /// A part that the blend must magnify has been learned too timidly, and one that it shrinks too eagerly.
    fn adjust_prior(&mut self, shape: &Shape) {
        let factors: [f32; PARTS] = std::array::from_fn(|part| self.blend.trust(part).clamp(0.5, 3.0).powf(2.5));
        if let Some(tastes) = &mut self.tastes {
            tastes.adjust_prior(std::array::from_fn(|part| self.blend.trust(PARTS + part)));
        }
        self.prior = first_prior(shape);
        for (prior, first) in self.prior.iter_mut().zip(FIRST_PART) {
            prior.iter_mut().enumerate().for_each(|(lane, variance)| *variance *= factors[first + lane.min(LEVELS)]);
        }
    }
}
