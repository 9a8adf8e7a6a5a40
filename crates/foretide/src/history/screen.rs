//! Telling error codes and slips of the hand from real values.
//!
//! A value far outside the range of those before it begins a *departure*, which is masked until it proves real. It
//! does so by lasting, by recurring, or by a covariate that marks it. One that lasts a while and then ends is masked
//! after all. The screen reads the raw values in order and nothing else, so running it again gives the same verdicts,
//! and a corrected row leaves no trace.

use std::ops::Range;

use foretide_data::{Covariate, Role, Series};

/// A value this many times the usual range outside it is wild.
pub(super) const WILD: f64 = 25.0;
/// One this many times that range outside it is no measurement.
const ABSURD: f64 = 1e6;
/// A negative code is at least this far below the other values, so that a return among small counts is none.
const CLEARANCE: f64 = 50.0;
/// The first values have too few before them, so they are judged together, by the range of their middle ones.
pub(super) const FIRST_VALUES: usize = 20;
const FEWEST_JUDGED: usize = 6;
const WILD_AMONG_FIRST: f64 = 100.0;
/// This many wild values in a row are a new level, and this many of one size are a recurring peak.
const WITNESSES: usize = 3;
/// A new level is forecast at once, but learned from only after this many values.
const SETTLING_VALUES: usize = 24;
/// After this many it is the usual level, whatever follows. A model keeps twice as many rows.
const LASTING_VALUES: usize = 256;
/// How many masked departures are remembered, in case they recur.
const REMEMBERED_PEAKS: usize = 8;
/// The gaps between regular peaks differ by up to this share, as the months do.
const IRREGULARITY: f64 = 0.15;
/// A covariate marks a step if it has one value at nine steps in ten, and another at this one.
const MAJORITY_LEAD: f64 = 0.8;

/// The least and the greatest of some values.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub(super) low: f64,
    pub(super) high: f64,
}

impl Extent {
    const EMPTY: Self = Self { low: f64::MAX, high: f64::MIN };

    fn of(value: f64) -> Self {
        Self { low: value, high: value }
    }

    fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// Whether a value lies so many `times` its width outside it. A constant is measured by its own size.
    fn is_exceeded(self, value: f64, times: f64) -> bool {
        let width = if self.low == self.high { self.low.abs() } else { self.high - self.low };
        width > 0.0 && (value < self.low - times * width || value > self.high + times * width)
    }
}

/// Consecutive wild values.
#[derive(Clone, Copy)]
pub(super) struct Departure {
    pub(super) start: i64,
    pub(super) end: i64,
    pub(super) first: f64,
    pub(super) extent: Extent,
    pub(super) values: usize,
    pub(super) is_believed: bool,
}

/// The commonest value of a covariate, by Boyer and Moore's vote.
#[derive(Clone, Copy, Default)]
pub(super) struct Majority {
    pub(super) value: f64,
    pub(super) lead: usize,
}

/// What the values so far have shown.
#[derive(Clone)]
pub(super) struct Screen {
    pub(super) usual: Extent,
    /// How many values have been usual, how many of those equalled the one before, and the latest.
    pub(super) count: usize,
    pub(super) repeats: usize,
    pub(super) latest: Option<f64>,
    pub(super) departure: Option<Departure>,
    /// The latest departures that were masked.
    pub(super) peaks: Vec<Departure>,
    pub(super) majorities: Vec<Majority>,
}

/// The steps whose values are masked.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Mask(Vec<Range<i64>>);

impl Mask {
    pub(crate) fn covers(&self, step: i64) -> bool {
        self.0.get(self.0.partition_point(|steps| steps.end <= step)).is_some_and(|steps| steps.contains(&step))
    }

    pub(crate) fn spans(&self) -> impl Iterator<Item = Range<i64>> {
        self.0.iter().cloned()
    }

    /// The steps that it covers and `other` does not.
    pub(crate) fn beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Range<i64>> {
        self.spans().map(|steps| {
            let same = other.0.binary_search_by_key(&steps.start, |theirs| theirs.start);
            same.map_or(steps.start, |index| other.0[index].end)..steps.end
        })
    }

    /// A departure that is being masked is always the latest.
    fn hide(&mut self, departure: &Departure) {
        let later = self.0.split_off(self.0.partition_point(|steps| steps.start < departure.start));
        self.0.push(departure.start..departure.end);
        self.0.extend(later.into_iter().filter(|steps| steps.start >= departure.end));
    }

    fn hide_step(&mut self, step: i64) {
        let run = self.0.pop_if(|steps| steps.end == step);
        self.0.push(run.map_or(step, |steps| steps.start)..step + 1);
    }

    fn show(&mut self, departure: &Departure) {
        self.0.retain(|steps| steps.start != departure.start);
    }
}

/// Whether a number is one that programs write for "no reading": all nines, or at the limit of an integer type.
fn looks_like_a_code(value: f64) -> bool {
    let digits = value.abs().to_string();
    let is_nines = digits.len() >= 3 && digits.bytes().all(|digit| b"9.".contains(&digit));
    let is_limit = |size: f64| size >= 32_768.0 && size.fract() == 0.0 && (size as u128).is_power_of_two();
    is_nines || is_limit(value.abs()) || is_limit(value.abs() + 1.0)
}

/// Whether a number may be such a code, if it stands apart. Below zero, whole hundreds are written too.
fn may_be_a_code(value: f64) -> bool {
    let is_round = (value < 0.0 && value % 100.0 == 0.0) || [-1.0, -9.0, -99.0].contains(&value);
    is_round || (value.abs() >= 999.0 && looks_like_a_code(value))
}

impl Screen {
    /// The screen before these values, which are the first of a series.
    pub(super) fn before(values: impl Iterator<Item = f64>) -> Self {
        let mut first = Vec::from_iter(values.filter(|&value| !may_be_a_code(value)).take(FIRST_VALUES));
        first.sort_unstable_by(f64::total_cmp);
        if first.len() >= FEWEST_JUDGED {
            let tail = first.len() / 5;
            let middle = Extent { low: first[tail], high: first[first.len() - 1 - tail] };
            first.retain(|&value| !middle.is_exceeded(value, WILD_AMONG_FIRST));
        }
        Self::after(first.into_iter().map(Extent::of).fold(Extent::EMPTY, Extent::union), 0, None)
    }

    /// The screen after so many values, of which no more is known.
    pub(super) fn after(usual: Extent, count: usize, latest: Option<f64>) -> Self {
        Self { usual, count, repeats: 0, latest, departure: None, peaks: Vec::new(), majorities: Vec::new() }
    }

    /// The range of the values that are believed.
    pub(super) fn extent(&self) -> Extent {
        self.departure.filter(|level| level.is_believed).map_or(self.usual, |level| self.usual.union(level.extent))
    }

    /// Where a new level began that may yet turn out to be a fault.
    pub(super) fn unsettled_since(&self) -> Option<i64> {
        self.departure.filter(|level| level.is_believed && level.values < SETTLING_VALUES).map(|level| level.start)
    }

    /// Takes a value without doubting it.
    #[inline]
    pub(super) fn believe(&mut self, value: f64) {
        self.usual = self.usual.union(Extent::of(value));
        self.count = self.count.saturating_add(1);
        self.repeats = self.repeats.saturating_add(usize::from(self.latest.replace(value) == Some(value)));
    }

    /// Judges the next value, and says whether that changed the verdict on earlier ones.
    #[inline]
    pub(super) fn judge(&mut self, step: i64, value: f64, is_marked: bool, mask: &mut Mask) -> bool {
        if !(self.usual.low..=self.usual.high).contains(&value) && self.is_code(value) {
            let is_revised = self.departure.is_some_and(|it| !it.is_believed) && self.end_departure(mask);
            mask.hide_step(step);
            return is_revised;
        } else if self.usual.is_exceeded(value, WILD) {
            return self.judge_wild(step, value, is_marked, mask);
        }
        self.believe(value);
        self.departure.is_some() && self.end_departure(mask)
    }

    /// A code stands apart by the width of all the other values, or by being the only one below zero and clear of them.
    #[cold]
    fn is_code(&self, value: f64) -> bool {
        let seen = self.extent();
        let is_alone_below_zero = value < 0.0 && seen.low >= 0.0 && seen.low - value >= CLEARANCE;
        seen.low < seen.high && (is_alone_below_zero || seen.is_exceeded(value, 1.0)) && may_be_a_code(value)
    }

    #[cold]
    fn judge_wild(&mut self, step: i64, value: f64, is_marked: bool, mask: &mut Mask) -> bool {
        let begun =
            Departure { start: step, end: step, first: value, extent: Extent::EMPTY, values: 0, is_believed: false };
        let mut departure = self.departure.take().unwrap_or(begun);
        if departure.is_believed && self.usual.union(departure.extent).is_exceeded(value, WILD) {
            // It is wild even for the new level, so that is the one to judge it by.
            self.usual = self.usual.union(departure.extent);
            return self.judge(step, value, is_marked, mask);
        }
        departure.end = step + 1;
        departure.extent = departure.extent.union(Extent::of(value));
        departure.values = departure.values.saturating_add(1);

        let is_absurd = self.usual.is_exceeded(value, ABSURD);
        let is_explained = departure.values == 1 && !is_absurd && (is_marked || self.recurs(&departure));
        if is_explained
            || (departure.is_believed && departure.values >= self.count.clamp(SETTLING_VALUES, LASTING_VALUES))
        {
            return self.accept(&departure, mask);
        }
        let is_confirmed = !departure.is_believed && self.is_new_level(&departure, is_absurd);
        departure.is_believed |= is_confirmed;
        if is_confirmed {
            mask.show(&departure);
        } else if !departure.is_believed {
            mask.hide(&departure);
        }
        self.departure = Some(departure);
        is_confirmed
    }

    /// The very same number again and again is a stuck sensor, unless it is zero or the series moves in steps anyway.
    fn is_new_level(&self, departure: &Departure, is_absurd: bool) -> bool {
        let is_stuck = departure.extent.low == departure.extent.high && departure.first != 0.0;
        // Runs of zeros between sales are no such steps.
        let moves_in_steps = self.repeats > self.count / 2 && self.usual.low != 0.0;
        let needed = match is_stuck {
            true if is_absurd => usize::MAX,
            true if moves_in_steps => WITNESSES,
            true if looks_like_a_code(departure.first) => usize::MAX,
            true => SETTLING_VALUES,
            false => WITNESSES,
        };
        departure.values >= needed
    }

    /// Whether a departure is the third of its size. Exact repeats must also be regular, as rent is.
    fn recurs(&self, departure: &Departure) -> bool {
        let is_alike = |peak: &&Departure| (peak.first - departure.first).abs() < (peak.first - self.usual.low).abs();
        let alike = self.peaks.iter().filter(is_alike).chain([departure]);
        let alike = Vec::from_iter(alike.filter(|peak| !looks_like_a_code(peak.first)));
        if alike.len() < WITNESSES || looks_like_a_code(departure.first) {
            return false;
        }
        let sizes_differ =
            alike.array_windows().rev().take(WITNESSES - 1).all(|[earlier, later]| earlier.first != later.first);
        let gaps =
            alike.array_windows().map(|[earlier, later]| Extent::of(later.start.saturating_sub(earlier.start) as f64));
        let gaps = gaps.fold(Extent::EMPTY, Extent::union);
        sizes_differ || gaps.high - gaps.low <= IRREGULARITY * gaps.high
    }

    /// Makes a departure's values usual, and with them the earlier peaks that are no longer wild.
    fn accept(&mut self, departure: &Departure, mask: &mut Mask) -> bool {
        let before = mask.0.len();
        self.usual = self.usual.union(departure.extent);
        self.count = self.count.saturating_add(departure.values);
        mask.show(departure);
        let reach = self.usual;
        let is_usual = |peak: &mut Departure| {
            let is_near = |value: f64| !reach.is_exceeded(value, 1.0);
            is_near(peak.extent.low) && is_near(peak.extent.high) && !looks_like_a_code(peak.first)
        };
        for peak in self.peaks.extract_if(.., is_usual) {
            self.usual = self.usual.union(peak.extent);
            mask.show(&peak);
        }
        mask.0.len() < before
    }

    #[cold]
    fn end_departure(&mut self, mask: &mut Mask) -> bool {
        let Some(departure) = self.departure.take() else { return false };
        // The value that ended it may have widened the range enough to hold it.
        let Extent { low, high } = departure.extent;
        if !self.usual.is_exceeded(low, WILD) && !self.usual.is_exceeded(high, WILD) {
            return self.accept(&departure, mask);
        }
        mask.hide(&departure);
        self.peaks.drain(..self.peaks.len().saturating_sub(REMEMBERED_PEAKS - 1));
        self.peaks.push(departure);
        departure.is_believed
    }

    /// Notes the covariates of a step, and says whether one of them marks it.
    #[inline]
    pub(super) fn is_marked(&mut self, series: &Series, step: i64, covariates: &[Covariate]) -> bool {
        self.majorities.resize(covariates.len(), Majority::default());
        let mut is_marked = false;
        for ((majority, values), covariate) in self.majorities.iter_mut().zip(&series.covariates).zip(covariates) {
            let value = values.get((step - series.start) as usize).filter(|_| covariate.role != Role::Constant);
            let Some(&value) = value.filter(|value| !value.is_nan()) else { continue };
            if majority.lead == 0 || majority.value == value {
                *majority = Majority { value, lead: majority.lead.saturating_add(1) };
            } else {
                is_marked |= self.count >= FEWEST_JUDGED && majority.lead as f64 >= MAJORITY_LEAD * self.count as f64;
                majority.lead -= 1;
            }
        }
        is_marked
    }
}
