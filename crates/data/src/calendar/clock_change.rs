//! What a change of the clocks does to steps that run in absolute time.

use super::{Calendar, Clock, civil};

/// The step from which the local clock has another offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClockChange {
    /// The first step on the new offset.
    pub step: i64,
    /// By how many steps the clocks go back. It is negative if they go forward.
    pub shift: i64,
}

impl ClockChange {
    /// The step before the change that has the time of day which `step` would have on the new offset. Later steps stay.
    pub fn source(self, step: i64) -> i64 {
        if step < self.step { (step - self.shift).min(self.step - 1) } else { step }
    }

    /// Moves the values before the change to where the new offset has their time of day. The first is at step `first`.
    pub fn realign<T: Copy>(self, first: i64, values: &mut [T]) {
        let earlier = (self.step - first).clamp(0, values.len() as i64) as usize;
        self.delay(&mut values[..earlier]);
    }

    /// Moves values later by the shift. Where that leaves room, the nearest is repeated.
    pub fn delay<T: Copy>(self, values: &mut [T]) {
        let Some(last) = values.len().checked_sub(1) else { return };
        let distance = (self.shift.unsigned_abs() as usize).min(last);
        if self.shift > 0 {
            values.copy_within(..=last - distance, distance);
            let nearest = values[distance];
            values[..distance].fill(nearest);
        } else {
            values.copy_within(distance.., 0);
            let nearest = values[last - distance];
            values[last - distance..].fill(nearest);
        }
    }
}

impl Calendar {
    /// The latest change of the clocks up to a step, and the first after it. Only steps that are shorter than a day and
    /// have a zone see such changes, and only those that are whole steps.
    pub fn clock_changes_around(&self, step: i64) -> [Option<ClockChange>; 2] {
        let (Clock::Absolute(zone), Some(stride)) = (&self.clock, self.fixed_stride()) else { return [None; 2] };
        let now = self.instant(step).clamp(civil::RANGE.start, civil::RANGE.end);
        [zone.latest_change(now), zone.next_change(now)].map(|instant| {
            let change = civil::RANGE.contains(&instant).then(|| zone.offset(instant - 1) - zone.offset(instant))?;
            let is_whole = change != 0 && change % stride == 0;
            is_whole.then(|| ClockChange { step: self.step_at_or_after(instant), shift: change / stride })
        })
    }
}
