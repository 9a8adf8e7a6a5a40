//! Refusing rows whose time must be wrong. Believed, such a row would carry its series past all that are still to come.

use super::{Arrival, Store};
use crate::calendar::civil::DAY;
use crate::{Error, ErrorKind, Note, Panel, Result, Series, limits};

/// A jump of over a year and this many steps is taken for a mistyped year, unless this many values follow it.
const FAR_STEPS: i64 = 300;
const FAR_TIME: i64 = 360 * DAY;
const WITNESSES: usize = 3;
/// A jump of over this many steps may not end in the future. A day is allowed, for the zone of the data's clock.
const STEPS_INTO_FUTURE: i64 = 10;

impl<S: AsRef<Series> + AsMut<Series>> Store<S> {
    /// Checks that these rows are fit to be [taken](Self::take).
    ///
    /// # Errors
    /// If they were read for another store, hold an infinite value, or lie unbelievably far from those stored.
    pub fn check(&self, panel: &Panel, arrival: Arrival) -> Result<()> {
        self.require_layout(panel)?;
        for new in &panel.series {
            if let Some((step, _)) = new.present().find(|(_, value)| value.is_infinite()) {
                let time = self.layout.label(&new.key, step - new.start + self.start_of(new));
                let note = Note::from(format!("{} is infinite at {time}; mend that row", new.key));
                return Err(Error::data(note.of_series(&new.key, time)));
            }
            if self.layout.has_time_column() {
                self.check_jumps(new, arrival.time)?;
            }
        }
        Ok(())
    }

    fn check_jumps(&self, new: &Series, now: i64) -> Result<()> {
        let Some((earliest, newest)) = self.register.span else { return Ok(()) };
        let number = self.find(&new.key);
        let stored = number.map(|number| self.entries[number].as_ref());
        let refuse = |kind, step: i64, from: i64, cause: &str| {
            let [time, from] = [step, from].map(|step| self.layout.label(&new.key, step));
            let note = Note::from(format!("{} jumps from {from} to {time}, {cause}", new.key));
            Err(Error::new(kind, note.of_series(&new.key, time)))
        };
        if let Some(stored) = stored {
            let longest = self.longest_gap((newest - earliest) as usize);
            if new.start.saturating_sub(stored.end()) > longest as i64 {
                let advice = "mend that row's time, or send rows without a value for the steps between along with it";
                let cause = format!("past the limit of {longest} empty steps; {advice}");
                return refuse(ErrorKind::Limit, new.start, stored.end() - 1, &cause);
            }
        }
        let calendar = &self.layout.calendar;
        if !calendar.is_timed() {
            return Ok(());
        }
        let is_far = |a: i64, b: i64| {
            a.abs_diff(b) > FAR_STEPS as u64 && calendar.instant(a).abs_diff(calendar.instant(b)) > FAR_TIME as u64
        };
        let mistyped = "a year or more; mend that row's time, or send three rows at once";

        // A series may join or resume wherever the others have got to.
        let present = number.map_or(newest, |number| newest - self.register.lags[number]);
        let present = stored.map_or(present, |stored| present.max(stored.end() - 1));
        let later = new.present_in(present + 1..i64::MAX).rev().map(|(step, _)| step);
        for (following, (step, before)) in later.clone().zip(later.skip(1).chain([present])).enumerate() {
            if step - before > STEPS_INTO_FUTURE && calendar.instant(step) > now.saturating_add(DAY) {
                return refuse(ErrorKind::Data, step, before, "which has not yet come; mend that row's time");
            } else if following + 1 < WITNESSES && is_far(before, step) {
                return refuse(ErrorKind::Data, step, before, mistyped);
            }
        }

        let first = stored.map_or(newest, |stored| stored.start);
        let oldest = stored.map_or(i64::MIN, |stored| stored.end().saturating_sub_unsigned(self.retained() as u64));
        let earlier = new.present_in(oldest..first).map(|(step, _)| step);
        let mut jumps = earlier.clone().zip(earlier.skip(1).chain([first])).take(WITNESSES - 1);
        jumps
            .find(|&(step, after)| is_far(step, after))
            .map_or(Ok(()), |(step, after)| refuse(ErrorKind::Data, step, after, mistyped))
    }

    /// A gap must not push all the stored rows out of a long retention.
    fn longest_gap(&self, steps_so_far: usize) -> u64 {
        let always_allowed = limits::longest_gap(0);
        let retained = self.retained() as u64;
        let most = if retained > always_allowed { always_allowed.max(retained / 2) } else { u64::MAX };
        limits::longest_gap(steps_so_far.min(limits::STEPS_THAT_EXCUSE_A_GAP)).min(most)
    }
}
