//! The periods that a learner follows, and the Fourier basis at a time.

use std::f32::consts::TAU;

use crate::event::{DAY, WEEK, mix};
use crate::periodogram::Periodogram;

/// The most periods that a learner follows.
pub(crate) const MOST_PERIODS: usize = 4;
/// The shortest period is cut into this many slots, as a day is into hours.
const SLOTS: i64 = 24;

/// One period, and how many of its harmonics are used.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cycle {
    /// In microseconds. Zero keeps a place in the basis for a period that is yet to be found.
    pub period: i64,
    /// A local time at which the phase is zero.
    pub(crate) origin: i64,
    pub(crate) harmonics: usize,
    pub(crate) slots: i64,
}

impl Cycle {
    /// The share of the period that has passed. It is reduced in integers, so it is exact at any date.
    #[inline]
    pub(crate) fn phase(&self, local: i64) -> f64 {
        local.wrapping_sub(self.origin).rem_euclid(self.period) as f64 / self.period as f64
    }
}

/// Which of some equal slots a phase is in. A time on a boundary opens the later one, whatever the rounding.
#[inline]
pub(crate) fn slot_of(phase: f64, slots: usize) -> usize {
    ((phase * slots as f64 + 1e-12) as usize).min(slots.saturating_sub(1))
}

/// Where a time lies in every period.
#[derive(Clone, Debug, Default)]
pub(crate) struct Phases {
    /// The sine and cosine of each harmonic of each period.
    pub waves: Vec<f32>,
    /// The key of the slot in each period.
    pub slots: Vec<u64>,
    /// The phase in the first period.
    pub first: f64,
}

/// The periods given, or else a day, a week and the strongest other period in the labels.
#[derive(Clone, Debug)]
pub(crate) struct Cycles {
    pub(crate) cycles: Vec<Cycle>,
    pub(crate) search: Option<Periodogram>,
}

impl Cycles {
    /// Shares `harmonics` among `periods`, which ascend. The shortest gets the most.
    pub(crate) fn new(periods: &[i64], harmonics: usize) -> Self {
        let cycle = |period, harmonics, slots| Cycle { period, origin: 0, harmonics, slots };
        if periods.is_empty() {
            let [weekly, other] = [(harmonics / 6).max(1), (harmonics / 6).max(1)];
            let daily = harmonics.saturating_sub(weekly + other).max(1);
            let cycles = vec![cycle(DAY, daily, SLOTS), cycle(WEEK, weekly, 7), cycle(0, other, SLOTS / 2)];
            return Self { cycles, search: Some(Periodogram::default()) };
        }
        let longer = (harmonics / (periods.len() + 1)).max(1);
        let shortest = cycle(periods[0], harmonics.saturating_sub(longer * (periods.len() - 1)).max(1), SLOTS);
        let others = periods.windows(2).map(|pair| cycle(pair[1], longer, (pair[1] / pair[0]).clamp(4, SLOTS)));
        Self { cycles: [shortest].into_iter().chain(others).collect(), search: None }
    }

    pub(crate) fn active(&self) -> impl Iterator<Item = &Cycle> {
        self.cycles.iter().filter(|cycle| cycle.period > 0)
    }

    /// The period by which the speed of drift is measured.
    pub(crate) fn first(&self) -> i64 {
        self.cycles[0].period
    }

    /// The number of sines and cosines.
    pub(crate) fn waves(&self) -> usize {
        2 * self.cycles.iter().map(|cycle| cycle.harmonics).sum::<usize>()
    }

    #[inline]
    pub(crate) fn phases(&self, local: i64, phases: &mut Phases) {
        phases.waves.clear();
        phases.slots.clear();
        for (index, cycle) in self.active().enumerate() {
            let phase = cycle.phase(local);
            if index == 0 {
                phases.first = phase;
            }
            phases.slots.push(mix(mix(index as u64, 7), slot_of(phase, cycle.slots as usize) as u64));
            let (sin, cos) = (TAU * phase as f32).sin_cos();
            let mut wave = [sin, cos];
            for _ in 0..cycle.harmonics {
                phases.waves.extend(wave);
                wave = [wave[0] * cos + wave[1] * sin, wave[1] * cos - wave[0] * sin];
            }
        }
        phases.waves.resize(self.waves(), 0.0);
    }

    #[inline]
    pub(crate) fn observe(&mut self, local: i64, label: f64) {
        if let Some(search) = &mut self.search {
            search.add(local, label);
        }
    }

    /// Takes up a period that the labels have shown, or a better estimate of it. Returns whether anything changed.
    #[inline]
    pub(crate) fn review(&mut self, local: i64) -> bool {
        let Some(period) = self.search.as_mut().and_then(Periodogram::review) else { return false };
        let Some(cycle) = self.cycles.last_mut().filter(|cycle| cycle.period != period) else { return false };
        if cycle.period > 0 {
            // The phase goes on from where it is, so that what was learned still applies.
            cycle.origin = local - (cycle.phase(local) * period as f64) as i64;
        }
        cycle.period = period;
        true
    }

    /// Whether this could have come from `fresh` by learning.
    pub(crate) fn grew_from(&self, fresh: &Self) -> bool {
        let agree =
            |(now, then): (&Cycle, &Cycle)| now.harmonics == then.harmonics && [now.period, 0].contains(&then.period);
        self.cycles.len() == fresh.cycles.len()
            && self.cycles.iter().zip(&fresh.cycles).all(agree)
            && self.search.is_some() == fresh.search.is_some()
            && self.search.as_ref().is_none_or(Periodogram::is_sound)
    }
}
