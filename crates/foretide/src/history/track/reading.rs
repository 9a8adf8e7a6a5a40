//! Reading a track's inputs, targets and values at given steps.

use std::borrow::Cow;
use std::ops::Range;

use foretide_data::ClockChange;

use super::{Derived, Track};

impl Track {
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

    /// Writes the scaled values from step `first` on as they came, with NaN for those that are missing or masked.
    pub(crate) fn read_outcomes(&self, first: i64, out: &mut [f32]) {
        for (step, out) in (first..).zip(out) {
            *out = self.believed_in(step..step + 1).next().map_or(f32::NAN, |value| self.scaled(value));
        }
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

    /// The raw values at some steps that are neither missing nor masked.
    pub(crate) fn believed_in(&self, steps: Range<i64>) -> impl Iterator<Item = f64> + Clone {
        self.series.present_in(steps).filter(|(step, _)| !self.derived.mask.covers(*step)).map(|(_, value)| value)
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
}
