//! Making a track's copy from its rows, and keeping it and its scale up to date as they change.

use std::borrow::Cow;
use std::ops::Range;

use foretide_data::{Covariate, Layout, Series, limits};

use super::{Derived, Track};
use crate::decomposition::Older;
use crate::history::scale::Scale;
use crate::history::screen::{FIRST_VALUES, Mask, Screen};
use crate::history::{Cleaning, filling};

/// Recent rows over which the error unit is measured.
const UNIT_ROWS: usize = 4096;
/// A young series takes its scale again whenever its values have doubled, up to this many.
const YOUNG_VALUES: usize = 256;
/// A scale no longer suits once a value is this many deviations from the mean, or all lie within this share of one.
const FAR: f32 = 1e3;
const FLAT: f64 = 1e-4;
/// Nor does it once a correction or a changed verdict has moved the values' deviation by this factor.
const MENDED: f64 = 4.0;

/// What a change of the rows did to the scale.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rescaling {
    Kept,
    /// The series is young, or has moved.
    Followed,
    /// It had been taken from values that are now corrected, masked or gone.
    Mended,
}

impl Track {
    pub(crate) fn new(series: Series, cleaning: &Cleaning, covariates: &[Covariate]) -> Self {
        let mut track = Self::unscaled(series);
        track.screen_all(cleaning, covariates);
        track.follow_clock(cleaning, false);
        track.findings = track.search(cleaning).map(Box::new);
        track.rescale(cleaning);
        track
    }

    /// Derives the copy of a track that was loaded, and says whether its parts agree.
    pub(crate) fn restore(&mut self, cleaning: &Cleaning, layout: &Layout) -> bool {
        let departures = self.origin.iter().flat_map(|origin| origin.departure.iter().chain(&origin.peaks));
        let steps = departures.flat_map(|departure| [departure.start, departure.end]);
        let is_consistent = layout.suits(&self.series)
            && steps.chain(self.older.as_deref().map(Older::first)).all(limits::is_step)
            && self.findings.iter().all(|findings| findings.is_consistent());
        if is_consistent {
            self.screen_all(cleaning, &layout.covariates);
            self.fill(0, cleaning);
        }
        is_consistent
    }

    /// Takes in the rows that have been appended to the series.
    pub(crate) fn extend(&mut self, cleaning: &Cleaning, covariates: &[Covariate]) -> Rescaling {
        let first = self.derived.inputs.len();
        let before = self.derived.screen.extent();
        let counted = self.derived.screen.count;
        let is_revised = if cleaning.masks && self.origin.is_none() && counted < FIRST_VALUES {
            self.screen_all(cleaning, covariates);
            true
        } else {
            let Derived { screen, mask, .. } = &mut self.derived;
            run(screen, mask, &self.series, self.series.start + first as i64..i64::MAX, cleaning, covariates)
        };
        if !is_revised {
            self.fill(first, cleaning);
        } else if self.refill(cleaning) == Rescaling::Mended {
            return Rescaling::Mended;
        }
        let Screen { count, .. } = self.derived.screen;
        let has_doubled = count > counted && count.is_power_of_two() && count <= YOUNG_VALUES;
        let now = self.derived.screen.extent();
        let began_to_move = before.low >= before.high && now.low < now.high;
        let is_far = self.targets().last().is_some_and(|target| target.abs() > FAR);
        if !cleaning.rescales || !(has_doubled || began_to_move || is_far) {
            return Rescaling::Kept;
        }
        self.rescale(cleaning);
        Rescaling::Followed
    }

    /// Derives the copy again after earlier rows have changed.
    pub(crate) fn revise(&mut self, cleaning: &Cleaning, covariates: &[Covariate]) -> Rescaling {
        self.screen_all(cleaning, covariates);
        self.refill(cleaning)
    }

    /// Drops all but the last `keep` rows.
    pub(crate) fn trim(&mut self, keep: usize, cleaning: &Cleaning, covariates: &[Covariate]) {
        let start = self.end() - keep as i64;
        if start > self.series.start {
            let older = cleaning.decomposer.as_ref().and_then(|it| self.with_rows(|rows| it.remember(rows, start)));
            self.older = older.map(Box::new);
            let mut origin = self.first_screen(cleaning);
            run(&mut origin, &mut Mask::default(), &self.series, i64::MIN..start, cleaning, covariates);
            self.origin = Some(origin.into());
            self.series.begin_at(start, covariates);
            self.screen_all(cleaning, covariates);
            self.fill(0, cleaning);
            self.derived.inputs.shrink_to(2 * keep);
            self.derived.targets.shrink_to(2 * keep);
        }
    }

    /// Takes the scale again if it came from values that are gone, and beside which those that are left look flat.
    pub(crate) fn outgrow_scale(&mut self, cleaning: &Cleaning) -> Rescaling {
        let is_flat = |scale: Scale| scale.deviation < FLAT * self.deviation;
        if !cleaning.rescales || !self.present_scale(cleaning).is_some_and(is_flat) {
            return Rescaling::Kept;
        }
        self.rescale(cleaning);
        Rescaling::Mended
    }

    fn first_screen(&self, cleaning: &Cleaning) -> Screen {
        let values = self.series.present().map(|(_, value)| value).take_while(|_| cleaning.masks);
        self.origin.as_deref().cloned().unwrap_or_else(|| Screen::before(values))
    }

    fn screen_all(&mut self, cleaning: &Cleaning, covariates: &[Covariate]) {
        self.derived.screen = self.first_screen(cleaning);
        self.derived.mask = Mask::default();
        run(&mut self.derived.screen, &mut self.derived.mask, &self.series, i64::MIN..i64::MAX, cleaning, covariates);
    }

    /// The same without the findings.
    fn cleaned(&self, first: usize, cleaning: &Cleaning) -> Cow<'_, [f64]> {
        let mut values = self.unmasked(first);
        if let Some((decomposer, findings)) = cleaning.decomposer.as_ref().zip(self.findings.as_ref()) {
            decomposer.clean(findings, self.series.start + first as i64, values.to_mut());
        }
        values
    }

    /// The scale that the stored rows call for.
    pub(in crate::history) fn present_scale(&self, cleaning: &Cleaning) -> Option<Scale> {
        Scale::of(self.cleaned(0, cleaning).iter().copied().filter(|value| !value.is_nan()))
    }

    /// Makes the whole copy again, on a new scale if the values that are believed now call for one.
    fn refill(&mut self, cleaning: &Cleaning) -> Rescaling {
        let before = Scale::of(self.targets().iter().filter(|target| !target.is_nan()).map(|&target| target.into()));
        let before = before.map_or(0.0, |scale| scale.deviation * self.deviation);
        let now = self.present_scale(cleaning).map_or(0.0, |scale| scale.deviation);
        if cleaning.rescales && before.max(now) > MENDED * before.min(now) {
            self.rescale(cleaning);
            return Rescaling::Mended;
        }
        self.fill(0, cleaning);
        Rescaling::Kept
    }

    /// Takes the scale from the stored rows.
    pub(in crate::history) fn rescale(&mut self, cleaning: &Cleaning) {
        let level = self.believed_in(self.steps()).next().unwrap_or(0.0);
        let constant =
            Scale { mean: level, deviation: if level == 0.0 || !cleaning.rescales { 1.0 } else { level.abs() } };
        Scale { mean: self.mean, deviation: self.deviation } = self.present_scale(cleaning).unwrap_or(constant);
        self.fill(0, cleaning);
        let recent = self.before(self.end(), UNIT_ROWS).1;
        let lag = cleaning.season;
        let lag = if recent.len() >= 2 * lag { lag } else { 1 };
        let changes = recent.iter().zip(recent.iter().skip(lag)).map(|(a, b)| (a - b).abs()).filter(|x| !x.is_nan());
        let (sum, count) = changes.fold((0.0, 0.0), |(sum, count), change| (sum + change, count + 1.0));
        self.unit = if sum > 0.0 { f32::max(sum / count, 1e-3) } else { 1.0 };
    }

    /// Makes the copy of the rows from the `first` on.
    pub(in crate::history) fn fill(&mut self, first: usize, cleaning: &Cleaning) {
        let Self { mean, deviation, .. } = *self;
        let scale = |value: f64| ((value - mean) / deviation).clamp(-1e6, 1e6) as f32;
        let mut inputs = std::mem::take(&mut self.derived.inputs);
        let mut targets = std::mem::take(&mut self.derived.targets);
        inputs.truncate(first);
        targets.truncate(first);
        // The copy grows as the rows do, and not by doubling.
        inputs.reserve_exact(self.series.values.capacity() - first);
        inputs.extend(self.cleaned(first, cleaning).iter().map(|&value| scale(value)));
        if !targets.is_empty() || inputs[first..].iter().fold(false, |any, input| any | input.is_nan()) {
            targets.reserve_exact(inputs.capacity() - targets.len());
            targets.extend_from_slice(&inputs[targets.len()..]);
            let before_all = self.origin.as_ref().and_then(|origin| origin.latest).map_or(0.0, scale);
            let launch = self.unlaunched();
            for index in (first..inputs.len()).filter(|&index| targets[index].is_nan()) {
                let earlier = launch.min(index)..index;
                let before = &inputs[earlier.clone()];
                let seen = &targets[earlier];
                let filled = match &cleaning.decomposer {
                    Some(decomposer) if !self.series.values[index].is_nan() => {
                        filling::ordinary(before, seen, decomposer.filling_season(before.len()), self.zero())
                    }
                    _ => filling::in_gap(before, seen, cleaning.season),
                };
                inputs[index] = filled.unwrap_or(before_all);
            }
        }
        self.derived.inputs = inputs;
        self.derived.targets = targets;
        self.follow_clock(cleaning, first > 0);
        let Derived { inputs, targets, local_time, .. } = &mut self.derived;
        local_time.iter_mut().for_each(|local| local.copy([inputs, targets], self.series.start, first));
    }

    fn follow_clock(&mut self, cleaning: &Cleaning, appended: bool) {
        if let Some(calendar) = &cleaning.zoned {
            self.derived.local_time.get_or_insert_default().follow(&self.series, calendar, appended);
        }
    }
}

/// Takes the values at some steps through a screen, and says whether a verdict on an earlier value changed.
fn run(
    screen: &mut Screen,
    mask: &mut Mask,
    series: &Series,
    steps: Range<i64>,
    cleaning: &Cleaning,
    covariates: &[Covariate],
) -> bool {
    let mut is_revised = false;
    for (step, value) in series.present_in(steps) {
        if cleaning.masks {
            let is_marked = !covariates.is_empty() && screen.is_marked(series, step, covariates);
            is_revised |= screen.judge(step, value, is_marked, mask);
        } else {
            screen.believe(value);
        }
    }
    is_revised
}
