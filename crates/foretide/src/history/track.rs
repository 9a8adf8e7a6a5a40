//! One series: its rows as they came, and the screened, scaled and filled copy that models read.
//!
//! The copy is derived from the rows, the scale, the findings, and the screen as it stood before the first row kept.

use std::borrow::Cow;
use std::ops::Range;

use foretide_data::{ClockChange, Covariate, Layout, Series, limits};

use super::local_time::LocalTime;
use super::scale::Scale;
use super::screen::{FIRST_VALUES, Mask, Screen};
use super::{Cleaning, filling};
use crate::decomposition::{Findings, Older};

/// Recent rows over which the error unit is measured.
const UNIT_ROWS: usize = 4096;
/// A young series takes its scale again whenever its values have doubled, up to this many.
const YOUNG_VALUES: usize = 256;
/// A scale no longer suits once a value is this many deviations from the mean, or all lie within this share of one.
const FAR: f32 = 1e3;
const FLAT: f64 = 1e-4;
/// Nor does it once a correction or a changed verdict has moved the values' deviation by this factor.
const MENDED: f64 = 4.0;

/// It takes this many equal values to show that a series is constant.
const FEWEST_CONSTANT: usize = 3;

/// What a change of the rows did to the scale.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rescaling {
    Kept,
    /// The series is young, or has moved.
    Followed,
    /// It had been taken from values that are now corrected, masked or gone.
    Mended,
}

#[derive(Clone)]
pub(crate) struct Track {
    pub(crate) series: Series,
    pub(crate) mean: f64,
    pub(crate) deviation: f64,
    /// The mean absolute change over one season, scaled. Errors of different series are compared in this unit.
    pub(crate) unit: f32,
    /// The screen after the rows that have been dropped, if any have.
    pub(super) origin: Option<Box<Screen>>,
    /// Its events, shocks and shifts, if it has any. The copy holds what is left without them.
    pub(crate) findings: Option<Box<Findings>>,
    pub(super) older: Option<Box<Older>>,
    pub(super) derived: Derived,
}

#[derive(Clone)]
pub(super) struct Derived {
    screen: Screen,
    mask: Mask,
    /// Scaled values, with those that are missing or masked filled from earlier ones.
    inputs: Vec<f32>,
    /// Scaled values, with NaN for those that are missing or masked. It is empty while there are none such.
    targets: Vec<f32>,
    local_time: Option<Box<LocalTime>>,
}

impl Default for Derived {
    fn default() -> Self {
        Self {
            screen: Screen::before([].into_iter()),
            mask: Mask::default(),
            inputs: Vec::new(),
            targets: Vec::new(),
            local_time: None,
        }
    }
}

impl AsRef<Series> for Track {
    fn as_ref(&self) -> &Series {
        &self.series
    }
}

impl AsMut<Series> for Track {
    fn as_mut(&mut self) -> &mut Series {
        &mut self.series
    }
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

    /// A track whose rows have yet to be [taken in](Self::extend).
    pub(crate) fn unscaled(series: Series) -> Self {
        Self {
            series,
            mean: 0.0,
            deviation: 1.0,
            unit: 1.0,
            origin: None,
            findings: None,
            older: None,
            derived: Derived::default(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.derived.inputs.len().saturating_sub(self.unlaunched())
    }

    /// The first step that models read.
    pub(crate) fn start(&self) -> i64 {
        let launch = self.findings.as_ref().and_then(|findings| findings.launch);
        launch.map_or(self.series.start, |launch| launch.min(self.end() - 1).max(self.series.start))
    }

    fn unlaunched(&self) -> usize {
        (self.start() - self.series.start) as usize
    }

    /// Whether none of its rows has been dropped.
    pub(crate) fn is_whole(&self) -> bool {
        self.origin.is_none()
    }

    /// Whether the series has rows that the copy lacks.
    pub(crate) fn is_behind(&self) -> bool {
        self.derived.inputs.len() != self.series.values.len()
    }

    /// The step after its last row, which is where a forecast starts.
    pub(crate) fn end(&self) -> i64 {
        self.series.end()
    }

    pub(crate) fn steps(&self) -> Range<i64> {
        self.start()..self.end()
    }

    /// Whether it is at a new level that may yet turn out to be a fault. Nothing learns from it meanwhile.
    pub(crate) fn is_unsettled(&self) -> bool {
        self.derived.screen.unsettled_since().is_some()
    }

    /// The step after the last value that may be learned from.
    pub(crate) fn settled_end(&self) -> i64 {
        let unobserved = self.targets().iter().rev().take_while(|target| target.is_nan()).count();
        self.derived.screen.unsettled_since().unwrap_or(self.end() - unobserved as i64)
    }

    pub(crate) fn mask(&self) -> &Mask {
        &self.derived.mask
    }

    pub(crate) fn scaled(&self, value: f64) -> f32 {
        ((value - self.mean) / self.deviation) as f32
    }

    /// No value that is believed has been lower.
    pub(crate) fn lowest(&self) -> f64 {
        self.derived.screen.extent().low
    }

    /// The least that it can be forecast, scaled.
    pub(crate) fn floor(&self) -> f32 {
        if self.lowest() >= 0.0 { self.scaled(0.0) } else { f32::MIN }
    }

    /// Maps scaled forecasts to the series' own units. A constant series keeps its constant, and one that has never
    /// been negative stays so.
    pub(crate) fn unscaler(&self) -> impl Fn(f32) -> f64 {
        let Self { mean, deviation, .. } = *self;
        let seen = self.derived.screen.extent();
        let least = if seen.low >= 0.0 { 0.0 } else { f64::MIN };
        let is_constant = seen.low == seen.high && self.derived.screen.count >= FEWEST_CONSTANT;
        let (least, most) = if is_constant { (seen.low, seen.high) } else { (least, f64::MAX) };
        let round = self.rounder();
        move |scaled| round(mean + deviation * f64::from(scaled)).clamp(least, most)
    }

    /// Drops the digits past the precision of `f32`, which are noise and would only lengthen the output.
    pub(crate) fn rounder(&self) -> impl Fn(f64) -> f64 {
        let grain = 10_f64.powi((6.0 - self.deviation.log10().floor()).clamp(0.0, 300.0) as i32);
        move |value| {
            let rounded = (value * grain).round() / grain;
            if rounded.is_finite() { rounded + 0.0 } else { value }
        }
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

    /// Its scaled inputs, for asking what a forecast would have been.
    pub(crate) fn inputs_mut(&mut self) -> &mut [f32] {
        let first = self.unlaunched();
        let Derived { inputs, targets, local_time, .. } = &mut self.derived;
        let realigned = local_time.as_mut().filter(|local| local.changes[0].is_some());
        let [inputs, targets] = realigned.map_or([inputs, targets], |local| local.copies.each_mut());
        if targets.is_empty() {
            targets.clone_from(inputs);
        }
        &mut inputs[first..]
    }

    fn targets(&self) -> &[f32] {
        if self.derived.targets.is_empty() { &self.derived.inputs } else { &self.derived.targets }
    }

    /// The change of the clocks that the series follows between two steps, if there is one.
    pub(crate) fn clock_change(&self, earlier: i64, later: i64) -> Option<ClockChange> {
        let changes = self.derived.local_time.as_ref()?.changes;
        changes.into_iter().flatten().find(|change| earlier < change.step && change.step <= later)
    }

    /// The change across which a forecast from `origin` sees the earlier rows realigned.
    pub(crate) fn realignment(&self, origin: i64) -> Option<ClockChange> {
        self.derived.local_time.as_ref()?.changes[0].filter(|change| change.step <= origin)
    }

    fn follow_clock(&mut self, cleaning: &Cleaning, appended: bool) {
        if let Some(calendar) = &cleaning.zoned {
            self.derived.local_time.get_or_insert_default().follow(&self.series, calendar, appended);
        }
    }

    /// Up to `most` inputs and targets before `origin`.
    pub(crate) fn before(&self, origin: i64, most: usize) -> (&[f32], &[f32]) {
        self.before_as_seen(origin, origin, most)
    }

    /// The same before `end`, as a forecast from `origin` sees them.
    pub(crate) fn before_as_seen(&self, origin: i64, end: i64, most: usize) -> (&[f32], &[f32]) {
        let Derived { inputs, targets, local_time, .. } = &self.derived;
        let realigned = local_time.as_ref().filter(|_| self.realignment(origin).is_some());
        let [inputs, targets] = realigned.map_or([inputs, targets], |local| local.copies.each_ref());
        let first = self.unlaunched();
        let count = (end - self.start()).clamp(0, self.len() as i64) as usize;
        let range = first + count.saturating_sub(most)..first + count;
        (&inputs[range.clone()], &if targets.is_empty() { inputs } else { targets }[range])
    }

    /// Writes the inputs of the steps before `end`, as a forecast from `origin` sees them. Steps before the first row
    /// repeat the first season, and steps after the last row repeat that row.
    pub(crate) fn read_inputs(&self, origin: i64, end: i64, season: usize, out: &mut [f32]) {
        let beyond = (end - self.end()).clamp(0, out.len() as i64) as usize;
        let (known, _) = self.before_as_seen(origin, end, out.len() - beyond);
        let lacking = out.len() - beyond - known.len();
        out[lacking..][..known.len()].copy_from_slice(known);
        let last = self.before_as_seen(origin, end, 1).0.first().copied().unwrap_or(0.0);
        out[lacking + known.len()..].fill(last);
        let period = if known.len() >= season { season } else { 1 };
        for index in (0..lacking).rev() {
            out[index] = out.get(index + period).copied().unwrap_or(last);
        }
    }

    /// Writes the targets from step `first` on, with NaN for steps at or after `limit` and for those not stored.
    pub(crate) fn read_targets(&self, first: i64, limit: i64, out: &mut [f32]) {
        let stop = (first + out.len() as i64).min(limit).min(self.end());
        let (_, known) = self.before_as_seen(first, stop, (stop - first).max(0) as usize);
        let lacking = ((stop - first).max(0) as usize - known.len()).min(out.len());
        out[..lacking].fill(f32::NAN);
        out[lacking..][..known.len()].copy_from_slice(known);
        out[lacking + known.len()..].fill(f32::NAN);
    }

    /// The total absolute error of a forecast in the series' unit, and the number of targets that were observed.
    pub(crate) fn error(&self, forecast: &[f32], targets: &[f32]) -> (f64, usize) {
        let errors = forecast.iter().zip(targets).filter(|(_, target)| !target.is_nan()).map(|(a, b)| (a - b).abs());
        let (total, count) = errors.fold((0.0, 0), |(total, count), error| (total + error, count + 1));
        (f64::from(total / self.unit), count)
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

    /// The values from the `first` on, with NaN for those that are masked.
    pub(crate) fn unmasked(&self, first: usize) -> Cow<'_, [f64]> {
        let mut values = Cow::Borrowed(&self.series.values[first..]);
        let start = self.series.start + first as i64;
        let length = values.len() as i64;
        for steps in self.derived.mask.spans().filter(|steps| steps.end > start) {
            let [from, to] = [steps.start, steps.end].map(|step| (step - start).clamp(0, length) as usize);
            values.to_mut()[from..to.max(from)].fill(f64::NAN);
        }
        values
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
    pub(super) fn present_scale(&self, cleaning: &Cleaning) -> Option<Scale> {
        Scale::of(self.cleaned(0, cleaning).iter().copied().filter(|value| !value.is_nan()))
    }

    /// The raw values at some steps that are neither missing nor masked.
    pub(crate) fn believed_in(&self, steps: Range<i64>) -> impl Iterator<Item = f64> + Clone {
        self.series.present_in(steps).filter(|(step, _)| !self.derived.mask.covers(*step)).map(|(_, value)| value)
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
    pub(super) fn rescale(&mut self, cleaning: &Cleaning) {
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
    pub(super) fn fill(&mut self, first: usize, cleaning: &Cleaning) {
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

    /// Writes the scaled values from step `first` on as they came, with NaN for those that are missing or masked.
    pub(crate) fn read_outcomes(&self, first: i64, out: &mut [f32]) {
        for (step, out) in (first..).zip(out) {
            *out = self.believed_in(step..step + 1).next().map_or(f32::NAN, |value| self.scaled(value));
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
